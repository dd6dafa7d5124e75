"""Whose each port is, and who can talk to whom."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from ...module_utils.fabric.numbers import hex16
from ...module_utils.fabric.partition import DEFAULT_PKEY, FULL, Table
from .report import Group

MANAGEMENT = "(management)"
UNASSIGNED = "(unassigned)"
STORAGE = "storage"
"""What Kiln calls its shared partition."""
STRANGER = 0
"""No port has this GUID, so it stands for every port that a file does not list."""

Tables = Mapping[int, Table]
Reaches = dict[str, dict[str, list[str]]]


@dataclass(frozen=True)
class Tenancy:
    tenants: dict[int, str]
    """Names by PKey."""
    shared: dict[int, str]
    """Storage and the like: its servers are full members, and tenants' ports limited ones."""
    members: dict[int, str]
    doubtful: list[int] = field(default_factory=list)
    """The tenants that could as well be shared partitions."""

    @classmethod
    def of(
        cls, tables: Tables, names: Mapping[int, str], management: Collection[int], shared: Collection[int]
    ) -> Tenancy:
        """Every partition that is not shared is a tenant."""
        tables = {port: table for port, table in tables.items() if port not in management}
        labels = _labels({pkey for table in tables.values() for pkey in pkeys_of(table)}, names)
        members = dict.fromkeys(management, MANAGEMENT)
        for port, table in tables.items():
            if home := _home(table, shared):
                members[port] = labels[home]
        return cls(
            {pkey: label for pkey, label in labels.items() if pkey not in shared},
            {pkey: label for pkey, label in labels.items() if pkey in shared},
            members,
        )

    @classmethod
    def guessed(cls, tables: Tables, names: Mapping[int, str], management: Collection[int]) -> Tenancy:
        """A tenant's storage looks just like a second tenant, which the first one reaches.

        So a partition that could be a tenant is one, unless its name says otherwise, or there are several
        tenants and all of them visit it.
        """
        visitors = _visitors(tables)
        shared = set(visitors)
        tenancy = cls.of(tables, names, management, shared)
        first = {table.index0 for port, table in tables.items() if port not in management}
        common = {
            pkey for pkey in shared if len(tenancy.tenants) > 1 and visitors[pkey] >= set(tenancy.tenants)
        }
        doubtful = sorted(
            pkey for pkey in shared - common if pkey | FULL in first and names.get(pkey) != STORAGE
        )
        if not doubtful:
            return tenancy
        return replace(cls.of(tables, names, management, shared - set(doubtful)), doubtful=doubtful)

    def group(self, port: int) -> str:
        return self.members.get(port, UNASSIGNED)

    def groups(self, ports: Iterable[int]) -> list[Group]:
        sizes = Counter(self.group(port) for port in ports if port != STRANGER)
        named = [(name, "tenant") for name in self.tenants.values()]
        named += [(name, "shared") for name in self.shared.values()]
        named += [(MANAGEMENT, "management"), (UNASSIGNED, "unassigned")]
        return [Group(name, kind, sizes[name]) for name, kind in named if sizes[name] or name != MANAGEMENT]

    def must_be_apart(self, one: str, other: str) -> bool:
        """Ports that belong to nobody must not even reach each other."""
        open_to_all = (MANAGEMENT, *self.shared.values())
        return one not in open_to_all and other not in open_to_all and (one != other or one == UNASSIGNED)

    def reaches(self, tables: Tables) -> Reaches:
        """Two ports can talk if they share a PKey and one of them is a full member."""
        holders: dict[int, set[str]] = defaultdict(set)
        for port, table in tables.items():
            for entry in table.keys:
                holders[entry].add(self.group(port))
        reaches: Reaches = {group.name: {} for group in self.groups(tables)}
        for pkey in sorted(entry ^ FULL for entry in holders if entry & FULL):
            full, limited = holders[pkey | FULL], holders.get(pkey, set())
            for one in full | limited:
                for other in sorted(full | limited if one in full else full):
                    reaches[one].setdefault(other, []).append(hex16(pkey))
        return reaches


def pkeys_of(table: Table) -> set[int]:
    """Without the default partition and the membership bits."""
    return {entry & DEFAULT_PKEY for entry in table.keys} - {DEFAULT_PKEY}


def can_talk(one: Table, other: Table) -> bool:
    return any(
        entry | FULL in other.keys or (entry & FULL and entry ^ FULL in other.keys) for entry in one.keys
    )


def _visitors(tables: Tables) -> dict[int, set[int]]:
    """The partitions that a whole tenant, or several tenants, visit as limited members; and who does."""
    sizes: Counter[int | None] = Counter()
    visitors: dict[int, Counter[int]] = defaultdict(Counter)
    for table in tables.values():
        home = _home(table, ())
        sizes[home] += 1
        if home and home | FULL in table.keys:
            for pkey in pkeys_of(table) & table.keys - {home}:
                visitors[pkey][home] += 1
    return {
        pkey: set(homes)
        for pkey, homes in visitors.items()
        if len(homes) > 1 or any(count == sizes[home] for home, count in homes.items())
    }


def _home(table: Table, shared: Collection[int]) -> int | None:
    """A tenant before a shared partition, full membership before limited, then slot 0."""

    def rank(pkey: int) -> tuple[bool, bool, bool, int]:
        return pkey in shared, pkey | FULL not in table.keys, pkey != table.index0 & DEFAULT_PKEY, pkey

    homes = [pkey for pkey in pkeys_of(table) if pkey not in shared or pkey | FULL in table.keys]
    return min(homes, key=rank, default=None)


def _labels(pkeys: set[int], names: Mapping[int, str]) -> dict[int, str]:
    """A partition need not have a name, nor one of its own."""
    uses = Counter([*names.values(), "", MANAGEMENT, UNASSIGNED])
    return {
        pkey: names[pkey] if pkey in names and uses[names[pkey]] == 1 else hex16(pkey)
        for pkey in sorted(pkeys)
    }
