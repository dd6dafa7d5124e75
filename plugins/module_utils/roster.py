"""Merges what one run of site.yml saw into the roster."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .errors import KilnError

SECTIONS = ("nodes", "services")


def merge(
    before: dict[str, Any] | None,
    declared: dict[str, Any],
    admitted: list[str],
    elsewhere: Collection[str] = (),
    unconfined: Collection[str] = (),
) -> dict[str, Any]:
    """`declared` lists every host of the tenant, but only those that the run reached have an address.

    Hosts `elsewhere` are other tenants' now, and stay until they are released. `unconfined` ones are not
    known to be on this tenant's networks, and cannot be added.
    """
    require_name(before, declared["cluster"])
    after = dict(declared)
    for section in SECTIONS:
        known = before[section] if before else {}
        entries = {name: entry for name, entry in known.items() if name in elsewhere}
        entries.update({name: {**known.get(name, {}), **entry} for name, entry in declared[section].items()})
        after[section] = {name: entry for name, entry in entries.items() if "address" in entry}
    if early := sorted((_names(after) - _names(before)) & set(unconfined)):
        raise KilnError(
            f"{', '.join(early)} cannot join {declared['cluster']} before this run has put them on its "
            "networks. Run site.yml without --tags, and add `,subnet_manager,localhost` to any --limit."
        )
    if dropped := sorted(set(admitted) - set(after["nodes"])):
        raise KilnError(
            f"Tenants are using {', '.join(dropped)}, which this inventory would remove from Slurm. Put them "
            "back in the group gpu; to remove them, first run `kiln node retire` and burn_in.yml."
        )
    if not after["nodes"]:
        raise KilnError("No GPU node was reached, and Slurm cannot start without one.")
    hosts = {**after["services"], **after["nodes"]}
    if after["controller"] not in hosts:
        raise KilnError(f"The Slurm controller {after['controller']} was not reached. Mend that first.")
    left = sorted(set(before["left"] if before else ()) - set(hosts))
    return {**after, "controller_address": hosts[after["controller"]]["address"], "left": left}


def require_name(roster: dict[str, Any] | None, cluster: str) -> None:
    if roster and roster["cluster"] != cluster:
        raise KilnError(
            f"This controller runs the cluster {roster['cluster']}, and Slurm cannot rename a cluster. "
            f"Keep the name {roster['cluster']}, in kiln_tenants or kiln_cluster, or install it afresh."
        )


def _names(roster: dict[str, Any] | None) -> set[str]:
    return {name for section in SECTIONS for name in roster[section]} if roster else set()
