"""Counts a node's cores and memory as Slurm does."""

from __future__ import annotations

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: node_resources
short_description: Count sockets, cores, threads and memory
description:
  - Reads the kernel's CPU topology, which is right on Arm servers too. Changes nothing.
author: The Kiln authors
"""

RETURN = """
resources:
  description: C(sockets), C(cores_per_socket), C(threads_per_core) and C(memory_mb).
  type: dict
  returned: success
"""


def resources() -> dict[str, int]:
    threads = [
        ((topology / "physical_package_id").read_text(), (topology / "thread_siblings_list").read_text())
        for topology in Path("/sys/devices/system/cpu").glob("cpu[0-9]*/topology")
    ]
    sockets, cores = len({socket for socket, _ in threads}), len(set(threads))
    return {
        "sockets": sockets,
        "cores_per_socket": cores // sockets,
        "threads_per_core": len(threads) // cores,
        "memory_mb": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20,
    }


def main() -> None:
    AnsibleModule(argument_spec={}, supports_check_mode=True).exit_json(resources=resources())


if __name__ == "__main__":
    main()
