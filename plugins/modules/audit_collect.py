"""Collects the audit's evidence on a subnet manager's host."""

from __future__ import annotations

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.audit import blinding, fabric, host
from ..module_utils.errors import KilnError
from ..module_utils.fabric.manager import Manager
from ..module_utils.module import respond

DOCUMENTATION = """
module: audit_collect
short_description: Read a subnet manager's files and its fabric for the audit
description:
  - Changes nothing. It reads the keys, and returns nothing from which one could be guessed.
  - It runs twice. The first round reads this host. The second compares keys with the other hosts, and on
    one of them reads the fabric.
  - For the use of the role C(kiln.cluster.audit).
options:
  manager:
    description: The fact C(subnet_manager_here).
    type: dict
    required: true
  first_round:
    description: What the first round gave on each host that got through it. With it, this is the second.
    type: dict
  host:
    description: This host's name in O(first_round).
    type: str
  probe_keys:
    description: Also try wrong keys. That raises traps, and makes OpenSM write its SA key to its log.
    type: bool
    default: false
author: The Kiln authors
"""


def first_round(manager: Manager) -> dict[str, Any]:
    found = host.inspect(manager)
    exponent_file, offer = blinding.offer(host.keys(manager))
    # As one string: Ansible would walk every value of a large fabric, for each task that follows.
    return {
        "host": json.dumps(found.to_json()),
        "for_peers": {"state": found.state, "exponent_file": exponent_file, "offer": offer},
    }


def second_round(manager: Manager, name: str, hosts: dict[str, Any], probe_keys: bool) -> dict[str, Any]:
    offers = {other: each["offer"] for other, each in hosts.items() if other != name}
    result = {"answers": blinding.answer(hosts[name]["exponent_file"], offers)}
    # The master's cache has the key that each port holds.
    witness = min(hosts, key=lambda each: (hosts[each]["state"] != "master", not hosts[each]["state"], each))
    if name != witness:
        return result
    try:
        return {**result, "fabric": json.dumps(fabric.inspect(manager, probe_keys).to_json())}
    except KilnError as error:
        return {**result, "no_fabric": str(error)}


def collect(params: dict[str, Any]) -> dict[str, Any]:
    manager = Manager.from_dict(params["manager"])
    if params["first_round"] is None:
        return first_round(manager)
    return second_round(manager, params["host"], params["first_round"], params["probe_keys"])


def main() -> None:
    spec = {
        "manager": {"type": "dict", "required": True},
        "first_round": {"type": "dict"},
        "host": {"type": "str"},
        "probe_keys": {"type": "bool", "default": False, "no_log": False},
    }
    module = AnsibleModule(spec, supports_check_mode=True, required_together=[("first_round", "host")])
    respond(module, lambda: collect(module.params))


if __name__ == "__main__":
    main()
