"""A burn-in job: what the gate asks of one node or one pair. The gate and the runner read it alike."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .checks import all_checks
from .checks.base import Check, Criteria, Host, Run
from .profile import Profile

FORMAT = 1
NAME_PREFIX = "kiln-"
TIMED_OUT = "timed out"


@dataclass(frozen=True)
class Step:
    check: Check
    nodes: tuple[str, ...]
    run: Run
    deadline_seconds: int

    @property
    def log(self) -> str:
        """Its place in the archive, laid out as `kiln judge` reads."""
        name = ".".join(filter(None, (self.check.name, self.run.part, "log")))
        return f"{'+'.join(self.nodes)}/{name}"


@dataclass(frozen=True)
class Job:
    id: str
    hosts: list[Host]
    criteria: Criteria
    deadlines: dict[str, int]
    """The checks to run, each with the seconds that one run may take."""
    format: int = FORMAT

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Job:
        criteria = Criteria(Profile.from_dict(data["criteria"]["profile"]), data["criteria"]["dcgm_level"])
        hosts = [Host(**host) for host in data["hosts"]]
        return cls(data["id"], hosts, criteria, data["deadlines"], data["format"])

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(host.name for host in self.hosts)

    def steps(self) -> list[Step]:
        return [
            Step(check, tuple(host.name for host in hosts), run, self.deadlines[check.name])
            for check in all_checks().values()
            if check.name in self.deadlines
            for hosts in ([self.hosts] if check.node_count > 1 else [[host] for host in self.hosts])
            for run in check.runs(hosts, self.criteria)
        ]
