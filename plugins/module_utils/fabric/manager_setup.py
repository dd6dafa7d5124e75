"""Prepares this host to run one subnet manager, which tells its keys to nobody. Starts and stops nothing."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import files
from ..errors import KilnError
from . import manager_search, opensm_cache, opensm_conf, opensm_process, private_files, survey
from .manager import ROTATION_FILE, Manager
from .numbers import hex64

UNITS = Path("/etc/systemd/system")
# Debian's first two start a manager on every port. The last is NVIDIA's.
RIVALS = ("opensm.service", "opensm@.service", "opensmd.service")
HIGHEST_PRIORITY = 15

_HARMLESS_OPTIONS = {"config", "daemon", "guid", "log_file", "pidfile"}
_ERRORS_AND_SWEEPS = 0x03
_AS_WITHOUT_A_FILE = b"Default=0x7fff, ipoib : ALL=full ;\n"

_UNIT = """\
# Written by Kiln's role subnet_manager.
[Unit]
Description=OpenSM, the InfiniBand subnet manager
Documentation=man:opensm(8)
After=network.target openibd.service rdma-hw.target
StartLimitIntervalSec=0
# Without this file OpenSM makes every port a full member of one partition.
AssertFileNotEmpty={partitions}

[Service]
ExecStart={binary} --config {config}
ExecReload=/bin/kill -HUP $MAINPID
Restart=on-failure
RestartSec=5
RuntimeDirectory=kiln-opensm
WorkingDirectory=/run/kiln-opensm
{environment}
# OpenSM prints each key that it loads to its output and to syslog, and writes keys to its log and cache.
StandardOutput=null
StandardError=null
InaccessiblePaths=-/dev/log -/run/systemd/journal/dev-log
UMask=0077
LimitCORE=0

[Install]
WantedBy=multi-user.target
"""

_UFM_DROP_IN = b"""\
# Written by Kiln's role subnet_manager.
[Service]
# OpenSM prints each key that it loads to its output and to syslog, at the level info.
LogLevelMax=notice
"""


def converge(variables: Mapping[str, Any], rank: int, check_mode: bool) -> tuple[Manager, list[str]]:
    manager = manager_search.describe(variables, None)
    if manager.kind == "ufm":
        _require_ufm(manager)
        units, others, rivals = {UNITS / f"{manager.unit}.d/kiln.conf": _UFM_DROP_IN}, {}, []
    else:
        manager = replace(manager, port_guid=_port(manager, variables, check_mode))
        units = {UNITS / manager_search.UNIT: unit(manager, variables["environment"])}
        others = _files(manager, rank)
        rivals = [UNITS / name for name in RIVALS if (UNITS / name).resolve() != Path("/dev/null")]
    units = {path: text for path, text in units.items() if opensm_conf.content(path) != text}
    others = {path: text for path, text in others.items() if opensm_conf.content(path) != text}
    exposed = private_files.exposed(holders_of_keys(manager))
    enable = _would_not_survive_a_reboot(manager)
    changes = [
        *(f"write {path}" for path in (*others, *units)),
        *([f"enable {manager.unit}"] if enable else []),
        *(f"mask {path.name}" for path in rivals),
        *(f"close {path}" for path in exposed),
    ]
    if changes and not check_mode:
        _apply(manager, units, others, rivals, enable)
    return manager, changes


def unit(manager: Manager, environment: Mapping[str, Any]) -> bytes:
    variables = {**environment, "OSM_CACHE_DIR": manager.cache}
    lines = [
        f"Environment={json.dumps(f'{name}={value}')}".replace("%", "%%") for name, value in variables.items()
    ]
    return _UNIT.format(**vars(manager), environment="\n".join(lines)).encode()


def holders_of_keys(manager: Manager) -> Iterator[Path]:
    yield from filter(None, (manager.config, manager.am_config, manager.gv_config))
    yield from manager.log.parent.glob(f"{manager.log.name}*")
    yield from (manager.cache / name for name in opensm_cache.KEY_FILES)
    if manager.kind != "ufm":
        yield manager.cache
        for folder in {manager.log.parent, Path(manager.settings().text("dump_files_dir", "/var/log"))}:
            yield from (path for path in folder.glob("opensm[.-]*") if path.is_file())


def _would_not_survive_a_reboot(manager: Manager) -> bool:
    """The site's own units are masked, so ours must be enabled even if the run ends before it is started.

    A change of keys disables it on purpose.
    """
    if manager.kind == "ufm" or (manager.state_folder / ROTATION_FILE).exists():
        return False
    return manager.is_running() and not (UNITS / "multi-user.target.wants" / manager_search.UNIT).is_symlink()


def _apply(
    manager: Manager, units: dict[Path, bytes], others: dict[Path, bytes], rivals: list[Path], enable: bool
) -> None:
    if units or others:
        moved = manager.kind != "ufm" and manager.settings().number("guid", 0) != manager.port_guid
        manager.owe("restart" if units or moved else "reload")
    for path, text in others.items():
        private_files.replace(path, text)
    for path, text in units.items():
        path.parent.mkdir(mode=0o755, exist_ok=True)
        files.replace(path, text)
    if enable:
        manager.systemctl("enable", "--no-reload", manager_search.UNIT)
    for path in rivals:
        manager.systemctl("mask", "--force", "--no-reload", path.name)
    if manager.kind != "ufm":
        manager.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    private_files.close(holders_of_keys(manager))
    manager.systemctl("daemon-reload")


def _files(manager: Manager, rank: int) -> dict[Path, bytes]:
    settings = {
        "guid": hex64(manager.port_guid or 0),
        "sm_priority": str(max(HIGHEST_PRIORITY - rank, 0)),
        "daemon": "FALSE",
        # Only the log tells when a sweep is done.
        "force_log_flush": "TRUE",
        "log_flags": f"0x{manager.settings().number('log_flags', 0) | _ERRORS_AND_SWEEPS:02x}",
    }
    wanted = {manager.config: opensm_conf.edit(opensm_conf.content(manager.config), settings)}
    if manager.runs_under_another_unit() and not opensm_conf.content(manager.partitions):
        wanted[manager.partitions] = _AS_WITHOUT_A_FILE
    return wanted


def _port(manager: Manager, variables: Mapping[str, Any], check_mode: bool) -> int | None:
    chosen, running = manager_search.chosen_port(variables), opensm_process.running()
    if len(running) > 1 and not chosen:
        raise KilnError(
            f"{len(running)} copies of OpenSM run here, and Kiln runs one. "
            "Set subnet_manager_port to the port of the one to keep; the others will be stopped."
        )
    for process in running:
        _require_movable(process, manager)
    if check_mode and not manager.binary.exists():
        return chosen
    ports = survey.local_ports()
    port = chosen or manager_search.locate(variables).port_guid or next(iter(ports), None)
    if port not in ports:
        raise KilnError(
            f"This host has no InfiniBand port {hex64(port) if port else 'at all'}. Load its driver "
            f"and ib_umad, or set subnet_manager_port to one of: {', '.join(map(hex64, ports)) or 'none'}."
        )
    return port


def _require_movable(process: opensm_process.Process, manager: Manager) -> None:
    """An OpenSM that the site started must lose nothing by moving to Kiln's unit."""
    if lost := sorted(set(process.options) - _HARMLESS_OPTIONS):
        raise KilnError(
            f"OpenSM runs here with options that Kiln's unit would drop: {', '.join(lost)}. "
            f"Move them into {process.config}, restart it without them, and run this again."
        )
    for name, path in (("config", process.config), ("cache", process.cache)):
        if path.resolve() != getattr(manager, name).resolve():
            raise KilnError(f"OpenSM runs here with {path}. Set subnet_manager_{name} to that path.")


def _require_ufm(manager: Manager) -> None:
    for path in (manager.binary, manager.config, manager.gv_config):
        if not (path and path.exists()):
            raise KilnError(
                f"subnet_manager_kind is ufm, and {path} is missing. Install UFM first. "
                "Of a UFM pair, only the active machine belongs in the group subnet_manager."
            )
    if not manager.port_guid:
        raise KilnError(f"{manager.config} does not name UFM's port. Set subnet_manager_port to its GUID.")
