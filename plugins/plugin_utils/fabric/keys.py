"""The fabric's keys as variables: how they are made, and which are refused."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping
from itertools import combinations, pairwise
from typing import Any

from ...module_utils.fabric import numbers

VARIABLES = {
    "sm_key": "ib_keys_sm_key",
    "sa_key": "ib_keys_sa_key",
    "m_key": "ib_keys_m_key",
    "key_mgr_seed": "ib_keys_seed",
    "am_key": "ib_keys_am_key",
}
ALWAYS_NEEDED = ("sm_key", "sa_key", "m_key")
LONGEST_LEASE = 65535

_MEND = "`kiln keys generate FILE` makes a vault file of good keys."
_HEX_WORDS = ("deadbeef", "cafebabe", "feedface", "baadf00d", "deadc0de")


def generate() -> dict[str, str]:
    while True:
        variables = {name: numbers.hex64(secrets.randbits(64)) for name in VARIABLES.values()}
        if not any(problems(variables)):
            return variables


def supplied(variables: Mapping[str, Any]) -> dict[str, int]:
    """By the names of the manager's options. For variables that have no problems."""
    given = {key: variables.get(name) for key, name in VARIABLES.items()}
    return {key: numbers.key(value) for key, value in given.items() if value not in (None, "")}


def problems(variables: Mapping[str, Any]) -> Iterator[str]:
    """No message shows a key or a part of one."""
    missing = [VARIABLES[key] for key in ALWAYS_NEEDED if variables.get(VARIABLES[key]) in (None, "")]
    if missing:
        yield f"The fabric needs keys, and these are not set: {', '.join(missing)}. {_MEND}"
    good = {}
    for name in VARIABLES.values():
        if variables.get(name) in (None, ""):
            continue
        try:
            key = numbers.key(variables[name])
        except ValueError as error:
            yield f"{name} is refused: {error}"
            continue
        if flaw := weakness(key):
            yield f"{name} is refused: {flaw}. {_MEND}"
        else:
            good[name] = key
    for one, other in combinations(good, 2):
        if _alike(good[one], good[other]):
            yield f"{one} and {other} are the same, or nearly, so one gives the other away. {_MEND}"
    yield from _setting_problems(variables)


def _setting_problems(variables: Mapping[str, Any]) -> Iterator[str]:
    others = variables.get("ib_keys_other_managers")
    for guid in others if isinstance(others, list) else ():
        try:
            numbers.guid(guid)
        except ValueError as error:
            yield f"ib_keys_other_managers: {error}"
    for name in ("ib_keys_m_key_lease", "ib_keys_class_key_lease"):
        lease = str(variables.get(name, 0))
        if not (lease.isdecimal() and int(lease) <= LONGEST_LEASE):
            yield f"{name} must be from 0 to {LONGEST_LEASE} seconds."


def weakness(key: int) -> str | None:
    """Why a key could be guessed. Fewer than one random key in 1,000 is refused."""
    if key in (0, 1):
        return "it is a default, which everyone knows"
    if key == numbers.ALL_ONES:
        return "all ones asks NVIDIA's OpenSM for a random key, and upstream's takes it literally"
    if key < 2**48:
        return "it is short enough to be guessed"
    digits = f"{key:016x}"
    steps = [(int(second, 16) - int(first, 16)) % 16 for first, second in pairwise(digits)]
    counts = max(steps.count(1), steps.count(15)) >= 9
    repeats = any(digits.count(digits[start : start + 6]) > 1 for start in range(11))
    if counts or repeats or steps.count(0) >= 8 or len(set(digits)) < 6 or any(map(digits.count, _HEX_WORDS)):
        return "its digits follow a pattern"
    return None


def _alike(one: int, other: int) -> bool:
    return sum(a == b for a, b in zip(f"{one:016x}", f"{other:016x}", strict=True)) >= 10
