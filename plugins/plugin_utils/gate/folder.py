"""Reads a folder of logs as observations: NODE/CHECK[.ANYTHING].log, and NODE+NODE/ for pairs."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...module_utils.checks import all_checks
from ...module_utils.checks.base import Check, Criteria, is_simulated, unproven
from ...module_utils.errors import KilnError
from ...module_utils.parsers.text import lines_of
from ..wording import suggestion
from .judge import Observation


@dataclass
class Evidence:
    nodes: set[str] = field(default_factory=set)
    observations: list[Observation] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


def name_order(name: str) -> list[tuple[int, str]]:
    """Sorts run.9 before run.10, and a name before those that extend it."""
    pieces = re.findall(r"(\D*)(\d*)", name, re.ASCII)
    return [key for text, digits in pieces for key in ((0, text), (int(digits or -1), ""))]


def read(folder: Path, criteria: Criteria) -> Evidence:
    evidence, checks = Evidence(), all_checks()
    logs = []
    for subfolder in _entries(folder):
        if not subfolder.is_dir():
            continue
        nodes = tuple(subfolder.name.split("+"))
        if len(nodes) > 2 or len(set(nodes)) < len(nodes) or not all(nodes):
            raise KilnError(f"{subfolder} must be named NODE, or NODE+NODE for two different nodes.")
        evidence.nodes.update(nodes)
        logs += [(path, nodes) for path in _entries(subfolder) if path.suffix.lower() == ".log"]
    if not evidence.nodes:
        raise KilnError(f"{folder} holds no node's folder. Lay the logs out as NODE/CHECK.log.")

    for path, nodes in sorted(logs, key=lambda log: name_order(log[0].stem)):
        name = path.name.split(".")[0]
        if name not in checks:
            evidence.ignored.append(f"{path}: there is no check {name!r}. {suggestion(name, checks)}")
        elif checks[name].node_count != len(nodes):
            place = "NODE+NODE" if len(nodes) == 1 else "NODE"
            evidence.ignored.append(f"{path}: {name} belongs in a folder named {place}.")
        else:
            evidence.observations += _observe(path, checks[name], nodes, criteria)
    return evidence


def _entries(folder: Path) -> list[Path]:
    try:
        visible = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        raise KilnError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    return sorted(visible, key=lambda path: name_order(path.name))


def _observe(path: Path, check: Check, nodes: tuple[str, ...], criteria: Criteria) -> list[Observation]:
    try:
        lines = lines_of(path.read_bytes())
        findings = check.assess(lines, criteria)
    except OSError as error:
        lines, findings = [], [unproven(f"cannot read {path.name}: {error.strerror}")]
    # A log that ends before it names its rail counts against the one in its file name, or else all.
    named = next((word for word in path.name.split(".") if word in check.parts(criteria.profile)), "")
    return [
        Observation(check.name, nodes, replace(finding, part=finding.part or named), is_simulated(lines))
        for finding in findings
    ]
