"""Stops a run with a bad inventory before it changes any host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from ansible.errors import AnsibleError

from ..module_utils.errors import KilnError
from ..plugin_utils import inventory
from ..plugin_utils.action import KilnAction, Result, plain
from ..plugin_utils.hosts import site_hosts


class ActionModule(KilnAction):
    _requires_connection = False
    ARGUMENTS: ClassVar = {"with_keys": {"type": "bool", "default": False}}

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        groups = task_vars["groups"]
        hosts = site_hosts(groups) or groups["all"]
        variables = {host: ours(task_vars["hostvars"][host]) for host in hosts}
        in_run = task_vars["ansible_play_hosts_all"]
        review = inventory.review(plain(groups), variables, in_run)
        if args["with_keys"]:
            managers = [host for host in groups.get("subnet_manager", ()) if host in in_run]
            review.problems += inventory.key_problems(variables[host] for host in managers)
        for warning in review.warnings:
            self._display.warning(warning)
        if review.problems:
            count = f"{len(review.problems)} problems" if len(review.problems) > 1 else "a problem"
            raise KilnError(
                "\n- ".join([f"The inventory has {count}. No host was changed.", *review.problems])
            )
        return {}


def ours(variables: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for name in variables:
        if name.startswith(inventory.prefixes()) or name == "ansible_host":
            try:
                values[plain(name)] = plain(variables[name])
            except AnsibleError as error:
                values[plain(name)] = inventory.Unresolved(str(error))
    return values
