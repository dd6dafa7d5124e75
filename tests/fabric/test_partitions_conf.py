"""Our reading of partitions.conf, and the file that we write, against real OpenSM."""

import os
from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import HealthCheck, assume, event, given, settings
from hypothesis import strategies as st

from ansible_collections.kiln.cluster.plugins.module_utils.fabric import partition, probes, survey
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.partition import Partition, Table
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.partitions_conf import read
from support import partition_files
from support.partition_files import FABRIC, PORTS
from support.simulator import Fabric, Simulator

LONG = os.environ.get("KILN_LONG") == "1"
ONE, TWO, _, SM = PORTS
OPEN = {0xFFFF}


def tables(simulator):
    found = simulator.call(survey.take, survey.Keyring())
    return {guid: Table.of_slots(port.pkeys) for guid, port in found.ports.items()}


def assert_opensm_agrees(text, both=False):
    reading = read(text, both)
    with Simulator(FABRIC) as simulator:
        config = f"allow_both_pkeys {str(both).upper()}\n"
        manager = simulator.start_sm(config=config, partitions=text, once=True)
        assert manager.logged("SUBNET UP")
        assert bool(manager.logged("Partition configuration in error")) == bool(
            reading.error and text is not None
        )
        assert tables(simulator) == {guid: reading.table(guid, is_sm=guid == SM) for guid in PORTS}


@settings(
    max_examples=600 if LONG else 40,
    derandomize=not LONG,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(partition_files.files, st.sampled_from([False, False, False, True]))
def test_we_read_any_file_as_opensm_does(text, both):
    reading = read(text)
    assume(reading.certain)
    event("open fabric" if reading.error else "taken")
    assert_opensm_agrees(text, both)


OPENING = {
    "bad GUID": (f"a=0x101 : {ONE:#x}g ;\n", "line 1: a member is neither"),
    "GUID without 0x": (f"a=0x101 : {ONE:016x} ;\n", "missing 0x"),
    "lost semicolon": (f"a=0x101 : {ONE:#x}\nb=0x102 : {TWO:#x} ;\n", "line 2: a member is neither"),
    "CRLF": (f"a=0x101 : {ONE:#x} ;\r\n", "carriage return"),
    "colon on the next line": (f"a=0x101\n: {ONE:#x} ;\n", "have its `:` on that line"),
    "semicolon on its own line": (f"a=0x101 :\n  {ONE:#x}\n;\n", "line 3"),
    "bad PKey after indx0": (
        f"a=0x101, indx0 : {ONE:#x} ;\nb=0x10g : ALL ;\n",
        "line 2: the PKey is no number",
    ),
    "long line": ("a=0x101 : " + f"{ONE:#018x}, " * 250 + "ALL ;\n", "line 1"),
    "empty": ("", "no rule"),
    "only a comment": ("# a=0x101 : ALL ;\n", "no rule"),
    "absent": (None, "absent"),
}


@pytest.mark.parametrize(("text", "error"), OPENING.values(), ids=OPENING)
def test_a_mistake_opens_the_fabric(text, error):
    text = text if text is None else text.encode()
    assert error in read(text).error
    assert read(text).table(ONE).keys == OPEN
    assert_opensm_agrees(text)


SURPRISING = {
    "membership bit": (f"a=0x101 : {TWO:#x} ;\nb=0x8101 : {ONE:#x} ;", "0x7fff 0x0101", "the two are merged"),
    "17 bits": (f"b=0x10101 : {ONE:#x} ;", "0x7fff 0x0101", "only 15 bits"),
    "octal PKey": (f"b=0101 : {ONE:#x} ;", "0x7fff 0x0041", "octal"),
    "no PKey": (f"a=1 : ALL_S ;\nb : {ONE:#x} ;", "0x7fff 0x0002", "picks one: 0x0002"),
    "prefix": ("a=0x101 : A ;", "0x7fff 0x0101", "`A` is read as `ALL`"),
    "empty membership": (f"a=0x101 : {ONE:#x}= ;", "0x7fff 0x8101", "means full"),
    "misspelt membership": (
        f"a=0x101, defmember=full : {ONE:#x}=ful1 ;",
        "0x7fff 0x0101",
        "taken for limited",
    ),
    "decimal GUID": (f"a=0x101 : {ONE} ;", "0x7fff 0x0101", f"read as {ONE:#018x}"),
    "indx0 twice": (f"a=1,indx0 : {ONE:#x} ;\nb=2,indx0 : {ONE:#x} ;", "0x0002 0x0001 0x7fff", "later one"),
    "member after an mgid": (f"a=1 : mgid=ff12::1, {ONE:#x} ;\n", "0x7fff", "taken for its flags"),
    "comment come to life": ("#     b=2:ALL\na=1:\n   ;\n", "0x7fff 0x0002", "earlier line"),
}


@pytest.mark.parametrize(("text", "table", "surprise"), SURPRISING.values(), ids=SURPRISING)
def test_a_file_that_does_not_mean_what_it_says(text, table, surprise):
    reading = read(text.encode())
    assert (reading.error, str(reading.table(ONE))) == (None, table)
    assert surprise in "\n".join(reading.surprises)
    assert_opensm_agrees(text.encode())


def test_a_nodes_guid_or_an_unknown_one_joins_nobody():
    text = f"a=0x101 : {ONE - 1:#x}, {partition_files.ABSENT_PORT:#x} ;\n".encode()
    assert read(text).table(ONE) == partition.UNLISTED
    assert_opensm_agrees(text)


@pytest.mark.parametrize("text", [b"a=1 : ALL, mgid ;\n", b"a=1 : mgid=ff12::1 ;\n"])
def test_what_the_file_does_not_determine_counts_as_open(text):
    reading = read(text)
    assert reading.error
    assert not reading.certain
    assert reading.table(ONE).keys == OPEN


def test_groups_choose_by_kind_of_node():
    reading = read(b"a=1 : ALL_CAS ;\nb=2 : ALL_SWITCHES ;\nc=3 : ALL_ROUTERS ;\n")
    held = [str(reading.table(ONE, kind)) for kind in ("ca", "switch", "router")]
    assert held == ["0x7fff 0x0001", "0x7fff 0x0002", "0x7fff 0x0003"]


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.binary(max_size=60) | st.text("a1=:,;# \n\r\0", max_size=30).map(str.encode))
def test_any_bytes_give_a_reading(text):
    reading = read(text)
    assert reading.error or reading.rules
    assert any(key & 0x7FFF == 0x7FFF for key in reading.table(ONE).keys)


def test_opensm_conf_in_its_place_shows_no_key():
    assert "5a5a" not in repr(read(b"sm_key 0x5a5a5a5a5a5a5a5a\n"))


SITE = Fabric(hosts=4, rails=2, managers=2)
STAYER, MOVER, OTHER, SERVER = (frozenset(SITE.guids(host)) for host in SITE.host_names)


def intent(aurora, borealis):
    return [
        Partition("Default", partition.DEFAULT_PKEY, frozenset(SITE.guids("sm1") + SITE.guids("sm2"))),
        Partition("aurora", 0x101, aurora, index0=True, mtu=4, rate=3),
        Partition("borealis", 0x102, borealis, index0=True),
        Partition("storage", 0x50, SERVER, aurora | borealis, index0=True),
    ]


def assert_in_force(simulator, wanted):
    expected, reading = partition.tables(wanted), read(partition.render(wanted).encode())
    assert (reading.error, reading.surprises) == (None, [])
    found = simulator.call(survey.take, survey.Keyring())
    assert len(found.ports) == 10
    for guid, port in found.ports.items():
        table = expected.get(guid, partition.UNLISTED)
        assert Table.of_slots(port.pkeys) == reading.table(guid, is_sm=guid == found.own_port) == table
        assert Table.of_slots(port.switch_pkeys).keys == table.keys


def test_what_kiln_writes_gives_the_tables_it_expects_through_a_move_and_back():
    start = intent(STAYER | MOVER, OTHER)
    with Simulator(SITE) as simulator:
        manager = simulator.start_sm(partitions=partition.render(start))
        assert_in_force(simulator, start)
        for step in (intent(STAYER, OTHER), intent(STAYER, OTHER | MOVER), start, intent(frozenset(), OTHER)):
            manager.reload(partitions=partition.render(step))
            assert_in_force(simulator, step)


@pytest.mark.parametrize(
    "before", [None, "a=0x101, indx0 : ALL=full ;\nbroken\n", "a=0x50, indx0 : ALL=full ;\n"]
)
def test_what_kiln_writes_closes_an_open_fabric(before):
    wanted = intent(STAYER, OTHER)
    with Simulator(SITE) as simulator:
        simulator.start_sm(partitions=before).reload(partitions=partition.render(wanted))
        assert_in_force(simulator, wanted)


def test_tenants_reach_storage_and_not_each_other():
    wanted = intent(STAYER | MOVER, OTHER)
    stayer, mover, other, server = map(min, (STAYER, MOVER, OTHER, SERVER))
    pairs = list(permutations([stayer, mover, other, server], 2))
    with Simulator(SITE) as simulator:
        manager = simulator.start_sm(partitions=partition.render(wanted))
        paths = simulator.call(probes.has_path, survey.Keyring(), pairs)
        assert paths == {pair: other not in pair or server in pair for pair in pairs}
        storage = replace(wanted[-1], full=SERVER | OTHER, limited=STAYER | MOVER, index0=False)
        manager.reload(partitions=partition.render([*wanted[:-1], storage]))
        assert all(simulator.call(probes.has_path, survey.Keyring(), pairs).values())
