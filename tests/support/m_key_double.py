"""A double of a fabric that checks M_Keys, which ibsim does not, and of the subnet managers on it.

It is our own reading of opensm(8) and of OpenSM's source, and has not been compared with hardware. It has no
leases and no traps. Kiln's code runs on it unchanged, on real files, down to the calls of systemctl.
"""

import signal
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock

from ansible_collections.kiln.cluster.plugins.module_utils import files
from ansible_collections.kiln.cluster.plugins.module_utils.errors import UnavailableError
from ansible_collections.kiln.cluster.plugins.module_utils.fabric import opensm_conf, probes, survey
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.key_state import Journal
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.keyring import Keyring
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.manager import Manager

UPSTREAM = """m_key sm_key sa_key cc_key m_key_protection_level m_key_lease_period m_key_lookup sweep_interval
    sm_priority ignore_other_sm part_enforce no_partition_enforcement routing_engine"""
NVIDIA = f"""{UPSTREAM} m_key_per_port key_mgr_seed periodic_key_update allowed_sm_guids
    sa_enhanced_trust_model sa_etm_allow_untrusted_proxy_requests sa_etm_max_num_mcgs sa_check_sgid_spoofing
    cc_key_enable cc_key_lease_period cc_key_protect_bit vs_key_enable vs_key_lease_period
    vs_key_ci_protect_bits n2n_key_enable n2n_key_lease_period n2n_key_protect_bit"""
UNIT = "kiln-opensm.service"


class Killed(BaseException):
    """The playbook ends here, without a chance to tidy up."""


@dataclass
class PortDouble:
    m_key: int = 0
    level: int = 0
    class_seed: int = 0

    def obeys(self, key):
        return self.m_key in (0, key)

    def answers(self, key):
        return self.obeys(key) or self.level < 2


class FabricDouble:
    def __init__(self, folder, options=UPSTREAM, managers=2):
        self.folder, self.options = folder, options.split()
        self.ports = {guid: PortDouble() for guid in (0x101, 0x102, 0x103)}
        self.hosts = {}
        self.wrong_keys_shown = 0
        self.had_two_masters = False
        self.effects, self.kill_at = 0, None
        for _ in range(managers):
            self.add_host()

    def add_host(self):
        number = len(self.hosts) + 1
        self.ports.setdefault(number, PortDouble())
        host = self.hosts[f"sm{number}"] = OpenSmDouble(self, number)
        return host

    def effect(self):
        """Called before everything that changes a host or a port."""
        self.effects += 1
        if self.effects == self.kill_at:
            raise Killed

    def masters(self):
        return [host for host in self.hosts.values() if host.state == "master"]

    def reboot(self):
        for host in self.hosts.values():
            host.state = None
        for host in self.hosts.values():
            if host.enabled:
                host.launch()

    @contextmanager
    def in_place(self):
        """Of the real fabric. Files are written plainly, since a kill falls only between writes."""

        def replace(path, content, mode=0o644):
            self.effect()
            path.write_bytes(content)
            path.chmod(mode)

        def remove(folder, really=Journal.remove):
            self.effect()
            really(folder)

        with (
            mock.patch.object(files, "replace", replace),
            mock.patch.object(Journal, "remove", remove),
            mock.patch.multiple(survey, take=self._take, own_state=self._own_state),
            mock.patch.multiple(probes, sa_trusts=self._sa_trusts, answers_to=self._answers_to),
        ):
            yield

    def _answers(self, guid, keys):
        for key in keys:
            if self.ports[guid].answers(key):
                return True
            self.wrong_keys_shown += 1
        return False

    def _own_state(self, keyring, guid):
        if not self._answers(guid, keyring.candidates(guid)):
            raise UnavailableError("This host's own port does not answer.")
        return self.hosts[f"sm{guid}"].state

    def _take(self, keyring, own):
        self._own_state(keyring, own)
        found = {
            guid: SimpleNamespace(guid=guid, keyed=bool(port.m_key), protect_bits=port.level)
            for guid, port in self.ports.items()
            if self._answers(guid, keyring.candidates(guid))
        }
        managers = [survey.Manager(each.guid, each.state, 0) for each in self.hosts.values() if each.state]
        silent = [survey.Link(0x200, guid) for guid in self.ports if guid not in found]
        return survey.Survey(own, found, {}, [each for each in managers if each.guid in found], silent)

    def _answers_to(self, m_key, found):
        return {guid: self._answers(guid, [m_key]) for guid in found.ports}

    def _sa_trusts(self, key, _):
        return any(host.loaded.number("sa_key", 1) == key for host in self.masters())


class OpenSmDouble:
    def __init__(self, fabric, guid):
        self.fabric, self.guid = fabric, guid
        self.state, self.enabled, self.unit = None, False, UNIT
        self.calls = []
        self.folder = fabric.folder / f"sm{guid}"
        (self.folder / "cache").mkdir(parents=True)
        paths = {name: self.folder / name for name in ("binary", "config", "partitions", "cache", "log")}
        self.manager = ManagerDouble(
            "opensm", **paths, unit=UNIT, port_guid=guid, timeout=0, state_folder=self.folder, host=self
        )
        self.manager.binary.touch()
        self.manager.config.write_text(f"# Ours.\nrouting_engine ftree\nsm_priority {16 - guid}\n")

    def launch(self):
        """Only now is the cache read."""
        self.loaded, self.state = opensm_conf.Config(), "discovering"
        self.cache = dict(Keyring.from_cache(self.manager.cache).per_port)
        self.sweep()

    def sweep(self):
        """A line that is gone from the file keeps its running value."""
        for name, values in self.manager.settings().values.items():
            self.loaded.values[name] = [*self.loaded.values.get(name, [])[-1:], *values]
        if self.state == "discovering":
            self._discover()
        if self.state != "master":
            return
        self.fabric.had_two_masters |= len(self.fabric.masters()) > 1
        try:
            reached = [self._configure(guid, port) for guid, port in self.fabric.ports.items()]
        except Killed:
            self.state = None
            raise
        lines = [f"{guid:#x} {key:#x}\n\n" for guid, key in self.cache.items()]
        (self.manager.cache / "guid2mkey").write_text("".join(lines))
        self._log("SUBNET UP" if all(reached) else "ERR 3113: MAD completed in error (IB_TIMEOUT)")

    def reaches_every_port(self):
        return all(port.obeys(self._key_for(guid)) for guid, port in self.fabric.ports.items())

    def _discover(self):
        if not self.fabric.ports[self.guid].answers(self._key_for(self.guid)):
            return
        self.state = "master"
        for other in self.fabric.masters():
            if other is not self and other.loaded.number("sm_key", 1) == self.loaded.number("sm_key", 1):
                loser = min(self, other, key=lambda host: host.loaded.number("sm_priority", 0))
                loser.state = "standby"
                loser._log("Entering STANDBY state")

    def _key_for(self, guid):
        m_key = self.loaded.number("m_key", 0)
        return self.cache.get(guid, m_key) if self.loaded.flag("m_key_lookup", True) else m_key

    def _configure(self, guid, port):
        if not port.obeys(self._key_for(guid)):
            return False
        m_key, per_port = self.loaded.number("m_key", 0), self.loaded.flag("m_key_per_port", False)
        key = m_key ^ guid if per_port else m_key
        # A kill here is the manager's own death, as by a power cut. No one can work out keys per port.
        if key != port.m_key and not per_port:
            self.fabric.effect()
        port.m_key = self.cache[guid] = key
        port.level = self.loaded.number("m_key_protection_level", 0)
        seed, enable = self.loaded.number("key_mgr_seed", 0) or m_key, self.loaded.number("vs_key_enable", 0)
        if enable and port.class_seed in (0, seed):
            port.class_seed = seed if enable == 2 else 0
        return True

    def _log(self, message):
        with self.manager.log.open("a") as log:
            log.write(f"0x02 -> {message}\n")


@dataclass(frozen=True)
class ManagerDouble(Manager):
    """Replaces only what Manager asks of the operating system."""

    host: OpenSmDouble = field(default=None, repr=False)

    def processes(self):
        return [SimpleNamespace(unit=self.host.unit)] if self.host.state else []

    def systemctl(self, action, unit):
        host = self.host
        host.fabric.effect()
        host.calls.append(f"{action} {unit}")
        if action in ("enable", "disable"):
            host.enabled = action == "enable"
        elif action == "stop" and unit == host.unit:
            host.state = None
        elif action == "start" and not host.state:
            host.unit = unit
            host.launch()

    def _signal(self, number):
        if self.host.state and number == signal.SIGHUP:
            self.host.fabric.effect()
            self.host.sweep()

    def _dry_run(self, text):
        given = opensm_conf.read(text)
        effective = {name: given.values.get(name, ["0"])[-1:] for name in self.host.fabric.options}
        return opensm_conf.Config(effective)
