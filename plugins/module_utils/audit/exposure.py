"""Where someone other than root could read the keys on this host, or change its files."""

from __future__ import annotations

import os
import re
import stat
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..fabric import opensm_cache
from ..fabric.manager import Manager
from . import command_line

JOURNAL_SECONDS = 120
LARGEST_COPY = 2**20
_NUMBER = re.compile(r"\b(?:0[xX])?([0-9a-fA-F]{1,20})\b")
_SHORTEST_SOUGHT = 2**24
"""A shorter key would be found in any text."""


@dataclass(frozen=True)
class Exposure:
    leaks: list[str]
    unread: list[str]


def find(manager: Manager, keys: Mapping[str, int]) -> Exposure:
    holders = [path for path in _holders(manager) if path.is_file()]
    steering = [path for path in (manager.config, manager.partitions, manager.cache) if path.exists()]
    leaks = [f"{_shown(path)} can be read by any user" for path in holders if _open_to(path, stat.S_IROTH)]
    leaks += [
        f"{_shown(path)} can be changed by any user" for path in steering if _open_to(path, stat.S_IWOTH)
    ]
    for path in _open_copies(manager):
        found = [] if path in holders else _in(path.read_text(errors="replace"), keys)
        leaks += [f"{_shown(path)} holds {name}, and can be read by any user" for name in found]
    arguments = " ".join(value for each in manager.processes() for value in each.options.values())
    listed = sorted({*command_line.keys(manager), *_in(arguments, keys)})
    leaks += [f"{name} is among OpenSM's arguments, which any user can list" for name in listed]
    journal = _journal(manager)
    leaks += [f"{name} is in the journal" for name in _in(journal or "", keys)]
    return Exposure(leaks, ["the journal"] if journal is None else [])


def _holders(manager: Manager) -> Iterator[Path]:
    yield from filter(None, (manager.config, manager.am_config, manager.gv_config))
    yield from sorted(manager.log.parent.glob(f"{manager.log.name}*"))
    yield from (manager.cache / name for name in opensm_cache.KEY_FILES)


def _open_copies(manager: Manager) -> list[Path]:
    """Where a backup of the config would lie."""
    nearby = sorted({*manager.config.parent.glob("*"), *manager.state_folder.rglob("*")})
    small = (path for path in nearby if path.is_file() and path.stat().st_size < LARGEST_COPY)
    return [path for path in small if _open_to(path, stat.S_IROTH)]


def _open_to(path: Path, permission: int) -> bool:
    """A closed folder shields what is in it."""
    path = path.resolve()
    reachable = all(folder.stat().st_mode & stat.S_IXOTH for folder in path.parents)
    return reachable and bool(path.stat().st_mode & permission)


def _shown(path: Path) -> str:
    return f"{path} (mode {stat.S_IMODE(path.stat().st_mode):04o})"


def _in(text: str, keys: Mapping[str, int]) -> list[str]:
    words = set(_NUMBER.findall(text))
    found = {int(word, 16) for word in words} | {int(word) for word in words if word.isdecimal()}
    return [name for name, key in keys.items() if key >= _SHORTEST_SOUGHT and key in found]


def _journal(manager: Manager) -> str | None:
    """What OpenSM sent to syslog, and what its unit printed. A host without systemd has no journal."""
    matches = ["_COMM=opensm", "+", "SYSLOG_IDENTIFIER=OpenSM"]
    matches += ["+", f"_SYSTEMD_UNIT={manager.unit}"] if manager.unit else []
    try:
        done = subprocess.run(
            ["journalctl", "--quiet", "--output=cat", *matches],
            capture_output=True,
            text=True,
            errors="replace",
            env={"PATH": os.defpath},
            timeout=JOURNAL_SECONDS,
        )
    except FileNotFoundError:
        return ""
    except subprocess.TimeoutExpired:
        return None
    return None if done.returncode else done.stdout
