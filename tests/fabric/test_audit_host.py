"""What the audit finds outside a manager's files: on its command line, and in the journal."""

import os
import subprocess
from types import SimpleNamespace

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.audit import command_line, exposure, host
from ansible_collections.kiln.cluster.plugins.module_utils.fabric import opensm_arguments, opensm_conf
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.manager import Manager
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit.evidence import Evidence
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit.judge import judge
from support.audits import CONFIG, KEYS, assert_no_key_in, evidence_of, failures
from support.simulator import program

FILE = "Default=0x7fff : ALL=limited, SELF=full ;\nred=0x0101, indx0 : 0x11=full ;\n"


@pytest.fixture
def manager(tmp_path, monkeypatch):
    """Its journal is what a stand-in for journalctl prints."""
    for name, text in {"config": CONFIG, "partitions": FILE, "journal": ""}.items():
        (tmp_path / name).write_text(text)
    stand_in = tmp_path / "journalctl"
    stand_in.write_text(f"#!/bin/sh\n/bin/cat {tmp_path}/journal\n")
    stand_in.chmod(0o755)
    tmp_path.chmod(0o700)
    monkeypatch.setattr(os, "defpath", str(tmp_path))
    monkeypatch.setattr(Manager, "state", lambda _: "master")
    paths = {name: str(tmp_path / name) for name in ("config", "partitions", "cache", "log")}
    places = {**paths, "state_folder": str(tmp_path), "binary": program("opensm")}
    return Manager.from_dict({"kind": "opensm", "port_guid": "0x1", **places})


def run_with(monkeypatch, arguments):
    process = SimpleNamespace(options=opensm_arguments.options(arguments.split()))
    monkeypatch.setattr(Manager, "processes", lambda _: [process])


def audit(manager):
    found = host.inspect(manager)
    report = judge(Evidence("sm", {"sm": found.settings}, {"sm": found.partitions}, {"sm": found})).to_json()
    assert_no_key_in(str(report))
    return report


@pytest.mark.parametrize(
    "arguments",
    [
        *("--smkey 55", "-k55", "-kabc", "-smkey=0x55", "--smk 55", "-ek 55", "-k zz"),
        *("-Z off", "-Zin", "--part_e out", "-part_enforce off", "-eN", "-W", "-once -R ftree"),
    ],
)
def test_arguments_are_read_as_opensm_reads_them(manager, monkeypatch, tmp_path, arguments):
    manager.config.write_text("part_enforce both\n")
    argv = [manager.binary, "-F", manager.config, "-c", tmp_path / "out", *arguments.split()]
    subprocess.run(argv, check=True, capture_output=True, timeout=30)
    run_with(monkeypatch, arguments)
    ours, theirs = (
        (
            config.number("sm_key", 1),
            config.text("part_enforce", ""),
            config.flag("no_partition_enforcement", False),
            config.flag("allow_both_pkeys", False),
        )
        for config in (command_line.settings(manager), opensm_conf.load(tmp_path / "out"))
    )
    assert ours == theirs


@pytest.mark.parametrize(
    ("arguments", "caught_by"),
    [
        ("--daemon -g 0x1 -R ftree", set()),
        ("--smkey 1 --part_enforce off", {"options", "sm_key", "key_files", "switch_enforcement"}),
        (f"-k{KEYS['sm_key']:x}", {"options", "key_files"}),
        ("--cc_key 5", {"options", "key_files"}),
        ("-N", {"options", "switch_enforcement"}),
    ],
)
def test_the_command_line_overrides_a_sound_file(manager, monkeypatch, arguments, caught_by):
    run_with(monkeypatch, arguments)
    assert failures(audit(manager)) == {f"ib.{name}" for name in caught_by}


@pytest.mark.parametrize("spelling", ["{:#018x}", "{:X}", "{:d}"])
def test_a_key_in_the_journal_is_a_leak(manager, tmp_path, spelling):
    assert not exposure.find(manager, KEYS).leaks
    (tmp_path / "journal").write_text(f"Loading Cached Option:sa_key = {spelling.format(KEYS['sa_key'])}\n")
    report = audit(manager)
    assert failures(report) == {"ib.key_files"}
    assert evidence_of(report, "ib.key_files") == "sm: sa_key is in the journal."
