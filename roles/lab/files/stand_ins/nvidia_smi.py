"""Stand-in for `nvidia-smi --query-gpu` and `nvidia-smi -L`."""

from __future__ import annotations

import sys
import uuid

import machine

FLAGS = "L,list-gpus query-gpu= format="


def fields(index: int) -> dict[str, str]:
    identity = machine.gpu_id(index)
    return {
        "index": str(index),
        "name": machine.GPU_NAME,
        "uuid": f"GPU-{uuid.UUID(identity[:32])}",
        "serial": f"165{int(identity[32:40], 16):010d}",
        "pci.bus_id": f"00000000:{machine.GPU_BUSES[index].upper()}:00.0",
        "driver_version": machine.DRIVER,
    }


def main() -> int:
    machine.announce("nvidia-smi")
    given, rest = machine.options("nvidia-smi", sys.argv[1:], FLAGS, 2)
    style = given.get("format", "").split(",")
    if rest or not ("list-gpus" in given or ("query-gpu" in given and "csv" in style)):
        print("Invalid combination of input arguments. Please run 'nvidia-smi -h' for help.")
        return 2
    wanted = given.get("query-gpu", "index").split(",")
    for name in wanted:
        if name not in fields(0):
            print(f'Field "{name}" is not a valid field to query.')
            return 2
    machine.hang_if_told("nvidia-smi")
    if lost := machine.faults().get("lost_gpu"):
        bus = machine.GPU_BUSES[int(lost)].upper()
        print(f"Unable to determine the device handle for GPU0000:{bus}:00.0: Unknown Error")
        return 15
    if "query-gpu" in given and "noheader" not in style:
        print(", ".join(wanted))
    for gpu in map(fields, machine.working_gpus()):
        listed = f"GPU {gpu['index']}: {gpu['name']} (UUID: {gpu['uuid']})"
        print(listed if "list-gpus" in given else ", ".join(gpu[name] for name in wanted))
    return 0


if __name__ == "__main__":
    sys.exit(main())
