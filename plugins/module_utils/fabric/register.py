"""The register of pinned GUIDs. Every subnet manager's host keeps a copy, where no tenant can reach it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from .. import controller, files
from ..errors import KilnError

FORMAT = 1
PATH = controller.STATE / "fabric.json"

Register = dict[str, Any]
"""`format`, `generation`, the names of all `tenants` that there have been, and `hosts`: each with its
`tenant` (None for a subnet manager) and its `guids`."""


def empty() -> Register:
    return {"format": FORMAT, "generation": 0, "tenants": [], "hosts": {}}


def read() -> Register | None:
    if not PATH.exists():
        return None
    try:
        register: Register = json.loads(PATH.read_text())
        found = register["format"]
    except (ValueError, LookupError, TypeError):
        raise KilnError(f"{PATH} is damaged. Copy it from another subnet manager, or restore it.") from None
    if found != FORMAT:
        raise KilnError(f"{PATH} has format {found}, and this Kiln reads format {FORMAT}. Upgrade Kiln.")
    return register


def write(register: Register) -> None:
    PATH.parent.mkdir(mode=0o755, exist_ok=True)
    files.replace(PATH, json.dumps(register, indent=1, sort_keys=True).encode())


def newest(copies: Iterable[Register | None]) -> Register:
    return max(filter(None, copies), key=lambda copy: copy["generation"], default=empty())


def owners(register: Register) -> dict[int, str]:
    return {int(guid, 16): host for host, entry in register["hosts"].items() for guid in entry["guids"]}
