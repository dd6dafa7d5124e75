"""Creates the spool, or checks that a node sees it."""

from __future__ import annotations

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import account, spool
from ..module_utils.errors import KilnError, UnavailableError
from ..module_utils.module import respond

DOCUMENTATION = """
module: spool
short_description: Set up the folder in which burn-in jobs publish evidence
description:
  - Works as the service account, so the storage may squash root if the folder itself exists and is the
    account's. Supports check mode.
options:
  path:
    description: The spool.
    type: str
    required: true
  state:
    description: V(present) creates it. V(shared) fails unless this host sees the spool with that O(id).
    type: str
    choices: [present, shared]
    required: true
  id:
    description: The id that V(present) returned.
    type: str
author: The Kiln authors
"""

RETURN = """
id:
  description: Tells this spool from a local folder of the same name. Empty if it is yet to be made.
  type: str
  returned: success
"""

FOLDERS = (spool.INBOX, spool.ARCHIVE, spool.REJECTED)


def lay_out(path: Path, check_mode: bool) -> dict[str, Any]:
    marker = path / "id"
    wrong = [
        folder
        for folder in (path, *(path / name for name in FOLDERS))
        if not folder.is_dir() or folder.stat().st_mode & 0o022
    ]
    changed = bool(wrong) or not marker.exists()
    if not check_mode:
        for folder in wrong:
            folder.mkdir(exist_ok=True)
            folder.chmod(0o750)
        if path.stat().st_uid != os.getuid():
            raise KilnError("it belongs to another user")
        if not marker.exists():
            marker.write_text(secrets.token_hex(8))
    return {"changed": changed, "id": marker.read_text() if marker.exists() else ""}


def create(path: Path, check_mode: bool) -> dict[str, Any]:
    if not check_mode:
        # Where root is squashed this fails, and the account may still be able to do the rest.
        with suppress(OSError):
            path.mkdir(mode=0o750)
            os.chown(path, account.entry().pw_uid, account.entry().pw_gid)
    try:
        result: dict[str, Any] = account.call(lambda: lay_out(path, check_mode), spool.DEADLINE_SECONDS)
    except UnavailableError as error:
        raise KilnError(
            f"Cannot set the spool {path} up: {error}. Mount shared storage at {path.parent}, or set "
            f"kiln_spool. If root may not write there, create the folder for the user {account.NAME}."
        ) from None
    return result


def require_shared(path: Path, wanted: str) -> dict[str, Any]:
    try:
        found = account.call((path / "id").read_text, spool.DEADLINE_SECONDS)
    except UnavailableError as error:
        found = str(error)
    if found != wanted:
        raise KilnError(
            f"This node does not see the controller's spool {path} ({found}). Mount the same shared storage "
            "on the controller and every GPU node, or set kiln_spool to a folder on such storage."
        )
    return {"id": found}


def main() -> None:
    spec = {
        "path": {"type": "str", "required": True},
        "state": {"type": "str", "required": True, "choices": ["present", "shared"]},
        "id": {"type": "str"},
    }
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    path = Path(module.params["path"])
    if module.params["state"] == "present":
        respond(module, lambda: create(path, module.check_mode))
    else:
        respond(module, lambda: require_shared(path, module.params["id"]))


if __name__ == "__main__":
    main()
