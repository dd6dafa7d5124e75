"""The role ib_keys without Ansible: its own steps, in the order of its own tasks."""

from dataclasses import replace
from functools import cache

import yaml

from ansible_collections.kiln.cluster.plugins.module_utils.fabric.key_files import KeyFiles
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.key_inspection import inspect
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.key_settings import Policy
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.key_steps import Steps
from ansible_collections.kiln.cluster.plugins.plugin_utils.fabric import key_plan
from support.commands import CHECKOUT

NAMES = ("sm_key", "sa_key", "m_key", "key_mgr_seed", "am_key")
OLD, NEW, THIRD = (
    {name: (start + index) * 0x9E3779B97F4A7C15 % 2**64 for index, name in enumerate(NAMES)}
    for start in (11, 21, 31)
)
POLICY = Policy(2, 0, True, ["cc", "vs", "n2n"], 0, True, True, [], True)


@cache
def order():
    tasks = yaml.safe_load((CHECKOUT / "roles/ib_keys/tasks/main.yml").read_text())
    steps = [task["kiln.cluster.ib_keys"]["step"] for each in tasks for task in each.get("block", ())]
    return [step for step in steps if step in key_plan.STEPS]


def run(fabric, keys, rotate=False, rollback=False, limit=None, group=None, required=(), **policy):
    """Returns the findings and the plan."""
    managers = [
        f"{host.guid:#018x}" for name, host in fabric.hosts.items() if name in (group or fabric.hosts)
    ]
    chosen = replace(POLICY, managers=managers, **policy)

    def files(name):
        return KeyFiles(fabric.hosts[name].manager, chosen)

    with fabric.in_place():
        found = {name: inspect(files(name), keys) for name in limit or fabric.hosts}
        key_plan.require_controls(found, required)
        plan = key_plan.plan(found, group or list(fabric.hosts), rotate, rollback)
        handover = ""
        for step in order():
            for name in plan.steps[step]:
                steps = Steps(files(name), keys, plan.leader, rotate, rollback, handover)
                handover = getattr(steps, step)() or handover
    return found, plan


def start(fabric):
    """As the role ib_partitions does."""
    with fabric.in_place():
        for host in fabric.hosts.values():
            host.manager.start()
    return fabric


def keyed(fabric):
    """The second run turns on keys per port, where the manager has them."""
    run(fabric, OLD)
    run(start(fabric), OLD)
    return fabric


def assert_in_force(fabric, keys):
    """Also that any manager could take over, running on or after a restart."""
    assert not fabric.had_two_masters
    for _ in ("as it runs", "after a reboot"):
        [master] = fabric.masters()
        per_port = master.loaded.flag("m_key_per_port", False)
        for guid, port in fabric.ports.items():
            assert port.m_key == keys["m_key"] ^ (guid if per_port else 0)
            assert port.class_seed == (keys["key_mgr_seed"] if "key_mgr_seed" in fabric.options else 0)
        for host in fabric.hosts.values():
            assert host.state in ("master", "standby") and host.reaches_every_port()
            assert [host.loaded.number(name, 1) for name in NAMES[:2]] == [keys[name] for name in NAMES[:2]]
            assert not (host.folder / "key-rotation.json").exists()
        fabric.reboot()
