"""What a change of keys asks of the fabric itself."""

from __future__ import annotations

from collections.abc import Collection

from ..errors import KilnError, UnavailableError
from . import opensm_cache, probes, survey
from .key_settings import Keys
from .manager import Manager
from .numbers import hex64
from .survey import Keyring, Survey


def silent_links(found: Survey) -> list[str]:
    return sorted(map(str, found.unreachable))


def masters(found: Survey) -> list[str]:
    return [hex64(each.guid) for each in found.managers if each.state == "master"]


def require_no_rival(found: Survey, tolerated: Collection[str]) -> None:
    if rivals := [port for port in masters(found) if port not in tolerated]:
        raise KilnError(
            f"A master runs on port {rivals[0]}, outside the group subnet_manager. With other keys it would "
            "stay a second master. Stop it, or add its host to the group, and run the playbook again."
        )


def require_cache(manager: Manager, lost_leader: str) -> None:
    """Keys per port cannot be worked out. Those that a lost leader gave are only in its cache."""
    try:
        found = survey.take(manager.keyring(), manager.port_guid)
        everything: list[survey.Port | survey.Switch] = [*found.ports.values(), *found.switches.values()]
        # At protection level 1 a port answers a wrong key, and hides its own.
        if not (found.unreachable or any(each.protect_bits and not each.keyed for each in everything)):
            return
    except UnavailableError:
        pass
    raise KilnError(
        f"{lost_leader} led this change of keys, and this host cannot take its place: some ports do not "
        f"answer to the keys per port in its cache. Nothing was changed. Bring {lost_leader} back, or copy "
        f"its cache, as it was after the change, to {manager.cache} here. See Lock-outs in docs/keys.md."
    )


def require_in_force(manager: Manager, keys: Keys, silent_before: list[str]) -> list[str]:
    """Returns warnings. It sends no wrong key, which would raise traps, start leases and log the SA key.

    None is needed: a port and the SA hold one key each, so one that demands the new key refuses the old.
    """
    per_port = manager.settings().flag("m_key_per_port", False)
    only_new = manager.keyring() if per_port else Keyring((keys["m_key"],))
    found = survey.take(only_new, manager.port_guid)
    if lost := [link for link in silent_links(found) if link not in silent_before]:
        raise KilnError(
            f"{len(lost)} links answered before and do not answer to the M_Key now, among them "
            f"{', '.join(lost[:5])}. Run the playbook again, or roll back. If a dead port is the cause, "
            "disable it first."
        )
    if not probes.sa_trusts(keys["sa_key"], manager.port_guid):
        raise KilnError(f"The SA does not answer to the SA key in {manager.config}. Run the playbook again.")
    if not keys["m_key"]:
        return []
    if found.simulated:
        return ["The fabric is simulated and keeps no M_Key, so that key was set but could not be seen."]
    everything: list[survey.Port | survey.Switch] = [*found.ports.values(), *found.switches.values()]
    unguarded = [hex64(each.guid) for each in everything if not (each.keyed and each.protect_bits)]
    if unguarded:
        return [f"{len(unguarded)} ports show no M_Key protection, among them {', '.join(unguarded[:5])}."]
    return []


def mend_cache(manager: Manager, old: Keys, new: Keys) -> None:
    """OpenSM saves its cache after a sweep. If it died in one, some ports hold a key that the cache lacks.

    A manager that needed this is left stopped.
    """
    if old["m_key"] != new["m_key"] and _uncached(manager, old, new):
        manager.stop(disable=False)
        opensm_cache.correct(manager.cache, _uncached(manager, old, new))


def _uncached(manager: Manager, old: Keys, new: Keys) -> dict[int, int]:
    """Only a wrong key tells which of two keys a port holds, so only a broken-off change does this."""
    found = survey.take(manager.keyring(old["m_key"], new["m_key"]), manager.port_guid)
    to_old, to_new = (probes.answers_to(keys["m_key"], found) for keys in (old, new))
    held = {guid: (old if to_old[guid] else new)["m_key"] for guid in to_old if to_old[guid] != to_new[guid]}
    cached = manager.keyring().per_port
    return {guid: key for guid, key in held.items() if cached.get(guid) != key}
