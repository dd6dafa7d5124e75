"""Runs inside a Slurm job: does each step under its deadline, and publishes the logs with a record."""

from __future__ import annotations

import hashlib
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from . import spool
from .checks.base import Command
from .checks.inventory import identity
from .job import FORMAT, Job, Step
from .parsers import inventory
from .parsers.text import lines_of

LOG_BYTES = 1 << 20
SERVER_START_SECONDS = 20
KILL_SECONDS = 10


def launch(command: Command, log: IO[bytes]) -> subprocess.Popen[bytes]:
    names = [host.name for host in command.hosts]
    ranks = command.ranks_per_host or 1
    srun = [
        *("srun", "--overlap", "--cpu-bind=none", "--kill-on-bad-exit=1", "--export=ALL"),
        f"--mpi={'pmix' if command.ranks_per_host else 'none'}",
        f"--nodelist={','.join(names)}",
        f"--nodes={len(names)}",
        f"--ntasks={ranks * len(names)}",
        f"--ntasks-per-node={ranks}",
    ]
    environment = {**os.environ, **command.environment}
    return subprocess.Popen(
        [*srun, *command.argv], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
    )


def finish(process: subprocess.Popen[bytes], give_up: float) -> int | None:
    """Its exit code, or None if it had to be ended. srun passes the signal on as a kill."""
    with suppress(subprocess.TimeoutExpired):
        return process.wait(max(give_up - time.monotonic(), 0))
    process.terminate()
    try:
        process.wait(KILL_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
    return None


def contents(log: IO[bytes]) -> bytes:
    """Of an overlong log, its head and its tail, which hold the ranks and the verdict."""
    size = os.fstat(log.fileno()).st_size
    if size <= LOG_BYTES:
        return os.pread(log.fileno(), size, 0)
    half = LOG_BYTES // 2
    return os.pread(log.fileno(), half, 0) + b"\n[...]\n" + os.pread(log.fileno(), half, size - half)


def run_step(step: Step, log: IO[bytes]) -> int | None:
    give_up = time.monotonic() + step.deadline_seconds
    if step.run.server:
        return run_against_server(step, step.run.server, log, give_up)
    worst = 0
    for command in step.run.commands:
        code = finish(launch(command, log), give_up)
        if code is None:
            return None
        worst = worst or code
    return worst


def run_against_server(step: Step, server_command: Command, log: IO[bytes], give_up: float) -> int | None:
    with tempfile.TemporaryFile(dir=".") as server_log:
        server = launch(server_command, server_log)
        ready_by = min(give_up, time.monotonic() + SERVER_START_SECONDS)
        while True:
            code = finish(launch(step.run.commands[0], log), give_up)
            too_early = code and step.run.server_not_ready.encode() in contents(log)
            if not too_early or server.poll() is not None or time.monotonic() > ready_by:
                break
            log.seek(0)
            log.truncate()
            time.sleep(0.2)
        server_code = finish(server, time.monotonic() + (KILL_SECONDS if code == 0 else 1))
        if code != 0 or server_code != 0:
            os.write(log.fileno(), b"\n" + contents(server_log))
    return server_code if code == 0 else code


class Recorder:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.logs: dict[str, bytes] = {}
        self.record: dict[str, Any] = {
            "format": FORMAT,
            "job": job.id,
            "slurm_job": os.environ.get("SLURM_JOB_ID"),
            "nodes": {},
            "runs": [],
        }

    def run(self, step: Step) -> None:
        entry: dict[str, Any] = {"log": step.log, "started": time.time(), "exit_code": None}
        entry["stopped"] = "the job was stopped"
        with tempfile.TemporaryFile(dir=".", buffering=0) as log:
            try:
                entry["exit_code"] = run_step(step, log)
                timed_out = entry["exit_code"] is None
                entry["stopped"] = f"timed out after {step.deadline_seconds} s" if timed_out else None
            except OSError as error:
                entry["stopped"] = f"could not run: {error}"
            finally:
                self._keep(step, entry, contents(log), os.fstat(log.fileno()).st_size)

    def _keep(self, step: Step, entry: dict[str, Any], output: bytes, size: int) -> None:
        if size > LOG_BYTES and not entry["stopped"]:
            entry["stopped"] = f"its log is over {LOG_BYTES} bytes; send debug output to NCCL_DEBUG_FILE"
        self.logs[step.log] = output
        self.record["runs"].append({**entry, "ended": time.time(), "sha256": hashlib.sha256(output).hexdigest()})
        if step.check.name == "inventory":
            reading = inventory.parse(lines_of(output))
            parts = identity(reading, self.job.criteria.profile)
            self.record["nodes"][step.nodes[0]] = {"boot_id": reading.boot_id, "identity": parts}

    def archive(self) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(spool.RECORD, json.dumps(self.record, indent=1))
            for name, output in self.logs.items():
                archive.writestr(name, output)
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
