"""Compares the tables that the fabric holds with the partitions that were asked for."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence

from .numbers import hex64
from .partition import UNLISTED, Partition, Table, tables
from .survey import Survey

POLL_SECONDS = 1
MOST_SHOWN = 5


def mismatches(found: Survey, wanted: Sequence[Partition], listed_only: bool = False) -> Iterator[str]:
    """A port that is down has no table, and one that is not active yet carries no data."""
    expected = tables(wanted)
    for guid, port in found.ports.items():
        if not port.active or (listed_only and guid not in expected):
            continue
        table = expected.get(guid, UNLISTED)
        own = None if port.pkeys is None else Table.of_slots(port.pkeys)
        facing = None if port.switch_pkeys is None else Table.of_slots(port.switch_pkeys)
        if own not in (None, table):
            yield f"the port {hex64(guid)} holds {own}, not {table}"
        elif facing and facing.keys != table.keys:
            yield f"the switch port that faces {hex64(guid)} holds {facing}, not {table}"
        # The switch's table is enough. A host could otherwise undo its own removal by not answering.
        elif not own and not facing:
            yield f"the table of the port {hex64(guid)} cannot be read"


def awaited(
    look: Callable[[], Survey], wanted: Sequence[Partition], seconds: float, listed_only: bool = False
) -> tuple[Survey, str | None]:
    """The fabric once it agrees or the time is up, and what is wrong with it then."""
    give_up = time.monotonic() + seconds
    while True:
        found = look()
        wrong = list(mismatches(found, wanted, listed_only))
        if not wrong or time.monotonic() > give_up:
            more = f"; and {len(wrong) - MOST_SHOWN} more" if len(wrong) > MOST_SHOWN else ""
            return found, "; ".join(wrong[:MOST_SHOWN]) + more or None
        time.sleep(POLL_SECONDS)
