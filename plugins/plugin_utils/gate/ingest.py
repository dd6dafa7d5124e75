"""Settles the gate's jobs: takes in their records, and closes those that will bring none."""

from __future__ import annotations

import base64
from collections import defaultdict
from typing import Any

from ...module_utils import spool
from . import records
from .ledger import Ledger
from .model import IssuedJob, JobStatus, Node, State


class Ingest:
    def __init__(
        self, ledger: Ledger, snapshot: dict[str, Any], nodes: dict[str, Node], jobs: dict[str, IssuedJob]
    ) -> None:
        self._ledger, self._snapshot, self._nodes, self._jobs = ledger, snapshot, nodes, jobs
        self._identified_in: dict[str, int] = defaultdict(int)
        for issued in sorted(jobs.values(), key=lambda issued: issued.generation):
            self._identified_in.update(
                {name: issued.generation for name, ids in issued.identities.items() if ids}
            )
        # Root on any node is the munge key, and so root on all of them.
        self._tenant_had_root = any(node.tenant_had_root for node in nodes.values())
        self.destinations: dict[str, str] = {}
        self.cancellations: list[str] = []
        self.warnings: list[str] = []

    def take_records(self) -> None:
        for name, encoded in self._snapshot["inbox"]["archives"].items():
            try:
                self._take(self._jobs.get(name.removesuffix(".zip")), encoded)
                self.destinations[name] = spool.ARCHIVE
            except records.BadRecordError as error:
                self.destinations[name] = spool.REJECTED
                self.warnings.append(f"The archive {name!r} was rejected: {error}.")

    def _take(self, issued: IssuedJob | None, encoded: str | None) -> None:
        if issued is None or encoded is None:
            raise records.BadRecordError("it is not the work of a job that this ledger issued")
        if issued.status is JobStatus.RECORDED:
            return
        record = records.read(issued.job, base64.b64decode(encoded))
        issued.identities = record.identities
        issued.tenant_had_root = self._tenant_had_root
        self._ledger.add_record(issued.job.id, record.document)
        self._ledger.observe(issued.job.id, record.observations)
        self._close(issued, JobStatus.RECORDED)
        for name, parts in record.identities.items():
            # A record can arrive late, after that of a job which saw newer parts.
            if parts and self._is_current(issued, name) and issued.generation >= self._identified_in[name]:
                self._identified_in[name] = issued.generation
                self._identify(self._nodes[name], parts)

    def _identify(self, node: Node, parts: dict[str, str]) -> None:
        changed = sorted(part for part in node.identity.keys() & parts if node.identity[part] != parts[part])
        node.identity = parts
        if changed and not node.state.drained:
            cause = f"{', '.join(changed)} changed; the new parts must prove themselves"
            if node.state is State.ACCEPTED:
                node.reasons = [cause]
            self._ledger.move(node, State.INTAKE, cause)

    def close_fruitless_jobs(self, now: float, grace_seconds: float) -> None:
        queue = self._snapshot["jobs"]
        self.cancellations += [job_id for job_id in queue if job_id not in self._jobs]
        for job_id, issued in self._jobs.items():
            if job_id in queue and self._is_pointless(issued, queue[job_id]):
                self.cancellations.append(job_id)
                if issued.status is JobStatus.OPEN:
                    self._close(issued, JobStatus.CANCELLED)
            elif issued.status is JobStatus.OPEN and job_id not in queue:
                self._await_record(issued, now, grace_seconds)

    def _is_pointless(self, issued: IssuedJob, slurm_state: str) -> bool:
        if issued.status is not JobStatus.OPEN:
            return issued.status is not JobStatus.RECORDED
        seen = self._snapshot["nodes"]
        return any(
            not self._is_current(issued, name)
            or self._nodes[name].state.drained
            or (slurm_state == "PENDING" and (name not in seen or seen[name]["obstacle"]))
            for name in issued.job.nodes
        )

    def _await_record(self, issued: IssuedJob, now: float, grace_seconds: float) -> None:
        """Shared storage can show a new file late, so a job is not given up as soon as it ends."""
        refusal = self._snapshot["refusals"].get(issued.job.id)
        if not refusal and not self._snapshot["inbox"]["complete"]:
            return
        if not refusal and issued.missing_since is None:
            issued.missing_since = now
            self._close(issued, JobStatus.OPEN)
        elif refusal or abs(now - (issued.missing_since or 0)) >= grace_seconds:
            cause = refusal or "its job did not start, or left no record; see last-job.out on the node"
            self._ledger.observe(issued.job.id, records.nothing_from(issued.job, cause))
            self._close(issued, JobStatus.LOST)

    def _is_current(self, issued: IssuedJob, name: str) -> bool:
        return name in self._nodes and issued.attempts[name] == self._nodes[name].attempt

    def _close(self, issued: IssuedJob, status: JobStatus) -> None:
        issued.status = status
        self._ledger.save_job(self._snapshot["cluster"], issued)
