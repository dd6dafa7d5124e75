"""Brings together what the hosts, the controllers and the subnet managers reported."""

from __future__ import annotations

from typing import Any, ClassVar

from ..module_utils.fabric import numbers, register
from ..plugin_utils.action import KilnAction, Result, plain
from ..plugin_utils.hosts import node_name
from ..plugin_utils.tenants import intake
from ..plugin_utils.tenants.variables import site_of
from ..plugin_utils.wording import one_line


class ActionModule(KilnAction):
    _requires_connection = False
    ARGUMENTS: ClassVar = {"evict": {"type": "list", "elements": "str", "default": []}}

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        site, hostvars = site_of(task_vars), task_vars["hostvars"]
        reached, evicted = plain(task_vars["ansible_play_hosts"]), set(map(node_name, args["evict"]))
        releases = {
            name: plain(hostvars[tenant.controller]["__intake_released"])
            for name, tenant in site.tenants.items()
            if tenant.controller in reached
        }
        refusals: dict[str, str] = {}
        result: Result = {"register": None, "adapters": {}}
        if managers := [host for host in site.subnet_managers if host in reached]:
            reports = {host: plain(hostvars[host]["__intake_ports"]) for host in reached}
            adapters = {node_name(host): believable(report.get("guids")) for host, report in reports.items()}
            claims = {host: frozenset(map(numbers.guid, guids)) for host, guids in adapters.items()}
            holding = {name: set(release["holding"]) for name, release in releases.items()}
            before = register.newest(reports[host]["register"] for host in managers)
            outcome = intake.take_in(site, before, intake.Run(claims, holding, evicted))
            refusals = outcome.refusals
            result = {"register": outcome.register, "adapters": adapters}
        for name, release in releases.items():
            for node in set(release["busy"]) - evicted:
                refusals[node] = f"{node} still runs a job of {name}. Drain it there, and run site.yml again."
        cleared = {host for host in reached if node_name(host) not in refusals}
        return {**result, "refusals": refusals, "held": sorted(site.tenant_of.keys() - cleared)}


def believable(guids: Any) -> dict[str, str]:
    """A host may have sent anything, and must not be able to stop the others' intake with it."""
    try:
        return {numbers.hex64(numbers.guid(guid)): one_line(adapter, 32) for guid, adapter in guids.items()}
    except (AttributeError, TypeError, ValueError):
        return {}
