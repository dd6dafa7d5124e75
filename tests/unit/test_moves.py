"""A node's burn-in record, as the node goes from the tenant a to the tenant b."""

import json

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.errors import KilnError
from ansible_collections.kiln.cluster.plugins.plugin_utils.gate import ledger, moves, operations
from ansible_collections.kiln.cluster.plugins.plugin_utils.tenants.model import Site, Tenant
from support.commands import kiln
from support.fleet import Fleet


@pytest.fixture
def fleets(tmp_path):
    a = Fleet(tmp_path / "ledger", {"a1": [], "a2": [], "n": []}, inventory=["a1", "a2", "n"])
    b = Fleet(tmp_path / "ledger", {"b1": [], "b2": []})
    a.name, b.name = "a", "b"
    b.run()
    return a, b


def release(a, b):
    b.faults["n"], a.left = a.faults.pop("n"), ["n"]
    a.admission["nodes"] = [name for name in a.admission["nodes"] if name != "n"]


def follow(*fleets, root=(), former=()):
    tenants = {
        each.name: Tenant(each.name, [], list(each.faults), "", "", has_root=each.name in root)
        for each in fleets
    }
    with ledger.opened(fleets[0].campaign.ledger_path, write=True) as book:
        moves.note_root(book, Site(tenants))
        for node, to in moves.due(book, Site(tenants), {each.name: each.faults for each in fleets}, former):
            moves.move(book, Site(tenants), node, to)


def jobs_on_it(fleet):
    return sum("n" in job.nodes for job in fleet.ran)


def test_an_accepted_node_is_admitted_by_its_new_tenant_without_another_test(fleets):
    a, b = fleets
    a.run()
    release(a, b)
    # The old tenant's campaign still runs on the inventory of before.
    a.run()
    follow(a, b)
    a.run()
    b.not_in_slurm = {"n"}
    b.run()
    b.not_in_slurm = set()
    b.run()
    assert ("n" in a.admission["nodes"], "n" in b.admission["nodes"], jobs_on_it(b)) == (False, True, 0)


def test_the_new_tenant_cannot_admit_it_before_the_record_has_moved(fleets):
    a, b = fleets
    a.run()
    release(a, b)
    with pytest.raises(KilnError, match="on both clusters"):
        b.run()


def test_a_quarantine_moves_with_it(fleets):
    a, b = fleets
    a.faults["n"] = {"bad memory"}
    a.run(tenant_has_root=True)
    release(a, b)
    follow(a, b)
    b.run()
    assert "memory failed" in b.drains["n"] and "n" not in b.ever_admitted


def test_evidence_gathered_so_far_moves_with_it(fleets):
    a, b = fleets
    a.faults["n"] = {"no engine"}
    assert a.run()["n"] == "intake"
    release(a, b)
    b.faults["n"] = set()
    follow(a, b)
    assert b.run()["n"] == "accepted"
    run_there = {check for job in b.ran if "n" in job.nodes for check in job.deadlines}
    assert "dcgm_diag" in run_there and "nccl_node" not in run_there


@pytest.mark.parametrize("known_from", ["the inventory", "an earlier inventory", "a tick", "nothing"])
def test_a_node_on_which_a_tenant_may_have_had_root_starts_again(fleets, known_from):
    a, b = fleets
    a.run(tenant_has_root=known_from == "a tick")
    if known_from == "an earlier inventory":
        follow(a, b, root=["a"])
    release(a, b)
    follow(*([b] if known_from == "nothing" else [a, b]), root=["a"] if known_from == "the inventory" else [])
    node = b.nodes()["n"]
    assert (node.cluster, node.state, node.tenant_had_root) == ("b", "intake", False)
    assert "root" in node.reasons[0]
    assert b.run()["n"] == "accepted" and jobs_on_it(b) > 0


def test_only_records_made_after_a_tenant_got_root_are_labelled(fleets):
    a, _ = fleets
    a.run()
    before = len(a.ran)
    a.operate(operations.retest, "n")
    a.run(tenant_has_root=True)
    story = ("node", "explain", "n", "--ledger", a.campaign.ledger)
    results = json.loads(kiln(*story, "--json").stdout)["nodes"]["n"]["results"]
    labelled = {result["job"] for result in results if result["tenant_had_root"]}
    assert labelled == {job.id for job in a.ran[before:] if "n" in job.nodes} != set()
    assert "made while a tenant had root" in kiln(*story).stdout


def test_another_sites_record_is_not_taken_but_a_former_tenants_is(fleets, tmp_path):
    a, _ = fleets
    a.run()
    stranger = Fleet(tmp_path / "ledger", {"n": []})
    follow(stranger)
    assert a.nodes()["n"].cluster == "a"
    follow(stranger, former=["a"])
    assert (a.nodes()["n"].cluster, a.states()["n"]) == ("kiln", "intake")


def test_a_controller_cannot_speak_for_another_tenant(fleets):
    a, b = fleets
    before, b.name, b.faults = a.run(), "a", {}
    with pytest.raises(KilnError, match="says that it runs the cluster 'a'"):
        b.run(tenant="b")
    assert a.states() == before
