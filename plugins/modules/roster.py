"""Keeps the list of the cluster's hosts on the controller."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import controller, roster
from ..module_utils.module import respond

DOCUMENTATION = """
module: roster
short_description: Publish the cluster's hosts on the Slurm controller
description:
  - Records each host's address, and each GPU node's hardware profile, cores and memory.
  - A host that this run did not reach keeps its entry. A node that is admitted cannot be dropped.
  - For the use of the role C(kiln.cluster.roster). Supports check mode.
options:
  cluster:
    description: The cluster's name.
    type: str
    required: true
  spool:
    description: Where burn-in jobs publish their evidence.
    type: str
    required: true
author: The Kiln authors
"""

RETURN = """
roster:
  description: The roster as published.
  type: dict
  returned: success
"""


def publish(declared: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    before = controller.read_roster()
    after = roster.merge(before, declared, controller.Admission.read().nodes)
    if after != before and not check_mode:
        with controller.lock():
            controller.write_roster(after)
    return {"changed": after != before, "roster": after}


def main() -> None:
    # The action plugin of this name gathers what the inventory declares.
    spec = {"declared": {"type": "dict", "required": True}}
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    respond(module, lambda: publish(module.params["declared"], module.check_mode))


if __name__ == "__main__":
    main()
