"""`kiln parse` and `kiln judge`: logs that someone already has, with no cluster and no root."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import yaml

from ...module_utils.checks import all_checks
from ...module_utils.checks.base import Check, Criteria, is_simulated
from ...module_utils.errors import KilnError
from ...module_utils.parsers import dcgm, ibnetdiscover, nccl, perftest
from ...module_utils.parsers.text import lines_of, plain_lines
from ...module_utils.profile import Profile
from .. import profiles
from ..gate import folder
from ..gate import judge as judging
from ..gate.campaign import unknown_checks
from ..gate.summary import SIMULATED_NOTICE
from ..wording import one_line, suggestion
from .output import json_option, print_json, print_table

PARSERS: dict[str, Callable[[list[str]], Any]] = {
    "dcgm": dcgm.parse,
    "ibnetdiscover": ibnetdiscover.parse,
    "nccl": nccl.parse,
    "perftest": perftest.parse,
}
DETAILS = ("adapters", "devices", "half_rows", "runs", "switch_links", "switch_names", "table", "tests")


@click.command()
@click.argument("tool", type=click.Choice(list(PARSERS)))
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@json_option
def parse(tool: str, file: Path, as_json: bool) -> None:
    """Print what a tool's log says. Its status is the tool's own, not a verdict."""
    # The [1] that starts a line of ibnetdiscover is a port, and not a launcher's label to be removed.
    lines = (plain_lines if tool == "ibnetdiscover" else lines_of)(read_input(file))
    reading = {**asdict(PARSERS[tool](lines)), "simulated": is_simulated(lines)}
    if as_json:
        print_json(reading)
        return
    shown = {key: value for key, value in reading.items() if key not in DETAILS and value not in (None, [])}
    rows = [
        (key, list(map(str, value)) if isinstance(value, list) else str(value))
        for key, value in shown.items()
    ]
    print_table(("Reading", "Value"), rows)


@click.command()
@click.argument("logs", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--hardware", required=True, help="A hardware profile's name, or a YAML file with one profile.")
@click.option(
    "--require", multiple=True, metavar="CHECK,...", help="Checks that must pass.  [default: all four]"
)
@click.option(
    "--dcgm-level", type=click.IntRange(2, 4), default=2, show_default=True, help="The least level."
)
@json_option
def judge(logs: Path, hardware: str, require: tuple[str, ...], dcgm_level: int, as_json: bool) -> None:
    """Judge the logs in DIR/NODE/CHECK[.ANYTHING].log and DIR/NODE+NODE/CHECK[.ANYTHING].log."""
    criteria, required = Criteria(_profile(hardware), dcgm_level), _required(require)
    evidence = folder.read(logs, criteria)
    for line in evidence.ignored:
        click.echo(f"Ignored {one_line(line)}", err=True)
    nodes = sorted(evidence.nodes, key=folder.name_order)
    verdicts = judging.judge(nodes, evidence.observations, required, criteria.profile, judging.Strictness())

    if as_json:
        keys = ("verdict", "reasons", "simulated")
        print_json(
            {"nodes": {name: {key: getattr(each, key) for key in keys} for name, each in verdicts.items()}}
        )
    else:
        rows = [(name, each.verdict, each.reasons) for name, each in verdicts.items()]
        print_table(("Node", "Verdict", "Why"), rows)
        if any(each.simulated for each in verdicts.values()):
            click.echo(SIMULATED_NOTICE)
    sys.exit(any(each.verdict is not judging.Verdict.PASS for each in verdicts.values()))


def read_input(file: Path) -> bytes:
    return sys.stdin.buffer.read() if str(file) == "-" else _read(file)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise KilnError(
            f"Cannot read {file}: {error.strerror}. Check the path and its permissions."
        ) from error


def _required(options: tuple[str, ...]) -> list[Check]:
    checks = all_checks()
    if not options:
        return [check for name, check in checks.items() if name != "inventory"]
    names = [name for option in options for name in option.replace(",", " ").split()]
    if problems := unknown_checks("--require", names or [""]):
        raise KilnError("\n".join(problems))
    return [check for name, check in checks.items() if name in names]


def _profile(name: str) -> Profile:
    built_in = profiles.load({})
    if name.lower() in built_in:
        return built_in[name.lower()]
    path = Path(name)
    if path.suffix not in (".yml", ".yaml", ".json"):
        raise KilnError(f"--hardware: there is no profile {name!r}. {suggestion(name, built_in)}")
    try:
        entry = yaml.safe_load(_read(path))
    except (yaml.YAMLError, ValueError) as error:
        raise KilnError(f"{path} is not valid YAML: {one_line(str(error))}") from error
    return profiles.load({path.stem: entry}, origin=str(path))[path.stem]
