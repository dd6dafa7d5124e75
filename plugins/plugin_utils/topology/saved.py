"""The cabling in a saved ibnetdiscover file, where only the adapters' descriptions tell the hosts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils.errors import KilnError
from ...module_utils.parsers import ibnetdiscover
from ...module_utils.parsers.text import plain_lines
from ..wording import one_line
from .hostlist import fold, order
from .model import Cable, Cabling, Finding, Layout, Unit, harmless
from .placement import place


def layout(raw: bytes, origin: str, nodes: Sequence[str] = (), before: Sequence[Unit] = ()) -> Layout:
    reading = ibnetdiscover.parse(plain_lines(raw))
    if reading.problem:
        raise KilnError(
            f"{origin} {one_line(reading.problem).rstrip('.')}. Save all that `ibnetdiscover` prints, "
            "as root on a subnet manager's host."
        )
    cables = [Cable(a.host, a.switch, a.switch_port, a.name) for a in reading.adapters if a.host]
    if not cables:
        raise KilnError(
            f"No adapter in {origin} names its host. Start rdma-ndd on the hosts, which sets descriptions "
            "such as `gpu01 mlx5_0`, and run `ibnetdiscover` again."
        )
    cabling = Cabling(cables, reading.switch_links, reading.switch_names)
    wanted = {node: node for node in nodes}
    placed = place(cabling, wanted, before)
    return Layout(placed.units, [*placed.findings, *_doubts(reading, cabling, wanted)])


def _doubts(reading: ibnetdiscover.Reading, cabling: Cabling, wanted: Mapping[str, str]) -> Iterator[Finding]:
    if unnamed := [adapter for adapter in reading.adapters if not adapter.host]:
        first = unnamed[0]
        text = (
            f"Adapters that name no host are left out: {len(unnamed)}, such as "
            f"`{harmless(first.description)}` at port {first.switch_port} of {cabling.label(first.switch)}."
        )
        yield Finding("unnamed", [], text)
    claims = Counter((a.host, a.name, a.port) for a in reading.adapters if a.host and a.name)
    twice = {host for (host, _, _), count in claims.items() if count > 1 and (not wanted or host in wanted)}
    if twice:
        text = f"{fold(twice)}: two adapters have the same description, so two hosts may be using one name."
        yield Finding("duplicate", sorted(twice, key=order), text)
    if reading.errors:
        text = f"Part of the fabric may be missing: ibnetdiscover printed `{harmless(reading.errors[0])}`."
        yield Finding("errors", [], text)
