"""`kiln audit` on files alone, and on a saved report."""

import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.kiln.cluster.plugins.module_utils.errors import KilnError
from ansible_collections.kiln.cluster.plugins.module_utils.fabric import partition
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit import archive, render, sources
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit.judge import judge
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit.report import Status
from ansible_collections.kiln.cluster.plugins.plugin_utils.cli.audit import audit as command
from ansible_collections.kiln.cluster.plugins.plugin_utils.cli.output import COLOURS
from support.audits import CONFIG, KEYS, assert_no_key_in, evidence_of, failures, statuses
from support.commands import CHECKOUT, kiln

PARTITIONS = """\
Default=0x7fff : ALL=limited, SELF=full, 0x91=full ;
red=0x0101, ipoib, indx0, defmember=full : 0x11, 0x12 ;
blue=0x0102, ipoib, indx0, defmember=full : 0x21, 0x22 ;
storage=0x0100 : 0x31=full, 0x11, 0x12, 0x21, 0x22 ;
"""
NVIDIA = (
    CONFIG
    + "cc_key_enable 2\nvs_key_enable 2\nn2n_key_enable 2\nkey_mgr_seed 0x61f0c3a9b84d27e5\n"
    + "allowed_sm_guids 0x90,0x91\nsa_enhanced_trust_model TRUE\n"
)
CLASSES = {"ib.cc_key", "ib.vs_key", "ib.n2n_key"}
OPEN = {"ib.partitions", "ib.default_partition"}


def hexadecimal(name):
    return f"{KEYS[name]:#018x}"


@pytest.fixture
def files(tmp_path):
    def write(config=CONFIG, partitions=PARTITIONS):
        (tmp_path / "opensm.conf").write_bytes(config.encode())
        (tmp_path / "partitions.conf").write_bytes(partitions.encode())
        return ["--opensm-conf", tmp_path / "opensm.conf", "--partitions", tmp_path / "partitions.conf"]

    return write


def run(*argv):
    return CliRunner().invoke(command, list(map(str, argv)), catch_exceptions=False)


def audit(*argv):
    done = run(*argv, "--json")
    report = json.loads(done.stdout)
    assert done.exit_code == bool(failures(report))
    assert "observed" not in {*statuses(report).values(), report["reachability"]["basis"]}
    assert_no_key_in(done.output)
    return report


def test_sound_files_are_configured_and_no_more(files):
    done = kiln("audit", *files(), "--json")
    report = json.loads(done.stdout)
    found = statuses(report)
    assert done.returncode == 0
    assert {found[f"ib.{name}"] for name in ("m_key", "sm_key", "sa_key", "partitions")} == {"configured"}
    assert {found[name] for name in (*CLASSES, "ib.am_key", "ib.sm_allow_list")} == {"unsupported"}
    assert {found[name] for name in ("ib.sa_paths", "ib.key_files", "ib.one_master")} == {"unknown"}
    assert report["reachability"]["basis"] == "configured"
    assert set(report["reachability"]["reaches"]["red"]) == {"red", "storage", "(management)"}


@pytest.mark.parametrize(
    ("old", "new", "caught_by"),
    [
        ("sm_key ", "sm_key = ", {"ib.sm_key", "ib.options"}),
        ("sa_key 0x", "sa_key ", {"ib.sa_key", "ib.options"}),
        ("sa_key ", "#sa_key ", {"ib.sa_key"}),
        ("level 2", "level 2\nsa_key 1", {"ib.sa_key", "ib.options"}),
        ("level 2", "level 0", {"ib.m_key"}),
        ("level 2", "level 2\npart_enforce in", {"ib.switch_enforcement"}),
        ("level 2", "level 2\nno_partition_enforcement TRUE", {"ib.switch_enforcement"}),
        ("level 2", "level 2\nm_key_lookup true", {"ib.options"}),
        (hexadecimal("sa_key"), hexadecimal("sm_key"), {"ib.sa_key", "ib.sm_key"}),
        (hexadecimal("sa_key"), "0", {"ib.sa_key"}),
        (hexadecimal("m_key"), "0xffffffffffffffff", {"ib.m_key"}),
        (hexadecimal("sm_key"), "0x5a5a", {"ib.sm_key"}),
        (hexadecimal("sm_key"), "0x9c41e7b09c41e7b0", {"ib.sm_key"}),
        (hexadecimal("sm_key"), "0xdeadbeefcafebabe", {"ib.sm_key"}),
        (hexadecimal("sm_key"), hex(KEYS["m_key"] + 1), {"ib.sm_key", "ib.m_key"}),
    ],
)
def test_a_flaw_in_the_config_fails_its_control_and_no_other(files, old, new, caught_by):
    assert failures(audit(*files(CONFIG.replace(old, new)))) == caught_by


@pytest.mark.parametrize(
    ("old", "new", "caught_by"),
    [
        ("\n", "\r\n", OPEN),
        (PARTITIONS, "", OPEN),
        ("0x12 ;", "0x12", OPEN),
        ("ALL=limited", "ALL=full", OPEN),
        ("0x91=full", "0x11=full", OPEN),
        ("0x0102", "0x8101", {"ib.partitions"}),
        (": 0x21", ": 0x11, 0x21", {"ib.partitions"}),
        (": 0x21", ": 0x11=limited, 0x21", {"ib.partitions"}),
        (": 0x21", ": A, 0x21", OPEN),
        (": 0x21", ": ALL, 0x21", OPEN),
        ("storage=0x0100", "storage=0x0100, defmember=full", {"ib.partitions"}),
        (PARTITIONS, PARTITIONS.splitlines()[0], {"ib.partitions"}),
    ],
)
def test_a_flaw_in_the_partitions_is_caught(files, old, new, caught_by):
    assert failures(audit(*files(partitions=PARTITIONS.replace(old, new)))) == caught_by


TWO_TENANTS = PARTITIONS.partition("storage")[0]


@pytest.mark.parametrize(
    "text",
    [
        PARTITIONS + "blue=0x0102 : 0x11, 0x12 ;\n",
        TWO_TENANTS + "blue=0x0102 : 0x11, 0x12 ;\n",
        TWO_TENANTS.replace(", 0x91=full", "").replace(": 0x21", ": ALL=limited, 0x21"),
    ],
)
def test_no_guess_explains_the_second_tenant_away(files, text):
    visiting = files(partitions=text)
    report = audit(*visiting)
    assert "ib.partitions" in failures(report)
    assert evidence_of(report, "ib.partitions").startswith("A guess: blue (0x0102) is taken for a tenant")
    assert "blue reaches red through 0x0102" in evidence_of(report, "ib.partitions")
    named = audit(*visiting, "--shared", "0x100", "--shared", "0x102")
    assert not failures(named) and "guess" not in evidence_of(named, "ib.partitions")


def test_nor_does_a_third_tenant_help_to(files):
    wanted = [
        partition.Partition("a", 0x101, frozenset({0x11}), index0=True),
        partition.Partition("b", 0x102, frozenset({0x21}), frozenset({0x11}), index0=True),
        partition.Partition("c", 0x103, frozenset({0x31}), index0=True),
    ]
    report = audit(*files(partitions=partition.render(wanted)))
    assert "ib.partitions" in failures(report) and "a reaches b" in evidence_of(report, "ib.partitions")


@pytest.mark.parametrize(("tenants", "name"), [(1, "storage"), (2, "storage"), (2, "lustre")])
def test_shared_storage_passes_and_the_guess_comes_first(files, tenants, name):
    ports = [0x11, 0x21][:tenants]
    wanted = [
        partition.Partition("Default", 0x7FFF, frozenset({0x91})),
        *(partition.Partition(f"t{port}", 0x100 + port, frozenset({port}), index0=True) for port in ports),
        partition.Partition(name, 0x100, frozenset({0x31}), frozenset(ports), index0=True),
    ]
    report = audit(*files(partitions=partition.render(wanted)))
    assert not failures(report)
    assert evidence_of(report, "ib.partitions").startswith(f"A guess: {name} (0x0100) is taken to be shared")
    assert "taken for the provider's" in evidence_of(report, "ib.default_partition").splitlines()[0]


@pytest.mark.parametrize("pkey", ["0x7fff", "0xffff"])
@pytest.mark.parametrize("order", [1, -1], ids=["after the default", "before it"])
def test_a_tenant_on_the_default_pkey_is_a_merge(files, pkey, order):
    rules = TWO_TENANTS.replace("0x0102", pkey).splitlines()[::order]
    report = audit(*files(partitions="\n".join(rules)))
    assert "ib.partitions" in failures(report) and "merged" in evidence_of(report, "ib.partitions")


def test_the_default_partition_may_have_another_name_and_several_rules(files):
    text = PARTITIONS.replace("Default", "management") + "management=0x7fff : 0x92=full ;\n"
    assert not failures(audit(*files(partitions=text)))


@pytest.mark.parametrize(("more", "caught_by"), [(125, set()), (129, {"ib.switch_enforcement"})])
def test_more_pkeys_than_a_table_holds_end_the_enforcement(files, more, caught_by):
    rules = "".join(f"s{n}={0x200 + n:#x} : 0x31=full, 0x11, 0x12 ;\n" for n in range(more))
    assert failures(audit(*files(partitions=PARTITIONS + rules))) == caught_by


def test_every_status_has_a_colour():
    assert set(Status) <= set(COLOURS)


def test_nvidias_options_count_only_on_nvidias_opensm(files):
    assert {statuses(audit(*files(NVIDIA)))[name] for name in CLASSES} == {"unsupported"}
    found = statuses(audit(*files(NVIDIA), "--sm", "nvidia"))
    assert {found[name] for name in (*CLASSES, "ib.sm_allow_list", "ib.sa_enhanced_trust")} == {"configured"}
    assert found["ib.am_key"] == "unknown"


@pytest.mark.parametrize(
    ("old", "new", "caught_by"),
    [
        ("cc_key_enable 2", "cc_key_enable 1", {"ib.cc_key"}),
        ("vs_key_enable 2", "vs_key_enable 2\nvs_key_ci_protect_bits 0", {"ib.vs_key"}),
        ("0x61f0c3a9b84d27e5", "0x1", CLASSES),
        ("0x61f0c3a9b84d27e5", "0xffffffffffffffff", set()),
        ("0x61f0c3a9b84d27e5", "0", set()),
        ("model TRUE", "model true", {"ib.sa_enhanced_trust", "ib.options"}),
        ("0x90,0x91", "0x90;0x91", {"ib.sm_allow_list"}),
        ("0x90,0x91", "0x90,0x11", {"ib.sm_allow_list"}),
    ],
)
def test_nvidias_options(files, old, new, caught_by):
    assert failures(audit(*files(NVIDIA.replace(old, new)), "--sm", "nvidia")) == caught_by


@pytest.mark.parametrize("keys", [("0x55", "0xabcdef12345"), (hexadecimal("sm_key"), "0x61f0c3a9b84d27e5")])
def test_the_report_does_not_depend_on_a_keys_value(files, keys):
    reports = [audit(*files(CONFIG.replace(hexadecimal("sm_key"), key))) for key in keys]
    one, other = (json.dumps(report).replace(report["time"], "") for report in reports)
    assert one == other


def test_either_file_alone_leaves_the_rest_unknown(files):
    options = files()
    assert [statuses(audit(*options[:2]))[name] for name in ("ib.sm_key", "ib.partitions")] == [
        "configured",
        "unknown",
    ]
    assert [statuses(audit(*options[2:]))[name] for name in ("ib.sm_key", "ib.partitions")] == [
        "unknown",
        "configured",
    ]


def test_a_policy_can_fail_other_statuses_and_a_saved_report_gives_the_same(files, tmp_path):
    saved = tmp_path / "report.json"
    saved.write_text(run(*files(), "--json").stdout)
    assert run("--saved", saved, "--json").stdout == saved.read_text()
    assert run("--saved", saved).exit_code == 0
    assert run("--saved", saved, "--fail-on", "unsupported").exit_code == 1


def test_bad_input_exits_2_and_names_the_cause(files, tmp_path):
    _, config, _, partitions = files()
    done = kiln("audit", "--opensm-conf", config, "--partitions", tmp_path / "absent")
    assert done.returncode == 2 and "absent" in done.stderr and "opens the whole fabric" in done.stderr
    (tmp_path / "other.json").write_text('{"format": 1, "controls": [7]}')
    for options, cause in [
        (["--opensm-conf", partitions, "--partitions", config], "no partition file"),
        (["--opensm-conf", tmp_path], "Is a directory"),
        (["--partitions", partitions, "--shared", "storage"], "--shared"),
        (["--saved", config], "no audit report"),
        (["--saved", tmp_path / "other.json"], "no audit report"),
        (["-i", tmp_path / "absent"], "no inventory"),
    ]:
        with pytest.raises(KilnError, match=cause):
            run(*options)
    for options in (
        [],
        ["--saved", config, "--partitions", partitions],
        ["--saved", config, "--sm", "nvidia"],
    ):
        assert run(*options).exit_code == 2


def test_reports_are_private_and_stay_out_of_the_checkout(files, tmp_path):
    report = judge(sources.from_files(*files()[1::2], "upstream"))
    saved = archive.save(report, tmp_path / "reports")
    assert archive.load(saved) == report
    assert [path.stat().st_mode & 0o777 for path in saved.parent.iterdir()] == [0o600] * 4
    with pytest.raises(KilnError, match="audit_folder"):
        archive.save(report, CHECKOUT / "reports")


WORDS = [
    *PARTITIONS.replace(",", " , ").split(),
    "\n",
    "=",
    "ALL",
    "x=0x5",
    "(management)=0x6",
    "=0x7",
    "\x1b",
]


@given(words=st.lists(st.sampled_from(WORDS), max_size=12), at=st.integers(0, 4))
def test_no_partition_file_breaks_the_report(tmp_path_factory, words, at):
    path, lines = tmp_path_factory.getbasetemp() / "partitions.conf", PARTITIONS.splitlines()
    path.write_text("\n".join([*lines[:at], " ".join(words), *lines[at:]]))
    report = judge(sources.from_files(None, path, "upstream"))
    assert "\x1b" not in render.markdown(report) + render.summary(report)
