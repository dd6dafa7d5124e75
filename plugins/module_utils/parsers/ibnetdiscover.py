"""Reads ibnetdiscover's topology file, and its list of ports (`-p`)."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from statistics import median_high

from ..fabric import tiers
from .text import FAILED, INCOMPLETE, OK, matching

SWITCH, ADAPTER = "SW", "CA"

_KINDS = {"Switch": SWITCH, "Ca": ADAPTER, "Rt": "RT"}
# A description may hold quotes and brackets, so nothing after one is trusted.
_RECORD = re.compile(r'(Switch|Ca|Rt)\s+\d+\s+"([^"]+)"\s*(?:#\s*"(.*)")?')
_PORT = r"\[(\d{1,3})\](?:\[ext \d+\])?"
_LINK = re.compile(rf'{_PORT}(?:\([0-9a-f]+\))?\s*"([^"]+)"{_PORT}')
_LISTED_END = r"(SW|CA|RT) +\d+ +(\d{1,3}) (0x[0-9a-f]{16})"
_LISTED_LINK = re.compile(rf"{_LISTED_END} [^'(]* - {_LISTED_END} \( '(.*' - '.*)' \)")
_ERROR = re.compile(r"^\s*(?:ibwarn|ibpanic|\S*ibnetdiscover: iberror):|^\S*ibnetdisc\.c:\d+;")
_HOST = re.compile(r"([A-Za-z0-9][\w-]{0,62})(?:\.[\w.-]+)?(?: +([A-Za-z][\w-]*\d\w*))?", re.ASCII)
_NO_HOSTS = ("localhost", "all")  # Slurm takes ALL for every node

End = tuple[str, int]


@dataclass
class Adapter:
    """One cabled port. `host` and `name` are what its description claims, and the host sets that."""

    guid: str
    description: str
    host: str | None
    name: str | None
    port: int
    switch: str
    switch_port: int


@dataclass
class Reading:
    status: str
    problem: str | None
    errors: list[str]
    switches: int
    leaf_switches: int
    spine_switches: int
    ca_records: int
    aggregation_nodes: int
    unnamed_adapters: int
    named_hosts: int
    rails: int
    links: int
    switch_names: dict[str, str]
    switch_links: list[tuple[str, str]]
    adapters: list[Adapter]


@dataclass
class _Node:
    kind: str
    description: str
    links: dict[int, End] = field(default_factory=dict)

    @property
    def aggregates(self) -> bool:
        """SHARP's engine inside a switch shows as an adapter."""
        return self.kind == ADAPTER and self.description.endswith("Aggregation Node")


def parse(lines: list[str]) -> Reading:
    nodes = _topology_file(lines) or _port_list(lines)
    errors = matching(_ERROR, lines)
    problem = _problem(nodes, lines, errors)
    switches = {guid: node.description for guid, node in nodes.items() if node.kind == SWITCH}
    links = sorted(
        {
            (min((guid, port), far), max((guid, port), far))
            for guid, node in nodes.items()
            for port, far in node.links.items()
        }
    )
    switch_links = sorted({(a, b) for (a, _), (b, _) in links if a in switches and b in switches})
    adapters = [
        Adapter(guid, node.description, *_claim(node.description), port, switch, switch_port)
        for guid, node in sorted(nodes.items())
        for port, (switch, switch_port) in node.links.items()
        if node.kind == ADAPTER and not node.aggregates and switch in switches
    ]
    leaves = tiers.leaves(Counter(adapter.switch for adapter in adapters), switch_links)
    per_host = Counter(adapter.host for adapter in adapters if adapter.host)
    return Reading(
        status=FAILED if errors and not nodes else INCOMPLETE if problem else OK,
        problem=problem,
        errors=errors,
        switches=len(switches),
        leaf_switches=len(leaves),
        spine_switches=len(switches) - len(leaves),
        ca_records=sum(node.kind == ADAPTER for node in nodes.values()),
        aggregation_nodes=sum(node.aggregates for node in nodes.values()),
        unnamed_adapters=len(adapters) - sum(per_host.values()),
        named_hosts=len(per_host),
        rails=median_high(per_host.values()) if per_host else 0,
        links=len(links),
        switch_names=switches,
        switch_links=switch_links,
        adapters=adapters,
    )


def _topology_file(lines: list[str]) -> dict[str, _Node]:
    nodes: dict[str, _Node] = {}
    current = None
    for line in map(str.strip, lines):
        if record := _RECORD.match(line):
            current = nodes[_guid(record[2])] = _Node(_KINDS[record[1]], (record[3] or "").strip())
        elif current and (link := _LINK.match(line)):
            current.links[int(link[1])] = (_guid(link[2]), int(link[3]))
        elif line.startswith("vendid="):
            current = None
    return nodes


def _port_list(lines: list[str]) -> dict[str, _Node]:
    nodes: dict[str, _Node] = {}
    for found in filter(None, map(_LISTED_LINK.match, map(str.strip, lines))):
        kind, port, guid, _, far_port, far_guid, both = found.groups()
        # Of the two descriptions, only an adapter's may imitate the separator.
        own = both.partition("' - '")[0] if kind == SWITCH else both.rpartition("' - '")[0]
        nodes.setdefault(guid, _Node(kind, own.strip())).links[int(port)] = (far_guid, int(far_port))
    return nodes


def _problem(nodes: dict[str, _Node], lines: list[str], errors: list[str]) -> str | None:
    """The output has no last line to look for, but it lists every link from both ends."""
    named = {guid for node in nodes.values() for guid, _ in node.links.values()}
    if missing := [guid for guid in named if guid not in nodes or not nodes[guid].links]:
        return f"is cut off: {len(missing)} of the switches and adapters that it names have no record"
    if named:
        return None
    if errors:
        return f"holds no fabric, only an error: {errors[-1]}"
    if nodes or any("Topology file" in line for line in lines):
        return "ends before its first link"
    return "is not output of ibnetdiscover" if any(map(str.strip, lines)) else "is empty"


def _guid(identifier: str) -> str:
    return re.sub(r"^[SHR]-(?=[0-9a-f]{16}$)", "0x", identifier)


def _claim(description: str) -> tuple[str | None, str | None]:
    """The short host name and the adapter of `gpu01.example.org mlx5_0`. A factory string has neither."""
    found = _HOST.fullmatch(description)
    factory = found and (found[1].lower() in _NO_HOSTS or re.fullmatch(r"MT\d{4,5}", found[1]))
    return (found[1], found[2]) if found and not factory else (None, None)
