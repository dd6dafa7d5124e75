"""Takes one step on one Ethernet switch."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils.errors import KilnError, UnavailableError
from ..plugin_utils.action import KilnAction, Result, plain
from ..plugin_utils.ethernet import declaration, evidence, steps
from ..plugin_utils.ethernet.model import Driver, Switch
from ..plugin_utils.ethernet.nvue import Nvue
from ..plugin_utils.ethernet.sonic import Sonic
from ..plugin_utils.wording import one_line


class ActionModule(KilnAction):
    ARGUMENTS: ClassVar = {
        "step": {
            "type": "str",
            "required": True,
            "choices": ["validate", "review", "withdraw", "grant", "inspect"],
        },
        "switch": {"type": "str"},
        "site": {"type": "dict", "required": True},
        "extras": {"type": "dict", "default": {}},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        switches = declared_switches(args["site"], task_vars["groups"]["all"])
        if args["step"] == "validate":
            via = {name: name if switch.os == "sonic" else "localhost" for name, switch in switches.items()}
            return {"switches": [{"name": name, "via": host} for name, host in via.items()]}

        switch = switches[args["switch"]]
        on_switch = partial(self._on_switch, switch.name, task_vars)
        driver: Driver = Sonic(switch, on_switch) if switch.os == "sonic" else Nvue(switch)
        if args["step"] == "inspect":
            return {"found": evidence.collect(switch, driver)}
        if args["step"] == "review":
            return self._review(switch, driver)
        if self._task.check_mode:
            return {"skipped": True, "msg": "The review has listed the changes."}
        if args["step"] == "withdraw":
            return {"changed": steps.withdraw(switch, driver)}
        steps.grant(switch, driver, args["extras"])
        return {"changed": True}

    def _review(self, switch: Switch, driver: Driver) -> Result:
        review = steps.review(switch, driver)
        for warning in review.warnings:
            self._display.warning(warning)
        result = {
            "changed": bool(review.change) or review.unsaved,
            "extras": {port: kept for port in review.change.ports if (kept := review.now.extras.get(port))},
        }
        return {**result, "diff": steps.diff(switch, review)} if self._task.diff else result

    def _on_switch(self, name: str, task_vars: dict[str, Any], args: dict[str, Any]) -> Result:
        try:
            result: Result = plain(
                self._execute_module("kiln.cluster.sonic_config", args, task_vars=task_vars)
            )
        except AnsibleConnectionFailure as error:
            raise UnavailableError(f"{name} cannot be reached: {one_line(str(error))}") from None
        if result.get("failed"):
            raise KilnError(one_line(f"{name}: {result.get('msg', '')} {result.get('module_stderr', '')}"))
        return result


def declared_switches(given: dict[str, Any], hosts: list[str]) -> dict[str, Switch]:
    vlans = {name: tenant["vlan"] for name, tenant in given["tenants"].items()}
    site = declaration.Site(set(hosts), given["tenant_of"], vlans, set(given["hold"]))
    defaults = dict(given["defaults"])
    # `-e` gives text. What is no clear yes or no is left to be refused: the filter `bool` takes it for no.
    with suppress(TypeError):
        defaults["verify"] = boolean(defaults["verify"])
    return declaration.read(given["declared"], defaults, site)
