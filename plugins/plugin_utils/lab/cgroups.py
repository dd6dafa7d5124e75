"""A control group for each node, without which their systemds would share one tree."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from . import layout

ROOT = Path("/sys/fs/cgroup")


def _own() -> list[Path]:
    """This process's groups, in the hierarchies that systemd uses."""
    unified = ROOT if (ROOT / "cgroup.controllers").exists() else ROOT / "unified"
    mounts = {"": unified, "name=systemd": ROOT / "systemd"}
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    groups = (mounts[name] / path.lstrip("/") for _, name, path in lines if name in mounts)
    return [group for group in groups if group.is_dir()]


def create() -> list[Path]:
    groups = [own / layout.NAME for own in _own()]
    layout.CGROUPS.write_text("\n".join(map(str, groups)))
    for group in groups:
        group.mkdir(exist_ok=True)
    return groups


def join(groups: list[Path], node: str) -> None:
    for group in groups:
        (group / node).mkdir(exist_ok=True)
        (group / node / "cgroup.procs").write_text("0")


def prune(group: Path) -> None:
    """Remove a group and those below it, waiting for their last processes to go."""
    give_up = time.monotonic() + 20
    while group.exists() and time.monotonic() < give_up:
        with suppress(OSError):
            for folder in sorted(group.glob("**/"), reverse=True):
                folder.rmdir()
        time.sleep(0.05)


def remove() -> None:
    if layout.CGROUPS.exists():
        for line in layout.CGROUPS.read_text().splitlines():
            prune(Path(line))
