"""The programs that bring interfaces up, now and at boot, and the choice between them."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Protocol

from ..errors import KilnError
from .kernel import Interfaces
from .link import Link
from .netplan import Netplan
from .network_manager import NetworkManager


class Backend(Protocol):
    name: str
    program: str

    def in_use(self) -> bool:
        """Whether the site configures this host with it."""

    def owned(self, purpose: str) -> list[Path]:
        """The files that Kiln has written for this purpose."""

    def render(self, purpose: str, links: list[Link], live: Interfaces) -> dict[str, str]:
        """The files' text, by path."""

    def validate(self, rendered: dict[str, str]) -> None:
        """Has the real program read the files, and changes nothing."""

    def profiles(self, interfaces: list[str]) -> list[str]:
        """What to activate to bring these interfaces back to their present state."""

    def profiles_of(self, links: list[Link]) -> list[str]:
        """What to activate to bring these links up."""

    def activate(self, profiles: list[str]) -> None:
        """Reads the files anew, and starts these."""


# netplan comes first: where it is in use, it is what drives NetworkManager.
BACKENDS: dict[str, Backend] = {each.name: each for each in (Netplan(), NetworkManager())}


def is_installed(backend: Backend) -> bool:
    return shutil.which(backend.program) is not None


def choose(choice: str, purpose: str) -> Backend:
    installed = [each for each in BACKENDS.values() if is_installed(each)]
    if choice != "auto":
        if BACKENDS[choice] not in installed:
            raise KilnError(
                f"{purpose}_backend is {choice}, and this host has no {BACKENDS[choice].program}."
            )
        return BACKENDS[choice]
    for backend in installed:
        if backend.in_use():
            return backend
    # netplan starts networkd itself, whereas a stopped NetworkManager is someone's decision.
    if BACKENDS["netplan"] in installed:
        return BACKENDS["netplan"]
    raise KilnError(
        "This host has neither netplan nor a running NetworkManager. "
        f"On Debian, set `{purpose}_backend: netplan` and Kiln installs it."
    )
