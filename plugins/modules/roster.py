"""Keeps the list of the cluster's hosts on the controller."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import controller, roster
from ..module_utils.module import respond

DOCUMENTATION = """
module: roster
short_description: Publish a tenant's hosts on its Slurm controller
description:
  - Records each host's address, and each GPU node's hardware profile, cores and memory.
  - A host that this run did not reach keeps its entry. A node that is admitted cannot be dropped.
  - For the use of the role C(kiln.cluster.roster). Supports check mode.
author: The Kiln authors
"""

RETURN = """
roster:
  description: The roster as published.
  type: dict
  returned: success
"""


def publish(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    before, admitted = controller.read_roster(), controller.Admission.read().nodes
    after = roster.merge(before, params["declared"], admitted, set(params["elsewhere"]), params["unconfined"])
    if after != before and not check_mode:
        with controller.lock():
            controller.write_roster(after)
    return {"changed": after != before, "roster": after}


def main() -> None:
    # The action plugin of this name gathers what the inventory declares.
    names = {"type": "list", "elements": "str", "required": True}
    spec = {"declared": {"type": "dict", "required": True}, "elsewhere": names, "unconfined": names}
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    respond(module, lambda: publish(module.params, module.check_mode))


if __name__ == "__main__":
    main()
