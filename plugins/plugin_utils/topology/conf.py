"""The text of topology.conf."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from ...module_utils.errors import KilnError
from .hostlist import fold
from .model import ROOT, Unit

TREE, BLOCK = "topology/tree", "topology/block"


def for_slurm(topology: Mapping[str, Any], version: str) -> str:
    """The file for the fact topology_current, as this release of Slurm takes it."""
    if not topology["plugin"]:
        return ""
    units = [Unit(**unit) for unit in topology["units"]]
    release = tuple(int(part) for part in str(version).split(".")[:2])
    if topology["plugin"] == TREE:
        lines = tree(units)
    elif release >= (24, 5):
        lines = [*blocks(units), sizes(units, topology["block_sizes"])]
    elif release < (23, 11):
        raise KilnError(f"topology_plugin: block needs Slurm 23.11, not {version}. Use tree.")
    elif topology["block_sizes"] or len({len(unit.nodes) for unit in units}) > 1:
        raise KilnError(
            f"Slurm {version} takes only blocks of one size, and no topology_block_sizes. "
            "Set topology_plugin to tree, or use Slurm 24.05 or later."
        )
    else:
        lines = blocks(units)
    return "\n".join(["# Written by Kiln's site.yml. Change it through the role topology.", *lines, ""])


def tree(units: Sequence[Unit]) -> list[str]:
    """Everything hangs from one root, because no job can span switches without a common parent."""
    several_pods = len({unit.pod for unit in units} - {None}) > 1
    children: dict[str, list[str]] = defaultdict(list)
    for unit in units:
        children[unit.pod if unit.pod and several_pods else ROOT].append(unit.name)
    loose = children.pop(ROOT, [])
    children[ROOT] = [*children, *loose]
    return [
        *(f"SwitchName={unit.name} Nodes={fold(unit.nodes)}" for unit in units),
        *(f"SwitchName={name} Switches={fold(below)}" for name, below in children.items()),
    ]


def blocks(units: Sequence[Unit]) -> list[str]:
    return [f"BlockName={unit.name} Nodes={fold(unit.nodes)}" for unit in units]


def sizes(units: Sequence[Unit], wanted: Sequence[int] = ()) -> str:
    """slurmctld exits on a block below the first size, and on sizes that do not double."""
    smallest = min(units, key=lambda unit: len(unit.nodes))
    chosen = list(wanted) or [len(smallest.nodes)]
    if min(chosen) < 1 or not all(_doubles(low, high) for low, high in pairwise(chosen)):
        raise KilnError(
            f"topology_block_sizes is {chosen}. Each size must be above 0, and 2, 4, 8, ... times the last."
        )
    if chosen[0] > len(smallest.nodes):
        raise KilnError(
            f"topology_block_sizes starts at {chosen[0]}, but the block {smallest.name} holds only "
            f"{fold(smallest.nodes)}. Start at {len(smallest.nodes)} or less."
        )
    return f"BlockSizes={','.join(map(str, chosen))}"


def _doubles(low: int, high: int) -> bool:
    return high > low and high % low == 0 and (high // low).bit_count() == 1
