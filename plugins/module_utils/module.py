"""The way out of each of Kiln's modules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .errors import KilnError, UnavailableError


def respond(module: AnsibleModule, work: Callable[[], dict[str, Any]]) -> None:
    try:
        result = work()
    except UnavailableError as error:
        result = {"unavailable": str(error)}
    except KilnError as error:
        module.fail_json(msg=str(error))
    module.exit_json(**result)
