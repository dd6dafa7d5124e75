"""Which of OpenSM's options make up each control."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from .numbers import hex64
from .opensm_conf import CLASSES, DEFAULT_KEYS, Config

Keys = dict[str, int]
"""By the names of OpenSM's options, and `am_key`."""

KEYING = (*DEFAULT_KEYS, "m_key_per_port", *(f"{each}_key_enable" for each in CLASSES))
"""Managers that disagree on one of these cannot share a fabric."""

# A class key that goes from ENABLE straight to LEAVE stays on the ports, unmanaged.
LEAVE, DISABLE, ENABLE = 0, 1, 2

_PROTECTION = {"cc": "cc_key_protect_bit", "vs": "vs_key_ci_protect_bits", "n2n": "n2n_key_protect_bit"}
_ENHANCED_TRUST = {
    "sa_etm_allow_untrusted_proxy_requests": "FALSE",
    "sa_etm_allow_untrusted_guidinfo_rec": "FALSE",
    "sa_etm_allow_guidinfo_rec_by_vf": "FALSE",
    "sa_etm_max_num_mcgs": "128",
    "sa_etm_max_num_srvcs": "32",
    "sa_etm_max_num_event_subs": "32",
    "sa_check_sgid_spoofing": "TRUE",
}


@dataclass(frozen=True)
class Policy:
    """The role's variables, other than the keys."""

    protection_level: int
    m_key_lease: int
    per_port: bool
    class_keys: list[str]
    class_key_lease: int
    enhanced_trust: bool
    allow_list: bool
    managers: list[str]
    """The port GUIDs that may run a subnet manager."""
    all_managers_known: bool


@dataclass(frozen=True, repr=False)
class Control:
    wanted: bool
    options: Mapping[str, str]
    """The manager must know every one of these."""
    extras: Mapping[str, str]
    """These are set where the manager knows them."""

    def status(self, supported: set[str]) -> str:
        if not self.wanted:
            return "off"
        return "configured" if supported >= set(self.options) else "unsupported"


def interim(seed: int) -> int:
    """The M_Key of all ports until they get their own. A tenant who learns it cannot work out the seed."""
    return int.from_bytes(hashlib.sha256(f"Kiln's interim M_Key {seed}".encode()).digest()[:8], "big")


def controls(policy: Policy, keys: Keys, present: Config) -> dict[str, Control]:
    """The keys may be OpenSM's defaults, when a rotation away from those is rolled back."""
    m_key = {
        "m_key": hex64(keys["m_key"]),
        "m_key_protection_level": str(policy.protection_level if keys["m_key"] else 0),
        "m_key_lease_period": str(policy.m_key_lease),
        # Without the cache, a manager with a new key could not reach a port that holds the old one.
        "m_key_lookup": "TRUE",
    }
    per_port, trust = policy.per_port and bool(keys["m_key"]), policy.enhanced_trust
    return {
        "sm_key": Control(True, {"sm_key": hex64(keys["sm_key"])}, {"ignore_other_sm": "FALSE"}),
        "sa_key": Control(True, {"sa_key": hex64(keys["sa_key"])}, {}),
        # A key that the manager renews by itself would leave the standbys behind.
        "m_key": Control(True, m_key, {"periodic_key_update": "0"}),
        "m_key_per_port": Control(per_port, {"m_key_per_port": _flag(per_port)}, {}),
        **{f"{each}_key": _class_key(each, policy, keys, present) for each in CLASSES},
        "sm_allow_list": _allow_list(policy, present),
        "sa_enhanced_trust": Control(
            trust, {"sa_enhanced_trust_model": _flag(trust)}, _ENHANCED_TRUST if trust else {}
        ),
        "part_enforce": Control(True, {"part_enforce": "both"}, {"no_partition_enforcement": "FALSE"}),
    }


def settings(chosen: Mapping[str, Control], supported: set[str]) -> dict[str, str]:
    """Nothing of a control that the manager cannot set: upstream would accept the lines and do nothing."""
    return {
        name: value
        for control in chosen.values()
        if supported >= set(control.options)
        for name, value in {**control.options, **control.extras}.items()
        if name in supported
    }


def means(config: Config, name: str, value: str) -> bool:
    """Whether the file gives the option this value, however it is spelt."""
    if value in ("TRUE", "FALSE"):
        return config.flag(name, False) == (value == "TRUE")
    if name == "allowed_sm_guids":
        return _guids(config.text(name, "")) == _guids(value)
    if value[0].isdigit():
        return config.number(name, DEFAULT_KEYS.get(name, 0)) == int(value, 0)
    return config.text(name, "") == value


def _class_key(name: str, policy: Policy, keys: Keys, present: Config) -> Control:
    enable = f"{name}_key_enable"
    if name not in policy.class_keys or not (keys.get("key_mgr_seed") or keys["m_key"]):
        return Control(False, {enable: str(DISABLE if present.number(enable, LEAVE) else LEAVE)}, {})
    options = {
        enable: str(ENABLE),
        _PROTECTION[name]: "1",
        f"{name}_key_lease_period": str(policy.class_key_lease),
        "key_mgr_seed": hex64(keys.get("key_mgr_seed", 0)),
    }
    return Control(True, options, {})


def _allow_list(policy: Policy, present: Config) -> Control:
    if not policy.allow_list:
        return Control(False, {}, {})
    kept = set() if policy.all_managers_known else _guids(present.text("allowed_sm_guids", ""))
    guids = kept | _guids(",".join(policy.managers))
    return Control(True, {"allowed_sm_guids": ",".join(map(hex64, sorted(guids))) or "(null)"}, {})


def _guids(text: str) -> set[int]:
    return {int(word, 16) for word in re.findall(r"0[xX][0-9a-fA-F]+", text)} - {0}


def _flag(value: bool) -> str:
    return "TRUE" if value else "FALSE"
