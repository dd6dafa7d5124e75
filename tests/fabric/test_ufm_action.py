"""The task that partitions through UFM. UFM is a stand-in; real OpenSM plays the one that it would run."""

import json
import sys

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.fabric.numbers import hex64
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.partition import Partition, render
from support.appliances import serving
from support.commands import BIN, CHECKOUT, run
from support.fake_ufm import TOKEN, FakeUfm
from support.simulator import Fabric, Simulator, program

FABRIC = Fabric(hosts=1, rails=2)
PORTS = FABRIC.guids("gpu0001")
SOUND = render([Partition("Default", 0x7FFF), Partition("kiln", 1, frozenset(PORTS), index0=True)])


def apply(folder, simulator, opensm, server):
    paths = {name: str(getattr(opensm, name)) for name in ("config", "partitions", "cache", "log")}
    pinned = {"generation": 1, "hosts": {"gpu0001": {"tenant": "kiln", "guids": list(map(hex64, PORTS))}}}
    facts = {"intake_register": pinned, "intake_adapters": {}}
    tasks = [
        {"set_fact": facts, "delegate_to": "localhost", "delegate_facts": True},
        {"set_fact": {"subnet_manager_here": {"kind": "ufm", "binary": program("opensm"), **paths}}},
        {
            "kiln.cluster.ib_partitions": {"step": "apply", "seconds": 0},
            "environment": simulator.environment(),
        },
    ]
    ufm = {"url": server.url, "token": "{{ lookup('env', 'UFM_TOKEN') }}", "ca_file": str(server.ca_file)}
    settings = {"ib_partitions_ufm": ufm, "ansible_python_interpreter": sys.executable}
    play = {"hosts": "ufm", "connection": "local", "gather_facts": False, "vars": settings, "tasks": tasks}
    (folder / "play.yml").write_text(json.dumps([play]))
    (folder / "hosts").write_text("[subnet_manager]\nufm\n[slurm_controller]\ngpu0001\n[gpu]\ngpu0001\n")
    argv = (BIN / "ansible-playbook", "play.yml", "-i", "hosts", "-vvv", "--diff")
    return run(*argv, cwd=folder, ANSIBLE_COLLECTIONS_PATH=str(CHECKOUT / "collections"), UFM_TOKEN=TOKEN)


@pytest.mark.parametrize("default", ["limited", "full"])
def test_ufm_is_believed_only_if_the_ports_agree(tmp_path, default):
    fake = FakeUfm()
    with Simulator(FABRIC) as simulator, serving(tmp_path, fake.answer) as server:
        opensm = simulator.start_sm(partitions=SOUND.replace("ALL=limited", f"ALL={default}"))
        done = apply(tmp_path, simulator, opensm, server)
    assert TOKEN not in done.stdout + done.stderr
    if default == "limited":
        assert done.returncode == 0 and "host: gpu0001" in done.stdout, done.stdout[-3000:]
        assert set(fake.members()[1]) == set(PORTS)
    else:
        assert done.returncode == 2 and "holds 0x8001 0xffff, not 0x8001 0x7fff" in done.stdout
        assert fake.members() == {}
