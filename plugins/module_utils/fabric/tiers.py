"""Tells spines from leaves by the cabling alone: a switch's name proves nothing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence


def neighbours(switch_links: Iterable[Sequence[str]]) -> defaultdict[str, set[str]]:
    linked: defaultdict[str, set[str]] = defaultdict(set)
    for one, other in switch_links:
        if one != other:
            linked[one].add(other)
            linked[other].add(one)
    return linked


def leaves(adapters_on: Counter[str], switch_links: Iterable[Sequence[str]]) -> set[str]:
    """The switches that hold adapters, less the spines to which a subnet manager or the like is cabled."""
    linked = neighbours(switch_links)

    def joins_fuller_switches(switch: str, ignored: set[str]) -> bool:
        fuller = sum(adapters_on[other] > adapters_on[switch] for other in linked[switch] - ignored)
        return fuller >= max(2, adapters_on[switch])

    # A nearly empty leaf under two such spines looks like one itself, until those are set aside.
    suspects = {switch for switch in adapters_on if joins_fuller_switches(switch, set())}
    return set(adapters_on) - {switch for switch in suspects if joins_fuller_switches(switch, suspects)}
