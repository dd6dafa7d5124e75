"""The report for people. Hosts name their own ports, so all evidence is treated as hostile text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..wording import one_line
from .report import Control, Reachability, Report, Status

SIMULATED_NOTICE = "This audit is of a simulated fabric. It says nothing about real hardware."
UNREAD_NOTICE = "The fabric was not read, so this audit does not pass."
WIDEST_MATRIX = 12
MOST_LINES = 20
_MARKUP = re.compile(r"([\\`*\[\]<>|&~#!$@]|(?<!\w)_|_(?!\w)|:(?=//)|(?<=www)\.)")

Rows = list[Sequence[str]]


def tally(report: Report) -> str:
    counts = Counter(control.status for control in report.controls)
    return ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])


def evidence(control: Control, most: int = MOST_LINES) -> list[str]:
    hidden = len(control.evidence) - most
    return control.evidence[:most] + ([f"The JSON has {hidden} more."] if hidden > 0 else [])


def matrix(reachability: Reachability) -> Rows:
    """Headings, then a row for each group. Too many groups for a square are listed."""
    names = [group.name for group in reachability.groups]
    square = len(names) <= WIDEST_MATRIX
    rows: Rows = [("From", "Ports", *(names if square else ["Reaches"]))]
    for group in reachability.groups:
        reached = {other: " ".join(pkeys) for other, pkeys in reachability.reaches[group.name].items()}
        if square:
            cells = [reached.get(other, "no") for other in names]
        else:
            cells = [", ".join(f"{other} ({pkeys})" for other, pkeys in reached.items()) or "nobody"]
        rows.append((group.name, str(group.ports), *cells))
    return rows


def basis(reachability: Reachability) -> str:
    if not reachability.groups:
        return "Reachability is unknown: no port's table was read, and no partition file."
    if reachability.basis is Status.UNKNOWN:
        return "Reachability among the ports that could be read. Others could not, so it may be wider."
    if reachability.basis is Status.CONFIGURED:
        return "Reachability, and through which PKeys, as configured in the file. It was not seen in force."
    return (
        "Reachability, and through which PKeys, from the tables that the ports hold. "
        f"The SA agreed on {reachability.paths_agreeing} of {reachability.paths_asked} sampled paths."
    )


def summary(report: Report) -> str:
    """A line for each control, and the matrix."""
    rows: Rows = [(each.id, each.status, one_line(each.evidence[0], 160)) for each in report.controls]
    return "\n".join([*_aligned(rows), "", closing(report)])


def closing(report: Report) -> str:
    lines = [basis(report.reachability)]
    if report.reachability.groups:
        lines += _aligned(matrix(report.reachability))
    lines += ["", f"Audit: {tally(report)}.", *[SIMULATED_NOTICE] * report.simulated]
    lines += [UNREAD_NOTICE] * report.fabric_unread
    return "\n".join(lines)


def markdown(report: Report) -> str:
    overview: Rows = [("Control", "Status", "Claim")]
    overview += [(each.id, each.status, each.title) for each in report.controls]
    blocks = [
        "# Audit of tenant isolation and fabric keys",
        *[f"**{SIMULATED_NOTICE}**"] * report.simulated,
        *[f"**{UNREAD_NOTICE}**"] * report.fabric_unread,
        _escaped(f"Read at {report.time} from {report.source}: {tally(report)}."),
        _table(overview),
        "`observed` was seen in force. `configured` is set, but was not seen in force. `unsupported` is "
        "beyond this subnet manager. `unknown` has no evidence, and is not a pass.",
        "## Reachability",
        basis(report.reachability),
        *[_table(matrix(report.reachability))] * bool(report.reachability.groups),
    ]
    for control in report.controls:
        blocks += [
            f"## {_escaped(control.id)}: {control.status}",
            _escaped(f"{control.title}. Checked at {control.time}."),
            "\n".join(f"- {_escaped(line)}" for line in evidence(control)),
            *[f"**Mend:** {control.mend}"] * bool(control.mend),
        ]
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\1", one_line(text, 2000))


def _table(rows: Rows) -> str:
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def _aligned(rows: Rows) -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
