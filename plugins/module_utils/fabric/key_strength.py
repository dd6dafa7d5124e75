"""What makes a key weak, or reused. The role ib_keys refuses such keys, and the audit fails them."""

from __future__ import annotations

from .numbers import ALL_ONES

_HEX_WORDS = ("deadbeef", "cafebabe", "feedface", "baadf00d", "deadc0de")


def weakness(key: int) -> str | None:
    """Why a key could be guessed. Fewer than one random key in 1,000 is weak."""
    if key in (0, 1):
        return "it is a default, which everyone knows"
    if key == ALL_ONES:
        return "all ones asks NVIDIA's OpenSM for a random key, and upstream's takes it literally"
    if key < 2**48:
        return "it is short enough to be guessed"
    digits = f"{key:016x}"
    steps = [(int(second, 16) - int(first, 16)) % 16 for first, second in zip(digits, digits[1:])]
    counts = max(steps.count(1), steps.count(15)) >= 9 or len(set(steps)) < 4
    repeats = any(digits.count(digits[start : start + 6]) > 1 for start in range(11))
    if counts or repeats or steps.count(0) >= 8 or len(set(digits)) < 6 or any(map(digits.count, _HEX_WORDS)):
        return "its digits follow a pattern"
    return None


def alike(one: int, other: int) -> bool:
    """Whether one key gives the other away."""
    return sum(a == b for a, b in zip(f"{one:016x}", f"{other:016x}")) >= 10
