"""One step of partitioning a fabric, on a subnet manager's host."""

from __future__ import annotations

import shutil
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import KilnError
from ..module_utils.fabric import partitioning, read_back, register, survey
from ..module_utils.fabric.manager import Manager
from ..module_utils.fabric.numbers import hex64
from ..module_utils.fabric.partition import Partition
from ..module_utils.module import respond

DOCUMENTATION = """
module: ib_partitions
short_description: Give each tenant an InfiniBand partition, and read it back from the ports
description:
  - For the use of the role C(kiln.cluster.ib_partitions). Supports check mode and diffs.
options:
  step:
    description:
      - V(start) starts OpenSM if it does not run, with the partitions in place.
      - V(apply) acts on the master alone, or through UFM's API. It rolls back if the ports disagree.
      - V(record) gives the standbys the same file, and every manager the pinned GUIDs.
    type: str
    choices: [start, apply, record]
    required: true
  take_over:
    description: Replace a file of partitions that Kiln did not write, keeping a copy.
    type: bool
    default: false
  seconds:
    description: How long the ports may disagree after a sweep.
    type: float
    default: 60
author: The Kiln authors
"""

RETURN = """
cabling:
  description: Where each pinned port is plugged in. Only the master returns it.
  type: list
  returned: success
"""


class Surveyed(Manager):
    def look(self) -> survey.Survey:
        return survey.take(self.keyring(), self.port_guid)

    def restart(self) -> None:
        self.stop(disable=False)
        self.start()


class Step:
    def __init__(self, params: dict[str, Any], check_mode: bool) -> None:
        self._params, self._check_mode = params, check_mode
        self._manager = Surveyed.from_dict(params["manager"])
        self._wanted = [Partition.from_json(each) for each in params["partitions"]]
        self._text = partitioning.checked_text(self._wanted)
        self._before = partitioning.content(self._manager.partitions)

    def start(self) -> dict[str, Any]:
        if self._params["absent"] and (
            self._before != self._text or register.read() != self._params["register"]
        ):
            raise KilnError(
                f"The partitions must change, but the subnet manager {', '.join(self._params['absent'])} is "
                "out of reach, and would bring the old ones back on taking over. Mend it, or switch it off "
                "for good and take it out of the group subnet_manager."
            )
        if self._manager.kind == "ufm":
            return {}
        self._take_over()
        stopped = not self._manager.is_running()
        # A file of ours has been seen in force, and the new one has not.
        replace = stopped and not (
            partitioning.is_ours(self._before) and partitioning.is_closed(self._before)
        )
        if not self._check_mode:
            if replace:
                partitioning.write(self._manager.partitions, self._text)
            self._manager.start()
        return {"changed": stopped, **(self._diff() if replace else {})}

    def apply(self) -> dict[str, Any]:
        if self._manager.state() != "master":
            return {}
        found = self._manager.look()
        outdated = self._before != self._text or any(read_back.mismatches(found, self._wanted))
        if outdated and not self._check_mode:
            found = partitioning.put_in_force(self._manager, self._wanted, found, self._params["seconds"])
        return {"changed": outdated, **self._diff(), **_cabling(found)}

    def read_back(self) -> dict[str, Any]:
        """After UFM has been told. Other people's partitions may stand beside the tenants'."""
        seconds = 0 if self._check_mode else self._params["seconds"]
        found, wrong = read_back.awaited(self._manager.look, self._wanted[1:], seconds, listed_only=True)
        return {"wrong": wrong, **_cabling(found)}

    def record(self) -> dict[str, Any]:
        outdated = self._manager.kind != "ufm" and self._before != self._text
        unrecorded = register.read() != self._params["register"]
        if outdated and not self._check_mode:
            partitioning.write(self._manager.partitions, self._text)
        if unrecorded and not self._check_mode:
            register.write(self._params["register"])
        return {"changed": outdated or unrecorded}

    def _take_over(self) -> None:
        if (objection := self._objection()) and not self._params["take_over"]:
            raise KilnError(f"{objection}, or set ib_partitions_take_over to cut them off.")
        if objection and not self._check_mode:
            shutil.copy2(self._manager.partitions, f"{self._manager.partitions}.before-kiln")

    def _objection(self) -> str | None:
        """To replacing a file whose ports no register accounts for."""
        path = self._manager.partitions
        if register.read():
            return None
        if partitioning.is_someone_elses(self._before):
            return f"{path} has partitions that Kiln did not write. Describe their ports in the inventory"
        begun_afresh = self._params["register"]["generation"] == 1
        if begun_afresh and (dropped := partitioning.dropped_ports(self._before, self._text)):
            return (
                f"{register.PATH} is missing, and this run cannot place {len(dropped)} of the ports in "
                f"{path}. Restore that file, or run on all hosts and give kiln_guids where it asks"
            )
        return None

    def _diff(self) -> dict[str, Any]:
        before = (self._before or b"").decode(errors="replace")
        return (
            {"diff": {"before": before, "after": self._text.decode()}} if self._before != self._text else {}
        )


def _cabling(found: survey.Survey) -> dict[str, Any]:
    plugged = [port for port in found.ports.values() if port.switch]
    return {
        "ports": {hex64(port.guid): [hex64(port.switch or 0), port.switch_port] for port in plugged},
        "switch_links": [list(map(hex64, link)) for link in found.switch_links],
    }


def main() -> None:
    # The action plugin of this name works these out.
    spec = {
        "step": {"type": "str", "required": True, "choices": ["start", "apply", "read_back", "record"]},
        "manager": {"type": "dict", "required": True},
        "partitions": {"type": "list", "elements": "dict", "required": True},
        "register": {"type": "dict", "required": True},
        "absent": {"type": "list", "elements": "str", "required": True},
        "take_over": {"type": "bool", "required": True},
        "seconds": {"type": "float", "required": True},
    }
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    respond(module, lambda: getattr(Step(module.params, module.check_mode), module.params["step"])())


if __name__ == "__main__":
    main()
