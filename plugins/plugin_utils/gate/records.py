"""Turns a job's archive into observations, after checking that it is the work that the gate issued."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils import spool
from ...module_utils.checks.base import Finding, Outcome, is_simulated, unproven
from ...module_utils.checks.inventory import identity
from ...module_utils.errors import KilnError
from ...module_utils.job import FORMAT, TIMED_OUT, Job, Step
from ...module_utils.parsers import inventory
from ...module_utils.parsers.text import lines_of
from ..wording import one_line
from .judge import Observation

UNPACKED_BYTES = 64 << 20


class BadRecordError(KilnError):
    pass


@dataclass
class Record:
    document: dict[str, Any]
    identities: dict[str, dict[str, str]]
    observations: list[Observation]


def read(job: Job, archive: bytes) -> Record:
    try:
        document, runs = _unpack(job, archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise BadRecordError(f"it is damaged ({type(error).__name__})") from error

    record = Record(document, {}, [])
    for step in job.steps():
        entry, lines = runs.get(step.log, ({"stopped": "the job was stopped first"}, []))
        if step.check.name == "inventory":
            record.identities[step.nodes[0]] = identity(inventory.parse(lines), job.criteria.profile)
        for finding in step.check.assess(lines, job.criteria):
            finding = _in_light_of_the_run(finding, step, entry, lines)
            record.observations.append(Observation(step.check.name, step.nodes, finding, is_simulated(lines)))
    record.observations = _tied_to_hardware(record)
    return record


def nothing_from(job: Job, reason: str) -> list[Observation]:
    return [Observation(step.check.name, step.nodes, unproven(reason, step.run.part)) for step in job.steps()]


def _unpack(job: Job, archive: bytes) -> tuple[dict[str, Any], dict[str, tuple[dict[str, Any], list[str]]]]:
    with zipfile.ZipFile(io.BytesIO(archive)) as packed:
        if sum(member.file_size for member in packed.infolist()) > UNPACKED_BYTES:
            raise BadRecordError("it is too large")
        document = json.loads(packed.read(spool.RECORD))
        if document["format"] != FORMAT or document["job"] != job.id:
            raise BadRecordError("it is the record of another job, or of another version of Kiln")
        runs = {}
        for entry in document["runs"]:
            log = packed.read(entry["log"])
            if hashlib.sha256(log).hexdigest() != entry["sha256"]:
                raise BadRecordError(f"{entry['log']} does not match its hash")
            runs[entry["log"]] = (entry, lines_of(log))
    return document, runs


def _in_light_of_the_run(finding: Finding, step: Step, entry: dict[str, Any], lines: list[str]) -> Finding:
    """A log that reads well proves nothing if its run did not end well. A fault in it still stands."""
    part, stopped, code = step.run.part, one_line(str(entry.get("stopped") or "")), entry.get("exit_code")
    stands = (code == 0 and not stopped) or step.check.outlives_bad_exit(finding, lines, bool(stopped))
    if stopped and (not stands or finding.outcome is Outcome.UNPROVEN):
        return Finding(Outcome.HUNG if stopped.startswith(TIMED_OUT) else Outcome.UNPROVEN, stopped, part)
    if not stands:
        return unproven(f"the tool exited with code {code}", part)
    if finding.outcome is Outcome.GOOD and finding.part != part:
        return unproven(f"the log is of {finding.part}", part)
    return replace(finding, part=part, reason=one_line(finding.reason))


def _tied_to_hardware(record: Record) -> list[Observation]:
    """A result says nothing for or against hardware that was not as declared, or could not be named."""
    confirmed = {
        each.nodes[0]
        for each in record.observations
        if each.check == "inventory"
        and each.finding.outcome is Outcome.GOOD
        and record.identities[each.nodes[0]]
    }
    tied = []
    for each in record.observations:
        doubted = [node for node in each.nodes if node not in confirmed]
        if doubted and each.finding.outcome in (Outcome.GOOD, Outcome.SUSPECT):
            reason = f"the hardware of {doubted[0]} was not confirmed in that job"
            each = replace(each, finding=unproven(reason, each.finding.part))
        tied.append(each)
    return tied
