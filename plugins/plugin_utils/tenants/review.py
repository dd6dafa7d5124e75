"""What the preflight holds against a site as a whole, and against a run on a part of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..hosts import Groups
from ..wording import some
from . import reading
from .model import Site


def problems(groups: Groups, variables: reading.Variables, in_run: set[str]) -> Iterator[str]:
    try:
        site = reading.read(groups, variables)
    except reading.SiteError as error:
        yield from error.problems
    else:
        yield from _limit_problems(site, in_run)
        yield from _munge_problems(site, variables)


def _limit_problems(site: Site, in_run: set[str]) -> Iterator[str]:
    for tenant in site.tenants.values():
        if tenant.controller not in in_run and in_run.intersection(tenant.hosts):
            yield f"--limit leaves out the controller of {tenant.name}. Add `,{tenant.controller}` to it."
    if 0 < len(in_run.intersection(site.subnet_managers)) < len(site.subnet_managers):
        yield "--limit splits the subnet managers, which must stay alike. Add `,subnet_manager` to it."


def _munge_problems(site: Site, variables: reading.Variables) -> Iterator[str]:
    users: dict[str, set[str]] = defaultdict(set)
    for host, tenant in site.tenant_of.items():
        users[variables[host].get("munge_key", "")].add(tenant.name)
    for key, names in users.items():
        if key and len(names) > 1:
            yield f"{some(sorted(names))} have the same munge_key, so each could act as the other's users."
