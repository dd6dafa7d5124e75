"""The callback that decides. Actions enforce, because Ansible lets no callback fail a run."""

from __future__ import annotations

import json
import time
from typing import Any

from ansible.plugins.callback import CallbackBase

from ..module_utils.errors import KilnError
from ..plugin_utils.gate import handoff, lock, tick
from ..plugin_utils.gate.campaign import Campaign

DOCUMENTATION = """
name: gate
type: aggregate
short_description: Judge burn-in evidence, and decide which nodes tenants may use
description:
  - On each result of M(kiln.cluster.gate_collect), takes the new evidence into the ledger, judges the nodes
    and plans their next jobs. M(kiln.cluster.gate_enforce) carries the decision out, and fails without one.
  - The playbook C(kiln.cluster.burn_in) loads it. A playbook of your own that uses the role
    C(kiln.cluster.burn_in) must list it in C(callbacks_enabled).
author: The Kiln authors
"""


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "kiln.cluster.gate"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Enabling it by name as well as through the playbook's shim makes two.
        if handoff.callbacks:
            self.disabled = True
        else:
            handoff.callbacks.append(self)

    def v2_runner_on_ok(self, result: Any) -> None:
        if result.task.resolved_action != "kiln.cluster.gate_collect":
            return
        request = json.loads(json.dumps(result.result[handoff.MARK]))
        campaign, snapshot = Campaign(**request["campaign"]), request["snapshot"]
        outcome: tick.Decision | KilnError
        try:
            lock.hold(campaign.ledger_path)
            if snapshot:
                outcome = tick.decide(campaign, snapshot, time.time())
            else:
                outcome = tick.Decision(warnings=[f"Tick skipped: {request['unavailable']}"])
            outcome.out_of_time = time.time() > campaign.ends_at
        except KilnError as error:
            outcome = error
        handoff.leave(result.host.name, result.result["nonce"], outcome)
