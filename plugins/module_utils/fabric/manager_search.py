"""Finds the subnet manager of this host, whoever set it up. Changes nothing."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import KilnError
from . import numbers, opensm_conf, opensm_process
from .manager import Manager
from .opensm_process import Process

UNIT = "kiln-opensm.service"
UFM = Path("/opt/ufm")

_SEARCH_PATH = os.pathsep.join(("/usr/local/sbin", "/usr/sbin", "/sbin"))


def locate(variables: Mapping[str, Any]) -> Manager:
    """A running OpenSM is described as it runs, and a stopped one as it would start."""
    port = chosen_port(variables)
    running = opensm_process.running()
    on_the_port = [each for each in running if _port(each) == port]
    return describe(variables, next(iter(on_the_port or running), None))


def describe(variables: Mapping[str, Any], process: Process | None) -> Manager:
    place = _places(variables)
    options, folder = (process.options, process.folder) if process else ({}, Path("/"))
    if process:
        place.update(config=process.config)
        if Path(process.binary).is_absolute():
            place.update(binary=Path(process.binary))
        if variables["kind"] != "ufm":
            place.update(cache=process.cache, unit=process.unit)
    config = opensm_conf.load(place["config"])
    partitions = config.text("partition_config_file", str(place.pop("partitions")))
    log = config.text("log_file", str(place.pop("log")))
    return Manager(
        **place,
        kind=variables["kind"],
        partitions=folder / options.get("Pconfig", partitions),
        log=folder / options.get("log_file", log),
        port_guid=(_port(process) if process else chosen_port(variables)) or config.number("guid", 0) or None,
        timeout=variables["timeout"],
    )


def chosen_port(variables: Mapping[str, Any]) -> int | None:
    try:
        return numbers.guid(variables["port"]) if variables["port"] else None
    except ValueError as error:
        raise KilnError(f"subnet_manager_port: {error}") from None


def _port(process: Process) -> int | None:
    try:
        return int(process.options["guid"], 16)
    except (KeyError, ValueError):
        return opensm_conf.load(process.config).number("guid", 0) or None


def _places(variables: Mapping[str, Any]) -> dict[str, Any]:
    place: dict[str, Any]
    if variables["kind"] == "ufm":
        conf = UFM / "files/conf"
        place = {
            "binary": UFM / "opensm/sbin/opensm",
            "config": conf / "opensm/opensm.conf",
            "partitions": conf / "opensm/partitions.conf",
            "cache": conf / "opensm",
            "log": UFM / "files/log/opensm.log",
            "am_config": conf / "sharp/sharp_am.cfg",
            "gv_config": conf / "gv.cfg",
            "unit": "ufm-enterprise.service",
        }
    else:
        place = {
            "binary": Path(shutil.which("opensm", path=_SEARCH_PATH) or "/usr/sbin/opensm"),
            "config": Path(opensm_process.DEFAULT_CONFIG),
            "partitions": Path("/etc/opensm/partitions.conf"),
            "cache": Path(opensm_process.DEFAULT_CACHE),
            "log": Path("/var/log/opensm.log"),
            "am_config": Path("/etc/sharp/sharp_am.cfg"),
            "unit": UNIT,
        }
    if not place["am_config"].exists():
        del place["am_config"]
    named = {
        name: Path(variables[name]) for name in ("binary", "config", "cache", "am_config") if variables[name]
    }
    return {**place, **named}
