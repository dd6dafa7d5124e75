"""The second half of a tick, on the controller."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import enforcement
from ..module_utils.module import respond

DOCUMENTATION = """
module: gate_enforce
short_description: Carry out the gate's decision
description:
  - Admits, drains and submits jobs as the callback C(kiln.cluster.gate) decided for one result of
    M(kiln.cluster.gate_collect). Fails, and changes nothing, if the callback left no such decision.
  - For the use of the role C(kiln.cluster.burn_in).
options:
  nonce:
    description: The nonce that M(kiln.cluster.gate_collect) returned.
    type: str
    required: true
  environment:
    description: The whole environment of the burn-in jobs.
    type: dict
    required: true
author: The Kiln authors
"""

RETURN = """
over:
  description: Whether the campaign has finished or run out of time.
  type: bool
  returned: success
news:
  description: What changed in this tick, a line each.
  type: list
  elements: str
  returned: success
"""


def main() -> None:
    # The action plugin of this name supplies the orders.
    required_dict = {"type": "dict", "required": True}
    module = AnsibleModule(argument_spec={"orders": required_dict, "environment": required_dict})
    respond(module, lambda: enforcement.enforce(module.params["orders"], module.params["environment"]))


if __name__ == "__main__":
    main()
