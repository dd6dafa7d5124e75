"""The filter that turns the fact topology_current into topology.conf."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils.topology import conf


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"topology_conf": conf.for_slurm}
