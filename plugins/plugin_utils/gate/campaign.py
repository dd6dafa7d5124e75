"""One run of burn_in.yml: what it demands of a node, and how long it may take."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...module_utils.checks import all_checks
from ...module_utils.checks.base import Check, Criteria
from ...module_utils.profile import Profile
from .. import profiles
from ..wording import suggestion

BURN_IN_PROFILES = {"smoke": {"rounds": 1, "dcgm_level": 2}}
DEFAULT_PROFILE = "smoke"
CONFIRMATIONS = 2


@dataclass(frozen=True)
class Campaign:
    run: str
    ledger: str
    ends_at: float
    check_names: list[str]
    rounds: int = 1
    retries: int = 4
    dcgm_level: int = 2
    record_grace_seconds: float = 120
    deadlines: dict[str, int] = field(default_factory=dict)
    site_profiles: dict[str, Any] = field(default_factory=dict)
    inventory: list[str] = field(default_factory=list)
    """The GPU nodes that ought to be in the roster."""
    tenant: str = ""
    tenant_has_root: bool = False
    adopt: str = ""
    author: str = ""

    @property
    def ledger_path(self) -> Path:
        return Path(self.ledger).expanduser()

    @cached_property
    def checks(self) -> list[Check]:
        return [check for name, check in all_checks().items() if name in ("inventory", *self.check_names)]

    @cached_property
    def criteria(self) -> dict[str, Criteria]:
        loaded = profiles.load(self.site_profiles)
        return {name: Criteria(profile, self.dcgm_level) for name, profile in loaded.items()}

    def deadline_seconds(self, check: Check, criteria: Criteria) -> int:
        return self.deadlines.get(check.name) or check.deadline_seconds(criteria)


def unknown_checks(variable: str, names: list[Any]) -> list[str]:
    checks = all_checks()
    return [
        f"{variable}: there is no check {name!r}. {suggestion(name, checks)}"
        for name in names
        if name not in checks
    ]


def unprovable(check_names: list[str], profile: Profile) -> list[str]:
    """Checks that no node of this hardware could pass, however healthy."""
    problems = []
    for check in (all_checks()[name] for name in check_names):
        if check.needs_reference and check.reference(profile).floor is None:
            lack = f"has no reference for {check.name}"
        elif not check.parts(profile):
            lack = f"has no rails for {check.name}"
        else:
            continue
        problems.append(
            f"The hardware profile {profile.name} {lack}. Give it that in kiln_hardware_profiles, "
            "or leave the check out of burn_in_checks."
        )
    return problems
