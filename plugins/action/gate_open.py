"""Settles a campaign's terms before its first tick."""

from __future__ import annotations

import math
import secrets
import time
from dataclasses import asdict
from typing import Any, ClassVar

from ..module_utils.errors import KilnError
from ..plugin_utils import variable_rules
from ..plugin_utils.action import KilnAction, Result
from ..plugin_utils.gate import handoff, ledger
from ..plugin_utils.gate.campaign import BURN_IN_PROFILES, DEFAULT_PROFILE, Campaign, unprovable
from ..plugin_utils.hosts import node_name
from ..plugin_utils.tenants.variables import site_of

TICKS_PER_BATCH = 20


class ActionModule(KilnAction):
    _requires_connection = False
    ARGUMENTS: ClassVar = {
        "ledger": {"type": "str", "default": ledger.DEFAULT_PATH},
        "profile": {"type": "str", "default": DEFAULT_PROFILE, "choices": list(BURN_IN_PROFILES)},
        "hardware_profiles": {"type": "dict", "default": {}},
        "checks": {"type": "list", "elements": "str", "required": True},
        "rounds": {"type": "int"},
        "dcgm_level": {"type": "int"},
        "deadlines": {"type": "dict", "default": {}},
        "retries": {"type": "int", "required": True},
        "tick_seconds": {"type": "float", "required": True},
        "timeout_minutes": {"type": "float", "required": True},
        "record_grace_seconds": {"type": "float", "required": True},
        "adopt": {"type": "str", "default": ""},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        handoff.require_callback()
        # A playbook of the site's own may not have run the preflight.
        if problems := list(variable_rules.problems("burn_in_checks", args["checks"])):
            raise KilnError("\n".join(problems))
        site = site_of(task_vars)
        tenant = site.tenant_of[task_vars["inventory_hostname"]]
        terms, hosts = BURN_IN_PROFILES[args["profile"]], tenant.gpu_hosts
        campaign = Campaign(
            run=secrets.token_hex(8),
            ledger=args["ledger"],
            ends_at=time.time() + 60 * args["timeout_minutes"],
            check_names=args["checks"],
            rounds=args["rounds"] or terms["rounds"],
            retries=args["retries"],
            dcgm_level=args["dcgm_level"] or terms["dcgm_level"],
            record_grace_seconds=args["record_grace_seconds"],
            deadlines=args["deadlines"],
            site_profiles=args["hardware_profiles"],
            inventory=[node_name(host) for host in hosts],
            tenant=tenant.name,
            tenant_has_root=tenant.has_root,
            adopt=args["adopt"].strip(),
            author=ledger.operator(),
        )
        in_use = {task_vars["hostvars"][host]["kiln_hardware"] for host in hosts}
        profiles = [campaign.criteria[name].profile for name in sorted(in_use)]
        if problems := [line for profile in profiles for line in unprovable(campaign.check_names, profile)]:
            raise KilnError("\n".join(problems))

        runs = f"{campaign.rounds} clean runs" if campaign.rounds > 1 else "a clean run"
        who = f"Each of {len(hosts)} nodes" if len(hosts) > 1 else "The one node"
        self._display.display(
            f"{who}{f' of {tenant.name}' if len(site.tenants) > 1 else ''} needs {runs} of "
            f"{', '.join(check.name for check in campaign.checks)}. Ledger: {campaign.ledger_path}"
        )
        # Ansible expands a loop before it starts, so ticks come in batches.
        batches = math.ceil((60 * args["timeout_minutes"] / args["tick_seconds"] + 2) / TICKS_PER_BATCH)
        return {
            "campaign": asdict(campaign),
            "batches": batches,
            "ticks_per_batch": TICKS_PER_BATCH,
            "gates_loaded": len(handoff.callbacks),
        }
