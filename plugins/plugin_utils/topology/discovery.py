"""Finds a fabric's units and pods in its cabling."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low

from ...module_utils.fabric import tiers
from . import majority
from .model import Cable, Cabling

Slot = tuple[str, int]
"""A leaf, and which of a host's cables to it: all eight may go to one leaf."""


@dataclass
class Found:
    """A unit that has no name yet."""

    hosts: list[str]
    regulars: list[str]
    """The hosts that set the norm. A login node with one adapter on a rail does not."""
    rails: set[Slot]
    pod: int | None = None


@dataclass
class Discovery:
    units: list[Found]
    slots: dict[str, dict[Slot, Cable]]
    on_spines: list[Cable]
    unsure: set[str]


def discover(cabling: Cabling) -> Discovery:
    leaves = tiers.leaves(Counter(cable.switch for cable in cabling.cables), cabling.switch_links)
    slots = _slots(cable for cable in cabling.cables if cable.switch in leaves)
    grouping = majority.group({host: frozenset(own) for host, own in slots.items()})
    regulars = [_regulars(hosts, slots) for hosts in grouping.groups]
    everywhere = Counter(slot for hosts in regulars for host in hosts for slot in slots[host])
    units = [
        Found(hosts, own, _rails([slots[host] for host in own], everywhere))
        for hosts, own in zip(grouping.groups, regulars, strict=True)
    ]
    _find_pods(units, leaves, cabling.switch_links)
    on_spines = [cable for cable in cabling.cables if cable.switch not in leaves]
    return Discovery(units, slots, on_spines, grouping.unsure)


def _slots(cables: Iterable[Cable]) -> dict[str, dict[Slot, Cable]]:
    slots: dict[str, dict[Slot, Cable]] = defaultdict(dict)
    taken: Counter[tuple[str, str]] = Counter()
    for cable in sorted(cables, key=lambda cable: (cable.switch, cable.port)):
        slots[cable.host][cable.switch, taken[cable.host, cable.switch]] = cable
        taken[cable.host, cable.switch] += 1
    return dict(slots)


def _regulars(hosts: list[str], slots: Mapping[str, Collection[Slot]]) -> list[str]:
    usual = median_low(len(slots[host]) for host in hosts for _ in slots[host])
    return [host for host in hosts if 2 * len(slots[host]) > usual]


def _rails(hosts: Sequence[Collection[Slot]], everywhere: Counter[Slot]) -> set[Slot]:
    """The leaves that most of a unit's hosts use, unless they mostly serve other units."""
    in_unit = Counter(slot for own in hosts for slot in own)
    needed = len(hosts) // 2 + 1 if len(hosts) > 2 else 1
    return {slot for slot, count in in_unit.items() if count >= needed and 2 * count >= everywhere[slot]}


def _find_pods(units: list[Found], leaves: set[str], switch_links: Sequence[Sequence[str]]) -> None:
    """Units are in one pod when they share most of their spines."""
    linked = tiers.neighbours(switch_links)
    spines = {
        str(index): frozenset(spine for leaf, _ in unit.rails for spine in linked[leaf] - leaves)
        for index, unit in enumerate(units)
    }
    for pod, members in enumerate(majority.group(spines).groups):
        for index in members:
            units[int(index)].pod = pod
