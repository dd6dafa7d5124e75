"""Decides which subnet manager takes which step of a change of keys, or that none may."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils.errors import KilnError
from ...module_utils.fabric.key_inspection import LOCKED_OUT, Finding
from ..wording import some
from .keys import VARIABLES

STEPS = ("prepare", "stand_down", "rekey", "tune", "share", "join", "finish")

Findings = Mapping[str, Finding]

_ROLL_BACK = "rotate_keys.yml -e ib_keys_rollback=true"


@dataclass
class Plan:
    leader: str
    steps: dict[str, list[str]] = field(default_factory=lambda: {step: [] for step in STEPS})
    note: str = ""


def plan(found: Findings, group: Sequence[str], rotate: bool, rollback: bool) -> Plan:
    if rollback and not rotate:
        raise KilnError("ib_keys_rollback is for rotate_keys.yml. Leave it out here.")
    masters = [host for host in found if found[host].state == "master"]
    if journalled := [host for host in found if found[host].leader]:
        return _resumed(found, group, journalled, rotate, rollback)
    # If none is master, any host's keys may be the ones that the ports hold.
    deciding = masters or [host for host in found if found[host].state] or list(found)
    leader = _leader(found, deciding)
    if rollback and not found[leader].undoes:
        return Plan(leader, note="No rotation is unfinished, so nothing was rolled back.")
    if not rollback and any(found[host].shared_seed for host in deciding):
        raise KilnError(
            "All ports have held ib_keys_m_key, so a tenant may know it, and it cannot be the seed of keys "
            "per port. No key was changed. Run rotate_keys.yml with a new one, or set "
            "ib_keys_m_key_per_port to false."
        )
    live = {name for host in deciding for name in found[host].live}
    live.update(name for each in found.values() for name in each.live if name == "am_key")
    if live and not rotate:
        raise KilnError(
            f"The fabric already has another {_variables(live)}. Changing a live key here could lock the "
            "subnet managers out, so no key was changed. Run rotate_keys.yml to change it, or put the key "
            "that is in force back into the inventory."
        )
    if live or rollback:
        _require_rotatable(found, masters, rollback)
    everyone = bool(live) or rollback or found[leader].needs_keys
    followers = [host for host in found if host != leader and (everyone or _lags(found[host], found[leader]))]
    if everyone or followers:
        _require_all(found, group)
        return _change(found, leader, followers, rollback)
    if not found[leader].keyed:
        _require_all(found, group)
    repairs = Plan(leader)
    repairs.steps["tune"] = [host for host in found if found[host].changes]
    return repairs


def require_controls(found: Findings, required: Iterable[str]) -> None:
    lacking = [
        f"{control} is {found[host].controls[control]} on {host}"
        for control in required
        for host in found
        if found[host].controls.get(control) in ("unsupported", "off")
    ]
    if lacking:
        raise KilnError(
            f"ib_keys_required is not met, and no key was changed: {some(lacking, 12)}. Upstream OpenSM sets "
            "only the SM, SA and M keys; the rest need NVIDIA's OpenSM or UFM, and the AM key needs sharp_am."
        )


def _resumed(
    found: Findings, group: Sequence[str], journalled: list[str], rotate: bool, rollback: bool
) -> Plan:
    named = found[journalled[0]].leader
    # A leader that has left the group is replaced.
    leader = named if named in journalled else journalled[0]
    journal = found[leader]
    if journal.rotation and not rotate:
        raise KilnError(
            f"A rotation of the keys is unfinished ({leader}: {journal.step}). "
            f"Finish it with rotate_keys.yml, or undo it with `{_ROLL_BACK}`."
        )
    if not (journal.same_keys or rollback):
        raise KilnError(
            f"An unfinished change of keys on {leader} is to other keys than the inventory's. "
            f"Finish it with the keys that it began with, or undo it with `{_ROLL_BACK}`."
        )
    _require_all(found, group)
    return _change(found, leader, [host for host in found if host != leader], rollback)


def _leader(found: Findings, candidates: list[str]) -> str:
    able = [host for host in candidates if found[host].state != LOCKED_OUT]
    if not able:
        raise KilnError(
            f"OpenSM runs on {some(candidates)}, but its own port answers to no M_Key that the host knows. "
            "Check the adapter, and see Lock-outs in docs/keys.md."
        )
    return min(able, key=lambda host: (found[host].needs_keys, not found[host].keyed))


def _lags(host: Finding, leader: Finding) -> bool:
    is_stale = host.state == LOCKED_OUT or host.cache != leader.cache
    return host.needs_keys or (leader.state == "master" and is_stale)


def _change(found: Findings, leader: str, followers: list[str], rollback: bool) -> Plan:
    bystanders = [host for host in found if host != leader and host not in followers and found[host].changes]
    sharing = [leader] if followers else []
    hosts = ([leader], followers, [leader], bystanders, sharing, followers, [leader])
    note = _rollback_note(found[leader]) if rollback else ""
    return Plan(leader, dict(zip(STEPS, hosts, strict=True)), note)


def _rollback_note(leader: Finding) -> str:
    """In place of the controls, which describe the inventory's keys."""
    if not leader.defaults_before:
        return "The keys from before the rotation are back."
    return (
        f"The defaults are back in place of {_variables(leader.defaults_before)}, and protect nothing. "
        "Run site.yml to set keys."
    )


def _require_rotatable(found: Findings, masters: list[str], rollback: bool) -> None:
    if len(masters) != 1:
        states = ", ".join(f"{host} is {each.state or 'stopped'}" for host, each in found.items())
        mend = "Stop all but the right one." if masters else "Start one with the keys that are in force."
        raise KilnError(f"A rotation needs exactly one master, but {states}. {mend}")
    if (reused := found[masters[0]].reused) and not rollback:
        raise KilnError(
            f"This fabric has used the value of {_variables(reused)} before. `kiln keys generate FILE` makes "
            f"new keys; `{_ROLL_BACK}` goes back to those from before the last rotation."
        )


def _require_all(found: Findings, group: Sequence[str]) -> None:
    if missing := [host for host in group if host not in found]:
        raise KilnError(
            f"Keys change on all subnet managers or on none, and this run lacks {some(missing)}. One that is "
            "left with other keys becomes a second master. Widen --limit, or take a host that is gone for "
            "good out of the group subnet_manager."
        )


def _variables(keys: Iterable[str]) -> str:
    return ", ".join(sorted(VARIABLES[key] for key in keys))
