"""Partition membership: in the files, on the ports, and on the switch ports that face them."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils.fabric.numbers import hex16, hex64
from ....module_utils.fabric.partition import DEFAULT_PKEY, FULL, UNLISTED, Table
from ....module_utils.fabric.survey import Survey
from ...wording import some
from ..evidence import Evidence
from ..findings import (
    Findings,
    blind_spots,
    configured,
    each_host,
    failed,
    guessed_shared,
    note,
    observed,
    ports,
    unknown,
)
from ..tenancy import MANAGEMENT, STRANGER, UNASSIGNED, Tables, Tenancy, pkeys_of


def membership(evidence: Evidence) -> Findings:
    if evidence.files_alone and not evidence.files:
        yield unknown("No partition file was given.")
    for pkey in evidence.tenancy.doubtful:
        yield failed(
            f"A guess: {evidence.tenancy.tenants[pkey]} ({hex16(pkey)}) is taken for a tenant that another "
            "reaches. If it is shared, like storage, name it in --shared or audit_shared_pkeys."
        )
    names = {name: name for name in evidence.files}
    yield from each_host(evidence, names, lambda name: _in_file(evidence, name))
    yield from blind_spots(evidence)
    if evidence.fabric:
        yield from _in_force(evidence, evidence.fabric.survey)
    if evidence.lacks_register:
        yield unknown("The inventory has tenants, but no host that was read has the register of their GUIDs.")
    if not evidence.intent:
        yield from _assumptions(evidence)
    elif evidence.intent.unmoved:
        yield failed(f"Still in another tenant than the inventory says: {some(evidence.intent.unmoved)}.")


def _in_file(evidence: Evidence, name: str) -> Findings:
    file, tables = evidence.files[name], evidence.configured[name]
    if file.error:
        outcome = "OpenSM then opens" if file.certain else "OpenSM may then open"
        yield failed(f"The partition file is void ({file.error}). {outcome} the whole fabric.")
        return
    yield from (
        failed(f"The partition file does not mean what it seems to: {each}.") for each in file.surprises
    )
    if evidence.intent:
        for port, table in tables.items():
            if table != (wanted := evidence.intended.get(port, UNLISTED)):
                yield failed(f"The file gives {evidence.port(port)} {table}; the inventory wants {wanted}.")
    else:
        yield from (failed(f"By the file, {breach}") for breach in _breaches(evidence, tables))
        if not evidence.tenancy.tenants:
            yield failed("The partition file puts no port in a tenant's partition.")
    yield configured(f"The partition file parses, and names {ports(len(file.guids))}.")


def _in_force(evidence: Evidence, survey: Survey) -> Findings:
    right = 0
    for guid, port in survey.ports.items():
        held, expected = evidence.held.get(guid), evidence.expected(guid)
        if held is None:
            yield unknown(f"The table of {evidence.port(guid)} could not be read.")
        elif expected and not _matches(held, expected, strictly=evidence.intent is not None):
            yield failed(f"{evidence.port(guid)} holds {held}, and should hold {expected}.")
        elif port.switch and port.switch_pkeys is None:
            yield unknown(f"The table of the switch port facing {evidence.port(guid)} could not be read.")
        elif port.switch and (facing := Table.of_slots(port.switch_pkeys or [])).keys != held.keys:
            yield failed(f"{evidence.port(guid)} holds {held}, but the switch port facing it holds {facing}.")
        else:
            right += expected is not None
    for (switch, number), guid in survey.duplicates.items():
        yield failed(
            f"The node on port {number} of {hex64(switch)} claims the GUID of {evidence.port(guid)}."
        )
    if not evidence.intent:
        yield from (failed(f"On the fabric, {breach}") for breach in _breaches(evidence, evidence.held))
    by = "the inventory" if evidence.intent else "the file"
    yield observed(f"{right:,} of {ports(len(survey.ports))} hold what {by} wants, as do their switch ports.")
    listed = set(evidence.intended or (evidence.file.guids if evidence.file else ()))
    if away := listed - set(survey.ports):
        yield note(f"Listed but without link, and so not checked: {ports(len(away))}.")


def _matches(held: Table, expected: Table, strictly: bool) -> bool:
    """Where a file asks nothing of slot 0, OpenSM leaves there what it finds."""
    free = not strictly and expected.index0 & DEFAULT_PKEY == DEFAULT_PKEY
    return held.keys == expected.keys and (free or held.index0 == expected.index0)


def _breaches(evidence: Evidence, tables: Tables) -> Iterator[str]:
    """What is wrong with any fabric, whatever its owner meant."""
    tenancy = evidence.tenancy
    for port, table in tables.items():
        group = tenancy.group(port)
        if port == STRANGER and group != UNASSIGNED:
            yield f"{evidence.port(port)} becomes a member of {group}."
        elif group != MANAGEMENT and (others := _other_tenants(tenancy, group, table)):
            yield f"{evidence.port(port)} is in {group} and also in {' and '.join(others)}."
    for one, reached in tenancy.reaches(tables).items():
        for other, pkeys in reached.items():
            if one <= other and tenancy.must_be_apart(one, other):
                yield f"{one} reaches {other} through {' and '.join(pkeys)}."


def _other_tenants(tenancy: Tenancy, group: str, table: Table) -> list[str]:
    names = (tenancy.tenants.get(pkey, group) for pkey in sorted(pkeys_of(table)))
    return [name for name in names if name != group]


def _assumptions(evidence: Evidence) -> Findings:
    tenancy = evidence.tenancy
    if tenancy.tenants:
        yield note("The partitions are taken for the tenants. Who should be in which was not checked.")
    yield from guessed_shared(evidence)
    tables = evidence.held or next(iter(evidence.configured.values()), {})
    keys = {name: pkey | FULL for pkey, name in tenancy.tenants.items()}
    if late := sum(
        table.index0 != keys.get(tenancy.group(port), table.index0) for port, table in tables.items()
    ):
        yield note(f"Without their tenant's full key in slot 0, which NCCL uses: {ports(late)}.")
