"""Units as the inventory declares them, or as the controller remembers them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import KilnError
from ...module_utils.parsers.text import objects
from ..wording import some
from .hostlist import fold, order
from .model import ROOT, UNPLACED, Finding, Layout, Unit, is_name
from .placement import in_order


def layout(places: Mapping[str, tuple[Any, Any]]) -> Layout:
    """`places` has each node's topology_unit and topology_pod, or None."""
    members: dict[str, list[str]] = defaultdict(list)
    pods: dict[str, set[str]] = defaultdict(set)
    for node in sorted(places, key=order):
        unit, pod = places[node]
        for variable, name in (("topology_unit", unit), ("topology_pod", pod)):
            if name not in (None, "") and not is_name(name):
                raise KilnError(
                    f"{node}: {variable} must be text of up to 64 letters, digits, hyphens, dots and "
                    f"underscores, other than {ROOT} and {UNPLACED}. It is {name!r}."
                )
        members[unit or UNPLACED].append(node)
        if unit and pod:
            pods[unit].add(pod)
    for unit, named in pods.items():
        if len(named) > 1:
            raise KilnError(
                f"The unit {unit} is in the pods {some(sorted(named))}. Give it one topology_pod."
            )
    if both := sorted(members.keys() & set().union(*pods.values())):
        raise KilnError(f"{some(both)} is both a topology_unit and a topology_pod. Rename one of them.")
    units = in_order(Unit(name, min(pods[name], default=None), nodes) for name, nodes in members.items())
    if lost := members.get(UNPLACED):
        text = f"{fold(lost)}: no topology_unit is set, so listed under `{UNPLACED}`."
        return Layout(units, [Finding("unplaced", lost, text)])
    return Layout(units, [])


def remembered(entries: Any) -> list[Unit]:
    """A tenant with root can write to its controller, so an entry that Slurm would refuse is forgotten."""
    entries = [entry for entry in objects(entries) if is_name(entry.get("name"))]
    names = {entry["name"] for entry in entries}
    return [
        Unit(
            entry["name"],
            entry["pod"] if is_name(entry.get("pod")) and entry["pod"] not in names else None,
            [node for node in entry["nodes"] if isinstance(node, str)],
        )
        for entry in entries
        if isinstance(entry.get("nodes"), list)
    ]
