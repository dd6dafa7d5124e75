"""Runs the host's network tools."""

from __future__ import annotations

import os
import subprocess

from ..errors import KilnError

PATIENCE_SECONDS = 90


def run(*argv: str, stdin: str = "", **environment: str) -> str:
    try:
        done = subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
            env={**os.environ, "LC_ALL": "C", **environment},
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KilnError(f"`{' '.join(argv)}` did not run to its end: {error}") from error
    if done.returncode:
        raise KilnError(f"`{' '.join(argv)}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def succeeds(*argv: str) -> bool:
    try:
        run(*argv)
    except KilnError:
        return False
    return True


def is_running(unit: str) -> bool:
    return succeeds("systemctl", "is-active", "--quiet", unit)
