"""The netplan back end: one file for each purpose, beside the site's own."""

from __future__ import annotations

import contextlib
import fnmatch
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .. import files
from ..errors import KilnError
from . import commands
from .kernel import Interfaces
from .link import HEADER, Link

ROOT = Path("/")
FOLDERS = ("lib/netplan", "etc/netplan", "run/netplan")
# Read last, after the definitions that it refers to and the site's choice of a renderer.
PREFIX = "zz-kiln-"
WAIT_ONLINE = "etc/systemd/system/systemd-networkd-wait-online.service.d"
NO_WAIT = HEADER + "[Service]\nExecStart=\nExecStart=/bin/true\n"

Definitions = dict[str, dict[str, str]]
"""By netplan's ID, the `name`, `macaddress` and `set-name` that tie a definition to an interface."""


class Netplan:
    name = "netplan"
    program = "netplan"

    def in_use(self) -> bool:
        return bool(_site_files())

    def owned(self, purpose: str) -> list[Path]:
        return [path for path in _own_files(purpose) if path.exists()]

    def render(self, purpose: str, links: list[Link], live: Interfaces) -> dict[str, str]:
        with _scratch_root() as root:
            site = definitions(commands.run("netplan", "get", "--root-dir", str(root)))
        ids = {name: site_id(name, site, live) for name in (link.parent or link.name for link in links)}
        own, drop_in = map(str, _own_files(purpose))
        # With only our optional links, an older networkd holds up network-online.target for two minutes.
        alone = not _site_files() and not any((ROOT / "etc/systemd/network").glob("*.network"))
        return {own: document(links, ids), **({drop_in: NO_WAIT} if alone else {})}

    def validate(self, rendered: dict[str, str]) -> None:
        with _scratch_root() as root:
            for path, text in rendered.items():
                files.replace(root / "etc/netplan" / Path(path).name, text.encode(), 0o600)
            # Even for another root, netplan would have the running systemd reload, and rerun generators.
            commands.run("netplan", "generate", "--root-dir", str(root), SYSTEMD_OFFLINE="1")

    def profiles(self, interfaces: list[str]) -> list[str]:
        return interfaces

    def profiles_of(self, links: list[Link]) -> list[str]:
        return [name for link in links for name in (link.parent, link.name) if name]

    def activate(self, profiles: list[str]) -> None:
        commands.run("netplan", "generate")
        if any((ROOT / "run/NetworkManager/system-connections").glob("netplan-*")):
            commands.run("netplan", "apply")
            return
        # `netplan apply` would also replay udev's rules and force every interface to start afresh.
        commands.run("systemctl", "start", "systemd-networkd")
        commands.run("networkctl", "reload")
        for name in profiles:
            # A new VLAN does not exist yet.
            commands.succeeds("networkctl", "reconfigure", name)


def document(links: list[Link], ids: dict[str, str | None]) -> str:
    sections: dict[str, dict[str, dict[str, object]]] = {"ethernets": {}, "vlans": {}}
    for link in links:
        # With these two, a dead link neither holds up the boot nor goes without its address.
        settings: dict[str, object] = {"optional": True, "ignore-carrier": True, "addresses": [link.address]}
        settings.update({"link-local": [], "accept-ra": False}, **({"mtu": link.mtu} if link.mtu else {}))
        if link.parent is None:
            sections["ethernets"][ids[link.name] or link.name] = {"infiniband-mode": "datagram", **settings}
            continue
        sections["vlans"][link.name] = {"id": link.vlan, "link": ids[link.parent] or link.parent, **settings}
        if ids[link.parent] is None:
            # netplan wants the parent defined. `critical` keeps the addresses that others gave it.
            sections["ethernets"][link.parent] = {"optional": True, "critical": True}
    lines = ["network:", "  version: 2"]
    for section, entries in sections.items():
        lines += [f"  {section}:"] if entries else []
        for name, entry in entries.items():
            lines += [f"    {json.dumps(name)}:", *(f"      {k}: {json.dumps(v)}" for k, v in entry.items())]
    return HEADER + "\n".join(lines) + "\n"


def definitions(merged: str) -> Definitions:
    """Reads what `netplan get` prints, whose layout is fixed."""
    found: Definitions = {}
    current: dict[str, str] = {}
    block = ""
    for indent, key, value in re.findall(r"^( +)([^\s-].*?):(?: (.*))?$", merged, re.MULTILINE):
        if len(indent) == 4:
            current = found.setdefault(key.strip("\"'"), {})
        elif len(indent) == 6:
            block = key
        if (len(indent), block) in ((6, "set-name"), (8, "match")):
            current[key] = value.strip("\"'")
    return found


def site_id(name: str, site: Definitions, live: Interfaces) -> str | None:
    """The ID under which the site defines an interface. A second definition would displace the site's."""
    in_force = _network_file(name)
    if in_force and not in_force.name.startswith("10-netplan-"):
        raise KilnError(
            f"{name} is configured by {in_force}, which a definition in netplan would displace. "
            "Define the interface in netplan instead."
        )
    for identifier, match in site.items():
        if match.get("set-name") == name or (identifier == name and not match):
            return identifier
    for identifier, match in site.items():
        matched = [each for each in live if _matches(match, each, live)]
        if name in matched and len(matched) > 1:
            raise KilnError(
                f"netplan's definition {identifier!r} covers {', '.join(matched)}. Give {name} its own."
            )
        if name in matched or (in_force and in_force.stem == f"10-netplan-{identifier}"):
            return identifier
    return None


def _matches(match: dict[str, str], name: str, live: Interfaces) -> bool:
    """A VLAN shares its parent's hardware address. Only networkd can judge a match by driver."""
    return (
        bool(match)
        and "driver" not in match
        and live[name].vlan is None
        and fnmatch.fnmatchcase(name, match.get("name", "*"))
        and match.get("macaddress", live[name].mac).lower() == live[name].mac
    )


def _network_file(name: str) -> Path | None:
    if not commands.is_running("systemd-networkd"):
        return None
    found = re.search(r"Network File: (/\S+)", commands.run("networkctl", "status", "--lines=0", name))
    return Path(found[1]) if found else None


def _own_files(purpose: str) -> tuple[Path, Path]:
    return ROOT / "etc/netplan" / f"{PREFIX}{purpose}.yaml", ROOT / WAIT_ONLINE / f"{PREFIX}{purpose}.conf"


def _site_files() -> list[Path]:
    found = [path for folder in FOLDERS for path in (ROOT / folder).glob("*.yaml")]
    return [path for path in found if not path.name.startswith(PREFIX)]


@contextlib.contextmanager
def _scratch_root() -> Iterator[Path]:
    """Holds the site's files and none of Kiln's."""
    with tempfile.TemporaryDirectory() as name:
        for folder in FOLDERS:
            (Path(name) / folder).mkdir(parents=True)
        for path in _site_files():
            shutil.copy(path, name / path.relative_to(ROOT))
        yield Path(name)
