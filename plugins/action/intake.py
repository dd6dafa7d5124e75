"""Brings together what the hosts, the controllers and the subnet managers reported."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ..module_utils.fabric import numbers, register
from ..plugin_utils.action import KilnAction, Result, plain
from ..plugin_utils.gate import ledger
from ..plugin_utils.hosts import node_name
from ..plugin_utils.tenants import intake
from ..plugin_utils.tenants.variables import site_of
from ..plugin_utils.wording import one_line


class ActionModule(KilnAction):
    _requires_connection = False
    ARGUMENTS: ClassVar = {
        "evict": {"type": "list", "elements": "str", "default": []},
        "ledger": {"type": "path", "default": ledger.DEFAULT_PATH},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        site, hostvars = site_of(task_vars), task_vars["hostvars"]
        reached, evicted = plain(task_vars["ansible_play_hosts"]), set(map(node_name, args["evict"]))
        replies = {
            name: plain(hostvars[tenant.controller]["__intake_released"]).get("holding")
            for name, tenant in site.tenants.items()
            if tenant.controller in reached
        }
        holding = {name: set(map(str, nodes)) for name, nodes in replies.items() if isinstance(nodes, list)}
        reports = {node_name(host): plain(hostvars[host]["__intake_ports"]) for host in reached}
        adapters = {host: believable(report.get("guids")) for host, report in reports.items()}

        pinned = None
        if managers := [node_name(host) for host in site.subnet_managers if host in reached]:
            claims = {host: frozenset(map(numbers.guid, guids)) for host, guids in adapters.items()}
            before = register.newest(reports[host]["register"] for host in managers)
            outcome = intake.take_in(site, before, intake.Run(claims, holding, evicted))
            pinned, refusals = outcome.register, outcome.refusals
        else:
            run = intake.Run(dict.fromkeys(reports, frozenset()), holding, evicted)
            refusals = intake.held_moves(site, clusters_in(Path(args["ledger"])), run)

        # A host must not change its VLAN in a run that cannot change its PKey.
        may_move = managers or not site.subnet_managers or len(site.tenants) == 1
        cleared = {host for host in reached if may_move and node_name(host) not in refusals}
        held = sorted(site.tenant_of.keys() - cleared)
        return {"register": pinned, "adapters": adapters, "refusals": refusals, "held": held}


def clusters_in(path: Path) -> dict[str, str]:
    if not ledger.exists(path):
        return {}
    with ledger.opened(path) as book:
        return {name: node.cluster for name, node in book.nodes().items()}


def believable(guids: Any) -> dict[str, str]:
    """A host may have sent anything, and must not be able to stop the others' intake with it."""
    try:
        return {numbers.hex64(numbers.guid(guid)): one_line(adapter, 32) for guid, adapter in guids.items()}
    except (AttributeError, TypeError, ValueError):
        return {}
