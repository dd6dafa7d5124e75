"""The judge: a pure function from observations to each node's verdict. The gate and `kiln judge` share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

from ...module_utils.checks import all_checks
from ...module_utils.checks.base import Check, Finding, Outcome
from ...module_utils.profile import Profile
from ..wording import one_line, some

OPEN_BLAME = "which end is at fault is open"


class Verdict(StrEnum):
    FAIL = "fail"
    UNPROVEN = "unproven"
    PASS = "pass"


@dataclass(frozen=True)
class Observation:
    """One finding about one node or one pair. Lists of them are in the order of their runs."""

    check: str
    nodes: tuple[str, ...]
    finding: Finding
    simulated: bool = False

    def partner_of(self, node: str) -> str | None:
        return next((other for other in self.nodes if other != node), None)


@dataclass(frozen=True)
class Strictness:
    clean_runs: int = 1
    confirmations: int = 1
    """Suspect runs that it takes to fail a node; for pair checks, each with another partner."""


@dataclass
class Judgement:
    verdict: Verdict = Verdict.UNPROVEN
    reasons: list[str] = field(default_factory=list)
    open_checks: list[str] = field(default_factory=list)
    suspect_checks: list[str] = field(default_factory=list)
    tainted: bool = False
    """It was one end of a pair that gave wrong values, and may be the end that made them."""
    trouble_with: dict[str, int] = field(default_factory=dict)
    """By partner: 1 after a run that proved nothing, 2 after a bad one."""
    simulated: bool = False


@dataclass(frozen=True)
class _Ruling:
    verdict: Verdict
    reason: str
    suspect: bool = False
    tainted: bool = False


def judge(
    nodes: Iterable[str],
    observations: Sequence[Observation],
    required: Sequence[Check],
    profile: Profile,
    strictness: Strictness,
) -> dict[str, Judgement]:
    """A check that is not required need not pass, but evidence of a fault is never set aside."""
    judgements = {node: Judgement() for node in nodes}
    reasons: dict[tuple[str, Verdict], list[str]] = defaultdict(list)
    for check in all_checks().values():
        runs = [each for each in observations if each.check == check.name]
        cases = {
            part: _Case([each for each in runs if each.finding.part in (part, "")], strictness)
            for part in check.parts(profile) or ("",)
        }
        for node, judgement in judgements.items():
            rulings = {part: case.rule(node) for part, case in cases.items()}
            if check not in required:
                rulings = {
                    part: each
                    for part, each in rulings.items()
                    if each.verdict is Verdict.FAIL or each.tainted
                }
            for verdict, reason in _summarise(check, rulings, len(cases)):
                reasons[node, verdict].append(reason)
            if any(ruling.verdict is Verdict.UNPROVEN for ruling in rulings.values()):
                judgement.open_checks.append(check.name)
            if any(ruling.suspect for ruling in rulings.values()):
                judgement.suspect_checks.append(check.name)
            judgement.tainted |= any(ruling.tainted for ruling in rulings.values())

    for node, judgement in judgements.items():
        judgement.verdict = next((each for each in Verdict if reasons[node, each]), Verdict.UNPROVEN)
        judgement.reasons = reasons[node, judgement.verdict]
    _note_circumstances(judgements, observations)
    return judgements


def _note_circumstances(judgements: dict[str, Judgement], observations: Sequence[Observation]) -> None:
    for run in observations:
        for node in (node for node in run.nodes if node in judgements):
            judgements[node].simulated |= run.simulated
            if (partner := run.partner_of(node)) and run.finding.outcome is not Outcome.GOOD:
                trouble = judgements[node].trouble_with
                bad = run.finding.outcome in (Outcome.SUSPECT, Outcome.FAULT)
                trouble[partner] = max(trouble.get(partner, 0), 2 if bad else 1)


def _summarise(check: Check, rulings: dict[str, _Ruling], part_count: int) -> list[tuple[Verdict, str]]:
    """One line for all the parts that share a ruling."""
    if len(rulings) > 1 and all(ruling.verdict is Verdict.PASS for ruling in rulings.values()):
        return [(Verdict.PASS, f"{check.name}: all {part_count} rails meet the floor")]
    parts_of: dict[_Ruling, list[str]] = defaultdict(list)
    for part, ruling in rulings.items():
        parts_of[ruling].append(part)
    lines = []
    for ruling, parts in parts_of.items():
        named = "" if len(parts) == part_count > 1 else ", ".join(parts)
        lines.append((ruling.verdict, one_line(f"{check.name} {named}".strip() + f": {ruling.reason}", 400)))
    return lines


def _told(run: Observation, node: str, doubt: str = "") -> str:
    notes = [f"with {partner}"] if (partner := run.partner_of(node)) else []
    notes += [doubt] if doubt else []
    return run.finding.reason + (f" ({'; '.join(notes)})" if notes else "")


def _having(outcome: Outcome, runs: Iterable[Observation]) -> list[Observation]:
    return [run for run in runs if run.finding.outcome is outcome]


def _is_confirmed(runs: Sequence[Observation], confirmations: int) -> bool:
    """Is it more than one bad run among good ones?"""
    measured = (run.finding.outcome for run in runs if run.finding.outcome in (Outcome.GOOD, Outcome.SUSPECT))
    bad = [outcome is Outcome.SUSPECT for outcome in measured]
    if sum(bad) < confirmations:
        return False
    in_a_row = any(first and second for first, second in pairwise(bad))
    return all(bad) or in_a_row or (sum(bad) > 1 and 3 * sum(bad) >= len(bad))


class _Case:
    """All runs of one check on one part, across the fleet."""

    def __init__(self, runs: list[Observation], strictness: Strictness) -> None:
        self._strictness = strictness
        self._position = {id(run): position for position, run in enumerate(runs)}
        self._runs: dict[str, list[Observation]] = defaultdict(list)
        for run in runs:
            for node in run.nodes:
                self._runs[node].append(run)
        self._blamed = {node: reason for node in self._runs if (reason := self._blame(node))}

    def rule(self, node: str) -> _Ruling:
        if node in self._blamed:
            return _Ruling(Verdict.FAIL, self._blamed[node])
        # A bad run that is the partner's fault says nothing about this node.
        runs = [
            run
            for run in self._runs.get(node, ())
            if run.finding.outcome is Outcome.GOOD or run.partner_of(node) not in self._blamed
        ]
        good, bad = _having(Outcome.GOOD, runs), _having(Outcome.SUSPECT, runs)
        hangs = [run for run in _having(Outcome.HUNG, runs) if not self._only_partner_hangs(node, run)]
        if not runs:
            cause = "run only with a faulty partner" if node in self._runs else "not run"
            return _Ruling(Verdict.UNPROVEN, cause)
        if faults := _having(Outcome.FAULT, runs):
            return _Ruling(Verdict.UNPROVEN, _told(faults[0], node, OPEN_BLAME), suspect=True, tainted=True)
        if bad and (len(good) <= len(bad) or _is_confirmed(runs, 2)):
            doubt = OPEN_BLAME if bad[-1].partner_of(node) else "not yet confirmed"
            return _Ruling(Verdict.UNPROVEN, _told(bad[-1], node, doubt), suspect=True)
        if runs[-1].finding.outcome in (Outcome.UNPROVEN, Outcome.HUNG):
            return _Ruling(Verdict.UNPROVEN, _told(runs[-1], node))
        if len(good) < (needed := self._strictness.clean_runs + len(hangs)):
            after = f", after {len(hangs)} that hung" if hangs else ""
            return _Ruling(Verdict.UNPROVEN, f"{len(good)} of {needed} clean runs{after}")
        return _Ruling(Verdict.PASS, good[-1].finding.reason)

    def _only_partner_hangs(self, node: str, run: Observation) -> bool:
        partner = run.partner_of(node)
        return partner is not None and not _having(Outcome.GOOD, self._runs[partner])

    def _blame(self, node: str) -> str | None:
        runs = self._runs[node]
        for fault in reversed(_having(Outcome.FAULT, runs)):
            partner = fault.partner_of(node)
            if partner is None or self._corrupts(node):
                return _told(fault, node)
            # Where no further run can show which end it was, corruption fails both.
            if self._strictness.confirmations == 1 and not self._corrupts(partner):
                return _told(fault, node)

        telling = [run for run in runs if run.finding.outcome is Outcome.GOOD or self._points_at(node, run)]
        bad, needed = _having(Outcome.SUSPECT, telling), self._strictness.confirmations
        if not _is_confirmed(telling, needed):
            return None
        partners = sorted({partner for run in bad if (partner := run.partner_of(node))})
        if not partners:
            return bad[-1].finding.reason + (f" ({len(bad)} runs)" if len(bad) > 1 else "")
        if len(partners) < (needed if len(bad) == len(telling) else 2):
            return None
        return f"{bad[-1].finding.reason} (with {some(partners)}, fine with others)"

    def _alibis(self, partner: str, node: str) -> list[Observation]:
        return [run for run in _having(Outcome.GOOD, self._runs[partner]) if node not in run.nodes]

    def _corrupts(self, node: str) -> bool:
        """Has it had faults with two partners that are fine with others?"""
        partners = {run.partner_of(node) for run in _having(Outcome.FAULT, self._runs[node])}
        return sum(1 for partner in partners if partner and self._alibis(partner, node)) > 1

    def _points_at(self, node: str, run: Observation) -> bool:
        """Is this run bad, and can only this node be the cause?"""
        partner = run.partner_of(node)
        if run.finding.outcome is not Outcome.SUSPECT or partner is None:
            return run.finding.outcome is Outcome.SUSPECT
        alibis = self._alibis(partner, node)
        if _having(Outcome.GOOD, self._runs[node]):
            # Both ends have been good, so either may have broken since: only a later run clears one.
            return any(self._position[id(each)] > self._position[id(run)] for each in alibis)
        return bool(alibis)
