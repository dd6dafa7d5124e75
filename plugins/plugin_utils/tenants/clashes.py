"""Finds what two tenants, or two hosts, would share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping

from ...module_utils.fabric.numbers import hex16, hex64
from ..wording import some
from .model import Storage, Tenant


def clashes(
    tenants: list[Tenant], storage: Storage | None, guids: Mapping[str, frozenset[int]]
) -> Iterator[str]:
    pkeys = [(hex16(each.pkey), each.name) for each in tenants if each.pkey]
    ports = [(hex64(guid), host) for host, own in guids.items() for guid in sorted(own)]
    if storage:
        pkeys.append((hex16(storage.pkey), "the shared storage"))
        ports += [(hex64(guid), "the shared storage") for guid in sorted(storage.guids)]
    for shared, owners in _shared(pkeys):
        yield f"{owners} have the PKey {shared}: only its low 15 bits count. Give each its own."
    for shared, owners in _shared((str(each.vlan), each.name) for each in tenants if each.vlan):
        yield f"{owners} have the VLAN {shared}. Give each its own."
    for shared, owners in _shared((host, each.name) for each in tenants for host in each.hosts):
        yield f"{owners} have {shared}. A host belongs to one tenant."
    for shared, owners in _shared(ports):
        yield f"{owners} have the GUID {shared}. A port belongs to one host."


def _shared(claims: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """What has several owners, and who they are; one line for each set of owners."""
    owners: dict[Hashable, list[str]] = defaultdict(list)
    for thing, owner in claims:
        owners[thing].append(owner)
    things = defaultdict(list)
    for claimed, names in owners.items():
        if len(names) > 1:
            things[" and ".join(names[:2]) if len(names) == 2 else some(names)].append(str(claimed))
    return ((some(each), names) for names, each in things.items())
