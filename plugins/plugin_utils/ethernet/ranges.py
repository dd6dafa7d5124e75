"""Names with ranges in them, as Slurm writes hosts: gpu[01-16], swp[1-4]s[0-1], Ethernet[0-60/4]."""

from __future__ import annotations

import itertools
import math
import re

LIMIT = 4096
_SPAN = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6})(?:/([1-9][0-9]{0,5}))?)?")


def expand(pattern: str) -> list[str]:
    """In the order written, with the last range running fastest."""
    pieces = re.split(r"\[([^\[\]]*)\]", pattern)
    choices = [_numbers(piece, pattern) if odd % 2 else [piece] for odd, piece in enumerate(pieces)]
    if math.prod(map(len, choices)) > LIMIT:
        raise ValueError(f"{pattern!r} makes more than {LIMIT} names.")
    return ["".join(parts) for parts in itertools.product(*choices)]


def _numbers(text: str, pattern: str) -> list[str]:
    numbers: list[str] = []
    for span in text.split(","):
        found = _SPAN.fullmatch(span.strip())
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise ValueError(f"{pattern!r} has a bad range. Write it like [01-16], [1,3,5-8] or [0-60/4].")
        first, last, step = found[1], found[2] or found[1], found[3] or 1
        numbers += (str(each).zfill(len(first)) for each in range(int(first), int(last) + 1, int(step)))
    return numbers
