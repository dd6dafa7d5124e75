"""Reads the inventory check's log: the boot id, `nvidia-smi --query-gpu`, then `ibstat`."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .text import matching

GPU_FIELDS = "index,name,uuid,serial"

_BOOT_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_GPU = re.compile(r"(\d{1,3}), (.+), (GPU-[0-9a-fA-F-]+), (.*)")
_GPU_ERROR = re.compile(r"Unable to determine the device handle|GPU is lost|GPU requires reset")


@dataclass
class Gpu:
    index: int
    name: str
    uuid: str
    serial: str


@dataclass
class Reading:
    boot_id: str | None = None
    gpus: list[Gpu] = field(default_factory=list)
    gpu_errors: list[str] = field(default_factory=list)
    adapters: dict[str, dict[str, str]] = field(default_factory=dict)
    """ibstat's fields, of the adapter and its first port."""
    adapters_cut_off: bool = False


def parse(lines: list[str]) -> Reading:
    reading = Reading(gpu_errors=matching(_GPU_ERROR, lines))
    adapter: dict[str, str] = {}
    for line in map(str.strip, lines):
        if _BOOT_ID.fullmatch(line):
            reading.boot_id = line
        elif found := _GPU.fullmatch(line):
            reading.gpus.append(Gpu(int(found[1]), found[2], found[3], found[4]))
        elif found := re.fullmatch(r"CA '(.+)'", line):
            adapter = reading.adapters.setdefault(found[1], {})
        elif "ibpanic" in line:
            reading.adapters_cut_off = True
        else:
            name, _, value = line.partition(": ")
            adapter.setdefault(name, value)
    return reading
