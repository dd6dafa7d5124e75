"""Loads the gate for the playbooks beside this folder, so that it needs no ansible.cfg."""

from ansible_collections.kiln.cluster.plugins.callback.gate import DOCUMENTATION, CallbackModule

__all__ = ["DOCUMENTATION", "CallbackModule"]
