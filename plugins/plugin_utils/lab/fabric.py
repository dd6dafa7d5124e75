"""The lab's InfiniBand, as ibsim simulates it: two racks of eight rail leaves, under two spines."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from . import layout

RAILS = (0, 3, 4, 5, 6, 9, 10, 11)
SECOND_RACK = ("sm02", "gpu03", "gpu04", "gpu05")
SPINES = ("spine1", "spine2")
SWITCH_PORTS = 12
FIRST_SWITCH_GUID = 0x0002C90200100000
STORAGE_SERVER = "storage01"
"""A port on the fabric with no machine behind it."""


@dataclass(frozen=True)
class Adapter:
    host: str
    number: int

    @property
    def name(self) -> str:
        return f"mlx5_{self.number}"

    @property
    def interface(self) -> str:
        return f"ib{self.number}"

    @property
    def guid(self) -> int:
        """The one that the stand-in for ibstat shows."""
        return int("02" + hashlib.sha256(f"{self.host}/{self.name}".encode()).hexdigest()[:14], 16)

    @property
    def simulated_as(self) -> str:
        return f"{self.host}-{self.name}"

    @property
    def leaf(self) -> str:
        return f"rack{2 if self.host in SECOND_RACK else 1}-rail{self.number}"


def adapters(node: layout.Node) -> list[Adapter]:
    return [Adapter(node.name, number) for number in (RAILS if node.has_gpus else RAILS[:1])]


def description(nodes: list[layout.Node]) -> str:
    """The file that ibsim loads."""
    everyone = [*(each for node in nodes for each in adapters(node)), Adapter(STORAGE_SERVER, 0)]
    leaves = list(dict.fromkeys(adapter.leaf for adapter in everyone))
    peers: dict[str, list[tuple[str, int]]] = defaultdict(list)
    cables = [(each.simulated_as, each.leaf) for each in everyone]
    for one, other in [*cables, *((leaf, spine) for leaf in leaves for spine in SPINES)]:
        peers[one].append((other, len(peers[other]) + 1))
        peers[other].append((one, len(peers[one])))

    def records() -> Iterator[tuple[str, str]]:
        for each in everyone:
            # ibsim gives a port the GUID after its adapter's.
            head = f'caguid={each.guid - 1:#018x}\nCa 1 "{each.simulated_as}" # "{each.host} {each.name}"'
            yield each.simulated_as, head
        for index, name in enumerate([*leaves, *SPINES]):
            size = max(SWITCH_PORTS, len(peers[name]))
            about = f'"{name}" # "{name}" enhanced port 0 lid 0 lmc 0'
            yield name, f"switchguid={FIRST_SWITCH_GUID + index * 256:#018x}\nSwitch {size} {about}"

    def links(name: str) -> Iterator[str]:
        for port, (peer, peer_port) in enumerate(peers[name], 1):
            yield f'[{port}] "{peer}"[{peer_port}] # lid 0 lmc 0 "{peer}" lid 0 4xHDR'

    return "".join("\n".join([head, *links(name), "", ""]) for name, head in records())
