"""Slurm's commands, as the gate uses them on the controller."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import account
from .errors import KilnError, UnavailableError

PARTITION = "kiln"
COMMAND_SECONDS = 120

_NO_ANSWER = re.compile(
    r"Unable to contact slurm controller|Socket timed out|Zero Bytes|Connection (?:refused|reset)"
    r"|backup controller in standby|Unable to establish control|Unexpected missing socket"
    r"|Communication connection failure|Transport endpoint"
)
_CANNOT_RUN_JOBS = {"down", "drain", "fail", "future", "invalid_reg", "maintenance", "not_responding"}


@dataclass(frozen=True)
class Node:
    flags: frozenset[str]
    features: frozenset[str]
    reason: str

    @property
    def out_of_service(self) -> bool:
        return bool(self.flags & _CANNOT_RUN_JOBS)


def run(*argv: str, **options: Any) -> str:
    # SINFO_PARTITION and its kin would hide part of the answer.
    options.setdefault("env", {"PATH": os.environ.get("PATH", os.defpath)})
    try:
        done = subprocess.run(
            argv, capture_output=True, text=True, errors="replace", timeout=COMMAND_SECONDS, **options
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"{argv[0]} gave no answer within {COMMAND_SECONDS} s") from None
    except OSError as error:
        raise KilnError(f"Cannot run {argv[0]} on the controller ({error}). Run site.yml.") from None
    if done.returncode:
        said = " ".join((done.stderr + done.stdout).split())
        raise (UnavailableError if _NO_ANSWER.search(said) else KilnError)(f"{argv[0]}: {said}")
    return str(done.stdout)


def expand(hostlist: str) -> set[str]:
    if hostlist in ("", "(null)"):
        return set()
    if "[" not in hostlist:
        return set(hostlist.split(","))
    return set(run("scontrol", "show", "hostnames", hostlist).split())


def nodes() -> dict[str, Node]:
    columns = "NodeList:|,StateComplete:|,Features:|,Reason:"
    rows = [line.split("|", 3) for line in run("sinfo", "-a", "-h", "-N", "-O", columns).splitlines()]
    return {
        name: Node(frozenset(state.lower().split("+")), frozenset(features.split(",")), reason.strip())
        for name, state, features, reason in (row for row in rows if len(row) == 4)
    }


def partitions() -> dict[str, dict[str, str]]:
    """The settings in force, by lower-case key."""
    listed = [settings(line) for line in run("scontrol", "-a", "-o", "show", "partition").splitlines()]
    return {each["partitionname"]: each for each in listed if "partitionname" in each}


def settings(line: str) -> dict[str, str]:
    pairs = re.findall(r'(\w+)\s*=\s*("[^"]*"|\S*)', line)
    return {key.lower(): value.strip('"') for key, value in pairs}


def queue() -> dict[str, str]:
    """The state of each of the service account's jobs, by name."""
    listed = run("squeue", "-a", "-h", "-u", account.NAME, "-o", "%T %j").splitlines()
    return {name: state for state, _, name in (line.partition(" ") for line in listed)}


def set_members(partition: str, members: Iterable[str]) -> None:
    run("scontrol", "update", f"PartitionName={partition}", f"Nodes={','.join(sorted(members))}")


def drain(node: str, reason: str) -> None:
    run("scontrol", "update", f"NodeName={node}", "State=DRAIN", f"Reason={reason}")


def resume(node: str) -> None:
    # Not UNDRAIN: a node that was switched off for its repair is DOWN as well.
    run("scontrol", "update", f"NodeName={node}", "State=RESUME")


def cancel(job_name: str) -> None:
    run("scancel", f"--user={account.NAME}", f"--name={job_name}")


def submit(options: list[str], script: str, environment: dict[str, str]) -> None:
    owner = account.entry()
    run(
        *("sbatch", f"--partition={PARTITION}", f"--chdir={account.HOME}", "--export=ALL", *options),
        input=script,
        env={"HOME": str(account.HOME), "USER": account.NAME, **environment},
        cwd="/",
        user=owner.pw_uid,
        group=owner.pw_gid,
        extra_groups=[],
    )
