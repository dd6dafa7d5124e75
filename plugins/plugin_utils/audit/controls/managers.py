"""The subnet managers themselves: who they are, whether they agree, and how their hosts keep the keys."""

from __future__ import annotations

from ....module_utils.audit.host import Host
from ....module_utils.audit.settings import Settings
from ....module_utils.fabric.numbers import hex64
from ...wording import some
from ..evidence import Evidence
from ..findings import (
    Findings,
    configured,
    each_config,
    each_host,
    failed,
    needs_the_fabric,
    note,
    observed,
    unknown,
)
from ..tenancy import STRANGER
from .keys import not_supported


def key_files(evidence: Evidence) -> Findings:
    def on_host(host: Host) -> Findings:
        yield from (failed(f"{leak}.") for leak in host.exposure.leaks)
        yield from (unknown(f"Could not search {place}.") for place in host.exposure.unread)
        if not host.exposure.leaks:
            yield observed("The config, cache and logs are closed; no key is in the journal or in arguments.")

    if evidence.files_alone:
        yield unknown("A copy of a file cannot show this. audit.yml looks at the hosts.")
    yield from each_host(evidence, evidence.hosts, on_host)


def options(evidence: Evidence) -> Findings:
    def in_file(settings: Settings) -> Findings:
        yield from (failed(f"{surprise}.") for surprise in settings.surprises)
        if not settings.surprises:
            yield configured("No line is read otherwise than it looks.")
        if settings.ignored:
            yield note(f"This OpenSM ignores {', '.join(settings.ignored)}.")

    yield from each_config(evidence, in_file)


def one_master(evidence: Evidence) -> Findings:
    yield from needs_the_fabric(evidence)
    if not evidence.fabric:
        return
    managers = evidence.fabric.survey.managers
    for manager in managers:
        found = f"{evidence.port(manager.guid)} runs a subnet manager ({manager.state})"
        if manager.guid in evidence.manager_ports:
            yield unknown(f"{found}.") if manager.state == "silent" else note(f"{found}.")
        elif evidence.missed:
            yield unknown(f"{found}, and may or may not be {some(evidence.missed)}.")
        else:
            yield failed(f"{found}, and is no host of the group subnet_manager.")
    if len(evidence.masters) == 1:
        yield observed(f"One master. Subnet managers on the fabric: {len(managers)}.")
    else:
        yield failed(f"The fabric has {len(evidence.masters) or 'no'} masters.")


def standbys(evidence: Evidence) -> Findings:
    if evidence.files_alone:
        yield unknown("One host's files cannot show this. audit.yml compares the hosts.")
    others = {name: name for name in evidence.hosts if name != evidence.witness}
    if evidence.witness and not others and not evidence.missed:
        yield configured(f"{evidence.witness} has no standby, so none can differ from it.")
    yield from each_host(evidence, others, lambda name: _standby(evidence, name))


def _standby(evidence: Evidence, name: str) -> Findings:
    if not evidence.witness or name not in evidence.differing_keys:
        yield unknown("Its keys could not be compared.")
        return
    ours, theirs = evidence.hosts[name], evidence.hosts[evidence.witness]
    differing = [*evidence.differing_keys[name], *_differing_settings(ours.settings, theirs.settings)]
    named = {STRANGER, *ours.partitions.guids, *theirs.partitions.guids}
    if any(ours.partitions.table(port) != theirs.partitions.table(port) for port in named):
        differing.append("the partition file")
    if ours.pinned != theirs.pinned:
        differing.append("the register of GUIDs")
    if differing:
        yield failed(f"Differs from {evidence.witness} in {', '.join(differing)}.")
    elif ours.state == "standby":
        yield observed(f"Stands by, with the keys, settings and partitions of {evidence.witness}.")
    else:
        yield unknown(f"Has the files of {evidence.witness}, but is {ours.state or 'not running'}.")


def _differing_settings(ours: Settings, theirs: Settings) -> list[str]:
    def compared(settings: Settings) -> dict[str, object]:
        allowed = sorted(settings.allowed_sm_guids or ())
        return {**settings.options, "part_enforce": settings.part_enforce, "allowed_sm_guids": allowed}

    return [name for name, value in compared(ours).items() if value != compared(theirs)[name]]


def allow_list(evidence: Evidence) -> Findings:
    managers = evidence.fabric.survey.managers if evidence.fabric else []
    ours = {hex64(manager.guid) for manager in managers if manager.guid in evidence.manager_ports}

    def in_file(settings: Settings) -> Findings:
        allowed = settings.allowed_sm_guids
        if "allowed_sm_guids" in settings.unsupported:
            yield from not_supported(settings, "allowed_sm_guids")
        elif allowed is None:
            yield failed("allowed_sm_guids is malformed, which turns it off.")
        elif not allowed:
            yield failed("allowed_sm_guids is not set.")
        else:
            yield configured(f"allowed_sm_guids is set. Ports in it: {len(allowed)}.")
            yield from (failed(f"It leaves out our {port}.") for port in sorted(ours - set(allowed)))
            tenants = set(evidence.tenancy.tenants.values())
            for port in allowed:
                if (group := evidence.tenancy.group(int(port, 16))) in tenants:
                    yield failed(f"It allows {port}, which is in {group}.")

    yield from each_config(evidence, in_file)


def enhanced_trust(evidence: Evidence) -> Findings:
    def in_file(settings: Settings) -> Findings:
        option = settings.options
        if "sa_enhanced_trust_model" in settings.unsupported:
            yield from not_supported(settings, "sa_enhanced_trust_model")
        elif not option["sa_enhanced_trust_model"]:
            yield failed("sa_enhanced_trust_model is not TRUE.")
        else:
            yield configured("sa_enhanced_trust_model is TRUE.")
            if option["sa_etm_allow_untrusted_proxy_requests"]:
                yield note("Untrusted clients may still ask on behalf of other ports.")
            if option["sa_etm_allow_untrusted_guidinfo_rec"]:
                yield note("Untrusted clients may still set alias GUIDs.")
            if not option["sa_check_sgid_spoofing"]:
                yield note("sa_check_sgid_spoofing is not set to TRUE.")

    yield from each_config(evidence, in_file)
