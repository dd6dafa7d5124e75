"""The role on two controllers, both of which are this machine."""

import base64
import json
import re
import sys

import pytest

from support.cabling import Fabric
from support.commands import BIN, run

TENANTS = {"ctl01": ["gpu0001", "gpu0003", "gpu0004"], "ctl02": ["gpu0002", "gpu0005"]}
SHOW = "{{ inventory_hostname }}={{ topology_current | kiln.cluster.topology_conf('22.05') | b64encode }}"


@pytest.fixture
def site(tmp_path):
    def converge(*options, manager=None, gpu=None, **variables):
        controllers = {
            name: {"roster_current": {"nodes": {node: {"full_name": f"{node}.site"} for node in nodes}}}
            for name, nodes in TENANTS.items()
        }
        nodes = {f"{node}.site": (gpu or {}).get(node) for own in TENANTS.values() for node in own}
        groups = {"slurm_controller": {"hosts": controllers}, "gpu": {"hosts": nodes}}
        if manager is not None:
            groups["subnet_manager"] = {"hosts": {"sm01": {}, "sm02": manager}}
        variables |= {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        (tmp_path / "hosts.json").write_text(json.dumps({"all": {"children": groups, "vars": variables}}))
        memory = {"_topology_memory": f"{tmp_path}/{{{{ inventory_hostname }}}}"}
        role = {"role": "kiln.cluster.topology", "vars": memory}
        play = {"hosts": "slurm_controller", "gather_facts": False, "roles": [role]}
        play["tasks"] = [{"ansible.builtin.debug": {"msg": SHOW}}]
        (tmp_path / "play.json").write_text(json.dumps([play]))
        done = run(BIN / "ansible-playbook", tmp_path / "play.json", "-i", tmp_path / "hosts.json", *options)
        assert done.returncode == 0, done.stdout + done.stderr
        done.files = {
            name: base64.b64decode(text).decode().splitlines()[1:]
            for name, text in re.findall(r"msg: (ctl\d+)=(\S*)", done.stdout)
        }
        return done

    return converge


def test_each_tenant_gets_its_own_nodes_and_keeps_them_in_a_run_without_a_survey(site, tmp_path):
    fabric = Fabric.of([3, 3])
    fabric.unplug("gpu0003 mlx5_1")
    first = site(manager=fabric.facts(".site"))
    assert first.files["ctl01"] == [
        "SwitchName=unit01 Nodes=gpu[0001,0003]",
        "SwitchName=unit02 Nodes=gpu0004",
        "SwitchName=root Switches=unit[01-02]",
    ]
    assert first.files["ctl02"][:2] == ["SwitchName=unit01 Nodes=gpu0002", "SwitchName=unit02 Nodes=gpu0005"]
    assert "Topology of ctl01: gpu0003.site: no link" in first.stderr
    assert "Topology of ctl02" not in first.stderr
    assert not re.search("0x|gpu0001", (tmp_path / "ctl02").read_text())

    second = site(manager={})
    assert (second.files, second.stdout.count("changed=0")) == (first.files, 2)


def test_a_controller_that_returns_an_empty_roster_learns_of_no_host(site, tmp_path, monkeypatch):
    monkeypatch.setitem(TENANTS, "ctl02", [])
    done = site(manager=Fabric.of([3, 3]).facts(".site"))
    assert done.files["ctl01"] and done.files["ctl02"] == []
    assert not (tmp_path / "ctl02").exists()


def test_check_mode_on_a_fresh_site_writes_nothing_and_the_inventory_outranks_the_fabric(site, tmp_path):
    done = site("--check", manager={}, gpu={"gpu0002": {"topology_unit": "rack7"}})
    assert done.files["ctl01"][0] == "SwitchName=unplaced Nodes=gpu[0001,0003-0004]"
    assert done.files["ctl02"] == [
        "SwitchName=rack7 Nodes=gpu0002",
        "SwitchName=unplaced Nodes=gpu0005",
        "SwitchName=root Switches=rack7,unplaced",
    ]
    assert not list(tmp_path.glob("ctl*"))


def test_a_saved_file_serves_a_site_without_a_subnet_manager_and_nothing_gives_no_topology(site, tmp_path):
    (tmp_path / "saved.txt").write_text(Fabric.of([2, 3]).text())
    only_first = "{{ 'saved.txt' if inventory_hostname == 'ctl01' else '' }}"
    done = site(topology_file=only_first)
    assert done.files["ctl01"][1] == "SwitchName=unit02 Nodes=gpu[0003-0004]"
    assert (done.files["ctl02"], "leaf" in "".join(done.files["ctl01"])) == ([], False)
