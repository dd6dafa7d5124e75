"""Slurm's ranges of names. Playbooks need only ansible-core, so ClusterShell is not to be had here."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

# Slurm misreads a range whose numbers overflow.
_NUMBERED = re.compile(r"(.*\D)(\d{1,9})", re.ASCII)


def order(name: str) -> list[str | tuple[int, str]]:
    """Sorts gpu9 before gpu10."""
    pieces = re.split(r"([0-9]+)", name)
    return [(len(piece), piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def fold(names: Iterable[str]) -> str:
    parts = []
    for (stem, width), alike in groupby(sorted(names, key=order), _shape):
        numbers = [name[len(stem) :] for name in alike]
        parts.append(f"{stem}[{_ranges(numbers)}]" if width and len(numbers) > 1 else stem + numbers[0])
    return ",".join(parts)


def _shape(name: str) -> tuple[str, int]:
    found = _NUMBERED.fullmatch(name)
    return (found[1], len(found[2])) if found else (name, 0)


def _ranges(numbers: list[str]) -> str:
    runs = groupby(enumerate(numbers), lambda pair: int(pair[1]) - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else span[0] for span in spans)
