"""The OpenSM processes of this host, whoever started them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import opensm_arguments

DEFAULT_CONFIG = "/etc/opensm/opensm.conf"
DEFAULT_CACHE = "/var/cache/opensm"

_PROC = Path("/proc")


@dataclass(frozen=True)
class Process:
    pid: int
    binary: str
    config: Path
    cache: Path
    folder: Path
    unit: str | None
    options: dict[str, str] = field(repr=False)
    """Those of its command line, by their long names."""


def running() -> list[Process]:
    return [process for process in _all() if "create-config" not in process.options]


def _all() -> Iterator[Process]:
    ours = (_PROC / "self/ns/pid").readlink()
    for entry in sorted(_PROC.glob("[0-9]*")):
        try:
            if (entry / "comm").read_bytes() == b"opensm\n" and (entry / "ns/pid").readlink() == ours:
                yield _describe(entry)
        except (OSError, StopIteration):
            continue  # It has just ended, or is another user's.


def _describe(entry: Path) -> Process:
    words = (entry / "cmdline").read_text(errors="replace").split("\0")[:-1]
    start = next(index for index, word in enumerate(words) if Path(word).name == "opensm")
    options = opensm_arguments.options(words[start + 1 :])
    cache = re.search(r"(?:^|\0)OSM_CACHE_DIR=([^\0]+)", (entry / "environ").read_text(errors="replace"))
    unit = re.search(
        r"(?m)/system\.slice/(?:[^/\n]+\.slice/)*([^/\n]+\.service)", (entry / "cgroup").read_text()
    )
    folder = (entry / "cwd").readlink()
    return Process(
        pid=int(entry.name),
        binary=words[start],
        config=folder / options.get("config", DEFAULT_CONFIG),
        cache=folder / (cache[1] if cache else DEFAULT_CACHE),
        folder=folder,
        unit=unit[1] if unit else None,
        options=options,
    )
