"""The other ways from one tenant to the next: the default partition, lax switches, and the SA's paths."""

from __future__ import annotations

from ....module_utils.audit.settings import Settings
from ..evidence import FULL_DEFAULT, Evidence
from ..findings import (
    Findings,
    blind_spots,
    configured,
    each_config,
    each_host,
    failed,
    guess,
    guessed_shared,
    needs_the_fabric,
    note,
    observed,
    ports,
    unknown,
)
from ..tenancy import MANAGEMENT, STRANGER, Tables

MOST_PKEYS = 128
"""The size of a ConnectX adapter's table under Linux. A switch port's may be smaller."""


def default_partition(evidence: Evidence) -> Findings:
    def full_members(tables: Tables) -> list[int]:
        full = (port for port, table in tables.items() if FULL_DEFAULT in table.keys)
        return [port for port in full if evidence.tenancy.group(port) != MANAGEMENT]

    def in_file(tables: Tables) -> Findings:
        full = full_members(tables)
        if STRANGER in full:
            yield failed("The file makes every port a full member, so each reaches all the others.")
            return
        yield from (failed(f"The file makes {evidence.port(port)} a full member.") for port in full)
        yield configured("Ports are limited members unless the file says otherwise.")

    if evidence.files_alone and not evidence.files:
        yield unknown("No partition file was given.")
    yield from each_host(evidence, evidence.configured, in_file)
    yield from blind_spots(evidence)
    if evidence.fabric:
        full = full_members(evidence.held)
        yield from (failed(f"{evidence.port(port)} is a full member.") for port in full)
        if unread := len(evidence.fabric.survey.ports) - len(evidence.held):
            yield unknown(f"The tables of {ports(unread)} could not be read.")
        limited = sum(FULL_DEFAULT not in table.keys for table in evidence.held.values())
        yield observed(f"{limited:,} of {ports(len(evidence.held))} are limited members.")
    for port, group in sorted(evidence.tenancy.members.items()):
        if group == MANAGEMENT and port not in evidence.manager_ports:
            yield (note if evidence.intent else guess)(
                f"{evidence.port(port)} is in no tenant and reaches all. It is taken for the provider's."
            )


def switch_enforcement(evidence: Evidence) -> Findings:
    def in_file(settings: Settings) -> Findings:
        say = configured if settings.part_enforce == "both" else failed
        yield say(f"part_enforce is {settings.part_enforce}.")

    def overfull(tables: Tables) -> Findings:
        for port, table in tables.items():
            if len(table.keys) > MOST_PKEYS:
                yield failed(
                    f"The file gives {evidence.port(port)} {len(table.keys):,} PKeys, more than a table "
                    "holds. OpenSM then turns enforcement off on the switch port that faces it."
                )

    yield from each_config(evidence, in_file)
    # The line above has named the hosts that were not read.
    yield from filter(
        lambda each: each.status == "failed", each_host(evidence, evidence.configured, overfull)
    )
    yield from blind_spots(evidence)
    if not evidence.fabric:
        return
    faced = [port for port in evidence.fabric.survey.ports.values() if port.switch]
    enforcing = sum(bool(port.enforced) for port in faced)
    if evidence.simulated and not enforcing:
        yield note("The simulator stores no enforcement bits, so it cannot show them in force.")
        return
    for port in faced:
        if port.enforced is None:
            yield unknown(f"The switch port facing {evidence.port(port.guid)} could not be read.")
        elif not port.enforced:
            yield failed(f"The switch port facing {evidence.port(port.guid)} does not check both ways.")
    if enforcing:
        yield observed(f"{enforcing:,} of {len(faced):,} switch ports facing adapters check PKeys both ways.")


def sa_paths(evidence: Evidence) -> Findings:
    """The SA's "no" counts only where it gave a path to each of the two ports from its own."""
    yield from needs_the_fabric(evidence)
    if not evidence.fabric:
        return
    group, refused, given = evidence.tenancy.group, 0, 0
    for (one, other), found in evidence.fabric.paths.items():
        ends = f"from {evidence.port(one)} in {group(one)} to {evidence.port(other)} in {group(other)}"
        if not evidence.tenancy.must_be_apart(group(one), group(other)):
            given += bool(found)
        elif found:
            yield failed(f"The SA gives a path {ends}.")
        elif found is None:
            yield unknown(f"The SA did not say whether there is a path {ends}.")
        else:
            refused += group(one) != group(other)
    yield from guessed_shared(evidence)
    if refused:
        yield observed(f"Sampled paths refused across a tenant's border: {refused:,}. The SA knew both ends.")
        yield note(f"Sampled paths given where they are allowed: {given:,}.")
    else:
        yield unknown("No path across a tenant's border was refused. That takes ports on both sides of one.")
