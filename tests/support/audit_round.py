"""One round of the module audit_collect without Ansible, for a client of the simulator."""

from unittest import mock

from ansible_collections.kiln.cluster.plugins.module_utils.fabric import register
from ansible_collections.kiln.cluster.plugins.modules import audit_collect


def audit_round(state_folder, manager, first_round=None):
    params = {"manager": manager, "first_round": first_round, "host": "sm1", "probe_keys": False}
    with mock.patch.object(register, "PATH", state_folder / register.PATH.name):
        return audit_collect.collect(params)
