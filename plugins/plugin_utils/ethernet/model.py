"""A switch as the inventory declares it, and as it is found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Carried:
    """The VLANs of one port."""

    untagged: int | None = None
    tagged: frozenset[int] = frozenset()
    inherits: bool = False
    """Whether the port gets every VLAN that its bridge has or will have."""

    @property
    def vlans(self) -> frozenset[int]:
        return self.tagged | ({self.untagged} if self.untagged else set())

    def __and__(self, other: Carried) -> Carried:
        return Carried(self.untagged if self.untagged == other.untagged else None, self.tagged & other.tagged)

    def __str__(self) -> str:
        tagged = "every VLAN" if self.inherits else spans(self.tagged)
        parts = [f"{self.untagged} untagged" if self.untagged else "", f"{tagged} tagged" if tagged else ""]
        return ", ".join(filter(None, parts)) or "no VLAN"


NOTHING = Carried()


@dataclass(frozen=True)
class Cable:
    """A declared port. It may have no host, and its host no tenant."""

    host: str | None
    tenant: str | None
    vlan: int | None
    wanted: Carried
    held: bool


@dataclass(frozen=True)
class Switch:
    name: str
    os: str
    cables: dict[str, Cable]
    uplinks: list[str]
    tenant_vlans: frozenset[int]
    native: int | None
    options: dict[str, Any] = field(repr=False)


@dataclass
class State:
    vlans: frozenset[int]
    ports: dict[str, Carried]
    obstacles: dict[str, str] = field(default_factory=dict)
    """Why a declared port cannot carry VLANs."""
    reserved: frozenset[int] = frozenset()
    gateways: dict[int, str] = field(default_factory=dict)
    """The VRF of each VLAN in which the switch has an address."""
    extras: dict[str, Any] = field(default_factory=dict)
    """The settings that a port loses when it leaves the bridge."""

    def of(self, port: str) -> Carried:
        return self.ports.get(port, NOTHING)

    def routed_to(self, vlan: int | None, among: frozenset[int]) -> list[int]:
        vrf = self.gateways.get(vlan or 0)
        return sorted(other for other in among - {vlan} if vrf and self.gateways.get(other) == vrf)


@dataclass(frozen=True)
class Change:
    """VLANs to create, and all that each listed port is to carry."""

    vlans: frozenset[int]
    ports: dict[str, Carried]

    def __bool__(self) -> bool:
        return bool(self.vlans or self.ports)


class Driver(Protocol):
    def read(self) -> State: ...

    def read_saved(self) -> State:
        """What the switch would come back with after a restart."""

    def apply(self, change: Change, now: State, extras: Mapping[str, Any]) -> None: ...

    def save(self) -> None: ...


def spans(numbers: Iterable[int]) -> str:
    """Like 10-12,20."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
