"""The steps of a change of keys, as one host takes them. Each may be killed at any point and run again.

The leader is the master. It keeps running while the others are stopped, so that managers with different SM
keys never meet, and it hands them its cache, so that none starts with a stale one.
"""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import asdict, dataclass, field, replace

from .. import files as plain_files
from ..errors import KilnError
from . import key_checks, opensm_cache, opensm_conf, private_files, survey
from .key_files import KeyFiles
from .key_inspection import live_keys
from .key_settings import DISABLE, LEAVE, Keys
from .key_state import Journal, Record
from .numbers import hex64
from .opensm_conf import CLASSES


@dataclass(repr=False)
class Steps:
    files: KeyFiles
    wanted: Keys
    leader: str
    rotation: bool = False
    rollback: bool = False
    handover: str = ""
    """What the leader's `share` returned."""
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.manager, self.folder = self.files.manager, self.files.manager.state_folder
        self.wanted = self.files.for_now(self.wanted)

    def prepare(self) -> None:
        """On the leader: require a sound fabric, then keep the old keys, the old files and a journal."""
        if journal := Journal.read(self.folder):
            if journal.leader != self.leader and self.files.keys_per_port():
                key_checks.require_cache(self.manager, journal.leader)
            return
        manager, record = self.manager, Record.read(self.folder)
        live = live_keys(self.files, record)
        keyring = manager.keyring(self.files.m_key_to_try(live, self.wanted))
        if self.rotation and not manager.runs_under_another_unit() and manager.kind != "ufm":
            manager.reload()
        found = survey.take(keyring, manager.port_guid)
        # site.yml may find two masters in the group, which the next step mends. A rotation has just one.
        tolerated = [hex64(found.own_port), *([] if self.rotation else self.files.policy.managers)]
        key_checks.require_no_rival(found, tolerated if manager.state(keyring) == "master" else [])
        # To undo a finished rotation is to roll it back as if it were unfinished.
        old, new = (record.retired[-1], live) if self.rollback else (live, {**live, **self.wanted})
        self._begin(old, new, "prepared", key_checks.silent_links(found))

    def stand_down(self) -> None:
        if not Journal.read(self.folder):
            live = live_keys(self.files, Record.read(self.folder))
            self._begin(live, {**live, **self.wanted}, "standing down", [])
        self.manager.stop()

    def rekey(self) -> None:
        """On the leader."""
        manager, journal = self.manager, self._journal()
        keys = journal.old if self.rollback else journal.new
        if journal.was_running and journal.step != "prepared" and not self.files.keys_per_port():
            key_checks.mend_cache(manager, journal.old, journal.new)
        if keys["m_key"] in Record.read(self.folder).shared:
            # Only a rollback brings such a key back, and it comes back as it was.
            self.files.policy = replace(self.files.policy, per_port=False)
        replace(journal, step="rekeying").write(self.folder)
        if journal.was_running:
            self._release_class_keys(keys)
        is_master = manager.state(manager.keyring(journal.old["m_key"], journal.new["m_key"])) == "master"
        manager.owe("reload" if is_master else "restart")
        self.files.write(keys)
        if journal.was_running:
            self._put_in_force()
            self.warnings += key_checks.require_in_force(manager, keys, journal.silent)
        else:
            opensm_cache.correct(manager.cache, {})
        self.files.restart_sharp_if_owed()
        Record.read(self.folder).moved(journal.old, keys).write(self.folder)
        replace(journal, step="rekeyed").write(self.folder)

    def tune(self) -> None:
        """On a host that has the right keys, and other settings to repair."""
        self.files.write(self.wanted)
        self.manager.pay()
        self.files.restart_sharp_if_owed()
        record = Record.read(self.folder)
        replace(record, keys={**live_keys(self.files, record), **self.wanted}).write(self.folder)

    def share(self) -> str:
        """On the leader. This is packed, not encrypted: it must go through no log."""
        parcel = {
            "record": asdict(Record.read(self.folder)),
            "per_port": self.manager.settings().flag("m_key_per_port", False),
            "cache": opensm_cache.copy_of(self.manager.cache),
            "partitions": opensm_conf.content(self.manager.partitions).decode("latin-1"),
        }
        return base64.b64encode(zlib.compress(json.dumps(parcel).encode())).decode()

    def join(self) -> None:
        manager, journal = self.manager, self._journal()
        parcel = json.loads(zlib.decompress(base64.b64decode(self.handover)))
        record = Record(**parcel["record"])
        # Only this host may know an old AM key.
        record.keys = {**journal.old, **record.keys}
        self.files.policy = replace(self.files.policy, per_port=parcel["per_port"])
        self.files.write(record.keys)
        opensm_cache.replace(manager.cache, parcel["cache"])
        if parcel["partitions"] and manager.kind != "ufm":
            plain_files.replace(manager.partitions, parcel["partitions"].encode("latin-1"))
        record.write(self.folder)
        if journal.was_running:
            manager.start(rotating=True)
        self.files.restart_sharp_if_owed()
        Journal.remove(self.folder)

    def finish(self) -> None:
        """On the leader."""
        manager, ours = self.manager, self.files.policy.managers

        def look() -> survey.Survey:
            return survey.take(manager.keyring(), manager.port_guid)

        def has_one_master() -> bool:
            found = key_checks.masters(look())
            return len(found) == 1 and found[0] in ours

        if self._journal().was_running and not manager.comes_true(has_one_master):
            key_checks.require_no_rival(look(), ours)
            raise KilnError("The subnet managers did not settle on one master. Run the playbook again.")
        Journal.remove(self.folder)

    def _begin(self, old: Keys, new: Keys, step: str, silent: list[str]) -> None:
        manager = self.manager
        cached = (manager.cache / name for name in opensm_cache.SHARED)
        for path in filter(None, (manager.config, manager.gv_config, manager.am_config, *cached)):
            if path.exists():
                private_files.replace(self.folder / "before-new-keys" / path.name, path.read_bytes())
        record = Record.read(self.folder)
        if (m_key := self.files.shared_m_key()) and m_key not in record.shared:
            replace(record, shared=[*record.shared, m_key]).write(self.folder)
        was_running = manager.is_running() or manager.owed() == "restart"
        Journal(self.leader, self.rotation, old, new, was_running, step, silent).write(self.folder)

    def _journal(self) -> Journal:
        journal = Journal.read(self.folder)
        if not journal:
            raise KilnError("The journal of this change of keys is gone. Is another run at work on the keys?")
        return journal

    def _release_class_keys(self, keys: Keys) -> None:
        """Ports must give up the class keys of one seed while the manager still has that seed."""
        config = self.manager.settings()
        live = live_keys(self.files, Record.read(self.folder))
        seed = config.number("key_mgr_seed", live.get("key_mgr_seed", 0)) or live["m_key"]
        enables = [name for each in CLASSES if (name := f"{each}_key_enable") in self.files.supported]
        used = [name for name in enables if config.number(name, LEAVE)]
        if used and seed != (keys.get("key_mgr_seed") or keys["m_key"]):
            self._put_in_force()
            self.files.write_options(dict.fromkeys(used, str(DISABLE)))
            self._put_in_force()

    def _put_in_force(self) -> None:
        self.manager.pay(rotating=True)
        self.manager.start(rotating=True)
