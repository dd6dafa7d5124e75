"""The control host's half of a network change: it proves that it can still get in, or reports the revert."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.errors import KilnError

Reply = dict[str, Any]
Ask = Callable[[str], Reply]
"""Runs a step on the host. The reply of a host that is away holds `unavailable`."""

# ssh keeps the first value of an option. Without keep-alives, a session that is cut would hang.
UNSHARED = "-o ControlPath=none -o ServerAliveInterval=3 -o ServerAliveCountMax=3"
GRACE_SECONDS = 90
"""For the revert itself, after the host's timer has run out."""


@contextlib.contextmanager
def new_connections(connection: Any, ask: Ask) -> Iterator[Ask]:
    """An open connection may survive a change that lets no new one in."""

    def ask_anew(step: str) -> Reply:
        if not is_ssh:
            connection.close()
        try:
            return ask(step)
        except AnsibleError as error:
            return {"unavailable": str(error)}

    is_ssh = connection.transport == "ssh"
    if not is_ssh:
        yield ask_anew
        return
    # The shared connection ends too, so that later tasks do not hang on it.
    connection.reset()
    shared = connection.get_option("ssh_args")
    connection.set_option("ssh_args", f"{UNSHARED} {shared or ''}")
    try:
        yield ask_anew
    finally:
        connection.set_option("ssh_args", shared)


def see_through(ask: Ask, seconds: int) -> None:
    """Returns once the host has the confirmation, from a connection opened after activation ended."""
    give_up = time.monotonic() + seconds + GRACE_SECONDS
    reply = ask("begin")
    lost = False
    while (state := reply.get("state")) not in ("confirmed", "reverted", "unknown"):
        lost = lost or "unavailable" in reply
        if time.monotonic() > give_up:
            raise KilnError(
                f"The network change was not confirmed: {reply.get('unavailable', state)}. "
                f"The host undoes it {seconds} s after its start, or at the next boot. If it stays away, "
                "read `journalctl --unit 'kiln-network-*'` on its console."
            )
        if state != "active":
            time.sleep(1)
        reply = ask("confirm" if state == "active" else "status")
    if state == "unknown":
        raise KilnError("The host has no record of this run's network change. Run again.")
    if state == "reverted":
        raise KilnError(_undone(reply, lost))


def after_abandoning(ask: Ask, seconds: int) -> Reply:
    """Has the host undo a change that an earlier run left, and plans afresh."""
    once_answered(ask, "abandon", seconds)
    return once_answered(ask, "prepare", seconds)


def once_answered(ask: Ask, step: str, seconds: int) -> Reply:
    give_up = time.monotonic() + seconds
    while "unavailable" in (reply := ask(step)):
        if time.monotonic() > give_up:
            raise KilnError(f"The host no longer answers: {reply['unavailable']}")
        time.sleep(1)
    return reply


def _undone(reply: Reply, lost: bool) -> str:
    opening = (
        "The network change cut Ansible off, and the host undid it" if lost else "The host undid the change"
    )
    if reply["unrestored"]:
        closing = f"Its former files are back, but check this: {'; '.join(reply['unrestored'])}."
    else:
        closing = "Its former files and addresses are back."
    return f"{opening}, because {reply['cause']}. {closing} Check the tenant's addresses and interfaces."
