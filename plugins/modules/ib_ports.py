"""Lists a host's InfiniBand ports."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.fabric import adapters, register
from ..module_utils.module import respond

DOCUMENTATION = """
module: ib_ports
short_description: List a host's port GUIDs
description:
  - Changes nothing. A host with root can say what it likes here, so M(kiln.cluster.intake) believes it once.
options:
  path:
    description: Where the kernel lists adapters.
    type: path
    required: true
  with_register:
    description: Also return this subnet manager's copy of the pinned GUIDs.
    type: bool
    default: false
author: The Kiln authors
"""

RETURN = """
guids:
  description: The adapter of each port GUID.
  type: dict
  returned: success
register:
  description: The pinned GUIDs, or null if there are none.
  type: dict
  returned: success
"""


def report(path: Path, with_register: bool) -> dict[str, Any]:
    return {"guids": adapters.port_guids(path), "register": register.read() if with_register else None}


def main() -> None:
    spec = {"path": {"type": "path", "required": True}, "with_register": {"type": "bool", "default": False}}
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    respond(module, lambda: report(Path(module.params["path"]), module.params["with_register"]))


if __name__ == "__main__":
    main()
