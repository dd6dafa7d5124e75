"""Fetches the controller's snapshot, and marks the result for the gate callback."""

from __future__ import annotations

import secrets
import time
from typing import Any, ClassVar

from ..plugin_utils.action import KilnAction, Result
from ..plugin_utils.gate import handoff


class ActionModule(KilnAction):
    _supports_check_mode = False
    ARGUMENTS: ClassVar = {
        "campaign": {"type": "dict", "required": True},
        "delay": {"type": "float", "default": 0},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        time.sleep(args["delay"])
        reply = self.run_module({}, task_vars)
        request = {
            "campaign": args["campaign"],
            **{key: reply.get(key) for key in ("snapshot", "unavailable")},
        }
        return {"nonce": secrets.token_hex(16), handoff.MARK: request}
