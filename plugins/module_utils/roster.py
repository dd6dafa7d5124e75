"""Merges what one run of site.yml saw into the roster."""

from __future__ import annotations

from typing import Any

from .errors import KilnError


def merge(before: dict[str, Any] | None, declared: dict[str, Any], admitted: list[str]) -> dict[str, Any]:
    """`declared` lists every host of the inventory, but only those that the run reached have an address."""
    if before and before["cluster"] != declared["cluster"]:
        raise KilnError(
            f"This controller runs the cluster {before['cluster']}, and Slurm cannot rename a cluster. "
            f"Set kiln_cluster to {before['cluster']}."
        )
    after = dict(declared)
    for section in ("nodes", "services"):
        known = before[section] if before else {}
        entries = {name: {**known.get(name, {}), **entry} for name, entry in declared[section].items()}
        after[section] = {name: entry for name, entry in entries.items() if "address" in entry}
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
    return {**after, "controller_address": hosts[after["controller"]]["address"]}
