"""What differs from node to node on disk: names, SSH keys, stand-ins and their faults."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from ...module_utils.errors import KilnError
from . import layout
from .host import run

STAND_IN_TOOLS = ("all_reduce_perf", "dcgmi", "ib_write_bw", "ibstat", "nvidia-smi")
GPU_DEVICES = "".join(f"c /dev/nvidia{index} 0666 root root - 1:3\n" for index in range(8))


def prepare(nodes: list[layout.Node]) -> None:
    layout.FAULTS.mkdir()
    layout.SHARED.mkdir()
    layout.SHARED.chmod(0o1777)
    login_key = _key_pair(layout.STATE / "id_ed25519")
    known_hosts = ""
    for node in nodes:
        upper = node.folder / "upper"
        for layer in ("upper/etc/ssh", "work", "root"):
            (node.folder / layer).mkdir(parents=True)
        known_hosts += f"{node.address} {_key_pair(upper / 'etc/ssh/ssh_host_ed25519_key')}"
        _write(upper / "etc/hostname", node.name + "\n")
        _write(upper / "etc/hosts", "127.0.0.1 localhost\n")
        _write(upper / "etc/ssh/lab_keys", login_key)
        _write(upper / "etc/ssh/sshd_config.d/lab.conf", "AuthorizedKeysFile /etc/ssh/lab_keys\n")
        if node.has_gpus:
            _install_stand_ins(upper)
            set_faults(node.name, node.faults)
    _write(layout.STATE / "known_hosts", known_hosts)
    _write(layout.SSH_CONFIG, _ssh_config(nodes))


def set_faults(node: str, faults: Sequence[str]) -> None:
    """Replace a GPU node's faults. The stand-ins read them at each start."""
    known = layout.role_data()["_lab_faults"]
    gpu_nodes = [each.name for each in layout.nodes() if each.has_gpus]
    if node not in gpu_nodes:
        raise KilnError(f"The lab has no GPU node {node!r}. It has {', '.join(gpu_nodes)}.")
    values = dict(fault.partition("=")[::2] for fault in faults)
    for name, value in values.items():
        if name not in known or bool(value) != ("=" in known[name]):
            raise KilnError(f"Cannot plant the fault {name!r}. Write one of: {', '.join(known.values())}.")
    _write(layout.FAULTS / f"{node}.json", json.dumps(values))


def _install_stand_ins(upper: Path) -> None:
    home = Path("opt") / layout.NAME
    shutil.copytree(layout.STAND_INS, upper / home, ignore=shutil.ignore_patterns("__pycache__"))
    for tool in STAND_IN_TOOLS:
        launcher = upper / "usr/local/bin" / tool
        _write(launcher, f'#!/bin/sh\nexec python3 -S /{home}/{tool.replace("-", "_")}.py "$@"\n')
        launcher.chmod(0o755)
    _write(upper / "etc/tmpfiles.d/lab-gpus.conf", GPU_DEVICES)


def _ssh_config(nodes: list[layout.Node]) -> str:
    return "".join(f"Host {node.name}\n  HostName {node.address}\n" for node in nodes) + (
        "Host *\n"
        f"  User {layout.ADMIN}\n"
        f"  ProxyCommand ip netns exec {layout.NAME} nc %h %p\n"
        f"  IdentityFile {layout.STATE}/id_ed25519\n"
        "  IdentitiesOnly yes\n"
        f"  UserKnownHostsFile {layout.STATE}/known_hosts\n"
        "  StrictHostKeyChecking yes\n"
        "  KexAlgorithms curve25519-sha256\n"
        "  BatchMode yes\n"
        "  ConnectTimeout 20\n"
    )


def _key_pair(path: Path) -> str:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", layout.NAME, "-f", path)
    return path.with_suffix(".pub").read_text()


def _write(path: Path, content: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
