"""The demo, from a wheel installed outside the checkout."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from ansible_collections.kiln.cluster.plugins.plugin_utils.lab import layout
from support import installs
from support.commands import environment, succeed
from support.lab import eventually


@pytest.fixture(scope="module")
def kiln(tmp_path_factory):
    return installs.install("wheel", tmp_path_factory.mktemp("installed"))[0] / "kiln"


def lab_processes():
    listed = subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout.splitlines()
    return [line for line in listed if layout.NAME in line or line.startswith("/usr/sbin/slurm")]


def assert_nothing_is_left():
    eventually(lambda: not lab_processes(), 20)
    assert not layout.STATE.exists()
    assert layout.NAME not in Path("/proc/mounts").read_text()
    assert not list(Path("/sys/fs/cgroup").glob(f"**/{layout.NAME}"))


def start_until_provisioning(kiln, folder):
    demo = subprocess.Popen([kiln, "demo"], cwd=folder, env=environment(), stderr=subprocess.PIPE, text=True)
    assert any("ib_keys" in line for line in demo.stderr)
    return demo


def test_the_demo_gets_every_node_right(kiln, tmp_path):
    result = json.loads(succeed(kiln, "demo", "--json", cwd=tmp_path).stdout)
    accepted = [name for name, node in result["nodes"].items() if node["state"] == "accepted"]
    assert (accepted, result["mistakes"]) == (["gpu01", "gpu03"], [])
    assert {each["id"]: each["status"] for each in result["audit"]["controls"]}["ib.partitions"] == "observed"
    assert_nothing_is_left()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_nothing(kiln, tmp_path, ending):
    with start_until_provisioning(kiln, tmp_path) as demo:
        demo.send_signal(ending)
        assert "Traceback" not in demo.communicate(timeout=60)[1]
    assert demo.returncode != 0
    assert_nothing_is_left()


def test_the_nodes_die_with_a_killed_demo_and_down_clears_the_rest(kiln, tmp_path):
    with start_until_provisioning(kiln, tmp_path) as demo:
        demo.kill()
    eventually(lambda: not any("nspawn" in line for line in lab_processes()), 20)
    succeed(kiln, "lab", "down")
    assert_nothing_is_left()
