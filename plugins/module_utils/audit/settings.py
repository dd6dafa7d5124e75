"""What an opensm.conf means for security. Of a key it says only whether it will do."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..fabric import numbers
from ..fabric.key_strength import alike, weakness
from ..fabric.opensm_conf import CLASSES, DEFAULT_KEYS, Config

NVIDIA_ONLY = (*(f"{each}_key_enable" for each in CLASSES), "allowed_sm_guids", "sa_enhanced_trust_model")
PROTECT_BITS = {"cc": "cc_key_protect_bit", "vs": "vs_key_ci_protect_bits", "n2n": "n2n_key_protect_bit"}
# With their defaults. NVIDIA's sources disagree on that of sa_check_sgid_spoofing, so it must be written.
FLAGS = {
    "allow_both_pkeys": False,
    "m_key_per_port": False,
    "sa_check_sgid_spoofing": False,
    "sa_enhanced_trust_model": False,
    "sa_etm_allow_untrusted_guidinfo_rec": True,
    "sa_etm_allow_untrusted_proxy_requests": True,
}


@dataclass(frozen=True)
class Settings:
    flavour: str
    keys: dict[str, str]
    """By option: zero, default, weak, random (drawn by the subnet manager) or set."""
    reused: dict[str, list[str]]
    """For each key, the others that have its value, or nearly."""
    options: dict[str, int]
    part_enforce: str
    allowed_sm_guids: list[str] | None
    """None if the list is malformed."""
    unsupported: list[str]
    ignored: list[str]
    """The unsupported options that the file sets all the same."""
    surprises: list[str]


def keys_of(config: Config, flavour: str) -> dict[str, int]:
    names = [name for name in DEFAULT_KEYS if flavour == "nvidia" or name != "key_mgr_seed"]
    return {name: config.number(name, DEFAULT_KEYS[name]) for name in names}


def describe(
    config: Config, flavour: str, keys: dict[str, int], supported: Collection[str] | None
) -> Settings:
    """Without the options that the installed program knows, they are taken from its flavour."""
    if supported is None:
        supported = NVIDIA_ONLY if flavour == "nvidia" else ()
    unsupported = [name for name in NVIDIA_ONLY if name not in supported]
    options = _options(config, flavour)
    seeds = ["key_mgr_seed", *(["m_key"] if flavour == "nvidia" and options["m_key_per_port"] else [])]
    grades = {name: _grade(name, key, name in seeds) for name, key in keys.items()}
    chosen = {name: key for name, key in keys.items() if grades[name] in ("weak", "set")}
    return Settings(
        flavour=flavour,
        keys=grades,
        reused={
            name: [each for each in chosen if each != name and alike(chosen[each], key)]
            for name, key in keys.items()
        },
        options=options,
        part_enforce=_part_enforce(config),
        allowed_sm_guids=_guids(config.text("allowed_sm_guids", "")),
        unsupported=unsupported,
        ignored=[name for name in unsupported if config.has(name)],
        surprises=config.surprises,
    )


def _grade(name: str, key: int, is_seed: bool) -> str:
    if key == numbers.ALL_ONES and is_seed:
        return "random"
    if key in (0, DEFAULT_KEYS.get(name)):
        return "default" if key else "zero"
    return "weak" if weakness(key) else "set"


def _options(config: Config, flavour: str) -> dict[str, int]:
    """Each is narrow, so that a key on the wrong line cannot get out."""
    level = config.number("m_key_protection_level", 0)
    return {
        **{name: config.flag(name, default) for name, default in FLAGS.items()},
        **{f"{each}_key_enable": min(config.number(f"{each}_key_enable", 0), 3) for each in CLASSES},
        **{name: config.number(name, 1) != 0 for name in PROTECT_BITS.values()},
        # NVIDIA's raises it once there is an M_Key.
        "m_key_protection_level": level or (2 if flavour == "nvidia" else 0),
        "m_key_lease_period": config.number("m_key_lease_period", 0),
    }


def _part_enforce(config: Config) -> str:
    """OpenSM takes a word that it does not know for `both`."""
    if config.flag("no_partition_enforcement", False):
        return "off"
    mode = config.text("part_enforce", "both")
    return mode if mode in ("in", "out", "off") else "both"


def _guids(text: str) -> list[str] | None:
    words = text.split(",") if text else []
    try:
        listed = [numbers.hex64(numbers.guid(word)) for word in words if word.strip().startswith("0x")]
    except ValueError:
        return None
    return listed if len(listed) == len(words) else None
