"""Repairs, waivers, other people's drains, and a ledger that goes missing."""

from ansible_collections.kiln.cluster.plugins.plugin_utils.lab import layout
from support import lab

# It only looks like one of ours.
THEIR_REASON = "kiln: hands off, a cable is being replaced"


def test_a_repaired_node_returns_after_a_reboot_but_another_persons_drain_stays():
    lab.controller.check_output("scontrol update NodeName=gpu04 State=DRAIN Reason=%s", THEIR_REASON)
    lab.plant("gpu04", [])
    lab.plant("gpu02", ["replaced_gpu=3"])
    repaired = lab.host("gpu02")
    boot = repaired.check_output("cat /proc/sys/kernel/random/boot_id")
    repaired.check_output("systemd-run --on-active=1 systemctl reboot")
    lab.eventually(lambda: lab.boot_id_with_slurmd("gpu02") not in (None, boot))

    lab.operate("retest", "gpu[02,04]", "--reason", "repaired")
    lab.burn_in()
    assert lab.tenant_can_use("gpu02")
    assert lab.drains()["gpu04"] == THEIR_REASON
    assert THEIR_REASON in lab.status()["gpu04"]["reasons"][0]


def test_waivers_admit_nodes_and_lift_only_our_own_drain():
    lab.operate("waive", "gpu[04-05]", "--reason", "accepted with a discount")
    done = lab.burn_in()
    assert done.returncode == 0 and "aurora: 3 accepted, 1 waived" in done.stdout
    assert lab.tenant_can_use("gpu05")
    assert lab.drains() == {"gpu04": THEIR_REASON}


def test_a_stale_or_lost_ledger_moves_nobody_until_it_is_restored_or_adopted():
    stale = layout.LEDGER.read_bytes()
    lab.operate("retire", "gpu05", "--reason", "sent back")
    assert lab.burn_in().returncode == 0
    current, before = layout.LEDGER.read_bytes(), (lab.admitted(), lab.drains())
    assert "gpu05" not in before[0] and before[1]["gpu05"] == "kiln: retired: sent back"

    layout.LEDGER.write_bytes(stale)
    done = lab.burn_in()
    assert done.returncode == 2 and "is older" in done.stdout
    layout.LEDGER.write_bytes(current)
    assert lab.burn_in().returncode == 0

    layout.LEDGER.unlink()
    done = lab.burn_in()
    assert done.returncode == 2 and "is missing" in done.stdout
    assert (lab.admitted(), lab.drains()) == before
    assert lab.burn_in(burn_in_adopt="the control host's disk died").returncode == 0
    assert (lab.admitted(), lab.drains()) == before
