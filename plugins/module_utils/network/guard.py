"""Has systemd run the steps of a change, so that none of them depends on the SSH session."""

from __future__ import annotations

import inspect
import io
import sys
import time
import zipfile
from pathlib import Path

from .. import files
from . import commands, setup

UNITS = Path("/etc/systemd/system")
AT_BOOT = """\
[Unit]
Description=Undo a network change that Kiln did not confirm before the reboot
After=network.target systemd-networkd.service NetworkManager.service

[Service]
Type=oneshot
ExecStart={command}

[Install]
WantedBy=multi-user.target
"""


def arm(token: str, seconds: int) -> None:
    """A timer, and a unit for the next boot, since the timer would not outlive a reboot."""
    files.replace(setup.state_folder() / "change.pyz", program(), 0o600)
    unit, wanted = _boot_unit(token)
    files.replace(unit, AT_BOOT.format(command=" ".join(_argv("rebooted", token))).encode())
    wanted.parent.mkdir(mode=0o755, exist_ok=True)
    wanted.symlink_to(unit)
    # Whichever comes first: each reload of systemd restarts the one, and the clock may be set back.
    due = (f"--on-active={seconds}", f"--on-calendar=@{int(time.time()) + seconds}")
    timer = (*_systemd_run("expired", token), *due, "--timer-property=AccuracySec=1s")
    commands.run(*timer, *_argv("expired", token))


def disarm(token: str) -> None:
    commands.succeeds("systemctl", "stop", f"{_unit('expired', token)}.timer")
    for path in reversed(_boot_unit(token)):
        path.unlink(missing_ok=True)


def run_detached(step: str, token: str) -> None:
    """Waits for the step, which goes on if the caller dies."""
    commands.run(*_systemd_run(step, token), "--service-type=oneshot", *_argv(step, token))


def stop(step: str, token: str) -> None:
    commands.succeeds("systemctl", "stop", f"{_unit(step, token)}.service")


def program() -> bytes:
    """This package as a file that Python runs. Ansible's own copy is gone when its module ends."""
    prefix = __name__.rsplit(".", 2)[0] + "."
    members = {"kiln_node/__init__.py": "", "kiln_node/network/__init__.py": ""}
    members["__main__.py"] = "import sys\nfrom kiln_node.network.change import main\n\nmain(*sys.argv[1:])\n"
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{prefix}network.") or name in (f"{prefix}errors", f"{prefix}files"):
            members[f"kiln_node/{name[len(prefix) :].replace('.', '/')}.py"] = inspect.getsource(module)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, source in members.items():
            archive.writestr(name, source)
    return packed.getvalue()


def _unit(step: str, token: str) -> str:
    return f"kiln-network-{step}-{token}"


def _boot_unit(token: str) -> tuple[Path, Path]:
    name = f"{_unit('rebooted', token)}.service"
    return UNITS / name, UNITS / "multi-user.target.wants" / name


def _systemd_run(step: str, token: str) -> list[str]:
    return ["systemd-run", "--quiet", "--collect", f"--unit={_unit(step, token)}"]


def _argv(step: str, token: str) -> list[str]:
    return [sys.executable, str(setup.STATE / "change.pyz"), step, token]
