"""Without a working gate, nothing happens and the run fails."""

import pytest

from support import lab
from support.commands import CHECKOUT

OWN_PLAYBOOK = "- {hosts: slurm_controller, become: true, gather_facts: false, roles: [kiln.cluster.burn_in]}"
RAISING_CALLBACK = """
from ansible_collections.kiln.cluster.plugins.callback import gate

DOCUMENTATION = gate.DOCUMENTATION


class CallbackModule(gate.CallbackModule):
    def v2_runner_on_ok(self, result):
        raise RuntimeError("planted by the test")
"""


@pytest.fixture(autouse=True)
def nothing_happens():
    yield
    assert lab.admitted() == set()
    assert lab.controller.check_output("sacct -a -n -u kiln; squeue -a -h") == ""


def run_own_playbook(folder):
    (folder / "own.yml").write_text(OWN_PLAYBOOK)
    return lab.playbook(folder / "own.yml", ANSIBLE_COLLECTIONS_PATH=str(CHECKOUT / "collections"))


def test_a_missing_callback(tmp_path):
    done = run_own_playbook(tmp_path)
    assert done.returncode == 2 and "is not loaded" in done.stdout


def test_a_callback_that_raises(tmp_path):
    (tmp_path / "callback_plugins").mkdir()
    (tmp_path / "callback_plugins/broken.py").write_text(RAISING_CALLBACK)
    done = run_own_playbook(tmp_path)
    assert done.returncode == 2 and "made no decision" in done.stdout
    assert "planted by the test" in done.stderr


def test_a_partition_that_gets_round_the_gate():
    lab.controller.check_output("scontrol create PartitionName=debug Nodes=gpu[01-02]")
    try:
        done = lab.playbook("burn_in.yml", "--limit=ctl01")
    finally:
        lab.controller.check_output("scontrol delete PartitionName=debug")
    assert done.returncode == 2 and "The partition debug holds 2 GPU nodes" in done.stdout


def test_a_controller_out_of_reach_skips_ticks_until_the_time_is_up():
    done = lab.burn_in(ansible_port=23, burn_in_timeout_minutes=0.05)
    assert done.returncode == 2 and "did not finish" in done.stdout
    assert done.stdout.count("Tick skipped") > 1


def test_check_mode():
    assert lab.playbook("burn_in.yml", "--check").returncode == 0
