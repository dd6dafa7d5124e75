"""The InfiniBand ports that a host says it has."""

from __future__ import annotations

from pathlib import Path

from .numbers import hex64


def port_guids(listing: Path) -> dict[str, str]:
    """Each port's GUID, with its adapter. A port without a link has one too."""
    found = {}
    for port in sorted(listing.glob("*/ports/*")):
        adapter = port.parents[1]
        # Virtual functions come and go, with GUIDs that the host chooses.
        if (port / "link_layer").read_text().strip() != "InfiniBand" or (adapter / "device/physfn").exists():
            continue
        if guid := int((port / "gids/0").read_text().strip().replace(":", "")[16:], 16):
            found[hex64(guid)] = adapter.name
    return found
