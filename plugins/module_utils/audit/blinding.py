"""Tells whether two hosts hold the same key, and nothing else about it.

A hash would not do: whoever saw it could try guesses against it. So each host raises its keys to a secret
exponent of its own, and then raises the other hosts' results too. Exponents commute, so equal keys give equal
numbers, and no guess can be tried without an exponent. Those never leave their hosts.
"""

from __future__ import annotations

import hashlib
import os
import secrets
import tempfile
from pathlib import Path

from ..errors import KilnError

# The 2,048-bit safe prime of RFC 3526.
PRIME = int(
    "ffffffffffffffffc90fdaa22168c234c4c6628b80dc1cd129024e088a67cc74020bbea63b139b22514a08798e3404dd"
    "ef9519b3cd3a431b302b0a6df25f14374fe1356d6d51c245e485b576625e7ec6f44c42e9a637ed6b0bff5cb6f406b7ed"
    "ee386bfb5a899fa5ae9f24117c4b1fe649286651ece45b3dc2007cb8a163bf0598da48361c55d39a69163fa8fd24cf5f"
    "83655d23dca3ad961c62f356208552bb9ed529077096966d670c354e4abc9804f1746c08ca18217c32905e462e36ce3b"
    "e39e772c180e86039b2783a2ec07a28fb5c55df06f4c52c9de2bcbf6955817183995497cea956ae515d2261898fa0510"
    "15728e5a8aacaa68ffffffffffffffff",
    16,
)
PREFIX = "kiln-audit-"

Blinded = dict[str, str]
"""A number in hex for each key's name."""


def offer(keys: dict[str, int]) -> tuple[str, Blinded]:
    """The first round. The exponent waits for the second in a private file, whose path is returned."""
    exponent = secrets.randbits(256)
    descriptor, path = tempfile.mkstemp(prefix=PREFIX)
    with os.fdopen(descriptor, "w") as stream:
        stream.write(f"{exponent:x}")
    return path, {name: f"{pow(_element(name, key), exponent, PRIME):x}" for name, key in keys.items()}


def answer(path: str, offers: dict[str, Blinded]) -> dict[str, Blinded]:
    """The second round, on the other hosts' offers. It uses the exponent up."""
    file = Path(path)
    if not (file.name.startswith(PREFIX) and file.is_file()):
        raise KilnError(f"{path} is not there, or is not the audit's. Run the audit again.")
    exponent = int(file.read_text(), 16)
    file.unlink()
    return {
        host: {name: f"{pow(int(number, 16), exponent, PRIME):x}" for name, number in blinded.items()}
        for host, blinded in offers.items()
    }


def differences(ours: Blinded, theirs: Blinded) -> list[str]:
    """The names of the keys that differ, from two hosts' answers to each other."""
    # sharp_am need not run on every host.
    names = ({*ours, *theirs} - {"am_key"}) | (ours.keys() & theirs.keys())
    return sorted(name for name in names if ours.get(name) != theirs.get(name))


def _element(name: str, key: int) -> int:
    """Squared, to land in the subgroup of prime order."""
    return pow(int.from_bytes(hashlib.shake_256(f"{name} {key}".encode()).digest(288), "big"), 2, PRIME)
