"""Groups things that share most of their links: hosts by their leaves, and units by their spines.

Joining whatever shares a link would let one stray cable join two groups, and asking for equal links would let
one dead cable split a group. So the commonest sets of links each found a group, and the others vote.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_high

from .hostlist import order

Links = frozenset[Hashable]


@dataclass
class Grouping:
    groups: list[list[str]] = field(default_factory=list)
    unsure: set[str] = field(default_factory=set)
    """Members whose links speak for several groups alike."""


def group(links_of: Mapping[str, Links]) -> Grouping:
    """Groups, and their members, come in the order of the names. A name without links is in no group."""
    rank = {name: index for index, name in enumerate(sorted(links_of, key=order))}
    alike: dict[Links, list[str]] = defaultdict(list)
    for name in rank:
        if links_of[name]:
            alike[links_of[name]].append(name)
    grouping = Grouping()
    while alike:
        alike = _one_round(alike, rank, grouping)
        grouping.unsure.update(name for names in alike.values() for name in names)
    ordered = [sorted(members, key=rank.__getitem__) for members in grouping.groups]
    return Grouping(sorted(ordered, key=lambda members: rank[members[0]]), grouping.unsure)


def _one_round(
    alike: Mapping[Links, list[str]], rank: Mapping[str, int], grouping: Grouping
) -> dict[Links, list[str]]:
    """Adds to the grouping, and returns those without a vote, such as hosts on a shared storage leaf only."""
    founders = _founders(alike)
    claims = Counter(link for links in founders for link in links)
    owner = {link: links for links in founders for link in links if claims[link] == 1}
    members = {links: list(alike[links]) for links in founders}
    left = {}
    for links, names in alike.items():
        if links in members:
            continue
        votes = Counter(owner[link] for link in links if link in owner)
        best = [founder for founder, count in votes.items() if count == max(votes.values())]
        if not best:
            left[links] = names
        elif len(best) == 1:
            members[best[0]] += names
        else:
            grouping.unsure.update(names)
            for name in names:
                members[min(best, key=lambda founder: _distance(name, alike[founder], rank))].append(name)
    grouping.groups += members.values()
    return left


def _founders(alike: Mapping[Links, list[str]]) -> list[Links]:
    usual = median_high(len(links) for links, names in alike.items() for _ in names)

    # Links beyond the usual count add no weight: thirty hosts that are all called `ubuntu` must not lead.
    def precedence(links: Links) -> tuple[int, int]:
        return -len(alike[links]) * min(len(links), usual), abs(len(links) - usual)

    founders, claimed = [], set[Hashable]()
    for links in sorted(alike, key=precedence):
        new = len(links - claimed)
        more_than_one_stray_cable = new * len(alike[links]) > 1
        if 2 * new > len(links) or (2 * new == len(links) and more_than_one_stray_cable):
            founders.append(links)
            claimed |= links
    return founders


def _distance(name: str, others: Sequence[str], rank: Mapping[str, int]) -> tuple[int, int]:
    """Hosts are mostly numbered along the racks, which is all there is to settle a tie by."""
    return min((abs(rank[name] - rank[other]), rank[other]) for other in others)
