import json
import re
import signal
import sys

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.errors import UnavailableError
from ansible_collections.kiln.cluster.plugins.module_utils.fabric import mad, survey
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.survey import Keyring, Link, Manager, Survey
from support.m_key_checks import with_keys
from support.tampering import losing, write_pkey

OLD, NEW = 0x0DD0DD0DD0DD0DD0, 0xF1E2D3C4B5A69788
ALWAYS = 10**6


def take(simulator, **options):
    return simulator.call(survey.take, Keyring(), **options)


def everyone(simulator):
    fabric = simulator.fabric
    ports = [guid for host in fabric.manager_names + fabric.host_names for guid in fabric.guids(host)]
    return {*ports, *fabric.switches.values()}


def reached(found):
    return {*found.ports, *found.switches}


def test_it_finds_what_ibnetdiscover_finds(simulator):
    simulator.start_sm()
    found = take(simulator)
    listed = re.findall(
        r"(?m)^CA +(\d+) +\d+ (0x\w+) .* - SW +(\d+) +(\d+) (0x\w+) \( '(.*)' - '(.*)' \)",
        simulator.run("ibnetdiscover", "-p").stdout,
    )
    assert reached(found) == everyone(simulator)
    assert len(listed) == len(found.ports)
    for lid, guid, switch_lid, switch_port, switch_guid, name, switch_name in listed:
        port, switch = found.ports[int(guid, 16)], found.switches[int(switch_guid, 16)]
        assert (port.lid, port.description, port.active) == (int(lid), name, True)
        assert (port.switch, port.switch_port) == (switch.guid, int(switch_port))
        assert (switch.lid, switch.description) == (int(switch_lid), switch_name)
    assert (found.unreachable, found.duplicates, found.simulated) == ([], {}, True)
    names = {guid: name for name, guid in simulator.fabric.switches.items()}
    assert {frozenset(map(names.get, link)) for link in found.switch_links} == {
        frozenset((name, peer))
        for name in names.values()
        for peer, _ in simulator.fabric.cables[name]
        if peer in names.values()
    }
    assert Survey.from_json(json.loads(json.dumps(found.to_json()))) == found


def test_it_needs_no_subnet_manager(simulator):
    found = take(simulator)
    assert reached(found) == everyone(simulator)
    assert found.managers == []
    assert {(port.lid, port.active, *port.pkeys) for port in found.ports.values()} == {(0, False, 0xFFFF)}


def test_it_works_from_a_switch(simulator):
    found = take(simulator, host="spine1")
    assert reached(found) == everyone(simulator)
    assert found.own_port == simulator.fabric.switches["spine1"]


def test_it_sees_a_key_in_the_last_slot_on_either_side_of_a_link(simulator):
    before = take(simulator)
    port = before.ports[simulator.fabric.guids("gpu0003")[1]]
    simulator.call(write_pkey, port.route, 63, 0x8100)
    simulator.call(write_pkey, before.switches[port.switch].route, 33, 0x0102, port.switch_port)
    after = take(simulator)
    assert after.ports[port.guid].pkeys == [0xFFFF, *[0] * 62, 0x8100]
    assert after.ports[port.guid].switch_pkeys == [0xFFFF, *[0] * 32, 0x0102]
    assert [guid for guid in after.ports if after.ports[guid] != before.ports[guid]] == [port.guid]


def test_a_table_with_an_unread_block_is_unread(simulator):
    found = simulator.call(losing, [(mad.PKEY_TABLE, 1)], ALWAYS, survey.take, Keyring())
    assert [port.pkeys for port in found.ports.values()] == [None] * 10
    assert all(port.switch_pkeys for port in found.ports.values())


def test_a_switch_that_does_not_tell_its_capacity_leaves_its_tables_unread(simulator):
    found = simulator.call(losing, [(mad.SWITCH_INFO, 0)], ALWAYS, survey.take, Keyring())
    assert [port.switch_pkeys for port in found.ports.values()] == [None] * 10


def test_lost_packets_are_sent_again(simulator):
    lost = [(mad.PKEY_TABLE, 0), (mad.PORT_INFO, 1), (mad.NODE_DESCRIPTION, 0)]
    assert simulator.call(losing, lost, 2, survey.take, Keyring()) == take(simulator)


def test_a_silent_port_is_unreachable_and_an_unplugged_one_is_absent(simulator):
    fabric = simulator.fabric
    simulator.console('Error "gpu0001-0"[1] 100')
    simulator.console('Unlink "gpu0002-1"')
    found = take(simulator)
    assert found.unreachable == [Link(fabric.switches["leaf0-0"], 1)]
    assert everyone(simulator) - reached(found) == {fabric.guids("gpu0001")[0], fabric.guids("gpu0002")[1]}


def test_a_port_that_gives_anothers_guid_is_reported(simulator):
    fabric = simulator.fabric
    honest = fabric.guids("gpu0001")[0]
    simulator.console(f'Guid "gpu0002-0" {honest - 1:#x}')
    simulator.console(f'Guid "gpu0002-0"[1] {honest:#x}')
    found = take(simulator)
    assert found.duplicates == {Link(fabric.switches["leaf0-0"], 2): honest}
    assert Survey.from_json(found.to_json()) == found


def test_a_description_cannot_act_on_a_terminal():
    assert mad.description(b"gpu\x1b[2J\n\xff 1\0rest") == "gpu?[2J?\ufffd 1"


def test_managers_and_their_states(simulator):
    [first], [second] = simulator.fabric.guids("sm1"), simulator.fabric.guids("sm2")

    def state(host):
        return simulator.call(survey.own_state, Keyring(), host=host)

    assert state("sm1") is None
    simulator.start_sm(config="sm_priority 9\n")
    standby = simulator.start_sm("sm2", "sm_priority 3\n", until="Entering STANDBY state")
    assert take(simulator).managers == [Manager(first, "master", 9), Manager(second, "standby", 3)]
    assert [state("sm1"), state("sm2")] == ["master", "standby"]
    standby.process.send_signal(signal.SIGSTOP)
    assert take(simulator).managers[1] == Manager(second, "silent", None)


def test_a_port_that_this_host_lacks_is_refused(simulator):
    [own] = simulator.call(survey.local_ports)
    assert [own] == simulator.fabric.guids("sm1")
    assert take(simulator, port_guid=own).own_port == own
    with pytest.raises(UnavailableError, match=f"no port 0x0000000000000007. Choose one of {own:#018x}"):
        take(simulator, port_guid=7)


def test_clients_leave_no_slot_or_folder_behind(simulator):
    for _ in range(11):
        assert simulator.call(survey.own_state, Keyring()) is None
    assert not list(simulator.folder.glob("sys-*"))


def test_it_gives_up_on_a_simulator_that_does_not_run(simulator):
    script = f"from {survey.__package__} import umad; umad.ATTACH_SECONDS = 0.2; umad.channel()"
    absent = {"IBSIM_SOCKNAME": f"{simulator.environment()['IBSIM_SOCKNAME']}-absent"}
    done = simulator.run(sys.executable, "-c", script, env=absent)
    assert "UnavailableError: No list of adapters" in done.stderr


# ibsim checks no M_Key. Below, support.m_key_checks stands in for that.


def test_one_m_key_opens_every_port_and_appears_nowhere(simulator):
    keyring = Keyring((NEW,), sa_key=OLD)
    found, violations = simulator.call(
        with_keys, dict.fromkeys(everyone(simulator), NEW), survey.take, keyring
    )
    assert (reached(found), violations) == (everyone(simulator), [])
    assert {(port.keyed, port.protect_bits, port.enforced) for port in found.ports.values()} == {
        (True, 2, True)
    }
    shown = f"{found} {found.to_json()} {keyring} {mad.Smp((), 0, 0, NEW)} {mad.SaQuery.pkey_table(1, OLD)}"
    assert not [key for key in (OLD, NEW) if f"{key:x}" in shown or str(key) in shown]


def test_keys_per_port_are_chosen_by_opensms_cache_without_one_wrong_try(simulator):
    manager = simulator.start_sm(once=True)
    keys = {guid: guid ^ NEW for guid in everyone(simulator)}
    noted = manager.cache / "guid2mkey"
    noted.write_text(
        re.sub(r"(0x\w+) 0x\w+", lambda at: f"{at[1]} {keys[int(at[1], 16)]:#018x}", noted.read_text())
    )
    found, violations = simulator.call(with_keys, keys, survey.take, Keyring.from_cache(manager.cache))
    assert (reached(found), violations) == (everyone(simulator), [])


def test_one_ports_key_is_never_shown_to_an_unknown_port(simulator):
    keys = {guid: guid ^ NEW for guid in everyone(simulator)}
    found, violations = simulator.call(with_keys, keys, survey.take, Keyring(per_port=keys))
    assert found.unreachable == [Link(found.own_port, 1)]
    assert {key for _, key in violations} == {0}


def test_amid_a_rotation_only_ports_with_the_rarer_key_see_a_wrong_one(simulator):
    late = simulator.fabric.guids("gpu0004")[0]
    keys = {**dict.fromkeys(everyone(simulator), NEW), late: OLD}
    found, violations = simulator.call(with_keys, keys, survey.take, Keyring((NEW, OLD)))
    assert (reached(found), violations) == (everyone(simulator), [(late, NEW)])


def test_a_stale_cache_falls_back_on_the_configured_key(simulator):
    keyring = Keyring((NEW,), dict.fromkeys(everyone(simulator), OLD))
    found, violations = simulator.call(
        with_keys, dict.fromkeys(everyone(simulator), NEW), survey.take, keyring
    )
    assert reached(found) == everyone(simulator)
    assert {guid for guid, _ in violations} == {found.own_port}


def test_being_locked_out_is_an_error_and_not_an_empty_fabric(simulator):
    with pytest.raises(UnavailableError, match=r"own port 0x\w+ does not answer") as error:
        simulator.call(with_keys, dict.fromkeys(everyone(simulator), NEW), survey.take, Keyring((OLD,)))
    assert f"{OLD:x}" not in str(error.value)
