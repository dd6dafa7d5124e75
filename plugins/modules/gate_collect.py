"""The first half of a tick, on the controller."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import enforcement
from ..module_utils.module import respond

DOCUMENTATION = """
module: gate_collect
short_description: Fetch new evidence and Slurm's state for the gate
description:
  - Reads the roster, node states, the queue and the spool's inbox on the Slurm controller. Changes nothing.
  - Fails if a partition would let a tenant use a node that the gate has not admitted.
  - A controller that does not answer is no failure. The tick is skipped.
  - For the use of the role C(kiln.cluster.burn_in).
options:
  campaign:
    description: The campaign that M(kiln.cluster.gate_open) returned.
    type: dict
    required: true
  delay:
    description: Seconds to wait first.
    type: float
    default: 0
author: The Kiln authors
"""

RETURN = """
nonce:
  description: Names this result. The gate's decision is kept under it.
  type: str
  returned: success
"""


def main() -> None:
    module = AnsibleModule(argument_spec={}, supports_check_mode=True)
    respond(module, lambda: {"snapshot": enforcement.collect()})


if __name__ == "__main__":
    main()
