"""The fabric, seen from one subnet manager's port."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from ..fabric import probes, register, survey
from ..fabric.manager import Manager
from ..fabric.numbers import hex64
from ..fabric.opensm_conf import DEFAULT_KEYS
from ..fabric.probes import Pair
from ..fabric.survey import Survey
from . import host

ENOUGH_PAIRS = 2048
PAIRS_WITHIN_A_KIND = 4


@dataclass(frozen=True)
class Fabric:
    """It holds no key."""

    survey: Survey
    paths: dict[Pair, bool | None]
    sa_trusts: dict[str, bool | None] = field(default_factory=dict)
    """If it was asked, the SA's answer to the `configured` key, to the `default` one and to `none`."""
    keyless: list[int] | None = None
    """The ports and switches that answered a read without an M_Key, if one was tried."""

    def to_json(self) -> dict[str, Any]:
        return {
            "survey": self.survey.to_json(),
            "paths": [[hex64(one), hex64(other), found] for (one, other), found in self.paths.items()],
            "sa_trusts": self.sa_trusts,
            "keyless": None if self.keyless is None else list(map(hex64, self.keyless)),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Fabric:
        return cls(
            Survey.from_json(data["survey"]),
            {(int(one, 16), int(other, 16)): found for one, other, found in data["paths"]},
            data["sa_trusts"],
            None if data["keyless"] is None else [int(guid, 16) for guid in data["keyless"]],
        )


def inspect(manager: Manager, probe_keys: bool) -> Fabric:
    keyring, reading = manager.keyring(), host.partitions(manager)
    found = survey.take(keyring, manager.port_guid)
    pinned = register.newest([register.read()])["hosts"].values()
    tenant_of = {int(guid, 16): entry["tenant"] for entry in pinned for guid in entry["guids"]}
    pairs = sample(found, lambda guid: (tenant_of.get(guid), reading.table(guid)))
    # If the file's SA key is not the one in force, showing it makes OpenSM log the real one.
    needs_key = manager.settings().flag("sa_enhanced_trust_model", False)
    paths = probes.has_path(keyring if needs_key else replace(keyring, sa_key=0), pairs, found.own_port)
    if not probe_keys:
        return Fabric(found, paths)
    tried = {"configured": keyring.sa_key, "default": DEFAULT_KEYS["sa_key"], "none": 0}
    trusts = {name: probes.sa_trusts(key, found.own_port) for name, key in tried.items()}
    keyless = [guid for guid, answered in probes.answers_to(0, found).items() if answered]
    return Fabric(found, paths, trusts, keyless)


def sample(found: Survey, owner: Callable[[int], Hashable]) -> list[Pair]:
    """Ports with one owner and one table are of a kind, so a port that has drifted is always asked about.

    Each kind is paired with itself and with the others: with all of them, or else with its next few.
    """
    by_kind = defaultdict(list)
    for guid, port in sorted(found.ports.items()):
        if guid != found.own_port and port.active:
            by_kind[owner(guid), frozenset(port.pkeys or ())].append(guid)
    kinds = list(by_kind.values())
    span = max(1, ENOUGH_PAIRS // max(len(kinds), 1))
    pairs = []
    for index, (first, *rest) in enumerate(kinds, 1):
        partners = rest[:: -max(1, len(rest) // PAIRS_WITHIN_A_KIND)]
        partners += [others[-1] for others in kinds[index : index + span]]
        pairs += [(first, partner) for partner in partners]
    return pairs
