"""Places Slurm's nodes in named units, so that what was placed before stays where it was."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count

from . import faults
from .discovery import discover
from .hostlist import fold, order
from .model import UNPLACED, Cabling, Finding, Layout, Unit


def place(cabling: Cabling, nodes: Mapping[str, str] | None = None, before: Sequence[Unit] = ()) -> Layout:
    """`nodes` gives Slurm's name for each wanted host. Without it, every host on a leaf is wanted."""
    discovery = discover(cabling)
    findings = list(faults.findings(cabling, discovery, set(nodes or (c.host for c in cabling.cables))))
    nodes = nodes or {host: host for host in discovery.slots}
    earlier = {node: unit for unit in before for node in unit.nodes}

    def settled(host: str) -> bool:
        return host in nodes and not (host in discovery.unsure and nodes[host] in earlier)

    seen = [([nodes[host] for host in unit.hosts if settled(host)], unit.pod) for unit in discovery.units]
    seen = [(members, pod) for members, pod in seen if members]
    named = {node: unit.name for node, unit in earlier.items()}
    names = _names("unit", [members for members, _ in seen], named, before)
    members_of = {name: list(members) for name, (members, _) in zip(names, seen, strict=True)}
    pod_of = _pods({name: pod for name, (_, pod) in zip(names, seen, strict=True)}, before)

    unseen = set(nodes.values()).difference(*members_of.values())
    for node in unseen:
        members_of.setdefault(earlier[node].name if node in earlier else UNPLACED, []).append(node)
    units = [Unit(name, pod_of.get(name), sorted(own, key=order)) for name, own in members_of.items()]
    if kept := sorted(unseen & earlier.keys(), key=order):
        text = f"{fold(kept)}: not found in any one unit by this run. The placement from before is kept."
        findings.append(Finding("kept", kept, text))
    if new := sorted(unseen - earlier.keys(), key=order):
        text = f"{fold(new)}: never seen on a leaf switch, and listed under `{UNPLACED}` until then."
        findings.append(Finding("unplaced", new, text))
    return Layout(in_order(units), findings)


def in_order(units: Iterable[Unit]) -> list[Unit]:
    """Pod by pod, because Slurm takes blocks that follow each other for neighbours."""
    return sorted(units, key=lambda unit: (unit.name == UNPLACED, order(unit.pod or ""), order(unit.name)))


def _pods(found: Mapping[str, int | None], before: Sequence[Unit]) -> dict[str, str]:
    """The pod's name for each unit. A unit whose spines were not seen stays in its pod."""
    earlier = {unit.name: unit.pod for unit in before if unit.pod}
    pods: dict[int, list[str]] = defaultdict(list)
    for unit, pod in found.items():
        if pod is not None:
            pods[pod].append(unit)
    names = _names("pod", list(pods.values()), earlier, before)
    return earlier | {unit: name for name, units in zip(names, pods.values(), strict=True) for unit in units}


def _names(
    stem: str, groups: Sequence[Sequence[str]], earlier: Mapping[str, str], before: Sequence[Unit]
) -> list[str]:
    """An old name goes to the group with most of its old members. The other groups get unused numbers."""
    claims = Counter((index, earlier[m]) for index, group in enumerate(groups) for m in group if m in earlier)
    heirs: dict[int, str] = {}
    given = set()
    for (index, name), _ in claims.most_common():
        if index not in heirs and name not in given:
            heirs[index] = name
            given.add(name)
    # Units and pods are all switches to Slurm, and the inventory may have called a unit pod01.
    unused = _numbered(stem, {name for unit in before for name in (unit.name, unit.pod) if name})
    return [heirs.get(index) or next(unused) for index in range(len(groups))]


def _numbered(stem: str, taken: set[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"{stem}{number:02}") not in taken)
