"""OpenSM's log: the only place where it says that a sweep is done, and a place where it writes keys."""

from __future__ import annotations

import os
import re
from pathlib import Path

_OVERLAP = 256
_TAIL = 65536
_EVENT = re.compile(rb"-> (?:.*: )?(SUBNET UP|Entering [A-Z]+ state)")
_NUMBER = re.compile(r"(?i)0x[0-9a-f]+|[0-9a-f]{7,}")


class Follower:
    """Sees what is logged from now on, even if the log is rotated or begun afresh."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._place, self._seen = _end(path, _OVERLAP)

    def has_settled(self) -> bool:
        """The manager's last word is a finished sweep, or that it stands by."""
        events = _EVENT.findall(self._news())
        return bool(events) and events[-1] in (b"SUBNET UP", b"Entering STANDBY state")

    def _news(self) -> bytes:
        try:
            with self._path.open("rb") as stream:
                stream.seek(self._place)
                if stream.read(len(self._seen)) != self._seen:
                    stream.seek(0)
                return stream.read()
        except FileNotFoundError:
            return b""


def last_errors(path: Path, count: int = 4) -> str:
    """For a message. Any long number may be a key, ours or another manager's, so none is kept."""
    lines = _end(path, _TAIL)[1].decode(errors="replace").splitlines()
    errors = [line.partition(" -> ")[2] for line in lines if " -> " in line and "ERR" in line.upper()]
    masked = dict.fromkeys(_NUMBER.sub("...", "".join(filter(str.isprintable, line))) for line in errors)
    return "".join(f"\n  {line[:200]}" for line in list(masked)[-count:])


def _end(path: Path, size: int) -> tuple[int, bytes]:
    try:
        with path.open("rb") as stream:
            place = stream.seek(max(0, stream.seek(0, os.SEEK_END) - size))
            return place, stream.read(size)
    except FileNotFoundError:
        return 0, b""
