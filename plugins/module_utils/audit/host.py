"""A subnet manager's host: its files, and what its manager says of itself."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from ..errors import KilnError
from ..fabric import numbers, opensm_conf, partitions_conf, register, survey, vendor_conf
from ..fabric.manager import Manager
from ..fabric.partitions_conf import Reading
from . import command_line, exposure, settings
from .exposure import Exposure
from .settings import Settings


@dataclass(frozen=True)
class Host:
    """It holds no key."""

    settings: Settings
    partitions: Reading
    exposure: Exposure
    ports: list[int]
    """Where its manager runs, or could."""
    state: str | None
    pinned: register.Register | None

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "ports": list(map(numbers.hex64, self.ports))}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Host:
        return cls(
            Settings(**data["settings"]),
            _reading(data["partitions"]),
            Exposure(**data["exposure"]),
            [int(port, 16) for port in data["ports"]],
            data["state"],
            data["pinned"],
        )


def inspect(manager: Manager) -> Host:
    if not manager.binary.exists():
        raise KilnError(f"No subnet manager is installed: {manager.binary} is missing.")
    config, secrets = command_line.settings(manager), keys(manager)
    try:
        ports, state = [manager.port_guid] if manager.port_guid else survey.local_ports(), manager.state()
    except KilnError:
        # The files can be judged all the same, and the survey will say what is wrong with the port.
        ports, state = [], None
    return Host(
        settings.describe(config, manager.flavour(), secrets, manager.supported()),
        partitions(manager),
        exposure.find(manager, secrets),
        ports,
        state,
        register.read(),
    )


def partitions(manager: Manager) -> Reading:
    """Only the reading leaves the host, in case the file is really one that holds keys."""
    text = opensm_conf.content(manager.partitions) if manager.partitions.exists() else None
    return partitions_conf.read(text, command_line.settings(manager).flag("allow_both_pkeys", False))


def keys(manager: Manager) -> dict[str, int]:
    found = settings.keys_of(command_line.settings(manager), manager.flavour())
    if manager.gv_config:
        found["m_key"] = found["m_key"] or vendor_conf.gv_m_key(manager.gv_config)
    if manager.am_config:
        # A file that does not name the option leaves the key unknown.
        with suppress(KilnError):
            found["am_key"] = vendor_conf.am_key(manager.am_config)
    return found


def _reading(data: dict[str, Any]) -> Reading:
    rules = [
        partitions_conf.Rule(
            **{**rule, "members": [partitions_conf.Member(*each) for each in rule["members"]]}
        )
        for rule in data["rules"]
    ]
    return Reading(**{**data, "rules": rules})
