"""Brings the ledger into line with the tenants' rosters."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils.action import KilnAction, Result
from ..plugin_utils.gate import ledger, moves
from ..plugin_utils.tenants.variables import site_of


class ActionModule(KilnAction):
    _requires_connection = False
    ARGUMENTS: ClassVar = {"ledger": {"type": "path", "default": ledger.DEFAULT_PATH}}

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        path, site = Path(args["ledger"]), site_of(task_vars)
        if not ledger.exists(path):
            return {}
        rosters = {
            name: set(task_vars["hostvars"][tenant.controller]["__roster_published"]["roster"]["nodes"])
            for name, tenant in site.tenants.items()
            if tenant.controller in task_vars["ansible_play_hosts"]
        }
        pinned = task_vars["hostvars"]["localhost"].get("intake_register")
        with ledger.opened(path, write=not self._task.check_mode) as book:
            due = moves.due(book, site, rosters, pinned["tenants"] if pinned else ())
            if not self._task.check_mode:
                moves.note_root(book, site)
                for node, tenant in due:
                    moves.move(book, site, node, tenant)
        return {"changed": bool(due), "moved": {node.name: tenant for node, tenant in due}}
