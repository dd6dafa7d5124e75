"""The planner: a pure function from what each node still lacks to the jobs to run next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Candidate:
    """A node that Slurm could run a job on."""

    name: str
    hardware: str
    solo_checks: tuple[str, ...] = ()
    pair_checks: tuple[str, ...] = ()
    solo_tries: int = 0
    pair_tries: int = 0
    suspect: bool = False
    admitted: bool = False
    waived: bool = False
    has_job: bool = False
    with_tenant: bool = False
    met: Counter[str] = field(default_factory=Counter)
    trouble_with: dict[str, int] = field(default_factory=dict)

    @property
    def wants_partner(self) -> bool:
        return bool(self.pair_checks and self.pair_tries > 0 and not self.solo_checks)


@dataclass(frozen=True)
class Planned:
    nodes: tuple[str, ...]
    checks: tuple[str, ...]
    subjects: tuple[str, ...]


def plan(candidates: Sequence[Candidate]) -> list[Planned]:
    """Each node has one job at a time, and proves itself alone before it can spoil a partner's result."""
    jobs = [
        Planned((node.name,), node.solo_checks, (node.name,))
        for node in candidates
        if node.solo_checks and node.solo_tries > 0 and not node.has_job
    ]
    taken = {node.name for node in candidates if node.has_job} | {job.nodes[0] for job in jobs}
    for node in sorted(candidates, key=lambda node: not node.suspect):
        if not node.wants_partner or node.name in taken:
            continue
        partner = _best_partner(node, candidates, taken)
        if partner and partner.name not in taken:
            subjects = [node, partner] if partner.wants_partner else [node]
            checks = tuple(dict.fromkeys(check for each in subjects for check in each.pair_checks))
            jobs.append(Planned((node.name, partner.name), checks, tuple(each.name for each in subjects)))
            taken |= {node.name, partner.name}
    return jobs


def _best_partner(node: Candidate, candidates: Sequence[Candidate], taken: set[str]) -> Candidate | None:
    """It may be one that is worth waiting for."""

    def objection(other: Candidate) -> tuple[object, ...]:
        return (
            node.trouble_with.get(other.name, 0),  # only another partner shows which end it was
            node.met[other.name],
            other.with_tenant,
            other.suspect and (node.suspect or not other.wants_partner),
            other.waived,
            bool(other.solo_checks) and node.suspect,
            other.admitted and not node.suspect,
            other.name in taken,
            other.admitted,
        )

    eligible = (
        other
        for other in candidates
        if other is not node
        and other.hardware == node.hardware
        and (not other.solo_checks or other.name in taken)
    )
    return min(eligible, key=objection, default=None)
