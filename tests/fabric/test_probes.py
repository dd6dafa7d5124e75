import signal

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.fabric import mad, probes, survey
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.survey import Keyring
from support.m_key_checks import with_keys
from support.simulator import Fabric
from support.tampering import losing

SA_KEY, M_KEY = 0xA1B2C3D4E5F60718, 0xF1E2D3C4B5A69788
A1, A2, B1, B2 = (Fabric().guids(host)[0] for host in Fabric().host_names)
PARTITIONS = f"""
Default=0x7fff : ALL=limited, SELF=full ;
a=0x101, indx0, defmember=full : {A1:#x}, {A2:#x} ;
b=0x102, indx0, defmember=full : {B1:#x}, {B2:#x} ;
"""
PATHS = {(A1, A2): True, (B2, B1): True, (A1, B1): False, (B2, A2): False}
ALWAYS = 10**6


@pytest.fixture
def manager(simulator):
    return simulator.start_sm(config=f"sa_key {SA_KEY:#x}\n", partitions=PARTITIONS)


def test_paths_are_those_that_saquery_gets(simulator, manager):
    assert simulator.call(probes.has_path, Keyring(sa_key=SA_KEY), list(PATHS)) == PATHS
    ports = simulator.call(survey.take, Keyring()).ports
    for (source, destination), expected in PATHS.items():
        done = simulator.run("saquery", "--src-to-dst", f"{ports[source].lid}:{ports[destination].lid}")
        assert ("PathRecord" in done.stdout) == expected


def test_an_unknown_port_is_not_isolated(simulator, manager):
    assert simulator.call(probes.has_path, Keyring(), [(A1, 7), (7, A1)]) == {(A1, 7): None, (7, A1): None}


def test_ports_hidden_from_the_asker_are_not_isolated(simulator, manager):
    found = simulator.call(probes.has_path, Keyring(), list(PATHS), host="gpu0001")
    assert found == {**dict.fromkeys(PATHS), (A1, A2): True}


def test_a_wrong_sa_key_is_not_sent_with_every_query(simulator, manager):
    assert simulator.call(probes.has_path, Keyring(sa_key=5), list(PATHS)) == PATHS
    assert manager.logged("ERR 1A04") == 2


def test_nothing_is_concluded_without_an_sa(simulator):
    assert simulator.call(probes.has_path, Keyring(), list(PATHS)) == dict.fromkeys(PATHS)
    assert simulator.call(probes.sa_trusts, 1) is None


def test_nothing_is_concluded_from_an_sa_that_hangs(simulator, manager):
    manager.process.send_signal(signal.SIGSTOP)
    assert simulator.call(probes.has_path, Keyring(), list(PATHS)) == dict.fromkeys(PATHS)
    lost = [(mad.PATH_RECORD, 0), (mad.PKEY_TABLE_RECORD, 0)]
    assert simulator.call(losing, lost, ALWAYS, probes.sa_trusts, 1) is None


def test_the_sa_trusts_its_key_and_neither_the_default_nor_none(simulator, manager):
    assert [simulator.call(probes.sa_trusts, key) for key in (SA_KEY, 1, 0)] == [True, False, False]


def test_the_default_key_is_found_out_despite_a_lost_packet(simulator):
    simulator.start_sm(config="sa_key = 0x55\n")
    assert simulator.call(losing, [(mad.PKEY_TABLE_RECORD, 0)], 1, probes.sa_trusts, 1) is True


def test_ibsim_answers_without_a_key(simulator):
    found = simulator.call(survey.take, Keyring())
    assert simulator.call(probes.answers_to, 0, found) == dict.fromkeys([*found.ports, *found.switches], True)


def test_the_one_port_without_a_key_is_found_out_on_a_stand_in_that_checks_keys(simulator):
    found = simulator.call(survey.take, Keyring())
    keys = {guid: M_KEY for guid in [*found.ports, *found.switches] if guid != B1}
    keyless, _ = simulator.call(with_keys, keys, probes.answers_to, 0, found)
    assert keyless == {**dict.fromkeys(keys, False), B1: True}
    keyed, violations = simulator.call(with_keys, keys, probes.answers_to, M_KEY, found)
    assert (keyed, violations) == (dict.fromkeys(keyless, True), [])
