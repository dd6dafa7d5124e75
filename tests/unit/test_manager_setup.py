"""Preparing a host whose OpenSM runs under the site's own unit. systemd and the process are stand-ins."""

from dataclasses import replace

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.fabric import manager_search, manager_setup
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.manager import ROTATION_FILE
from support.m_key_double import UNIT, FabricDouble, ManagerDouble


@pytest.mark.parametrize(
    ("state", "rotating", "enabled"), [("master", False, True), ("master", True, False), (None, False, False)]
)
def test_a_running_manager_has_a_unit_before_its_own_is_masked(
    tmp_path, monkeypatch, state, rotating, enabled
):
    host, units, calls = FabricDouble(tmp_path).hosts["sm1"], tmp_path / "units", []
    host.state, host.unit = state, "opensm.service"
    with host.manager.config.open("a") as config:
        config.write(f"dump_files_dir {tmp_path}\n")
    if rotating:
        (host.folder / ROTATION_FILE).touch()

    def systemctl(_, action, *words):
        calls.append(action)
        if action == "enable":
            (units / "multi-user.target.wants").mkdir()
            (units / "multi-user.target.wants" / words[-1]).symlink_to(units / UNIT)
        elif action == "mask":
            (units / words[-1]).symlink_to("/dev/null")

    monkeypatch.setattr(ManagerDouble, "systemctl", systemctl)
    monkeypatch.setattr(manager_setup, "UNITS", units)
    monkeypatch.setattr(manager_setup, "_port", lambda *_: host.guid)
    monkeypatch.setattr(manager_search, "describe", lambda *_: replace(host.manager))

    def converge(check_mode):
        return manager_setup.converge({"environment": {}}, 0, check_mode)[1]

    assert (f"enable {UNIT}" in converge(check_mode=True)) == enabled and not calls
    converge(check_mode=False)
    assert calls[0] == ("enable" if enabled else "mask")
    assert not converge(check_mode=False)
