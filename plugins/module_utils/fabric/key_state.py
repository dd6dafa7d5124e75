"""What Kiln remembers of the keys on each subnet manager's host, where only root can read it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import KilnError
from . import private_files
from .key_settings import Keys
from .manager import ROTATION_FILE

FORMAT = 1
RECORD_FILE = "keys.json"


@dataclass(repr=False)
class Record:
    """The keys in force. It tells a line that was lost from a fabric that never had a key."""

    keys: Keys = field(default_factory=dict)
    retired: list[Keys] = field(default_factory=list)
    """Oldest first."""
    shared: list[int] = field(default_factory=list)
    """The M_Keys that all ports have held. None may become the seed of keys per port."""

    @classmethod
    def read(cls, folder: Path) -> Record:
        return cls(**_read(folder / RECORD_FILE, cls) or {})

    def write(self, folder: Path) -> None:
        _write(folder / RECORD_FILE, self)

    def moved(self, old: Keys, new: Keys) -> Record:
        """Keys that come back into force by a rollback are no longer retired."""
        retired = [keys for keys in [*(each for each in self.retired if each != old), old] if keys != new]
        return Record(new, retired, self.shared)


@dataclass(repr=False)
class Journal:
    """A change of keys that has begun. The leader's is written first and removed last."""

    leader: str
    rotation: bool
    """False for one that site.yml began, and may finish."""
    old: Keys
    new: Keys
    was_running: bool
    step: str
    silent: list[str] = field(default_factory=list)
    """The links that did not answer even before."""

    @classmethod
    def read(cls, folder: Path) -> Journal | None:
        fields = _read(folder / ROTATION_FILE, cls)
        return cls(**fields) if fields else None

    def write(self, folder: Path) -> None:
        _write(folder / ROTATION_FILE, self)

    @staticmethod
    def remove(folder: Path) -> None:
        (folder / ROTATION_FILE).unlink(missing_ok=True)


def _read(path: Path, kind: type) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        fields: dict[str, Any] = json.loads(path.read_bytes())
        if fields.pop("format") == FORMAT and kind(**fields):
            return fields
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise KilnError(f"{path} is damaged, or from a newer Kiln. Copy it from another subnet manager.")


def _write(path: Path, state: Record | Journal) -> None:
    private_files.replace(path, json.dumps({"format": FORMAT, **asdict(state)}, indent=1).encode())
