"""Starts or stops the lab on the control host."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils.action import KilnAction, Result
from ..plugin_utils.lab import lifecycle


class ActionModule(KilnAction):
    _requires_connection = False
    ARGUMENTS: ClassVar = {
        "state": {"type": "str", "choices": ["up", "down"], "default": "up"},
        "release": {"type": "int", "choices": [13, 12], "default": 13},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        changes = lifecycle.is_up() != (args["state"] == "up")
        if self._task.check_mode:
            return {"changed": changes}
        if args["state"] == "down":
            return {"changed": lifecycle.down()}
        if changes:
            lifecycle.up(args["release"], self._display.display)
        return {"changed": changes}
