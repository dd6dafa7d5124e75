"""What the ledger knows of nodes and jobs."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from ...module_utils.job import Job
from .judge import Verdict


class State(StrEnum):
    INTAKE = "intake"
    BURNING = "burning"
    SUSPECT = "suspect"
    QUARANTINED = "quarantined"
    ACCEPTED = "accepted"
    RETIRED = "retired"

    @property
    def on_trial(self) -> bool:
        return self in (State.INTAKE, State.BURNING, State.SUSPECT)

    @property
    def drained(self) -> bool:
        return self in (State.QUARANTINED, State.RETIRED)


@dataclass
class Node:
    name: str
    cluster: str
    hardware: str = ""
    state: State = State.INTAKE
    verdict: Verdict = Verdict.UNPROVEN
    reasons: list[str] = field(default_factory=lambda: ["not tested yet"])
    waiver: str | None = None
    simulated: bool = False
    attempt: int = 1
    """Evidence from an earlier attempt is history, and no longer judged."""
    identity: dict[str, str] = field(default_factory=dict)
    admitted_in: int | None = None
    """The generation whose orders first admitted it."""
    tenant_had_root: bool = False
    """Since the node came to its tenant. Taking root away again does not undo what it was used for."""

    @property
    def needs_attention(self) -> bool:
        return self.state not in (State.ACCEPTED, State.RETIRED)

    def is_foreign_to(self, cluster: str) -> bool:
        return self.cluster != cluster and self.state is not State.RETIRED

    def start_over(self, reason: str) -> None:
        self.attempt += 1
        self.verdict, self.reasons, self.waiver = Verdict.UNPROVEN, [reason], None


class JobStatus(StrEnum):
    OPEN = "open"
    RECORDED = "recorded"
    LOST = "lost"
    CANCELLED = "cancelled"


@dataclass
class IssuedJob:
    job: Job
    run: str
    """The run of burn_in.yml that issued it. Each run has its own allowance of tries."""
    generation: int
    attempts: dict[str, int]
    subjects: list[str]
    """The nodes that it was issued for; a borrowed partner is not among them."""
    status: JobStatus = JobStatus.OPEN
    missing_since: float | None = None
    identities: dict[str, dict[str, str]] = field(default_factory=dict)
    tenant_had_root: bool = False
    """When its record came in. Such a record may be forged."""


@dataclass(frozen=True)
class Event:
    at: str
    node: str
    state: State
    cause: str
    author: str
