"""How one host stands towards the inventory's keys. Changes nothing, and reports no key."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..errors import KilnError, UnavailableError
from . import opensm_cache, probes
from .key_files import DEFAULTS, SHARP_UNIT, KeyFiles
from .key_settings import Keys, interim
from .key_state import Journal, Record
from .manager import Manager
from .opensm_conf import CLASSES

LOCKED_OUT = "locked out"


@dataclass
class Finding:
    state: str | None = None
    """What the manager is on the fabric. None if it does not run."""
    controls: dict[str, str] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    needs_keys: bool = True
    """Its files, or its running manager, lack one of the inventory's keys."""
    cache: str = ""
    """Differs from the master's on a standby that could not reach every port."""
    keyed: bool = False
    """Kiln has given it the inventory's keys before."""
    live: list[str] = field(default_factory=list)
    """The keys that it has and the inventory would change."""
    reused: list[str] = field(default_factory=list)
    undoes: bool = False
    """The inventory's keys are those from before the last rotation."""
    shared_seed: bool = False
    """The inventory would make keys per port from an M_Key that all ports have held."""
    defaults_before: list[str] = field(default_factory=list)
    """The keys that a rollback would put back to their defaults."""
    leader: str | None = None
    """That of an unfinished change, which the remaining fields describe."""
    rotation: bool = False
    step: str = ""
    same_keys: bool = True


def inspect(files: KeyFiles, inventory: Keys) -> Finding:
    manager = files.manager
    if not manager.binary.exists():
        return Finding(changes=[f"write {manager.config}"])
    record, journal = Record.read(manager.state_folder), Journal.read(manager.state_folder)
    wanted = files.for_now(inventory)
    controls = files.statuses(wanted)
    _require_keys(controls, wanted)
    files.check(wanted)
    live = live_keys(files, record)
    changed = [name for name in wanted if live.get(name, DEFAULTS[name]) != wanted[name]]
    used = {key for keys in (live, *record.retired) for key in keys.values()}
    held = [files.m_key_to_try(live, wanted)]
    held += [journal.old["m_key"], journal.new["m_key"]] if journal else []
    replaced = [name for name in changed if name in files.written() and _is_a_key(name, live[name])]
    before = journal.old if journal else record.retired[-1] if record.retired else {}
    per_port = controls["m_key_per_port"] in ("configured", "deferred")
    finding = Finding(
        state=_state(manager, held),
        controls=controls,
        changes=files.changes(wanted),
        needs_keys=files.differ_in_keys(wanted),
        cache=opensm_cache.fingerprint(manager.cache, wanted["m_key"], repr(sorted(wanted.items())).encode()),
        keyed=wanted.items() <= record.keys.items(),
        live=[name for name in replaced if not _stands_for(name, live[name], wanted[name])],
        reused=[name for name in changed if wanted[name] in used - {record.keys.get(name)}],
        undoes=bool(changed and record.retired) and _agree(wanted, record.retired[-1]),
        shared_seed=per_port and inventory["m_key"] in (files.shared_m_key(), *record.shared),
        defaults_before=[name for name, key in before.items() if not _is_a_key(name, key)],
    )
    if journal:
        finding.leader, finding.rotation, finding.step = journal.leader, journal.rotation, journal.step
        finding.same_keys = _agree(wanted, journal.new)
    elif finding.state == "master" and not finding.needs_keys:
        # A file is no evidence: it may have been put right after the manager read it.
        finding.needs_keys = probes.sa_trusts(wanted["sa_key"], manager.port_guid) is False
    if manager.owed():
        finding.changes.append(f"{manager.owed()} {manager.unit}")
    if files.sharp_owed.exists():
        finding.changes.append(f"restart {SHARP_UNIT}")
    if not finding.keyed:
        finding.changes.append("record the keys")
    return finding


def live_keys(files: KeyFiles, record: Record) -> Keys:
    """A key that the files have lost is still the fabric's."""
    written = files.written()
    return {**written, **record.keys, **{name: key for name, key in written.items() if _is_a_key(name, key)}}


def _state(manager: Manager, m_keys: list[int]) -> str | None:
    """A standby that knows no key of its own port must not stop the run that would give it one."""
    try:
        return manager.state(manager.keyring(*m_keys))
    except UnavailableError:
        return LOCKED_OUT


def _is_a_key(name: str, key: int) -> bool:
    return key not in (0, DEFAULTS[name])


def _agree(wanted: Keys, other: Keys) -> bool:
    return all(_stands_for(name, other.get(name, key), key) for name, key in wanted.items())


def _stands_for(name: str, key: int, wanted: int) -> bool:
    return key == wanted or (name == "m_key" and key == interim(wanted))


def _require_keys(controls: dict[str, str], wanted: Keys) -> None:
    if "key_mgr_seed" not in wanted and any(controls[f"{each}_key"] == "configured" for each in CLASSES):
        raise KilnError("This manager can set class keys. Set ib_keys_seed, or empty ib_keys_class_keys.")
    if "am_key" not in wanted and controls["am_key"] == "configured":
        raise KilnError("SHARP's sharp_am is set up here, and needs a key. Set ib_keys_am_key.")
