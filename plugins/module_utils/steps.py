"""Runs one step of a job through srun, under its deadline."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from typing import IO

from .checks.base import Command
from .job import Step

STREAM_BYTES = 1 << 20
SERVER_START_SECONDS = 20
KILL_SECONDS = 10


def srun(command: Command) -> list[str]:
    names = [host.name for host in command.hosts]
    ranks = command.ranks_per_host or 1
    return [
        *("srun", "--overlap", "--cpu-bind=none", "--kill-on-bad-exit=1", "--export=ALL"),
        # All the job's memory, reserving none. A restart of slurmctld can leave a reservation stuck.
        "--mem=0",
        f"--mpi={'pmix' if command.ranks_per_host else 'none'}",
        f"--nodelist={','.join(names)}",
        f"--nodes={len(names)}",
        f"--ntasks={ranks * len(names)}",
        f"--ntasks-per-node={ranks}",
        *command.argv,
    ]


class _Process:
    """Its two streams are kept apart: srun forwards them in chunks that end anywhere, even mid-number."""

    def __init__(self, command: Command, stdout: IO[bytes], stderr: IO[bytes]) -> None:
        self._streams = (stdout, stderr)
        environment = {**os.environ, **command.environment}
        self.popen = subprocess.Popen(
            srun(command), stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=environment
        )

    def finish(self, give_up: float) -> int | None:
        """Its exit code, or None if it had to be ended. srun passes the signal on as a kill."""
        with suppress(subprocess.TimeoutExpired):
            return self.popen.wait(max(give_up - time.monotonic(), 0))
        self.popen.terminate()
        try:
            self.popen.wait(KILL_SECONDS)
        except subprocess.TimeoutExpired:
            self.popen.kill()
        return None

    def overflowed(self) -> bool:
        return any(os.fstat(stream.fileno()).st_size > STREAM_BYTES for stream in self._streams)

    def output(self) -> bytes:
        return b"".join(_head_and_tail(stream.fileno()) for stream in self._streams)


def _head_and_tail(descriptor: int) -> bytes:
    size, half = os.fstat(descriptor).st_size, STREAM_BYTES // 2
    if size > STREAM_BYTES:
        return os.pread(descriptor, half, 0) + b"\n[...]\n" + os.pread(descriptor, half, size - half) + b"\n"
    text = os.pread(descriptor, size, 0)
    return text + b"\n" if text and not text.endswith(b"\n") else text


class Execution(ExitStack):
    """What has been printed can be read at any time, so a job that is stopped loses none of it."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self._step = step
        self._give_up = time.monotonic() + step.deadline_seconds
        self._logged: list[_Process] = []

    def log(self) -> bytes:
        return b"".join(process.output() for process in self._logged)

    def overflowed(self) -> bool:
        return any(process.overflowed() for process in self._logged)

    def run(self) -> int | None:
        """The first exit code that is not 0, or None if the deadline passed."""
        if self._step.run.server:
            return self._run_against(self._start(self._step.run.server))
        worst = 0
        for command in self._step.run.commands:
            self._logged.append(self._start(command))
            code = self._logged[-1].finish(self._give_up)
            if code is None:
                return None
            worst = worst or code
        return worst

    def _run_against(self, server: _Process) -> int | None:
        ready_by = min(self._give_up, time.monotonic() + SERVER_START_SECONDS)
        while True:
            self._logged = [self._start(self._step.run.commands[0])]
            code = self._logged[0].finish(self._give_up)
            too_early = code and self._step.run.server_not_ready.encode() in self.log()
            if not too_early or server.popen.poll() is not None or time.monotonic() > ready_by:
                break
            time.sleep(0.2)
        server_code = server.finish(time.monotonic() + (KILL_SECONDS if code == 0 else 1))
        if code != 0 or server_code != 0:
            self._logged.insert(0, server)  # its error is the likelier cause
        return server_code if code == 0 else code

    def _start(self, command: Command) -> _Process:
        stdout, stderr = (self.enter_context(tempfile.TemporaryFile(dir=".")) for _ in range(2))  # noqa: SIM115
        return _Process(command, stdout, stderr)
