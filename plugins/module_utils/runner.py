"""The program of a Slurm job: does its steps, and publishes their logs with a record."""

from __future__ import annotations

import hashlib
import io
import json
import os
import signal
import sys
import time
import zipfile
from pathlib import Path
from typing import Any

from . import spool
from .checks.inventory import identity
from .job import FORMAT, TIMED_OUT, Job, Step
from .parsers import inventory
from .parsers.text import lines_of
from .steps import STREAM_BYTES, Execution


class Recorder:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._logs: dict[str, bytes] = {}
        self._record: dict[str, Any] = {
            "format": FORMAT,
            "job": job.id,
            "slurm_job": os.environ.get("SLURM_JOB_ID"),
            "nodes": {},
            "runs": [],
        }

    def run(self, step: Step) -> None:
        started, code = time.time(), None
        stopped: str | None = "the job was stopped"
        with Execution(step) as execution:
            try:
                code = execution.run()
                stopped = f"{TIMED_OUT} after {step.deadline_seconds} s" if code is None else None
                if execution.overflowed():
                    stopped = f"it printed over {STREAM_BYTES} bytes; send debug output to NCCL_DEBUG_FILE"
            except OSError as error:
                stopped = f"could not run: {error}"
            finally:
                self.add(step, execution.log(), code, stopped, started)

    def add(self, step: Step, log: bytes, exit_code: int | None, stopped: str | None, started: float) -> None:
        self._logs[step.log] = log
        ending = {"exit_code": exit_code, "stopped": stopped, "started": started, "ended": time.time()}
        self._record["runs"].append({"log": step.log, "sha256": hashlib.sha256(log).hexdigest(), **ending})
        if step.check.name == "inventory":
            reading = inventory.parse(lines_of(log))
            parts = identity(reading, self._job.criteria.profile)
            self._record["nodes"][step.nodes[0]] = {"boot_id": reading.boot_id, "identity": parts}

    def archive(self) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(spool.RECORD, json.dumps(self._record, indent=1))
            for name, log in self._logs.items():
                archive.writestr(name, log)
        return packed.getvalue()


def main() -> None:
    """Arguments: the spool's path, and the job as JSON."""
    shared, described = Path(sys.argv[1]), json.loads(sys.argv[2])
    if described["format"] != FORMAT:
        sys.exit("This runner is of another version than the gate. Run site.yml.")
    job = Job.from_dict(described)
    recorder = Recorder(job)
    # A cancelled job still hands in what it saw: that may be a fault.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("The job was stopped."))
    try:
        for step in job.steps():
            recorder.run(step)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        spool.publish(job.id, recorder.archive(), Path.cwd() / "outbox", shared)
