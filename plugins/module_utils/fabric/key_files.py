"""The keys and their settings in the subnet manager's files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..errors import KilnError
from . import key_settings, opensm_conf, private_files, vendor_conf
from .key_settings import KEYING, Keys, Policy
from .key_state import Journal
from .manager import Manager
from .opensm_conf import DEFAULT_KEYS, SECRETS

DEFAULTS = {**DEFAULT_KEYS, "am_key": 0}
SHARP_UNIT = "sharp_am.service"


class KeyFiles:
    def __init__(self, manager: Manager, policy: Policy) -> None:
        self.manager, self.policy = manager, policy
        # With keys per port a standby needs the master's cache, and there is none before the master has run.
        has_run = manager.is_running() or manager.owed() or manager.settings().flag("m_key_per_port", False)
        if journal := Journal.read(manager.state_folder):
            has_run = has_run or journal.was_running
        self.defers_per_port = policy.per_port and len(policy.managers) > 1 and not has_run
        if self.defers_per_port:
            self.policy = replace(policy, per_port=False)

    @cached_property
    def supported(self) -> set[str]:
        return self.manager.supported()

    def for_now(self, wanted: Keys) -> Keys:
        """While keys per port are deferred, no port is given their seed."""
        if self.defers_per_port and "m_key_per_port" in self.supported:
            return {**wanted, "m_key": key_settings.interim(wanted["m_key"])}
        return wanted

    def shared_m_key(self) -> int:
        """The key that the files give to all ports, on a manager that could give each its own. Else 0."""
        could = "m_key_per_port" in self.supported
        return (
            self.written()["m_key"]
            if could and not self.manager.settings().flag("m_key_per_port", False)
            else 0
        )

    def m_key_to_try(self, live: Keys, wanted: Keys) -> int:
        """A new host has no key, yet the fabric may hold the inventory's. A seed is shown to no port."""
        return live["m_key"] or (0 if self.keys_per_port() else wanted["m_key"])

    def written(self) -> Keys:
        """Each key that this host can set, as its manager would read it now."""
        manager, config = self.manager, self.manager.settings()
        keys = {
            name: config.number(name, key) for name, key in DEFAULT_KEYS.items() if name in self.supported
        }
        if manager.gv_config:
            keys["m_key"] = keys["m_key"] or vendor_conf.gv_m_key(manager.gv_config)
        if manager.am_config:
            keys["am_key"] = vendor_conf.am_key(manager.am_config)
        return keys

    def keys_per_port(self) -> bool:
        wanted = self.policy.per_port and "m_key_per_port" in self.supported
        return wanted or self.manager.settings().flag("m_key_per_port", False)

    def statuses(self, keys: Keys) -> dict[str, str]:
        chosen = key_settings.controls(self.policy, keys, self.manager.settings())
        statuses = {name: control.status(self.supported) for name, control in chosen.items()}
        if self.defers_per_port and "m_key_per_port" in self.supported:
            statuses["m_key_per_port"] = "deferred"
        return {**statuses, "am_key": "configured" if self.manager.am_config else "unsupported"}

    def settings(self, keys: Keys) -> dict[str, str]:
        chosen = key_settings.controls(self.policy, keys, self.manager.settings())
        return key_settings.settings(chosen, self.supported)

    def differ_in_keys(self, keys: Keys) -> bool:
        config, settings = self.manager.settings(), self.settings(keys)
        return not all(
            key_settings.means(config, name, settings[name]) for name in KEYING if name in settings
        )

    def changes(self, keys: Keys) -> list[str]:
        """Names, never values."""
        config = self.manager.settings()
        options = [name for name, value in self.settings(keys).items() if config.values.get(name) != [value]]
        named = {self.manager.config: f": {', '.join(options)}" if options else ""}
        return [f"write {path}{named.get(path, '')}" for path in self._edited(keys)]

    def check(self, keys: Keys) -> None:
        """OpenSM exits with 0 whatever it makes of a file, so its own account is compared with the intent."""
        settings = self.settings(keys)
        candidate = opensm_conf.read(opensm_conf.edit(opensm_conf.content(self.manager.config), settings))
        effective = self.manager.effective(candidate)
        lost = [
            name
            for name, value in settings.items()
            if not key_settings.means(candidate if name in SECRETS else effective, name, value)
        ]
        if lost:
            hint = "A lease must be 0, or longer than sweep_interval. " if "lease" in "".join(lost) else ""
            raise KilnError(
                f"OpenSM would not use the value that it is given for: {', '.join(lost)}. "
                f"{hint}Compare the role's variables with the other lines of {self.manager.config}."
            )

    def write(self, keys: Keys) -> None:
        """A running manager then owes a reload, or has been stopped and owes a start."""
        self.check(keys)
        self._replace(self._edited(keys))

    def write_options(self, settings: Mapping[str, str]) -> None:
        config = self.manager.config
        self._replace({config: opensm_conf.edit(opensm_conf.content(config), settings)})

    def restart_sharp_if_owed(self) -> None:
        if self.sharp_owed.exists():
            self.manager.systemctl("try-restart", SHARP_UNIT)
            self.sharp_owed.unlink()

    @property
    def sharp_owed(self) -> Path:
        return self.manager.state_folder / "sharp_am.owed"

    def _edited(self, keys: Keys) -> dict[Path, bytes]:
        manager, settings = self.manager, self.settings(keys)
        wanted = {manager.config: opensm_conf.edit(opensm_conf.content(manager.config), settings)}
        if manager.gv_config:
            wanted[manager.gv_config] = vendor_conf.gv_with(manager.gv_config, settings)
        if manager.am_config and "am_key" in keys:
            wanted[manager.am_config] = vendor_conf.am_with(manager.am_config, keys["am_key"])
        return {path: text for path, text in wanted.items() if text != opensm_conf.content(path)}

    def _replace(self, edited: Mapping[Path, bytes]) -> None:
        manager = self.manager
        if manager.config in edited or (edited and manager.kind == "ufm"):
            # Which of its options NVIDIA's OpenSM takes on a SIGHUP is not documented.
            manager.owe("reload" if manager.flavour() == "upstream" else "restart")
        if manager.am_config in edited and manager.kind != "ufm":
            private_files.replace(self.sharp_owed, b"")
        # Any heavy sweep rereads the file, and under the site's own unit that would print the keys.
        manager.stop_if_restart_is_owed()
        for path, text in edited.items():
            private_files.replace(path, text)
