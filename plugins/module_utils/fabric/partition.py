"""The partitions that a site wants, what they put in each port's table, and the file that asks for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .numbers import hex16, hex64

DEFAULT_PKEY = 0x7FFF
FULL = 0x8000
"""The bit of a table's entry that means full membership. Two limited members cannot talk."""
HEADER = "# Written by Kiln's site.yml, from kiln_tenants. One mistake in this file opens the whole fabric.\n"


@dataclass(frozen=True)
class Partition:
    """Every port is a limited member of the default partition without being listed."""

    name: str
    pkey: int
    full: frozenset[int] = frozenset()
    limited: frozenset[int] = frozenset()
    index0: bool = False
    """Whether full members get this key in slot 0, which NCCL and IPoIB use."""
    mtu: int | None = None
    """Of the IPoIB broadcast group, in OpenSM's code: 4 is 2,048 bytes and 5 is 4,096."""
    rate: int | None = None

    def to_json(self) -> dict[str, Any]:
        members = {kind: sorted(map(hex64, getattr(self, kind))) for kind in ("full", "limited")}
        return {**vars(self), **members}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Partition:
        members = {kind: frozenset(int(each, 16) for each in data[kind]) for kind in ("full", "limited")}
        return cls(**{**data, **members})


@dataclass(frozen=True)
class Table:
    """A port's PKeys with their membership bits. Only slot 0 has a meaning of its own."""

    index0: int
    keys: frozenset[int]

    @classmethod
    def of_slots(cls, slots: list[int]) -> Table:
        return cls(slots[0] if slots else 0, frozenset(slot for slot in slots if slot & DEFAULT_PKEY))

    def __str__(self) -> str:
        return " ".join(map(hex16, [self.index0, *sorted(self.keys - {self.index0})]))


UNLISTED = Table(DEFAULT_PKEY, frozenset({DEFAULT_PKEY}))


def tables(partitions: Iterable[Partition]) -> dict[int, Table]:
    """What each listed port should hold. Any other adapter should hold UNLISTED."""
    held: dict[int, dict[int, int]] = defaultdict(lambda: {DEFAULT_PKEY: DEFAULT_PKEY})
    first: dict[int, int] = {}
    for partition in partitions:
        for port in partition.limited:
            held[port][partition.pkey] = partition.pkey
        for port in partition.full:
            held[port][partition.pkey] = partition.pkey | FULL
            if partition.index0:
                first[port] = partition.pkey
    return {
        port: Table(entries[first.get(port, DEFAULT_PKEY)], frozenset(entries.values()))
        for port, entries in held.items()
    }


def render(partitions: Iterable[Partition]) -> str:
    """One member to a line, since OpenSM cuts long lines, and never a `;` on a line of its own."""
    rules = []
    for partition in partitions:
        head = f"{partition.name}={hex16(partition.pkey)}"
        full = [f"{hex64(port)}=full" for port in sorted(partition.full)]
        limited = [f"{hex64(port)}=limited" for port in sorted(partition.limited)]
        if partition.pkey == DEFAULT_PKEY:
            rules.append(_rule(head, ["ALL=limited", "SELF=full", *full]))
            continue
        group = "".join(f", {name}={code}" for name in ("mtu", "rate") if (code := getattr(partition, name)))
        if full:
            rules.append(_rule(f"{head}, ipoib{group}{', indx0' if partition.index0 else ''}", full))
        # indx0 covers a whole rule, and these ports have their tenant's key in slot 0.
        if limited:
            rules.append(_rule(head, limited))
    return HEADER + "".join(rules)


def _rule(head: str, members: list[str]) -> str:
    return f"\n{head} :\n  " + ",\n  ".join(members) + " ;\n"
