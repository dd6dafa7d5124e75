"""OpenSM's cache, which tells it on starting which key each port holds. A stale one locks it out."""

from __future__ import annotations

import hmac
from collections.abc import Mapping
from pathlib import Path

from . import private_files
from .keyring import Keyring
from .numbers import hex64
from .opensm_conf import content

M_KEYS = "guid2mkey"
# The last four are NVIDIA's.
KEY_FILES = (M_KEYS, "guid2vskey", "guid2cckey", "guid2_m2n_key", "guid2pmkey")
SHARED = (*KEY_FILES, "neighbors", "guid2lid")


def correct(cache: Path, held: Mapping[int, int]) -> None:
    """Ports without a key are left out. They obey any key, and a 0 would be stale once they have one."""
    entries = {**Keyring.from_cache(cache).per_port, **held}
    text = "".join(f"{hex64(guid)} {hex64(key)}\n\n" for guid, key in entries.items() if key)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    private_files.replace(cache / M_KEYS, text.encode())


def fingerprint(cache: Path, m_key: int, secret: bytes) -> str:
    """Of what a manager could not do without: the ports that hold another key than `m_key`."""
    unusual = sorted(
        entry for entry in Keyring.from_cache(cache).per_port.items() if entry[1] not in (0, m_key)
    )
    return hmac.new(secret, repr(unusual).encode(), "sha256").hexdigest()[:12]


def copy_of(cache: Path) -> dict[str, str]:
    return {name: content(cache / name).decode("latin-1") for name in SHARED if (cache / name).exists()}


def replace(cache: Path, copy: Mapping[str, str]) -> None:
    """A file that the copy lacks is removed, because it can only be stale."""
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in SHARED:
        if name in copy:
            private_files.replace(cache / name, copy[name].encode("latin-1"))
        else:
            (cache / name).unlink(missing_ok=True)
    correct(cache, {})
