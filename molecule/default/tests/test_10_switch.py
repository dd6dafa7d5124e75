"""The role vlan_switches alone, on the lab's stand-in for a Cumulus switch."""

import json

from ansible_collections.kiln.cluster.plugins.plugin_utils.lab import fake_switch, layout
from support import lab
from support.appliances import bridge_ports, in_bridge, patch_running

# A run that reaches no host holds every port, unless it is told otherwise.
HOLD_NONE = ("-e", '{"vlan_switches_hold": []}')


def ports(config="running"):
    return bridge_ports(json.loads((layout.SWITCH / f"{config}.json").read_text()))


def run_alone(*options):
    """Ansible refuses a limit without a host of the inventory, so localhost is made one."""
    done = lab.playbook("site.yml", "--tags", "vlan", "-i", "localhost,", "--limit", "localhost", *options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout + done.stderr


def test_each_port_carries_its_tenants_vlan_alone():
    found = ports("startup")
    (aurora,), (borealis,) = found["swp1"]["vlan"], found["swp5"]["vlan"]
    assert aurora != borealis and {aurora, borealis} <= set(found["swp16"]["vlan"])
    assert all(found[f"swp{port}"] == {"vlan": {aurora: {}}, "untagged": "none"} for port in (1, 2, 3, 4, 6))


def test_a_port_that_was_opened_to_another_tenant_is_closed():
    right = ports()
    opened = {"interface": {"swp5": in_bridge(vlan=right["swp1"]["vlan"])}}
    patch_running(fake_switch.FakeSwitch(layout.SWITCH), opened)
    assert "gpu05 stay as they are" in " ".join(run_alone().split()) and ports() != right

    output = run_alone(*HOLD_NONE, "-vvv", "--diff")
    assert "+swp5 (gpu05)" in output and (layout.SWITCH / "password").read_text().strip() not in output
    assert ports() == ports("startup") == right
    assert "changed=0" in run_alone(*HOLD_NONE)
