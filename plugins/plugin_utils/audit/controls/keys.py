"""The fabric's keys."""

from __future__ import annotations

from ....module_utils.audit.fabric import Fabric
from ....module_utils.audit.settings import PROTECT_BITS, Settings
from ....module_utils.fabric.survey import Port, Switch
from ..evidence import Evidence
from ..findings import (
    Findings,
    blind_spots,
    configured,
    each_config,
    failed,
    note,
    observed,
    unknown,
    unsupported,
)

ENABLED = 2
READS_NEED_THE_KEY = 2
_FLAWS = {"zero": "is 0, which protects nothing", "default": "has OpenSM's default", "weak": "is weak"}


def m_key(evidence: Evidence) -> Findings:
    def in_file(settings: Settings) -> Findings:
        yield from _key(settings, "m_key")
        level, lease = (settings.options[f"m_key_{name}"] for name in ("protection_level", "lease_period"))
        if settings.keys["m_key"] == "zero":
            return
        if not level:
            yield failed("m_key_protection_level is 0, so a port shows its key to whoever asks.")
        elif level < READS_NEED_THE_KEY:
            yield note("At protection level 1 a tenant can still map the fabric.")
        if lease:
            yield note(f"A port gives its key away {lease} s after a wrong one, unless a manager sweeps it.")
        if not settings.options["m_key_per_port"] or settings.flavour != "nvidia":
            yield note("All ports have the same key.")

    yield from each_config(evidence, in_file)
    yield from blind_spots(evidence)
    if evidence.fabric:
        yield from _m_key_in_force(evidence, evidence.fabric)


def _m_key_in_force(evidence: Evidence, fabric: Fabric) -> Findings:
    everything: dict[int, Port | Switch] = {**fabric.survey.ports, **fabric.survey.switches}
    if evidence.simulated and not any(each.protect_bits or each.keyed for each in everything.values()):
        yield note("The simulator stores no M_Key, so it cannot show one in force.")
        return
    keyless = set(fabric.keyless or ())
    for guid, each in everything.items():
        if not (each.protect_bits and each.keyed):
            lacks = "ProtectBits 0" if not each.protect_bits else "no M_Key"
            yield failed(f"{evidence.port(guid)} has {lacks}.")
        elif each.protect_bits >= READS_NEED_THE_KEY and guid in keyless and guid != fabric.survey.own_port:
            yield failed(f"{evidence.port(guid)} answered a read without the key.")
    if guarded := [guid for guid, each in everything.items() if each.protect_bits and each.keyed]:
        yield observed(f"{len(guarded):,} of {len(everything):,} ports and switches hold a protected key.")
    if fabric.keyless is not None:
        yield note(f"{len(everything.keys() - keyless):,} answered a read with the key, and none without.")


def sm_key(evidence: Evidence) -> Findings:
    def in_file(settings: Settings) -> Findings:
        yield from _key(settings, "sm_key")
        if settings.keys["m_key"] == "zero" or not settings.options["m_key_protection_level"]:
            yield note("Without a protected M_Key, OpenSM tells its sm_key to whoever asks: see ib.m_key.")

    yield from each_config(evidence, in_file)


def sa_key(evidence: Evidence) -> Findings:
    yield from each_config(evidence, lambda settings: _key(settings, "sa_key"))
    if not evidence.fabric:
        yield from blind_spots(evidence)
    elif not (trusts := evidence.fabric.sa_trusts):
        yield note("No key was tried on the SA. audit_probe_keys does that.")
    elif trusts["none"]:
        yield failed("The SA answered a privileged query that had no key.")
    elif trusts["default"]:
        yield failed("The SA answered a privileged query that had the default key.")
    elif None in trusts.values():
        yield unknown("The SA gave no clear answer.")
    elif not trusts["configured"]:
        yield failed(f"The SA ignores the key in {evidence.witness}'s file: another one is in force.")
    else:
        yield observed("The SA answered its key, ignored the default key, and refused a query with none.")


def class_key(name: str, evidence: Evidence) -> Findings:
    enable, protect = f"{name}_key_enable", PROTECT_BITS[name]

    def in_file(settings: Settings) -> Findings:
        if enable in settings.unsupported:
            yield from not_supported(settings, enable)
        elif settings.options[enable] != ENABLED:
            yield failed(f"{enable} is not 2, the only value that installs keys.")
        elif not settings.options[protect]:
            yield failed(f"{protect} is 0, which leaves the keys readable.")
        else:
            seed = "m_key" if settings.keys.get("key_mgr_seed", "zero") == "zero" else "key_mgr_seed"
            yield configured(f"{enable} is 2, and the keys come from {seed}.")
            yield from (finding for finding in _key(settings, seed) if finding.status == "failed")

    yield from each_config(evidence, in_file)


def am_key(evidence: Evidence) -> Findings:
    def in_file(settings: Settings) -> Findings:
        if "am_key" in settings.keys:
            yield from _key(settings, "am_key")
        elif settings.flavour == "upstream":
            yield unsupported("The key is set by sharp_am, which needs NVIDIA's OpenSM.")
        else:
            yield unknown("The key is in sharp_am's file, and no such file with that option was read.")

    yield from each_config(evidence, in_file)


def not_supported(settings: Settings, option: str) -> Findings:
    if option in settings.ignored:
        yield unsupported(f"The file sets {option}, which this OpenSM does not have, and ignores.")
    else:
        yield unsupported(f"This OpenSM has no option {option}.")


def _key(settings: Settings, name: str) -> Findings:
    grade = settings.keys[name]
    if grade in _FLAWS:
        yield failed(f"{name} {_FLAWS[grade]}.")
    elif settings.reused[name]:
        yield failed(f"{name} is the same as {' and '.join(settings.reused[name])}, or nearly.")
    elif grade == "random":
        yield configured(f"{name} is drawn at random by the subnet manager.")
    else:
        yield configured(f"{name} is set, and is no default, not weak and not reused.")
    yield from (note(line) for line in settings.surprises if f": {name} " in line)
