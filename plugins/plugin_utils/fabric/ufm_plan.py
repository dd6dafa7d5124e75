"""Partitions in UFM's terms, and what differs between two states of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...module_utils.errors import KilnError
from ...module_utils.fabric.numbers import hex16, hex64
from ...module_utils.fabric.partition import DEFAULT_PKEY, Partition
from ..wording import some

# OpenSM's codes, as the kilobytes and the Gb/s that UFM takes.
MTUS: dict[int, float] = {4: 2, 5: 4}
RATES: dict[int, float] = dict(
    enumerate((2.5, 10, 30, 5, 20, 40, 60, 80, 120, 14, 56, 112, 168, 25, 100, 200, 300), start=2)
)


class Member(NamedTuple):
    membership: str
    index0: bool


Members = dict[tuple[int, int], Member]
"""By PKey and GUID."""


class Settings(NamedTuple):
    """With UFM's names and defaults."""

    ipoib: bool = True
    mtu_limit: float = 2
    rate_limit: float = 2.5
    service_level: float = 0

    @classmethod
    def of(cls, ipoib: object, qos: dict[str, Any] | None) -> Settings:
        given = {name: value for name, value in (qos or {}).items() if name in cls._fields and value}
        if not isinstance(ipoib, bool) or not all(isinstance(each, int | float) for each in given.values()):
            raise ValueError
        return cls(ipoib, **given)

    def qos(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self._fields[1:]}

    def __str__(self) -> str:
        return f"IPoIB {'on' if self.ipoib else 'off'}, MTU {self.mtu_limit:g} kB, {self.rate_limit:g} Gb/s"


@dataclass
class State:
    members: Members = field(default_factory=dict)
    settings: dict[int, Settings] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)

    def partitions(self) -> list[Partition]:
        ports: dict[tuple[int, str], dict[int, bool]] = defaultdict(dict)
        for (pkey, guid), member in self.members.items():
            ports[pkey, member.membership][guid] = member.index0
        return [
            Partition(
                self.names[pkey],
                pkey,
                full=frozenset(ports[pkey, "full"]),
                limited=frozenset(ports[pkey, "limited"]),
                index0=set(ports[pkey, "full"].values()) == {True},
                mtu=next((code for code in MTUS if MTUS[code] == settings.mtu_limit), None),
                rate=next((code for code in RATES if RATES[code] == settings.rate_limit), None),
            )
            for pkey, settings in sorted(self.settings.items())
        ]


class Plan:
    """Ours are the wanted partitions whole, and our ports in any other. The default partition is UFM's."""

    def __init__(self, wanted: list[Partition], known: Iterable[int], found: State) -> None:
        ours = [partition for partition in wanted if partition.pkey != DEFAULT_PKEY]
        managers = {port for each in wanted if each.pkey == DEFAULT_PKEY for port in each.full}
        self._names = {**found.names, **{partition.pkey: partition.name for partition in ours}}
        self._pkeys = {partition.pkey for partition in ours}
        self._ports = {*known, *(port for each in ours for port in each.full | each.limited)}
        self._unprivileged = self._ports - managers

        self.target = State()
        for partition in ours:
            pkey = partition.pkey
            self.target.members |= {(pkey, port): Member("limited", False) for port in partition.limited}
            self.target.members |= {(pkey, port): Member("full", partition.index0) for port in partition.full}
            if partition.full or partition.limited:
                self.target.settings[pkey] = _settings(partition, found.settings.get(pkey, Settings()))

        held = self._ours(found)
        touched = (self._pkeys | {pkey for pkey, _ in held}) & found.settings.keys()
        self.origin = State(held, {pkey: found.settings[pkey] for pkey in touched})
        self.created = self._pkeys - touched

    def full_by_default(self, now: State) -> list[int]:
        listed = {port: now.members.get((DEFAULT_PKEY, port)) for port in sorted(self._unprivileged)}
        return [port for port, member in listed.items() if member and member.membership == "full"]

    def leavers(self, now: State, target: State) -> Members:
        """A port whose kind of membership changes leaves, and joins again."""
        return {key: member for key, member in self._ours(now).items() if target.members.get(key) != member}

    def joiners(self, now: State, target: State) -> Members:
        """IPoIB is set by the call that adds ports, so to change it they are all added again."""
        flipped = {
            pkey
            for pkey, settings in target.settings.items()
            if now.settings.get(pkey, settings).ipoib != settings.ipoib
        }
        return {
            key: member
            for key, member in target.members.items()
            if now.members.get(key) != member or key[0] in flipped
        }

    def removals(self, now: State, target: State) -> list[str]:
        return self._describe("remove", self.leavers(now, target))

    def changes(self, now: State, target: State) -> list[str]:
        settings = [
            f"{self._title(pkey)}: {'set' if pkey in now.settings else 'create with'} {settings}"
            for pkey, settings in sorted(target.settings.items())
            if now.settings.get(pkey) != settings
        ]
        return [*self.removals(now, target), *settings, *self._describe("add", self.joiners(now, target))]

    def _ours(self, state: State) -> Members:
        return {
            (pkey, port): member
            for (pkey, port), member in state.members.items()
            if pkey != DEFAULT_PKEY and (pkey in self._pkeys or port in self._ports)
        }

    def _describe(self, verb: str, members: Members) -> list[str]:
        groups = defaultdict(list)
        for (pkey, port), member in sorted(members.items()):
            groups[pkey, member.membership].append(hex64(port))
        return [f"{self._title(pkey)}: {verb} {kind} {some(ports)}" for (pkey, kind), ports in groups.items()]

    def _title(self, pkey: int) -> str:
        return f"{self._names.get(pkey, 'partition')} ({hex16(pkey)})"


def _settings(partition: Partition, held: Settings) -> Settings:
    """What the partition leaves open stays as UFM has it."""
    for name, code, codes in (("MTU", partition.mtu, MTUS), ("rate", partition.rate, RATES)):
        if code and code not in codes:
            raise KilnError(
                f"UFM has no {name} for the code {code}, which {partition.name} asks for. "
                f"Choose a code from {min(codes)} to {max(codes)}."
            )
    mtu, rate = MTUS.get(partition.mtu or 0), RATES.get(partition.rate or 0)
    return Settings(True, mtu or held.mtu_limit, rate or held.rate_limit, held.service_level)
