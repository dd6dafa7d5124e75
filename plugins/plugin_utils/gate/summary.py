"""How the fleet stands, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .model import Event, Node, State

SIMULATED_NOTICE = "These results come from simulated hardware."
ROOT_NOTICE = "made while a tenant had root"


def why(node: Node) -> list[str]:
    return [f"waived: {node.waiver}", *node.reasons] if node.waiver else node.reasons


def tally(nodes: Sequence[Node]) -> str:
    counts = Counter(
        "unproven" if node.state.on_trial else "waived" if node.waiver else node.state for node in nodes
    )
    kinds = (State.ACCEPTED, "waived", State.QUARANTINED, "unproven", State.RETIRED)
    return ", ".join(f"{counts[kind]} {kind}" for kind in kinds if counts[kind]) or "no nodes"


def lines(nodes: Sequence[Node], title: str) -> list[str]:
    """The tally, and each node that did not simply pass."""
    width = max((len(node.name) for node in nodes), default=0)
    exceptions = [
        f"  {node.name:<{width}}  {node.state:<11}  {node.verdict:<8}  {'; '.join(why(node))}"
        for node in nodes
        if node.needs_attention or node.waiver
    ]
    notice = [SIMULATED_NOTICE] if any(node.simulated for node in nodes) else []
    return [f"{title}: {tally(nodes)}.", *exceptions, *notice]


def news(events: Sequence[Event]) -> list[str]:
    """Each node's last change of a tick."""
    last = {event.node: event for event in events}
    return [f"{event.node} {event.state}: {event.cause}" for event in last.values()]
