"""The tagged interface of a tenant's host."""

from __future__ import annotations

from typing import Any

from ..errors import KilnError
from . import link
from .kernel import Interfaces
from .link import Link


def links(wish: dict[str, Any], live: Interfaces) -> list[Link]:
    vlan = wish["id"]
    if vlan is None or not wish["address"]:
        return []
    if not 1 <= vlan <= 4094:
        raise KilnError(f"{vlan} is not a VLAN. They go from 1 to 4094.")
    parent = wish["parent"] or default_parent(live, wish["management_address"])
    if parent not in live:
        raise KilnError(f"vlan_parent is {parent!r}, and this host has only {', '.join(live)}.")
    # networkd would raise the parent's MTU to fit, which is the site's to set.
    mtu = link.mtu(wish["mtu"], "vlan_mtu", live[parent].mtu, f"which is the MTU of {parent}")
    return [Link(f"kiln-vlan{vlan}", link.address(wish["address"]), mtu, vlan, parent)]


def default_parent(live: Interfaces, management_address: str | None) -> str:
    routed = sorted(
        (route.get("metric", 0), name)
        for name, interface in live.items()
        for route in interface.routes
        if route["dst"] == "default"
    )
    candidates = [name for _, name in routed] + [
        name
        for name, interface in live.items()
        if any(each.partition("/")[0] == management_address for each in interface.addresses)
    ]
    if not candidates:
        raise KilnError(
            f"This host has no default route, and no interface with the address {management_address}. "
            "Set vlan_parent to the interface that carries its tenant's VLAN."
        )
    # Beside a management VLAN, not inside it.
    return live[candidates[0]].parent or candidates[0]
