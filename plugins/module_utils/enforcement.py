"""The controller's two halves of a tick: report what is so, then carry out the gate's orders."""

from __future__ import annotations

import json
import math
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import account, controller, partitions, slurm, spool
from .controller import Admission, Notes
from .errors import KilnError, UnavailableError
from .job import NAME_PREFIX, Job

SPARE_MINUTES = 10
PAIR_START_MINUTES = 60


def collect() -> dict[str, Any]:
    roster, notes, nodes = _roster(), Notes.read(), slurm.nodes()
    partitions.gated(set(roster["nodes"]), nodes)
    snapshot = {
        "cluster": roster["cluster"],
        "admission": asdict(Admission.read()),
        "left": roster["left"],
        "nodes": {name: _describe(name, entry, nodes, notes) for name, entry in roster["nodes"].items()},
        # The queue is read before the inbox, so a job that ends in between is seen in one of them.
        "jobs": {
            name.removeprefix(NAME_PREFIX): state
            for name, state in slurm.queue().items()
            if name.startswith(NAME_PREFIX)
        },
        "refusals": notes.refusals,
    }
    try:
        inbox = account.call(lambda: spool.read_inbox(Path(roster["spool"])), spool.DEADLINE_SECONDS)
    except UnavailableError as error:
        inbox = {"archives": {}, "complete": False, "error": f"the spool cannot be read: {error}"}
    return {**snapshot, "inbox": inbox}


def _describe(name: str, entry: dict[str, Any], nodes: dict[str, slurm.Node], notes: Notes) -> dict[str, Any]:
    node, obstacle, our_drain = nodes.get(name), None, None
    if node is None:
        obstacle = "Slurm does not know it; run site.yml"
    elif notes.owns(name, node):
        our_drain = node.reason
    elif node.out_of_service:
        obstacle = f"Slurm has it as {'+'.join(sorted(node.flags))}: {node.reason}"
    return {
        "hardware": entry["hardware"],
        "address": entry["address"],
        "in_slurm": node is not None,
        "idle": node is not None and "idle" in node.flags,
        "obstacle": obstacle,
        "our_drain": our_drain,
    }


def enforce(orders: dict[str, Any], environment: dict[str, str]) -> dict[str, Any]:
    with controller.lock():
        roster, before, notes = _roster(), Admission.read(), Notes.read()
        if asdict(before) != orders["based_on"]:
            raise UnavailableError("the admitted nodes changed on the controller during the tick")
        nodes = slurm.nodes()
        tenant_partitions = partitions.gated(set(roster["nodes"]), nodes)
        admitted = set(orders["admitted"]) & set(roster["nodes"]) & set(nodes)
        Admission(sorted(admitted), orders["ledger"], orders["generation"]).write()
        changed = set_membership(tenant_partitions, admitted)
        changed |= _set_drains(orders["drains"], notes)
        for job_id in orders["cancel"]:
            slurm.cancel(NAME_PREFIX + job_id)
        notes.refusals = {job: why for job, why in notes.refusals.items() if job in orders["open_jobs"]}
        for described in orders["submit"]:
            _submit(described, roster["spool"], environment, notes)
        notes.write()

    warnings = [f"Slurm refused a job: {why}" for why in set(notes.refusals.values())]
    try:
        if orders["file_away"]:
            account.call(
                lambda: spool.file_away(Path(roster["spool"]), orders["file_away"]), spool.DEADLINE_SECONDS
            )
    except UnavailableError as error:
        warnings.append(f"Archives stay in the spool's inbox: {error}")
    return {"changed": changed or bool(orders["cancel"] or orders["submit"]), "notices": warnings}


def _roster() -> Any:
    roster = controller.read_roster()
    if roster is None:
        raise KilnError("The controller has no roster of nodes. Run site.yml first.")
    return roster


def set_membership(tenant_partitions: dict[str, set[str]], admitted: set[str]) -> bool:
    def differing() -> list[str]:
        in_force = slurm.partitions()
        return [
            name
            for name, others in tenant_partitions.items()
            if slurm.expand(in_force[name]["nodes"]) != others | admitted
        ]

    outdated = differing()
    for name in outdated:
        slurm.set_members(name, tenant_partitions[name] | admitted)
    if outdated and (stubborn := differing()):
        raise KilnError(f"Slurm did not take the admitted nodes for the partition {', '.join(stubborn)}.")
    return bool(outdated)


def _set_drains(wanted: dict[str, str], notes: Notes) -> bool:
    nodes = slurm.nodes()
    ours = {name: node.reason for name, node in nodes.items() if notes.owns(name, node)}
    # Someone else's reason is never overwritten. The node is out of the tenant's partition either way.
    new = {
        name: reason
        for name, reason in wanted.items()
        if name in nodes and not nodes[name].flags & {"down", "drain", "fail"}
    }
    notes.drains = {**ours, **new}
    notes.write()
    for name, reason in new.items():
        slurm.drain(name, reason)
    released = [name for name in ours if name not in wanted]
    for name in released:
        slurm.resume(name)
        del notes.drains[name]
    return bool(new or released)


def _submit(described: dict[str, Any], shared: str, environment: dict[str, str], notes: Notes) -> None:
    job = Job.from_dict(described)
    minutes = math.ceil(sum(step.deadline_seconds for step in job.steps()) / 60) + SPARE_MINUTES
    options = [
        *("--exclusive", "--mem=0", "--no-requeue", f"--output={account.HOME}/last-job.out"),
        f"--job-name={NAME_PREFIX}{job.id}",
        f"--nodelist={','.join(job.nodes)}",
        f"--nodes={len(job.nodes)}",
        f"--gres=gpu:{job.criteria.profile.gpus}",
        f"--time={minutes}",
        *([f"--deadline=now+{minutes + PAIR_START_MINUTES}minutes"] if len(job.nodes) > 1 else []),
    ]
    command = shlex.join(["python3", str(account.RUNNER), shared, json.dumps(described)])
    try:
        slurm.submit(options, f"#!/bin/sh\nexec {command}\n", environment)
    except UnavailableError:
        raise
    except KilnError as error:
        notes.refusals[job.id] = str(error)
