"""The inventory's groups, and the names that Slurm knows their hosts by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

Groups = Mapping[str, Sequence[str]]

CLUSTER_GROUPS = ("slurm_controller", "login", "gpu")


def node_name(host: str) -> str:
    return host.partition(".")[0]


def cluster_hosts(groups: Groups) -> list[str]:
    return list(dict.fromkeys(host for group in CLUSTER_GROUPS for host in groups.get(group, ())))


def site_hosts(groups: Groups) -> list[str]:
    return list(dict.fromkeys([*cluster_hosts(groups), *groups.get("subnet_manager", ())]))
