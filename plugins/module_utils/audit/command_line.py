"""What a running OpenSM's arguments mean for security. They override its file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..fabric.manager import Manager
from ..fabric.numbers import ALL_ONES, hex64
from ..fabric.opensm_conf import SECRETS, Config

_SWITCHES = {"no_part_enforce": "no_partition_enforcement", "allow_both_pkeys": "allow_both_pkeys"}


def settings(manager: Manager) -> Config:
    """The file, with the command line laid over it."""
    config = manager.settings()
    for name, value in dict(_overrides(manager)).items():
        config.values.setdefault(name, []).append(value)
        config.surprises.append(f"the command line: {name} is set there, which overrides the file")
    return config


def keys(manager: Manager) -> list[str]:
    """The names of those that are given as options, whatever their values."""
    return [name for name in dict(_overrides(manager)) if name in SECRETS]


def _overrides(manager: Manager) -> Iterator[tuple[str, str]]:
    """As lines of opensm.conf."""
    for process in manager.processes():
        for option, value in process.options.items():
            if option == "smkey":
                yield "sm_key", hex64(_leading_hex(value))
            elif option in _SWITCHES:
                yield _SWITCHES[option], "TRUE"
            elif option in (*SECRETS, "part_enforce"):
                yield option, value


def _leading_hex(text: str) -> int:
    """OpenSM reads this key in hex even without 0x, and as far as it can."""
    digits = re.match(r"\s*(?:0[xX])?([0-9a-fA-F]+)", text)
    return min(int(digits[1], 16), ALL_ONES) if digits else 0
