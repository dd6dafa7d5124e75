"""Our reading of opensm.conf, and our handling of a manager, against the OpenSM that is installed."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.kiln.cluster.plugins.module_utils.errors import KilnError
from ansible_collections.kiln.cluster.plugins.module_utils.fabric import (
    manager_search,
    manager_setup,
    opensm_conf,
    opensm_process,
    probes,
)
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.key_files import KeyFiles
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.manager import Manager
from support.key_role import OLD, POLICY
from support.simulator import Simulator, program

NUMBERS = {"m_key": 0, "sm_key": 1, "m_key_protection_level": 0, "m_key_lease_period": 0}
VARIABLES = {"kind": "opensm", "timeout": 60, "environment": {}}
VARIABLES |= dict.fromkeys(("port", "binary", "config", "cache", "am_config"), "")

names = st.sampled_from([*NUMBERS, "m_key_lookup", "SM_KEY", "#m_key", "x" * 1021, "#" * 1015])
gaps = st.sampled_from([" ", " ", " ", "\t", "  ", " = ", "=", "\r", " \v"])
values = st.one_of(
    st.builds(str.format, st.sampled_from(["{}", "{:#x}", "{:x}", "0{:o}", "-{}", "+{}", "0X{:X}"]),
              st.sampled_from([0, 2, 4, 9, 60, 255, 256, 65535, 65536, 2**64 - 1, 2**64])),
    st.sampled_from(["TRUE", "true", "FALSE", "", "0x", "08", "1 2", "1_0", "'", "0b1"]),
)  # fmt: skip
forms = st.sampled_from(["{}", "{}", "{}", '"{}"', "' {}'", "{} # no", "{}\r", "{}\0 7", "\"{}'"])
lines = st.builds(lambda name, gap, value, form: name + gap + form.format(value), names, gaps, values, forms)


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    config = tmp_path_factory.mktemp("opensm") / "opensm.conf"
    return manager_search.describe({**VARIABLES, "config": str(config)}, None)


@given(st.lists(lines, min_size=1, max_size=12))
@settings(derandomize=True, deadline=None, database=None, max_examples=200)
def test_a_file_is_read_as_opensm_reads_it(manager, lines):
    manager.config.write_bytes("\n".join(lines).encode())
    out = manager.config.with_name("effective")
    subprocess.run([program("opensm"), "-F", manager.config, "-c", out], check=True, capture_output=True)
    real = dict(line.split(" ", 1) for line in out.read_text().splitlines() if line[:1].islower())
    ours = opensm_conf.load(manager.config)
    assert {name: ours.number(name, n) for name, n in NUMBERS.items()} == {
        name: int(real[name], 0) for name in NUMBERS
    }
    assert ours.flag("m_key_lookup", True) == (real["m_key_lookup"] == "TRUE")


def test_upstream_is_known_by_what_it_lacks(manager):
    statuses = KeyFiles(manager, POLICY).statuses(OLD)
    assert manager.flavour() == "upstream"
    assert [name for name in statuses if statuses[name] == "configured"] == [
        *("sm_key", "sa_key", "m_key", "part_enforce")
    ]


def test_a_setting_that_opensm_would_alter_is_refused_before_the_file_changes(manager):
    manager.config.write_text("sweep_interval 120\n")
    with pytest.raises(KilnError, match=r"m_key_lease_period\. A lease must be"):
        KeyFiles(manager, replace(POLICY, m_key_lease=60)).write(OLD)
    assert manager.config.read_text() == "sweep_interval 120\n"


def test_a_dry_run_is_shown_no_key(manager, tmp_path):
    """The stand-in for NVIDIA's OpenSM is upstream's with one more option, and keeps what it is given."""
    stand_in = tmp_path / "stand-in-opensm"
    stand_in.write_text(
        f'#!/bin/sh\ncat "$2" >> {tmp_path}/given\n{manager.binary} "$@" && echo key_mgr_seed 0 >> "$4"\n'
    )
    stand_in.chmod(0o755)
    nvidia = replace(manager, binary=stand_in)
    manager.config.write_text(f"lmc 1\ncc_key {OLD['am_key']:#x}\n{OLD['am_key']:#x}\n")
    KeyFiles(nvidia, POLICY).check(OLD)
    given = (tmp_path / "given").read_text()
    assert nvidia.flavour() == "nvidia" and "lmc 1" in given
    assert not [key for key in OLD.values() if f"{key:x}" in given]


@pytest.fixture(scope="module")
def running():
    with Simulator() as simulator:
        opensm = simulator.start_sm(partitions="Default=0x7fff : ALL=limited, SELF=full ;")
        [process] = [each for each in opensm_process.running() if each.pid == opensm.process.pid]
        yield simulator, opensm, process


def test_a_running_manager_is_described_as_it_runs(running):
    _, opensm, process = running
    found = Manager.from_dict(manager_search.describe(VARIABLES, process).to_dict())
    assert (found.config, found.cache, found.log) == (opensm.config, opensm.cache, opensm.log)
    assert found.partitions == opensm.partitions and found.is_running()
    assert not replace(found, config=Path("/nowhere")).is_running()


def test_after_a_reload_the_new_key_is_in_force(running):
    simulator, opensm, process = running
    opensm.write(f"sa_key {OLD['sa_key']:#x}\n")
    sweeps = opensm.logged("SUBNET UP")
    simulator.call(Manager.reload, manager_search.describe(VARIABLES, process))
    assert opensm.logged("SUBNET UP") > sweeps
    assert simulator.call(probes.sa_trusts, OLD["sa_key"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"smkey": "0x55aa", "R": "ftree"}, "would drop: R, smkey. Move"), ({}, "Set subnet_manager_config")],
)
def test_a_sites_manager_is_not_taken_over_at_a_loss(running, monkeypatch, options, cause):
    monkeypatch.setattr(opensm_process, "running", lambda: [replace(running[2], options=options)])
    with pytest.raises(KilnError, match=cause) as refusal:
        manager_setup.converge(VARIABLES, 0, check_mode=True)
    assert "55aa" not in str(refusal.value)
