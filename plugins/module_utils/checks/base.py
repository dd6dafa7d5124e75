"""What a check is: its commands, its deadline, and what its log proves."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import Enum

from ..profile import Profile, Reference

SIMULATED_MARK = "SIMULATED HARDWARE"

CUDA_SET_UP = (
    r"not yet initialized|driver version is insufficient|unsupported display driver|no CUDA-capable device"
    r"|busy or unavailable|out of memory|no kernel image|initialization error|forward compatibility"
)
"""CUDA's errors that come from the driver, the fabric manager or another job, and not from a GPU."""

_COULD_NOT_START = re.compile(
    r"execve\(\)|command not found|error while loading shared libraries|No such file or directory"
    r"|Permission denied|Failed to initialize NVML|NVIDIA-SMI has failed|MPI_Init|srun: (?:error|fatal)"
)


class Outcome(str, Enum):
    GOOD = "good"
    SUSPECT = "suspect"
    """Slow, or an error that need not come back. It fails a node once confirmed."""
    FAULT = "fault"
    """Wrong values or broken hardware. Once is enough."""
    UNPROVEN = "unproven"
    HUNG = "hung"
    """Unproven, and it takes more clean runs than hangs to pass."""


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    reason: str
    part: str = ""
    """The rail that it is about, if the check has parts."""
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Criteria:
    profile: Profile
    dcgm_level: int = 2


@dataclass(frozen=True)
class Host:
    name: str
    address: str


@dataclass(frozen=True)
class Command:
    argv: list[str]
    hosts: list[Host]
    ranks_per_host: int = 0
    """0 for a program without MPI."""
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """Commands that write one log, one after another."""

    commands: list[Command]
    part: str = ""
    server: Command | None = None
    server_not_ready: str = ""
    """What the client prints when it came too early."""


class Check(ABC):
    name: str
    node_count = 1
    order = 50
    needs_reference = False

    def parts(self, profile: Profile) -> tuple[str, ...]:
        """What needs evidence of its own."""
        return ("",)

    def reference(self, profile: Profile) -> Reference:
        return profile.references.get(self.name, Reference(None, "", ""))

    @abstractmethod
    def deadline_seconds(self, criteria: Criteria) -> int:
        """How long one run may take."""

    @abstractmethod
    def runs(self, hosts: list[Host], criteria: Criteria) -> list[Run]: ...

    @abstractmethod
    def assess(self, lines: list[str], criteria: Criteria) -> list[Finding]:
        """What one log proves: at least one finding."""

    def outlives_bad_exit(self, finding: Finding, lines: list[str], stopped: bool) -> bool:
        """Does a finding stand although its tool was stopped, or did not exit with 0?"""
        return finding.outcome is not Outcome.GOOD


def unproven(reason: str, part: str = "") -> Finding:
    return Finding(Outcome.UNPROVEN, reason, part)


def is_simulated(lines: list[str]) -> bool:
    """Stand-ins say what they are, and the label follows their results everywhere."""
    return any(SIMULATED_MARK in line for line in lines)


def why_unfinished(lines: list[str]) -> str:
    """The likeliest cause of a log that holds no result."""
    said = [line.strip() for line in lines if line.strip() and SIMULATED_MARK not in line]
    if cause := next(filter(_COULD_NOT_START.search, said), None):
        return f"could not run: {cause}"
    return "the log is cut off, or is not this tool's" if said else "the log is empty"


def against_floor(value: float, floor: float, unit: str, where: str = "") -> tuple[Outcome, str]:
    if value < floor:
        return Outcome.SUSPECT, f"{value:g} {unit}{where} is under the floor of {floor:g}"
    return Outcome.GOOD, f"{value:g} {unit}{where} meets the floor of {floor:g}"
