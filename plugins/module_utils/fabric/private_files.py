"""Files that hold keys."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from .. import files


def replace(path: Path, content: bytes) -> None:
    """A new file is its owner's alone. An old one keeps its owner and group: UFM is not run by root alone."""
    path = path.resolve()
    before = path.stat() if path.exists() else None
    path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
    files.replace(path, content, 0o600)
    if before:
        os.chown(path, before.st_uid, before.st_gid)
        path.chmod(_closed_mode(before))


def exposed(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.exists() and _is_exposed(path.stat())]


def close(paths: Iterable[Path]) -> None:
    for path in exposed(paths):
        path.chmod(_closed_mode(path.stat()))


def _is_exposed(status: os.stat_result) -> bool:
    return stat.S_IMODE(status.st_mode) != _closed_mode(status)


def _closed_mode(status: os.stat_result) -> int:
    """A group other than root's was given the file on purpose."""
    return stat.S_IMODE(status.st_mode) & (0o770 if status.st_gid else 0o700)
