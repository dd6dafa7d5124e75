"""What is written for each kind of subnet manager. NVIDIA's OpenSM, UFM and sharp_am are stand-ins."""

from dataclasses import replace

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.errors import KilnError
from ansible_collections.kiln.cluster.plugins.module_utils.fabric import opensm_conf, opensm_log
from support.key_role import NEW, OLD, assert_in_force, keyed, run, start
from support.m_key_double import NVIDIA, FabricDouble

STAND_IN_GV_CFG = """\
[SubnetManager]
# The seed.
global_m_key_seed = 0x0000000000000000
m_key_per_port = false
#randomize_sa_key = true
default_membership: full
sm_priority = 15
"""
STAND_IN_SHARP_AM_CFG = "# The name below is made up.\n# made_up_am_key 0x0\nlog_verbosity 3\n"


def with_files(fabric, kind="opensm", **texts):
    host = fabric.hosts["sm1"]
    for name, text in texts.items():
        (host.folder / name).write_text(text)
    host.manager = replace(host.manager, kind=kind, **{name: host.folder / name for name in texts})
    host.enabled = True
    start(fabric)
    host.calls.clear()
    return host


@pytest.fixture
def nvidia(tmp_path):
    return FabricDouble(tmp_path, NVIDIA, managers=1)


def test_upstream_gets_no_line_that_it_would_ignore(tmp_path):
    fabric = keyed(FabricDouble(tmp_path))
    controls = run(fabric, OLD)[0]["sm1"].controls
    done = {name for name, status in controls.items() if status != "unsupported"}
    assert done == {"sm_key", "sa_key", "m_key", "part_enforce"}
    assert set(fabric.hosts["sm1"].manager.settings().values) <= set(fabric.options)


def test_policy_stops_the_run_before_any_change(tmp_path):
    fabric = FabricDouble(tmp_path)
    with pytest.raises(KilnError, match=r"vs_key is unsupported on sm1, .* am_key is unsupported on sm2"):
        run(fabric, OLD, required=["m_key", "vs_key", "am_key"])
    assert fabric.effects == 0


def test_nvidias_opensm_gets_every_control(nvidia):
    config = keyed(nvidia).hosts["sm1"].loaded
    assert [config.number(f"{each}_key_enable", 0) for each in ("cc", "vs", "n2n")] == [2, 2, 2]
    assert config.number("vs_key_ci_protect_bits", 0) == config.number("n2n_key_protect_bit", 0) == 1
    assert config.flag("m_key_per_port", False) and config.flag("sa_enhanced_trust_model", False)
    assert not config.flag("sa_etm_allow_untrusted_proxy_requests", True)
    assert_in_force(nvidia, OLD)


def test_a_class_key_that_is_turned_off_leaves_the_ports(nvidia):
    run(keyed(nvidia), OLD, class_keys=["cc"])
    assert {port.class_seed for port in nvidia.ports.values()} == {0}


def test_a_key_that_the_manager_can_use_must_be_given(nvidia):
    with_files(nvidia, am_config=STAND_IN_SHARP_AM_CFG)
    for name, variable in (("key_mgr_seed", "ib_keys_seed"), ("am_key", "ib_keys_am_key")):
        with pytest.raises(KilnError, match=f"Set {variable}"):
            run(nvidia, {each: key for each, key in OLD.items() if each != name})


def test_the_am_key_goes_under_the_name_in_the_installed_file(nvidia):
    host = with_files(nvidia, am_config=STAND_IN_SHARP_AM_CFG)
    run(nvidia, OLD)
    wanted = f"{STAND_IN_SHARP_AM_CFG}made_up_am_key {OLD['am_key']:#018x}\n"
    assert host.manager.am_config.read_text() == wanted and host.manager.am_config.stat().st_mode & 0o007 == 0
    assert host.calls.count("try-restart sharp_am.service") == 1
    with pytest.raises(KilnError, match="another ib_keys_am_key"):
        run(nvidia, {**OLD, "am_key": NEW["am_key"]})


@pytest.mark.parametrize(
    "text", ["log_verbosity 3\n", "# Set am_key to taste.\n", "am_key 0\nold_am_key 0\n"]
)
def test_the_am_options_name_is_never_guessed(nvidia, text):
    host = with_files(nvidia, am_config=text)
    with pytest.raises(KilnError, match="does not guess"):
        run(nvidia, OLD)
    assert not host.manager.settings().has("m_key")


def test_ufms_two_files_are_kept_equal_and_it_is_restarted(nvidia):
    host = with_files(nvidia, "ufm", gv_config=STAND_IN_GV_CFG, am_config=STAND_IN_SHARP_AM_CFG)
    for keys in (OLD, NEW):
        run(nvidia, keys, rotate=keys is NEW)
        assert host.manager.gv_config.read_text().splitlines()[2:] == [
            f"global_m_key_seed = {keys['m_key']:#018x}",
            "m_key_per_port = true",
            "randomize_sa_key = false",
            "default_membership = limited",
            "sm_priority = 15",
        ]
        assert_in_force(nvidia, keys)
    assert {call.split()[0] for call in host.calls} == {"stop", "start"}
    assert not any(run(nvidia, NEW)[1].steps.values())


def test_an_m_key_in_gv_cfg_alone_is_live(nvidia):
    with_files(nvidia, "ufm", gv_config=STAND_IN_GV_CFG.replace("0x0000000000000000", "0x126"))
    with pytest.raises(KilnError, match="another ib_keys_m_key"):
        run(nvidia, OLD)


def test_a_gv_cfg_that_lacks_a_setting_is_refused(nvidia):
    with_files(nvidia, "ufm", gv_config="[SubnetManager]\nglobal_m_key_seed = 0\n")
    with pytest.raises(KilnError, match="no line for default_membership"):
        run(nvidia, OLD)


def test_a_damaged_record_is_named_and_not_quoted(nvidia):
    record = keyed(nvidia).hosts["sm1"].folder / "keys.json"
    record.write_text(record.read_text()[:-9])
    with pytest.raises(KilnError, match=r"keys\.json is damaged") as refusal:
        run(nvidia, OLD)
    assert str(OLD["sm_key"]) not in str(refusal.value)


def test_findings_hold_no_key(nvidia):
    said = repr(run(keyed(nvidia), NEW, rotate=True))
    assert not [key for key in (*OLD.values(), *NEW.values()) if f"{key:x}" in said or str(key) in said]


def test_an_edit_keeps_the_sites_lines_and_leaves_one_of_ours():
    before = b"# sm_key 5\nSM_KEY=7\nlmc 2 # \xff\nsm_key 8\nm_key_lookup FALSE"
    after = opensm_conf.edit(before, {"sm_key": "0x9", "m_key": "0xa"})
    assert after == b"# sm_key 5\nsm_key 0x9\nlmc 2 # \xff\nm_key_lookup FALSE\nm_key 0xa\n"


@pytest.mark.parametrize(
    ("line", "surprise"),
    [
        ("sm_key = 0x55aa", "line 2: sm_key is ignored"),
        ("sm_key=0x55aa", "line 2: sm_key is ignored"),
        ("sm_key 55aa", "line 2: sm_key is ignored"),
        ("sm_key 05501", "line 2: sm_key is read as octal"),
        ("m_key_lookup true", "line 2: m_key_lookup is read as FALSE"),
        ("sa_key 0x55aa", "line 2: sa_key overrides"),
        ("#" * 1022 + "sm_key 0x55aa", "line 2: OpenSM cuts it"),
    ],
)
def test_a_surprise_names_the_line_but_not_the_value(line, surprise):
    [found] = opensm_conf.read(f"sa_key 2\n{line}\n55aa\n".encode()).surprises
    assert found.startswith(surprise) and "55" not in found


def test_a_quoted_log_holds_no_key(tmp_path):
    key = OLD["sa_key"]
    spellings = f"{key:#018x} {key:X} 0X{key:x} {key} 0x5a5a"
    (tmp_path / "log").write_text(f"Dec 25 [1B2B] 0x01 -> ERR 1A04: is {spellings}\n")
    assert opensm_log.last_errors(tmp_path / "log") == "\n  ERR 1A04: is ... ... ... ... ..."


def test_only_a_new_sweep_counts_even_in_a_log_begun_afresh(tmp_path):
    log = tmp_path / "log"
    log.write_text("1 -> SUBNET UP\n")
    follower = opensm_log.Follower(log)
    assert not follower.has_settled()
    log.write_text("2 -> Entering STANDBY state\n2 -> Entering MASTER state\n")
    assert not follower.has_settled()
    log.write_text("3 -> SUBNET UP\n")
    assert follower.has_settled()
