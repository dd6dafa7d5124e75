"""`kiln status` and `kiln node`: the ledger."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

from ...module_utils.errors import KilnError
from ..gate import ledger, operations, summary
from ..gate.model import Node, State
from .output import json_option, print_json, print_table

MOST_NODES = 1_000_000

ledger_option = click.option(
    "--ledger",
    "path",
    metavar="FILE",
    envvar="KILN_LEDGER",
    show_envvar=True,
    default=ledger.DEFAULT_PATH,
    show_default=True,
    type=lambda value: Path(os.path.expanduser(value)),  # noqa: PTH111 - Path's own raises on an unknown user
    help="The ledger, as in kiln_ledger.",
)
nodes_argument = click.argument("ranges", metavar="NODES", nargs=-1, required=True)


def expand(ranges: Sequence[str]) -> list[str]:
    names = NodeSet(resolver=RESOLVER_NOGROUP)
    try:
        names.updaten(ranges)
    except NodeSetException as error:
        raise KilnError(f"Cannot read the nodes: {error}. Write them like gpu01 or gpu[01-04,09].") from error
    if ranges and not 0 < len(names) <= MOST_NODES:
        raise KilnError(
            f"{' '.join(ranges)!r} names {len(names)} nodes. Write them like gpu01 or gpu[01-04]."
        )
    return list(names)


def describe(node: Node) -> dict[str, Any]:
    kept = ("state", "verdict", "hardware", "cluster", "waiver", "simulated", "tenant_had_root")
    return {**{key: getattr(node, key) for key in kept}, "reasons": summary.why(node)}


def print_fleet(nodes: Sequence[Node]) -> None:
    """Nodes that passed share a line, so that those that did not stand out."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for node in nodes:
        plain_pass = node.state is State.ACCEPTED and not node.waiver
        reasons = ["passed every check"] if plain_pass else summary.why(node)
        alike.setdefault((node.state, node.verdict, *reasons), []).append(node.name)
    rows = [
        (str(NodeSet.fromlist(names, resolver=RESOLVER_NOGROUP)), state, verdict, reasons)
        for (state, verdict, *reasons), names in alike.items()
    ]
    print_table(("Nodes", "State", "Verdict", "Why"), rows)
    notice = f" {summary.SIMULATED_NOTICE}" if any(node.simulated for node in nodes) else ""
    click.echo(f"\n{summary.tally(nodes).capitalize()}.{notice}")


@click.command()
@click.argument("ranges", metavar="[NODES]", nargs=-1)
@ledger_option
@json_option
def status(ranges: tuple[str, ...], path: Path, as_json: bool) -> None:
    """Show each node's state and verdict. NODES is a range, such as gpu[01-04]."""
    with ledger.opened(path) as book:
        nodes = operations.select(book, expand(ranges))
    if as_json:
        print_json({"nodes": {node.name: describe(node) for node in nodes}})
    else:
        print_fleet(nodes)
    sys.exit(not nodes or any(node.needs_attention for node in nodes))


@click.group()
def node() -> None:
    """Tell a node's story, or change its state."""


@node.command()
@nodes_argument
@ledger_option
@json_option
def explain(ranges: tuple[str, ...], path: Path, as_json: bool) -> None:
    """Show every change of state, and every result."""
    with ledger.opened(path) as book:
        nodes = operations.select(book, expand(ranges))
        stories = {
            each.name: {
                **describe(each),
                "identity": each.identity,
                "events": [asdict(event) for event in book.events(each.name)],
                "results": [],
            }
            for each in nodes
        }
        jobs = book.jobs()
        for at, job, seen in book.observations():
            for name in stories.keys() & seen.nodes:
                about = {"at": at, "job": job, "check": seen.check, "partner": seen.partner_of(name)}
                labels = {"simulated": seen.simulated, "tenant_had_root": jobs[job].tenant_had_root}
                stories[name]["results"].append({**about, **asdict(seen.finding), **labels})
    if as_json:
        print_json({"nodes": stories})
    else:
        for name, story in stories.items():
            _print_story(name, story)
    sys.exit(any(each.needs_attention for each in nodes))


def _print_story(name: str, story: dict[str, Any]) -> None:
    click.secho(f"{name} ({story['hardware']}): {story['state']}, {story['verdict']}", bold=True)
    click.echo("".join(f"  {reason}\n" for reason in story["reasons"]))
    events = [(each["at"], each["state"], each["author"], each["cause"]) for each in story["events"]]
    print_table(("When", "State", "By", "Cause"), events)
    click.echo()
    results = [
        (
            each["job"],
            f"{each['check']} {each['part']}",
            each["partner"] or "",
            each["outcome"].value,
            each["reason"] + (f" ({summary.ROOT_NOTICE})" if each["tenant_had_root"] else ""),
        )
        for each in story["results"]
    ]
    if results:
        print_table(("Job", "Check", "With", "Outcome", "Result"), results)
    if any(each["simulated"] for each in story["results"]):
        click.echo(summary.SIMULATED_NOTICE)


def _changing(operation: Callable[[ledger.Ledger, Node, str], None], description: str) -> None:
    @node.command(operation.__name__, help=description)
    @nodes_argument
    @click.option("--reason", default="", help="Why. It is kept in the ledger, with your name.")
    @ledger_option
    @json_option
    def command(ranges: tuple[str, ...], reason: str, path: Path, as_json: bool) -> None:
        with ledger.opened(path, write=True) as book:
            nodes = operations.select(book, expand(ranges))
            for each in nodes:
                operation(book, each, reason)
        if as_json:
            print_json({"nodes": {each.name: describe(each) for each in nodes}})
        else:
            print_fleet(nodes)
            click.echo("Slurm follows at the next tick. If burn_in.yml is not running, run it now.")


_changing(operations.retest, "Burn nodes in afresh, as after a repair. They stay out until they pass.")
_changing(operations.waive, "Admit nodes that have not passed. Needs --reason.")
_changing(operations.retire, "Take nodes out and drain them, until a retest.")
