"""Reports the cables that differ from those of the rest of their unit."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from statistics import median_high

from ..wording import some
from .discovery import Discovery, Found, Slot
from .hostlist import fold
from .model import Cable, Cabling, Finding


def findings(cabling: Cabling, discovery: Discovery, wanted: Set[str]) -> Iterator[Finding]:
    """About the wanted hosts only, though all hosts count towards what is usual."""
    all_rails = {slot for unit in discovery.units for slot in unit.rails}
    for unit in discovery.units:
        slots = {host: discovery.slots[host] for host in unit.hosts}
        yield from _off_their_rails(cabling, slots, unit, all_rails, wanted)
        yield from _crossed(cabling, slots, unit.rails, wanted)
    yield from _short_units(discovery, wanted)
    for cable in discovery.on_spines:
        if cable.host in wanted:
            text = (
                f"{cable.host} is cabled to a spine, at {cabling.socket(cable)}. That cable is not counted."
            )
            yield Finding("on_spine", [cable.host], text)


def _off_their_rails(
    cabling: Cabling,
    slots: dict[str, dict[Slot, Cable]],
    unit: Found,
    all_rails: set[Slot],
    wanted: Set[str],
) -> Iterator[Finding]:
    rails, regulars = unit.rails, [slots[host] for host in unit.regulars]
    users = Counter(slot for own in regulars for slot in own)
    usual = median_high(map(len, regulars))
    # Leaves that are used by design, though they are no rails of this unit: storage, mostly.
    shared = {
        slot for slot, count in users.items() if count > (len(regulars) / 2 if slot in all_rails else 1)
    }
    dead: dict[tuple[int, str], list[str]] = defaultdict(list)
    for host, own in slots.items():
        missing = sorted(rails - own.keys())
        if host not in wanted or not missing:
            continue
        leaves = some(dict.fromkeys(cabling.label(leaf) for leaf, _ in missing), 3)
        if strays := [cable for slot, cable in own.items() if slot not in rails and slot not in shared]:
            text = (
                f"{host} is miscabled: it has a cable at {some(map(cabling.socket, strays), 3)}, "
                f"and lacks one to its unit's leaf {leaves}."
            )
            yield Finding("miscabled", [host], text)
        elif len(own) < usual or any(users[slot] == len(regulars) - 1 for slot in missing):
            dead[len(missing), leaves].append(host)
    for (count, leaves), hosts in dead.items():
        text = f"{fold(hosts)}: no link on {count} of the unit's {len(rails)} rails, to {leaves}."
        yield Finding("dead_rail", hosts, text)


def _crossed(
    cabling: Cabling, slots: dict[str, dict[Slot, Cable]], rails: set[Slot], wanted: Set[str]
) -> Iterator[Finding]:
    """The right leaves, by the wrong adapters. Only hosts that name their adapters alike can be compared."""
    wirings: dict[frozenset[str], dict[str, frozenset[tuple[str, str]]]] = defaultdict(dict)
    for host, own in slots.items():
        wiring = frozenset((c.adapter, c.switch) for slot, c in own.items() if c.adapter and slot in rails)
        if rails <= own.keys():
            wirings[frozenset(adapter for adapter, _ in wiring)][host] = wiring
    for alike in wirings.values():
        usual, count = Counter(alike.values()).most_common(1)[0]
        for host, wiring in alike.items():
            if host in wanted and wiring != usual and 2 * count > len(alike):
                moves = [f"{adapter} on {cabling.label(leaf)}" for adapter, leaf in sorted(usual - wiring)]
                text = f"{host} has crossed rails: the rest of its unit has {some(moves, 3)}."
                yield Finding("crossed_rails", [host], text)


def _short_units(discovery: Discovery, wanted: Set[str]) -> Iterator[Finding]:
    """When a leaf is down, all of a unit's hosts agree, and only the other units show the gap."""

    def width(unit: Found) -> int:
        alone = len(unit.regulars) == 1
        cables = median_high(len(discovery.slots[host]) for host in unit.regulars)
        return len(unit.rails) if alone else max(len(unit.rails), cables)

    widths = [width(unit) for unit in discovery.units]
    usual = median_high(widths or [0])
    for unit, own in zip(discovery.units, widths, strict=True):
        hosts = [host for host in unit.hosts if host in wanted]
        # Half as many, or fewer, is another kind of machine.
        if hosts and usual / 2 < own < usual:
            text = f"{fold(hosts)}: {own} rails, where most units have {usual}. Is a leaf switch down?"
            yield Finding("dead_leaf", hosts, text)
