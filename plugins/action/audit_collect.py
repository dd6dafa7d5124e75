"""Collects on one subnet manager's host. One that fails stays in the play, so that the report can name it."""

from __future__ import annotations

from typing import Any, ClassVar

from ..module_utils.errors import KilnError
from ..plugin_utils.action import KilnAction, Result


class ActionModule(KilnAction):
    ARGUMENTS: ClassVar = {
        "manager": {"type": "dict", "required": True},
        "first_round": {"type": "dict"},
        "host": {"type": "str"},
        "probe_keys": {"type": "bool", "default": False},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        if args["first_round"]:
            peers = {
                host: own["for_peers"] for host, own in args["first_round"].items() if "for_peers" in own
            }
            args = {**args, "first_round": peers}
        try:
            return self.run_module(args, task_vars)
        except KilnError as error:
            return {"unavailable": str(error)}
