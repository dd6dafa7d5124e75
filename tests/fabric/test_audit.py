"""The audit of fabrics that real OpenSM runs on ibsim, and that Kiln did not set up."""

import json
import sys
from dataclasses import replace

import pytest
import yaml

from ansible_collections.kiln.cluster.plugins.module_utils.fabric.partition import Partition, render
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit.evidence import Intent
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit.judge import judge
from support import audits
from support.audits import CONFIG, KEYS, evidence_of, failures, statuses
from support.commands import kiln
from support.simulator import Fabric, Simulator, program

FABRIC = Fabric(hosts=6, rails=2, managers=2)
OPEN = {"ib.partitions", "ib.default_partition", "ib.sa_paths"}


def guids(*hosts):
    return frozenset(guid for host in hosts for guid in FABRIC.guids(host))


# gpu0006 belongs to nobody.
RED, BLUE = guids("gpu0001", "gpu0002"), guids("gpu0003", "gpu0004")
WANTED = [
    Partition("Default", 0x7FFF, guids("sm1", "sm2")),
    Partition("red", 0x101, RED, index0=True),
    Partition("blue", 0x102, BLUE, index0=True),
    Partition("storage", 0x100, guids("gpu0005"), RED | BLUE, index0=True),
]
INTENT = Intent(WANTED, {guid: host for host in FABRIC.host_names for guid in FABRIC.guids(host)}, 0x100)
GOOD = render(WANTED)
STRAY = f"{min(RED):#018x}"
WITH_A_STRAY = f"{GOOD}blue=0x0102 : {STRAY}=full ;\n"


@pytest.fixture
def simulator():
    with Simulator(FABRIC) as running:
        yield running


def described(manager):
    paths = {name: str(getattr(manager, name)) for name in ("config", "partitions", "cache", "log")}
    return {"kind": "opensm", "binary": program("opensm"), **paths}


def collect(simulator, probe_keys=False):
    managers = {host: described(manager) for host, manager in simulator.managers.items()}
    return audits.collect(simulator, managers, probe_keys)


def judged(evidence, intent=None, simulated=True):
    return judge(replace(evidence, intent=intent, simulated=simulated)).to_json()


def audit(simulator, probe_keys=False):
    return judged(collect(simulator, probe_keys))


def start_standby(simulator, config=CONFIG, partitions=GOOD):
    return simulator.start_sm("sm2", config, partitions, until="Entering STANDBY state")


def test_a_sound_fabric_is_observed_as_far_as_the_simulator_goes(simulator):
    simulator.start_sm(config=CONFIG + "sm_priority 9\n", partitions=GOOD)
    start_standby(simulator)
    evidence = collect(simulator, probe_keys=True)
    report, without_inventory = judged(evidence, INTENT), judged(evidence)
    assert statuses(report) == statuses(without_inventory)
    assert report["reachability"] == without_inventory["reachability"]
    by_status = {}
    for control, status in statuses(report).items():
        by_status.setdefault(status, set()).add(control.removeprefix("ib."))
    assert by_status == {
        "observed": {
            "partitions",
            "default_partition",
            "sa_paths",
            "sa_key",
            "key_files",
            "one_master",
            "standbys",
        },
        "configured": {"m_key", "sm_key", "switch_enforcement", "options"},
        "unsupported": {"cc_key", "vs_key", "n2n_key", "am_key", "sm_allow_list", "sa_enhanced_trust"},
        "unknown": {"eth.vlans"},
    }
    matrix = report["reachability"]
    assert matrix["basis"] == "observed" and matrix["paths_agreeing"] == matrix["paths_asked"] > 10
    assert matrix["reaches"]["red"] == {"red": ["0x0101"], "storage": ["0x0100"], "(management)": ["0x7fff"]}
    assert matrix["reaches"]["(unassigned)"] == {"(management)": ["0x7fff"]}

    untold = judged(evidence, simulated=False)
    assert failures(untold) == {"ib.m_key", "ib.switch_enforcement"} and untold["simulated"]


@pytest.mark.parametrize(
    ("in_force", "on_disk", "caught_by"),
    [
        pytest.param(GOOD.replace("\n", "\r\n"), None, OPEN, id="CRLF"),
        pytest.param(GOOD.replace("ALL=limited", "ALL=full"), None, OPEN, id="default partition full"),
        pytest.param(WITH_A_STRAY, None, {"ib.partitions", "ib.sa_paths"}, id="a port in two tenants"),
        pytest.param(WITH_A_STRAY, GOOD, {"ib.partitions", "ib.sa_paths"}, id="a good file not in force"),
        pytest.param(GOOD, "", {"ib.partitions", "ib.default_partition"}, id="a bad file not yet in force"),
    ],
)
def test_drift_in_the_partitions(simulator, in_force, on_disk, caught_by):
    master = simulator.start_sm(config=CONFIG, partitions=GOOD)
    master.reload(partitions=in_force)
    master.write(partitions=on_disk)
    evidence = collect(simulator)
    report = judged(evidence)
    assert failures(report) == failures(judged(evidence, INTENT)) == caught_by
    if in_force == WITH_A_STRAY:
        assert STRAY in evidence_of(report, "ib.partitions")
        assert report["reachability"]["reaches"]["red"]["blue"] == ["0x0102"]


def test_only_the_inventory_knows_that_a_port_was_moved(simulator):
    moved = [WANTED[0], Partition("red", 0x101, RED - {min(RED)}, index0=True)]
    moved += [Partition("blue", 0x102, BLUE | {min(RED)}, index0=True), WANTED[3]]
    simulator.start_sm(config=CONFIG, partitions=render(moved))
    evidence = collect(simulator)
    assert not failures(judged(evidence))
    report = judged(evidence, INTENT)
    assert failures(report) == {"ib.partitions", "ib.sa_paths"}
    assert f"{STRAY} of gpu0001 holds 0x8102 0x0100 0x7fff" in evidence_of(report, "ib.partitions")


def test_a_mistyped_sa_key_is_seen_in_the_file_and_on_the_fabric(simulator):
    simulator.start_sm(config=CONFIG.replace("sa_key ", "sa_key = "), partitions=GOOD)
    report = audit(simulator, probe_keys=True)
    assert failures(report) == {"ib.sa_key", "ib.options"}
    assert "answered a privileged query that had the default key" in evidence_of(report, "ib.sa_key")


def test_no_wrong_key_is_sent_unless_asked_for(simulator):
    master = simulator.start_sm(config=CONFIG, partitions=GOOD)
    master.write(config=CONFIG.replace(f"{KEYS['sa_key']:#x}", "0x61f0c3a9b84d27e5"))
    assert statuses(audit(simulator))["ib.sa_key"] == "configured"
    assert not master.logged("ERR 1A04")
    assert "another one is in force" in evidence_of(audit(simulator, probe_keys=True), "ib.sa_key")
    assert master.logged("ERR 1A04")


def test_a_standby_that_differs_and_a_manager_that_is_not_ours(simulator):
    simulator.start_sm(config=CONFIG + "sm_priority 9\n", partitions=GOOD)
    start_standby(simulator, CONFIG.replace(f"{KEYS['sa_key']:#x}", "0x61f0c3a9b84d27e5"), WITH_A_STRAY)
    assert "sm2: Differs from sm1 in sa_key, the partition file." in evidence_of(
        audit(simulator), "ib.standbys"
    )

    report = judge(audits.collect(simulator, {"sm1": described(simulator.managers["sm1"])})).to_json()
    assert statuses(report)["ib.one_master"] == "failed"
    assert f"{FABRIC.guids('sm2')[0]:#018x}" in evidence_of(report, "ib.one_master")


def test_open_files_count_only_where_their_folders_are_open_too(simulator):
    master = simulator.start_sm(config=CONFIG, partitions=GOOD)
    backup = master.folder / "backup"
    backup.write_text(CONFIG)
    for path, mode in ((master.config, 0o600), (master.log, 0o644), (backup, 0o644)):
        path.chmod(mode)
    assert statuses(audit(simulator))["ib.key_files"] == "observed"
    for folder in (simulator.folder, master.folder):
        folder.chmod(0o755)
    found = evidence_of(audit(simulator), "ib.key_files")
    assert "opensm.log (mode 0644) can be read by any user" in found and "opensm.conf" not in found
    assert "backup (mode 0644) holds sm_key" in found


def test_a_port_that_does_not_answer_is_no_pass(simulator):
    simulator.start_sm(config=CONFIG, partitions=GOOD)
    simulator.console('Error "gpu0003-0"[1] 100')
    report = judged(collect(simulator), INTENT)
    assert {statuses(report)[control] for control in OPEN} == {"unknown"}
    assert report["reachability"]["basis"] == "unknown"


def test_the_playbook_needs_only_the_group_and_names_a_host_that_is_away(simulator, tmp_path):
    port = f"{FABRIC.guids('sm1')[0]:#018x}"
    simulator.start_sm(config=f"{CONFIG}guid {port}\n", partitions=WITH_A_STRAY)
    here = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "subnet_manager_port": port,
        "subnet_manager_environment": simulator.environment(),
    }
    # No network is touched: ssh talks to `false`.
    away = {"ansible_ssh_common_args": "-o ProxyCommand=false"}
    settings = {"ansible_become": False, "audit_folder": str(tmp_path / "reports"), "audit_simulated": True}
    inventory = tmp_path / "hosts.yml"
    inventory.write_text(
        yaml.safe_dump({"subnet_manager": {"hosts": {"away": away, "sm1": here}, "vars": settings}})
    )

    done = kiln("audit", "-i", inventory, "--json", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    report = json.loads(done.stdout)
    assert failures(report) == {"ib.partitions", "ib.sa_paths"}
    assert statuses(report)["ib.sm_key"] == "unknown"
    assert "away was not read: " in evidence_of(report, "ib.sm_key")
    assert json.loads((tmp_path / "reports/latest.json").read_text()) == report
    audits.assert_no_key_in(done.stdout + done.stderr + (tmp_path / "reports/latest.md").read_text())
