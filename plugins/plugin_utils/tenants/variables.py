"""Takes the site from a task's variables, believing only the inventory.

Ansible lets a host's facts override the inventory's variables, and a tenant with root chooses those facts.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError

from ...module_utils.errors import KilnError
from ..action import plain
from ..hosts import site_hosts
from . import reading
from .model import Site

SITE_WIDE = (
    *("kiln_tenants", "kiln_shared_storage", "kiln_cluster", "kiln_spool"),
    *("kiln_hardware_profiles", "kiln_ipoib_mtu"),
)
PER_HOST = (
    *("kiln_guids", "kiln_host_number", "kiln_ipoib_adapters"),
    *("kiln_hardware", "kiln_address", "ansible_host"),
)


def site_of(task_vars: Mapping[str, Any]) -> Site:
    groups, hostvars = plain(task_vars["groups"]), task_vars["hostvars"]
    hosts = site_hosts(groups)
    variables = {host: _per_host(hostvars[host]) for host in hosts}
    if hosts:
        variables[hosts[0]].update(_site_wide(hostvars, [*groups.get("subnet_manager", ()), *hosts]))
    return reading.read(groups, variables)


def _per_host(variables: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for name in set(PER_HOST) - _forged(variables):
        # An address may be a template that waits for facts.
        with suppress(AnsibleError, KeyError):
            values[name] = plain(variables[name])
    return values


def _site_wide(hostvars: Mapping[str, Any], hosts: list[str]) -> dict[str, Any]:
    for variables in map(hostvars.__getitem__, hosts):
        if not _forged(variables):
            return {name: plain(variables[name]) for name in SITE_WIDE if name in variables}
    raise KilnError(
        "Every host's facts hold variables of Kiln's. Clear the fact cache, and look into those hosts."
    )


def _forged(variables: Mapping[str, Any]) -> set[str]:
    facts = variables.get("ansible_facts", ()) if constants.INJECT_FACTS_AS_VARS else ()
    return {name for name in facts if name.startswith("kiln_")}
