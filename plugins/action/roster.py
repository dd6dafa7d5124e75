"""Gathers what the inventory declares and the run has seen, for the roster on the controller."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from ..module_utils.errors import KilnError
from ..plugin_utils import inventory, profiles
from ..plugin_utils.action import KilnAction, Result, plain


class ActionModule(KilnAction):
    ARGUMENTS: ClassVar = {
        "cluster": {"type": "str", "required": True},
        "spool": {"type": "str", "required": True},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        groups, hostvars = task_vars["groups"], task_vars["hostvars"]
        controller = groups["slurm_controller"][0]
        hardware = profiles.load(plain(hostvars[controller].get("kiln_hardware_profiles", {})))
        declared = {**args, "controller": inventory.node_name(controller), "nodes": {}, "services": {}}
        reached, gpu_hosts = set(task_vars["ansible_play_hosts"]), set(groups["gpu"])
        for host in inventory.cluster_hosts(groups):
            variables = hostvars[host]
            entry: dict[str, Any] = {"full_name": host}
            if host in reached:
                entry["address"] = address(host, variables)
            if host in gpu_hosts:
                profile = hardware[variables["kiln_hardware"]]
                entry.update(hardware=profile.name, gpus=profile.gpus, gres_type=profile.gres_type)
            if host in gpu_hosts and host in reached:
                declared_resources = {
                    key: int(value) for key, value in variables.get("roster_resources", {}).items()
                }
                entry.update({**variables["__roster_found"]["resources"], **declared_resources})
            declared["nodes" if host in gpu_hosts else "services"][inventory.node_name(host)] = entry

        reply = self.run_module({"declared": plain(declared)}, task_vars)
        if "unavailable" in reply:
            raise KilnError(f"The Slurm controller {controller} cannot be reached: {reply['unavailable']}")
        return reply


def address(host: str, variables: Mapping[str, Any]) -> Any:
    facts = variables["ansible_facts"]
    own = [each for each in (variables.get("ansible_host"),) if each in facts.get("all_ipv4_addresses", ())]
    for candidate in (variables.get("kiln_address"), *own, facts.get("default_ipv4", {}).get("address")):
        if candidate:
            return candidate
    raise KilnError(f"{host} has no default route to tell its address by. Set kiln_address for it.")
