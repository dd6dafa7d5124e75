import json
import re
from dataclasses import asdict

import pytest
from ClusterShell.NodeSet import NodeSet
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.kiln.cluster.plugins.module_utils.errors import KilnError
from ansible_collections.kiln.cluster.plugins.module_utils.parsers import ibnetdiscover
from ansible_collections.kiln.cluster.plugins.plugin_utils.topology import conf, declared, hostlist, saved
from ansible_collections.kiln.cluster.plugins.plugin_utils.topology.model import Unit
from support.cabling import Fabric
from support.commands import kiln


def layout(fabric, nodes=(), before=()):
    return saved.layout(fabric.text().encode(), "the file", nodes, before)


def members(found):
    return [unit.nodes for unit in found.units]


def faults(found):
    return sorted((finding.kind, *finding.nodes) for finding in found.findings)


def hosts(fabric):
    return [host for unit in fabric.units for host in unit]


@st.composite
def fabrics(draw, least_rails=3):
    rails = draw(st.integers(least_rails, 8))
    fabric = Fabric.of(
        draw(st.lists(st.integers(3, 7), min_size=2, max_size=5)),
        rails,
        leaves=draw(st.sampled_from([rails, rails, 1, 2])) if rails > 2 else rails,
        units_per_pod=draw(st.sampled_from([None, 1, 2])),
    )
    draw(st.randoms(use_true_random=False)).shuffle(fabric.adapters)
    return fabric


def test_the_reading_counts_what_is_in_the_fabric():
    fabric = Fabric.of([3, 2])
    fabric.plug("MT4129 ConnectX7   Mellanox Technologies", "leaf0-0")
    fabric.plug("localhost.localdomain HCA-1", "leaf0-1")
    fabric.plug("Mellanox Technologies Aggregation Node", "spine0-0")
    fabric.plug("sm01.example.org HCA-1", "spine0-1")
    expected = {"status": "ok", "switches": 10, "leaf_switches": 8, "spine_switches": 2, "ca_records": 24}
    expected |= {"aggregation_nodes": 1, "unnamed_adapters": 2, "named_hosts": 6, "rails": 4, "links": 40}
    assert asdict(ibnetdiscover.parse(fabric.text().splitlines())).items() >= expected.items()


def test_output_that_is_cut_off_at_any_line_is_not_ok():
    lines = Fabric.of([2, 2], rails=2).text().splitlines()
    assert {ibnetdiscover.parse(lines[:end]).status for end in range(len(lines))} == {"incomplete"}
    assert ibnetdiscover.parse(lines[12:]).status == "incomplete"


@pytest.mark.parametrize(
    ("raw", "problem"),
    [
        (b"\n", "is empty"),
        (bytes(range(256)), "is not output of ibnetdiscover"),
        (b"ibwarn: [7] mad_rpc_open_port: can't open UMAD port ((null):0)\n", "only an error: ibwarn"),
        (Fabric.of([2]).text()[:900].encode(), "is cut off"),
        (Fabric.of([2]).text().replace("gpu", "localhost.").encode(), "names its host"),
    ],
)
def test_useless_input_is_refused_with_its_cause(raw, problem):
    with pytest.raises(KilnError, match=problem):
        saved.layout(raw, "the file")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    fabric = Fabric.of([3, 3])
    assert saved.layout(fabric.text().replace("\n", "\r\n").encode(encoding), "") == layout(fabric)


@given(fabrics(least_rails=1))
def test_a_sound_fabric_gives_its_units_and_no_finding(fabric):
    found = layout(fabric)
    assert (members(found), found.findings) == (fabric.units, [])


@given(fabrics(least_rails=2), st.data())
def test_a_dead_cable_is_reported_and_changes_no_unit(fabric, data):
    sound = layout(fabric)
    description, _ = data.draw(st.sampled_from(fabric.adapters))
    fabric.unplug(description)
    found = layout(fabric)
    assert (found.units, faults(found)) == (sound.units, [("dead_rail", description.split()[0])])


@given(fabrics(), st.data())
def test_cables_swapped_between_units_are_reported_and_change_no_unit(fabric, data):
    sound = layout(fabric)
    pair = [data.draw(st.sampled_from(unit)) for unit in data.draw(st.permutations(fabric.units))[:2]]
    fabric.swap(*(f"{host} mlx5_{data.draw(st.integers(0, 2))}" for host in pair))
    found = layout(fabric)
    assert (found.units, faults(found)) == (sound.units, [("miscabled", host) for host in sorted(pair)])


@given(st.lists(st.integers(1, 3), min_size=2, max_size=4), st.integers(3, 8), st.data())
def test_even_the_smallest_units_survive_a_cable_that_goes_anywhere(sizes, rails, data):
    fabric = Fabric.of(sizes, rails)
    data.draw(st.sampled_from(fabric.adapters))[1] = data.draw(st.sampled_from(list(fabric.guids())))
    assert members(layout(fabric)) == fabric.units


@given(fabrics(least_rails=4), st.integers(1, 2), st.integers(2, 12), st.data())
def test_storage_leaves_neither_split_nor_join_units_nor_hide_a_dead_rail(fabric, ports, per_leaf, data):
    for index, host in enumerate(hosts(fabric)):
        for port in range(ports):
            fabric.plug(f"{host} mlx5_2{port}", f"storage{index // per_leaf}-{port}")
    victim = data.draw(st.sampled_from(hosts(fabric)))
    fabric.unplug(f"{victim} mlx5_0")
    found = layout(fabric)
    assert sorted(members(found)) == fabric.units
    assert any(victim in finding.nodes for finding in found.findings)


def test_storage_leaves_and_servers_are_no_fault():
    fabric = Fabric.of([4, 4, 4], rails=8)
    for index, host in enumerate([*hosts(fabric), "nas1", "nas2"]):
        fabric.plug(f"{host} mlx5_20", f"storage{index % 2}")
    found = layout(fabric, hosts(fabric))
    assert (members(found), found.findings) == (fabric.units, [])


def test_service_hosts_that_outnumber_a_units_nodes_hide_no_dead_rail():
    fabric = Fabric.of([2, 3], rails=8)
    for host in ("sm01", "login01", "nas01"):
        fabric.plug(f"{host} mlx5_0", "leaf0-0")
    fabric.unplug("gpu0002 mlx5_5")
    found = layout(fabric, hosts(fabric))
    assert (members(found), faults(found)) == (fabric.units, [("dead_rail", "gpu0002")])


def test_a_tie_between_two_rails_goes_by_the_placement_before_or_else_by_name():
    fabric = Fabric.of([4, 4], rails=2)
    fabric.swap("gpu0002 mlx5_0", "gpu0007 mlx5_0")
    assert members(layout(fabric)) == fabric.units
    odd = [["gpu0001", "gpu0003", "gpu0004", "gpu0007"], ["gpu0002", "gpu0005", "gpu0006", "gpu0008"]]
    assert members(layout(fabric, before=[Unit("a", None, odd[0]), Unit("b", None, odd[1])])) == odd


def test_crossed_rails_and_a_dead_leaf_are_reported():
    fabric = Fabric.of([3, 3, 2])
    fabric.swap("gpu0002 mlx5_0", "gpu0002 mlx5_3")
    fabric.unplug("gpu0007 mlx5_1")
    fabric.unplug("gpu0008 mlx5_1")
    found = layout(fabric)
    assert members(found) == fabric.units
    assert faults(found) == [("crossed_rails", "gpu0002"), ("dead_leaf", "gpu0007", "gpu0008")]


def test_one_host_with_a_spare_adapter_makes_no_other_unit_look_short():
    fabric = Fabric.of([3, 3])
    fabric.plug("gpu0001 mlx5_20", "storage0")
    assert layout(fabric).findings == []


def test_three_levels_keep_their_pods_with_a_manager_on_a_spine_and_a_dead_uplink():
    fabric = Fabric.of([2, 2, 2, 2], units_per_pod=2)
    fabric.plug("sm01 mlx5_0", "spine0-0")
    fabric.trunks.remove(("leaf3-0", "spine1-0"))
    found = layout(fabric)
    assert faults(found) == [("on_spine", "sm01")]
    assert conf.tree(found.units)[3:] == [
        "SwitchName=unit04 Nodes=gpu[0007-0008]",
        "SwitchName=pod01 Switches=unit[01-02]",
        "SwitchName=pod02 Switches=unit[03-04]",
        "SwitchName=root Switches=pod[01-02]",
    ]


def test_hosts_that_share_one_name_join_no_units():
    fabric = Fabric.of([3, 3])
    for unit in range(2):
        for rail in range(4):
            fabric.plug(f"ubuntu mlx5_{rail}", f"leaf{unit}-{rail}")
    found = layout(fabric)
    assert [[node for node in unit if node != "ubuntu"] for unit in members(found)] == fabric.units
    assert ("duplicate", "ubuntu") in faults(found)


def test_units_keep_their_names_and_their_absent_nodes():
    fabric = Fabric.of([2, 2, 2, 2], units_per_pod=2)
    before = layout(fabric, hosts(fabric)[2:]).units
    for host in ("gpu0003", "gpu0004", "gpu0005"):
        fabric.power_off(host)
    found = layout(fabric, [*hosts(fabric), "gpu0099"], before)
    assert [unit for unit in found.units if unit not in before] == [
        Unit("unit04", "pod03", ["gpu0001", "gpu0002"]),
        Unit("unplaced", None, ["gpu0099"]),
    ]
    assert faults(found) == [("kept", "gpu0003", "gpu0004", "gpu0005"), ("unplaced", "gpu0099")]


@pytest.mark.parametrize(("unit", "pod"), [("pod01", None), ("rack1", "unit01")])
def test_a_remembered_name_is_not_given_to_a_switch_of_the_other_level(unit, pod):
    fabric = Fabric.of([2, 2], units_per_pod=1)
    found = layout(fabric, before=[Unit(unit, pod, fabric.units[0])])
    names = [line.split()[0] for line in conf.tree(found.units)]
    assert len(set(names)) == len(names) == 5


def test_a_node_that_was_moved_to_another_rack_follows_its_cables():
    before = layout(Fabric.of([3, 3])).units
    assert [(unit.name, len(unit.nodes)) for unit in layout(Fabric.of([2, 4]), (), before).units] == [
        ("unit01", 2),
        ("unit02", 4),
    ]


def test_a_thousand_hosts_with_eight_rails():
    fabric = Fabric.of([32] * 32, rails=8, units_per_pod=8)
    fabric.swap("gpu0001 mlx5_4", "gpu1024 mlx5_4")
    found = layout(fabric)
    assert (members(found), len(found.findings)) == (fabric.units, 2)
    assert [unit.pod for unit in found.units] == [f"pod0{1 + unit // 8}" for unit in range(32)]


@given(st.sets(st.from_regex(r"(a|a-b|r[12]-n)[019]{0,3}", fullmatch=True), min_size=1))
def test_folded_names_expand_to_the_same_names(names):
    assert set(NodeSet(hostlist.fold(names))) == names


def rendered(version, sizes=(2, 2), block_sizes=()):
    units = [asdict(unit) for unit in layout(Fabric.of(sizes)).units]
    fact = {"plugin": "topology/block", "units": units, "block_sizes": list(block_sizes)}
    return conf.for_slurm(fact, version).splitlines()[1:]


def test_blocks_are_written_as_each_release_takes_them():
    blocks = ["BlockName=unit01 Nodes=gpu[0001-0002]", "BlockName=unit02 Nodes=gpu[0003-0004]"]
    assert rendered("23.11") == blocks
    assert rendered("24.05", block_sizes=[2, 8]) == [*blocks, "BlockSizes=2,8"]
    assert rendered("24.11", sizes=[4, 3])[-1] == "BlockSizes=3"


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["22.05"], "needs Slurm 23.11"),
        (["23.11", [2, 3]], "blocks of one size"),
        (["24.05", [2, 3], [3]], "unit01 holds only"),
        (["24.05", [2, 2], [2, 6]], "times the last"),
        (["24.05", [2, 2], [0]], "above 0"),
    ],
)
def test_blocks_that_would_stop_slurmctld_are_refused(arguments, problem):
    with pytest.raises(KilnError, match=problem):
        rendered(*arguments)


@pytest.mark.parametrize(
    ("places", "problem"),
    [
        ({"a": ("rack 1", None)}, "a: topology_unit must be"),
        ({"a": ("r1", "root")}, "a: topology_pod must be"),
        ({"a": ("r1", "p1"), "b": ("r1", "p2")}, "in the pods p1, p2"),
        ({"a": ("r1", "r2"), "b": ("r2", None)}, "r2 is both"),
    ],
)
def test_declared_units_that_would_stop_slurmctld_are_refused(places, problem):
    with pytest.raises(KilnError, match=problem):
        declared.layout(places)


def test_what_a_tenant_wrote_into_the_memory_cannot_reach_the_file():
    entries = [7, {"name": "a\nInclude x", "nodes": []}, {"name": "b"}]
    entries.append({"name": "c", "pod": "c", "nodes": ["gpu01", {}]})
    assert declared.remembered(entries) == [Unit("c", None, ["gpu01"])]


def test_the_command_prints_a_file_that_no_description_can_bend(tmp_path):
    fabric = Fabric.of([3, 3])
    for hostile in ('x" Nodes=ALL \\', "ALL mlx5_0", "gpu[1-9999] mlx5_0", "{{ 7*7 }} mlx5_0", "a,b mlx5_0"):
        fabric.plug(hostile, "leaf0-0")
    fabric.unplug("gpu0005 mlx5_2")
    (tmp_path / "fabric").write_text(fabric.text())
    done = kiln("topology", tmp_path / "fabric")
    assert done.returncode == 0
    assert [line for line in done.stdout.splitlines() if not re.fullmatch(r"# [^\\{]*", line)] == [
        "SwitchName=unit01 Nodes=gpu[0001-0003]",
        "SwitchName=unit02 Nodes=gpu[0004-0006]",
        "SwitchName=root Switches=unit[01-02]",
    ]
    assert "Warning: gpu0005: no link on 1 of the unit's 4 rails, to leaf1-2" in done.stderr

    done = kiln("topology", tmp_path / "fabric", "--block", "--nodes", "gpu[0002-0005]", "--json", "--strict")
    assert (done.returncode, json.loads(done.stdout)["conf"].splitlines()[-1]) == (1, "BlockSizes=2")
    done = kiln("topology", tmp_path / "fabric", "--nodes", "cpu[1-4]")
    assert (done.returncode, done.stdout) == (2, "")
    assert json.loads(kiln("parse", "ibnetdiscover", tmp_path / "fabric", "--json").stdout)["links"] == 44
