"""Remembers, on the Slurm controller, in which unit each node was last seen."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import files
from ..module_utils.module import respond
from ..module_utils.parsers.text import member

DOCUMENTATION = """
module: topology
short_description: Place a cluster's nodes in the fabric's units
description:
  - Runs on a Slurm controller, and places the nodes of its C(roster_current).
  - A node that this run did not see keeps its place. Faults in the cabling are shown as warnings.
  - For the use of the role C(kiln.cluster.topology). Supports check mode.
options:
  source:
    description: Where the units come from.
    type: str
    choices: [auto, inventory, fabric, file, none]
    required: true
  file:
    description: Saved output of ibnetdiscover, on the control host.
    type: str
  plugin:
    description: Slurm's topology plugin.
    type: str
    choices: [tree, block]
    required: true
  block_sizes:
    description: Slurm's BlockSizes.
    type: list
    elements: int
    default: []
  memory:
    description: The file on the controller that keeps the placement between runs.
    type: str
    required: true
author: The Kiln authors
"""

RETURN = """
topology:
  description: The plugin, the units and the block sizes, for the filter C(kiln.cluster.topology_conf).
  type: dict
  returned: success
findings:
  description: Each fault in the cabling, with its kind, nodes and text.
  type: list
  returned: success
"""


def remember(memory: Path, units: list[Any] | None, check_mode: bool) -> dict[str, Any]:
    """Without units, only reads."""
    try:
        before = member(json.loads(memory.read_text()), "units")
    except (FileNotFoundError, ValueError):
        before = None  # The next survey of the fabric makes up for it.
    if units is not None and not check_mode:
        memory.parent.mkdir(mode=0o755, exist_ok=True)
        files.replace(memory, json.dumps({"format": 1, "units": units}, indent=1).encode())
    return {"before": before}


def main() -> None:
    # The action plugin of this name works out the units.
    spec = {"memory": {"type": "path", "required": True}, "units": {"type": "list", "elements": "dict"}}
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    params = module.params
    respond(module, lambda: remember(Path(params["memory"]), params["units"], module.check_mode))


if __name__ == "__main__":
    main()
