"""The keys that a subnet manager's host knows, and which to show to a port."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..errors import KilnError

_NUMBER = r"0x([0-9a-fA-F]{1,16})"


@dataclass(frozen=True, repr=False)
class Keyring:
    m_keys: tuple[int, ...] = ()
    """Keys that any port may hold, the likeliest first. Never a seed: it would travel to tenants' ports."""
    per_port: dict[int, int] = field(default_factory=dict)
    sa_key: int = 0
    neighbors: dict[tuple[int, int], int] = field(default_factory=dict)
    """The GUID at the far end of a port, given as GUID and number. A keyed port does not tell its GUID
    without its key, so this is the only way to choose among keys per port."""

    def __repr__(self) -> str:
        return "Keyring(...)"

    @classmethod
    def from_cache(cls, cache: Path, m_keys: tuple[int, ...] = (), sa_key: int = 0) -> Keyring:
        """With what OpenSM has noted in `guid2mkey` and `neighbors`."""
        keys = _entries(cache / "guid2mkey", rf"{_NUMBER}[ \t]+{_NUMBER}")
        links = _entries(cache / "neighbors", rf"{_NUMBER}:(\d{{1,3}})[ \t]+{_NUMBER}:\d+")
        return cls(
            m_keys,
            {int(guid, 16): int(key, 16) for guid, key in keys},
            sa_key,
            {(int(guid, 16), int(port)): int(far_end, 16) for guid, port, far_end in links},
        )

    def candidates(self, guid: int | None) -> tuple[int, ...]:
        """The likeliest first. One port's own key is never offered to another."""
        own = self.per_port.get(guid or 0)
        if not own:
            return self._shared or (0,)
        return (own, *(key for key in self._shared if key != own))

    @cached_property
    def _shared(self) -> tuple[int, ...]:
        held = Counter(self.per_port.values()).most_common()
        common = [key for key, holders in held if holders > 1]
        # A port without a key answers to any, so 0 is never worth a try of its own.
        return tuple(key for key in dict.fromkeys([*self.m_keys, *common]) if key)


def _entries(path: Path, pattern: str) -> list[tuple[str, ...]]:
    try:
        text = path.read_text(errors="replace")
    except FileNotFoundError:
        return []
    except OSError as error:
        raise KilnError(f"{path} cannot be read: {error.strerror}. Run as root.") from None
    return re.findall(rf"(?m)^{pattern}[ \t]*$", text)
