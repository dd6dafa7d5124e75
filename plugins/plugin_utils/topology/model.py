"""What goes in, which is cables, and what comes out, which is units and findings."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

ROOT, UNPLACED = "root", "unplaced"


@dataclass(frozen=True)
class Cable:
    host: str
    switch: str
    port: int
    adapter: str | None = None


@dataclass(frozen=True)
class Cabling:
    cables: Sequence[Cable] = ()
    switch_links: Sequence[Sequence[str]] = ()
    switch_names: Mapping[str, str] = field(default_factory=dict)

    def label(self, switch: str) -> str:
        name = self.switch_names.get(switch)
        return f"{harmless(name)} ({harmless(switch)})" if name else harmless(switch)

    def socket(self, cable: Cable) -> str:
        return f"port {cable.port} of {self.label(cable.switch)}"


@dataclass(frozen=True)
class Unit:
    """Nodes that reach each other without a spine: one leaf, or one block, to Slurm."""

    name: str
    pod: str | None
    nodes: Sequence[str]


@dataclass(frozen=True)
class Finding:
    kind: str
    nodes: Sequence[str]
    text: str


@dataclass(frozen=True)
class Layout:
    units: list[Unit]
    findings: list[Finding]


def is_name(name: object) -> bool:
    """Whether Slurm takes this for one switch, and it is none of the two that Kiln adds."""
    safe = isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name)
    return bool(safe) and name not in (ROOT, UNPLACED)


def harmless(description: str) -> str:
    """With nothing that a terminal, Slurm or Jinja would act on."""
    return re.sub(r"[^A-Za-z0-9 _.:;/-]", "?", description[:64])
