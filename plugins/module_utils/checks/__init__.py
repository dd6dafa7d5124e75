"""The checks. Each file here that defines `CHECKS` adds its checks to Kiln."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from .base import Check


@cache
def all_checks() -> dict[str, Check]:
    """By name, shortest first."""
    modules = (importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    checks = [check for module in modules for check in getattr(module, "CHECKS", ())]
    return {check.name: check for check in sorted(checks, key=lambda check: (check.order, check.name))}
