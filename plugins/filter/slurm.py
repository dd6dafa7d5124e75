"""Filters for the role slurm's templates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils import slurm_conf


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "slurm_gres": slurm_conf.gres,
            "slurm_nodes": slurm_conf.nodes,
            "slurm_settings": slurm_conf.settings,
            "slurm_tenant_partitions": slurm_conf.tenant_partitions,
            "slurm_version": slurm_conf.version_in_policy,
        }
