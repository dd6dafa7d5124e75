"""Real ibnetdiscover, on ibsim."""

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.parsers import ibnetdiscover
from ansible_collections.kiln.cluster.plugins.plugin_utils.topology import conf, saved
from support.simulator import Fabric, Simulator

FABRIC = Fabric(hosts=12, rails=4, hosts_per_unit=4)


@pytest.mark.parametrize("options", [[], ["--ports"], ["--grouping"], ["--full"]])
def test_each_form_of_output_gives_the_units_and_the_dead_rail(options):
    net = FABRIC.net().replace('"gpu0009 mlx5_3"', "\"x' - 'gpu0001 mlx5_0' ) [1]\"")
    with Simulator(FABRIC, net) as simulator:
        simulator.console('Unlink "gpu0006-2"')
        output = simulator.run("ibnetdiscover", *options).stdout

    reading = ibnetdiscover.parse(output.splitlines())
    assert (reading.status, reading.leaf_switches, reading.spine_switches) == ("ok", 12, 4)
    assert (reading.named_hosts, reading.unnamed_adapters, reading.links) == (13, 1, 96)
    found = saved.layout(output.encode(), "the output")
    assert conf.tree(found.units) == [
        "SwitchName=unit01 Nodes=gpu[0001-0004]",
        "SwitchName=unit02 Nodes=gpu[0005-0008]",
        "SwitchName=unit03 Nodes=gpu[0009-0012]",
        "SwitchName=root Switches=unit[01-03]",
    ]
    assert [(finding.kind, *finding.nodes) for finding in found.findings] == [
        ("dead_rail", "gpu0006"),
        ("dead_rail", "gpu0009"),
        ("on_spine", "sm1"),
        ("unnamed",),
    ]
    assert ibnetdiscover.parse(output[: len(output) * 3 // 4].splitlines()).status == "incomplete"
