"""What a control yields, and the questions that many controls ask."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple, TypeVar

from ...module_utils.audit.settings import Settings
from ...module_utils.fabric.numbers import hex16, hex64
from .evidence import Evidence
from .report import Status


class Finding(NamedTuple):
    status: Status | None
    text: str
    is_guess: bool = False
    """A pass that rests on it says so first."""


Findings = Iterator[Finding]
_Facts = TypeVar("_Facts")

failed = partial(Finding, Status.FAILED)
unknown = partial(Finding, Status.UNKNOWN)
unsupported = partial(Finding, Status.UNSUPPORTED)
observed = partial(Finding, Status.OBSERVED)
configured = partial(Finding, Status.CONFIGURED)
note = partial(Finding, None)
guess = partial(Finding, None, is_guess=True)


def each_host(
    evidence: Evidence, facts: Mapping[str, _Facts], judge: Callable[[_Facts], Findings]
) -> Findings:
    """What holds for several hosts is said once."""
    holders = defaultdict(list)
    for name, own in facts.items():
        for finding in judge(own):
            holders[finding].append(name)
    for finding, names in holders.items():
        yield finding._replace(text=f"{', '.join(names)}: {finding.text}")
    for name, reason in evidence.missed.items():
        yield unknown(f"{name} was not read: {reason}")


def each_config(evidence: Evidence, judge: Callable[[Settings], Findings]) -> Findings:
    if evidence.files_alone and not evidence.settings:
        yield unknown("No opensm.conf was given.")
    yield from each_host(evidence, evidence.settings, judge)


def blind_spots(evidence: Evidence) -> Findings:
    """The parts of a live fabric that could not be seen."""
    if evidence.fabric:
        for switch, port in evidence.fabric.survey.unreachable:
            yield unknown(f"Nothing answered on the link from port {port} of {hex64(switch)}.")
    elif not evidence.files_alone:
        yield unknown(f"The fabric was not read: {evidence.no_fabric or 'no host could be asked.'}")


def needs_the_fabric(evidence: Evidence) -> Findings:
    if evidence.files_alone:
        yield unknown("Files cannot show this. audit.yml asks the fabric.")
    yield from blind_spots(evidence)


def guessed_shared(evidence: Evidence) -> Findings:
    if not (evidence.intent or evidence.shared_pkeys):
        for pkey, name in evidence.tenancy.shared.items():
            yield guess(
                f"A guess: {name} ({hex16(pkey)}) is taken to be shared, since tenants are its limited "
                "members. If it is a tenant, they reach it."
            )


def ports(count: int) -> str:
    return "1 port" if count == 1 else f"{count:,} ports"
