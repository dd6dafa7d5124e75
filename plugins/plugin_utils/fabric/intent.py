"""The partitions that a site's tenants and pinned GUIDs come to."""

from __future__ import annotations

from collections import defaultdict

from ...module_utils.fabric.partition import DEFAULT_PKEY, Partition
from ...module_utils.fabric.register import Register
from ..tenants.model import Site

MTU_CODES = {2048: 4, 4096: 5}


def partitions(site: Site, register: Register) -> list[Partition]:
    """Membership follows the register, where a host stays with its old tenant until it has been moved."""
    ports: dict[str | None, set[int]] = defaultdict(set)
    for entry in register["hosts"].values():
        ports[entry["tenant"]].update(int(guid, 16) for guid in entry["guids"])
    mtu = MTU_CODES[site.ipoib_mtu]
    tenants = [
        Partition(name, tenant.pkey, frozenset(ports[name]), index0=True, mtu=mtu)
        for name, tenant in site.tenants.items()
        if tenant.pkey
    ]
    wanted = [Partition("Default", DEFAULT_PKEY, frozenset(ports[None])), *tenants]
    if site.storage:
        clients = frozenset().union(*(tenant.full for tenant in tenants))
        wanted.append(Partition("storage", site.storage.pkey, site.storage.guids, clients, True, mtu))
    return wanted
