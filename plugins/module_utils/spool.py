"""The spool on shared storage. Jobs publish into `inbox`; the gate reads it and files each archive away."""

from __future__ import annotations

import base64
import os
import stat
import time
from pathlib import Path
from typing import Any

from . import files
from .errors import KilnError

RECORD = "record.json"
INBOX, ARCHIVE, REJECTED = "inbox", "archive", "rejected"
COLLECTION_BYTES = 16 << 20
DEADLINE_SECONDS = 60
RETRY_SECONDS = (1, 5, 15, 30, 60)


def publish(job_id: str, archive: bytes, outbox: Path, spool: Path) -> None:
    """Keep the archive on the node until the spool has it. What is left over goes with the next job."""
    outbox.mkdir(mode=0o700, exist_ok=True)
    files.replace(outbox / f"{job_id}.zip", archive, 0o600)
    for wait in (*RETRY_SECONDS, None):
        try:
            for local in sorted(outbox.glob("*.zip")):
                files.replace(spool / INBOX / local.name, local.read_bytes(), 0o600)
                local.unlink()
        except OSError:
            if wait is None:
                raise
            time.sleep(wait)
        else:
            return


def read_inbox(spool: Path) -> dict[str, Any]:
    """Archives by name, in base64, up to the size cap. One that cannot be evidence is None."""
    for folder in (spool, spool / INBOX):
        status = folder.stat()
        if status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise KilnError(f"{folder} must be writable by the service account alone. Run site.yml.")
    archives: dict[str, str | None] = {}
    room = COLLECTION_BYTES
    for path in sorted((spool / INBOX).glob("[!.]*")):
        status = path.lstat()
        if (
            not stat.S_ISREG(status.st_mode)
            or status.st_uid != os.getuid()
            or status.st_size > COLLECTION_BYTES
        ):
            archives[path.name] = None
        elif status.st_size > room:
            return {"archives": archives, "complete": False}
        else:
            archives[path.name] = base64.b64encode(path.read_bytes()).decode()
            room -= status.st_size
    return {"archives": archives, "complete": True}


def file_away(spool: Path, destinations: dict[str, str]) -> None:
    for name, folder in destinations.items():
        target = spool / folder / name
        if os.path.lexists(target):
            target = spool / REJECTED / f"{name}.{time.time_ns()}"
        if os.path.lexists(spool / INBOX / name):
            (spool / INBOX / name).rename(target)
