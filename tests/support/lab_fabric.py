"""The lab's fabric, seen through infiniband-diags, which shares no code with Kiln's own read-back."""

import re

from ansible_collections.kiln.cluster.plugins.plugin_utils.lab import fabric, layout
from support import lab

STORAGE = fabric.Adapter(fabric.STORAGE_SERVER, 0)
PARTITIONS = "/etc/opensm/partitions.conf"
TIMED_OUT = 110


def ports(host):
    return next(fabric.adapters(node) for node in layout.nodes() if node.name == host)


def tool(command, at=None):
    """Runs on sm01, with the simulator attaching it to the port `at`."""
    simulator = (
        "LD_PRELOAD='/usr/$LIB/umad2sim/libumad2sim.so' "
        f"IBSIM_SERVER_NAME={layout.BRIDGE_ADDRESS} IBSIM_SERVER_PORT={layout.SIMULATOR_PORT} "
        f"SIM_HOST={(at or ports('sm01')[0]).simulated_as}"
    )
    return lab.host("sm01").run("cd /tmp && env " + simulator + " sh -c %s", command)


def tables(adapters):
    """Each port's PKeys: that of slot 0, and then the others in order."""
    done = tool("; ".join(f"smpquery -G pkeys {each.guid:#x}" for each in adapters))
    found = [re.findall(r"0x\w{4}", text) for text in done.stdout.split("pkeys capacity")[:-1]]
    assert len(found) == len(adapters), done
    return [" ".join([slots[0], *sorted(set(slots[1:]) - {"0x0000"})]) for slots in found]


def lid(adapter):
    return int(re.search(r"LID start (\w+)", tool(f"ibaddr -G {adapter.guid:#x}").stdout)[1], 16)


def has_path(source, destination, asked_from=None):
    done = tool(f"saquery --src-to-dst {lid(source)}:{lid(destination)}", asked_from)
    assert done.succeeded, done
    return "PathRecord" in done.stdout


def console(command):
    layout.FABRIC_CONSOLE.write_text(command + "\n")
