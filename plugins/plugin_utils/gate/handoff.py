"""Carries the callback's decision to the action that enforces it.

The callback runs in Ansible's main process, and each task in a fork made afterwards, which inherits this
module's state. Ansible only warns when a callback raises, so the action insists on finding a decision.
"""

from __future__ import annotations

from ...module_utils.errors import KilnError
from .tick import Decision

MARK = "kiln_gate"
"""The key under which a task's result asks for a decision."""

callbacks: list[object] = []
_latest: dict[str, tuple[str, Decision | KilnError]] = {}


def leave(host: str, nonce: str, outcome: Decision | KilnError) -> None:
    _latest[host] = (nonce, outcome)


def require_callback() -> None:
    if not callbacks:
        raise KilnError(
            "The callback kiln.cluster.gate is not loaded, so no node can be judged, and none was admitted. "
            "Run the playbook kiln.cluster.burn_in, or set ANSIBLE_CALLBACKS_ENABLED=kiln.cluster.gate."
        )


def take(host: str, nonce: str) -> Decision:
    require_callback()
    left_for, outcome = _latest.get(host, (None, None))
    if outcome is None or left_for != nonce:
        raise KilnError(
            "The callback kiln.cluster.gate made no decision on this tick, so nobody was admitted. "
            "A warning above says why it failed; -vvv adds the traceback."
        )
    if isinstance(outcome, KilnError):
        raise outcome
    return outcome
