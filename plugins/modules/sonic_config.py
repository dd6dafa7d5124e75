"""Runs SONiC's `config` command, and reads its tables of ports and VLANs."""

from __future__ import annotations

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import KilnError
from ..module_utils.module import respond

DOCUMENTATION = """
module: sonic_config
short_description: Change or read the VLANs of a SONiC switch
description:
  - The switch's side of M(kiln.cluster.switch_ports). No shell sees its arguments.
options:
  commands:
    description: The arguments of each C(config) command to run, in order. Check mode runs none.
    type: list
    elements: list
    default: []
  read:
    description: The configuration to return the tables of.
    type: str
    choices: [running, saved]
author: The Kiln authors
"""

RETURN = """
tables:
  description: The tables of ports and VLANs. The rest, which holds secrets, stays on the switch.
  type: dict
  returned: with O(read)
"""

SOURCES = {"running": ["-d"], "saved": ["-j", "/etc/sonic/config_db.json"]}
TABLES = (
    "INTERFACE",
    "PORT",
    "PORTCHANNEL",
    "PORTCHANNEL_INTERFACE",
    "PORTCHANNEL_MEMBER",
    "VLAN",
    "VLAN_INTERFACE",
    "VLAN_MEMBER",
)


def run(module: AnsibleModule, program: str, arguments: list[str]) -> str:
    path = module.get_bin_path(program, opt_dirs=["/usr/local/bin"])
    if not path:
        raise KilnError(f"It has no {program}. Is it a SONiC switch?")
    # With `alias` here, SONiC would take the database's port names for aliases.
    names = {"SONIC_CLI_IFACE_MODE": "default"}
    status, out, err = module.run_command(
        [path, *arguments], environ_update=names, expand_user_and_vars=False
    )
    if status:
        last_words = (err.strip() or f"exit status {status}").splitlines()[-1]
        raise KilnError(f"`{' '.join([program, *arguments])}` failed: {last_words}")
    return str(out)


def tables(module: AnsibleModule, source: str) -> dict[str, Any]:
    try:
        database = json.loads(run(module, "sonic-cfggen", [*SOURCES[source], "--print-data"]))
        return {name: database.get(name, {}) for name in TABLES}
    except (AttributeError, ValueError):
        raise KilnError("`sonic-cfggen --print-data` printed no JSON object.") from None


def work(module: AnsibleModule) -> dict[str, Any]:
    commands, source = module.params["commands"], module.params["read"]
    for arguments in [] if module.check_mode else commands:
        run(module, "config", [str(argument) for argument in arguments])
    return {"changed": bool(commands), "tables": tables(module, source) if source else {}}


def main() -> None:
    spec = {
        "commands": {"type": "list", "elements": "list", "default": []},
        "read": {"type": "str", "choices": list(SOURCES)},
    }
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    respond(module, lambda: work(module))


if __name__ == "__main__":
    main()
