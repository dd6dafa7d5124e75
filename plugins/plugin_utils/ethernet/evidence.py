"""What a switch's ports carry, for the audit."""

from __future__ import annotations

from typing import Any

from ...module_utils.errors import KilnError
from .model import Driver, State, Switch
from .steps import strays


def collect(switch: Switch, driver: Driver) -> list[dict[str, Any]]:
    """Each host's port, then each stray one. A switch that cannot be read gives entries with an error."""
    ports = [port for port, cable in switch.cables.items() if cable.host]
    try:
        now = driver.read()
    except KilnError as error:
        unread = [_entry(switch, port, State(frozenset(), {})) for port in ports or [""]]
        return [{**entry, "matches": False, "error": str(error)} for entry in unread]
    return [_entry(switch, port, now) for port in (*ports, *strays(switch, now))]


def _entry(switch: Switch, port: str, now: State) -> dict[str, Any]:
    cable, carried, obstacle = switch.cables.get(port), now.of(port), now.obstacles.get(port)
    vlan = cable.vlan if cable else None
    return {
        "switch": switch.name,
        "port": port or None,
        "host": cable.host if cable else None,
        "tenant": cable.tenant if cable else None,
        "wanted": vlan,
        "native": switch.native,
        "access": carried.untagged,
        "tagged": "all" if carried.inherits else sorted(carried.tagged),
        "matches": cable is not None and carried == cable.wanted and not obstacle,
        "routed_to": now.routed_to(vlan, switch.tenant_vlans),
        "error": f"{port} {obstacle}" if obstacle else None,
    }
