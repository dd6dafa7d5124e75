"""Lets hosts go that are moving to another tenant."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import respond
from ..module_utils.release import release

DOCUMENTATION = """
module: release
short_description: Take hosts that now belong to another tenant out of this Slurm cluster
description:
  - Runs on a Slurm controller, for the hosts that this run has reached. One that runs a job stays.
  - For the use of the role C(kiln.cluster.intake). Supports check mode.
author: The Kiln authors
"""

RETURN = """
released:
  description: The hosts that left.
  type: list
  returned: success
holding:
  description: Every node that the cluster's tenant can still use.
  type: list
  returned: success
"""


def main() -> None:
    # The action plugin of this name works out who is leaving.
    spec = {
        "cluster": {"type": "str", "required": True},
        "leaving": {"type": "list", "elements": "str", "required": True},
    }
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    respond(module, lambda: release(**module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
