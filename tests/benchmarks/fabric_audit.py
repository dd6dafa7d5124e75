"""Times an audit of every port against one ibnetdiscover, on ibsim with real OpenSM.

The audit is the code that audit.yml runs: both rounds of its module, each in a new process, then the judging
and both reports. Only Ansible's own transport is left out. Exits 1 if the audit takes more than ten times as
long, misses a port, or overlooks a PKey that is planted in the last slot of the last port.
The limit is meant for the full size: on a small fabric, starting Python outweighs the reading.
"""

import argparse
import json
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ansible_collections.kiln.cluster.plugins.module_utils.fabric import partition, register
from ansible_collections.kiln.cluster.plugins.module_utils.fabric.numbers import hex64
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit import archive, sources
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit.judge import judge
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit.report import Status
from ansible_collections.kiln.cluster.plugins.plugin_utils.fabric import intent
from ansible_collections.kiln.cluster.plugins.plugin_utils.tenants.model import Site, Tenant
from support.audit_round import audit_round
from support.simulator import Fabric, Simulator, program
from support.tampering import write_pkey

LIMIT = 10
RAILS, TENANTS, LAST_SLOT = 8, 8, 63
CONFIG = "sm_key 0x6b1d0c55e2a9f347\nsa_key 0x93c47e10b85d2fa6\n"


def site_and_register(fabric):
    """The hosts are dealt out to the tenants in turn, so that every leaf serves them all."""
    tenants = {}
    for index in range(TENANTS):
        hosts = fabric.host_names[index::TENANTS]
        name = f"tenant{index}"
        tenants[name] = Tenant(name, hosts, hosts, hosts[0], "/spool", pkey=0x100 + index)
    site = Site(tenants, fabric.manager_names)
    owners = {"sm1": None, **{host: tenant.name for host, tenant in site.tenant_of.items()}}
    pins = {
        host: {"tenant": tenant, "guids": list(map(hex64, fabric.guids(host)))}
        for host, tenant in owners.items()
    }
    return site, {**register.empty(), "hosts": pins}


def audit(simulator, site):
    opensm = simulator.managers["sm1"]
    paths = {name: str(getattr(opensm, name)) for name in ("config", "partitions", "cache", "log")}
    manager = {"kind": "opensm", "binary": program("opensm"), **paths}
    first = simulator.call(audit_round, opensm.folder, manager)
    second = simulator.call(audit_round, opensm.folder, manager, {"sm1": first["for_peers"]})
    evidence = sources.from_hosts({"sm1": first}, {"sm1": second})
    sources.add_inventory(evidence, site)
    report = judge(evidence)
    archive.save(report, simulator.folder / "reports")
    return evidence, {control.id: control for control in report.controls}


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def measure(simulator, site):
    """Prints the figures, and returns what should be true."""
    fabric = simulator.fabric
    guids = [guid for host in fabric.host_names for guid in fabric.guids(host)]
    yardstick, discovered = timed(simulator.run, "ibnetdiscover", check=True)
    seconds, (evidence, controls) = timed(audit, simulator, site)
    print(f"ibnetdiscover  {yardstick:6.2f} s\naudit          {seconds:6.2f} s")
    print(f"ratio          {seconds / yardstick:6.2f}   (limit {LIMIT})")

    ports = evidence.fabric.survey.ports
    simulator.call(write_pkey, ports[guids[-1]].route, LAST_SLOT, 0x100 | partition.FULL)
    drifted = audit(simulator, site)[1]["ib.partitions"]
    named = [line for line in drifted.evidence if "0x0002c903" in line]
    return {
        f"at most {LIMIT} times one ibnetdiscover": seconds <= LIMIT * yardstick,
        "ibnetdiscover saw every adapter": discovered.stdout.count("caguid=") == len(guids) + 1,
        f"both tables of all {len(guids):,} links were read": all(
            guid in ports and ports[guid].pkeys and ports[guid].switch_pkeys for guid in guids
        ),
        "the sound fabric passed": all(
            controls[each].status is Status.OBSERVED
            for each in ("ib.partitions", "ib.default_partition", "ib.sa_paths")
        ),
        "the planted PKey was caught, and no other port blamed": drifted.status is Status.FAILED
        and [hex64(guids[-1]) in line for line in named] == [True],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1024, help="hosts with 8 adapters each (default 1024)")
    hosts = parser.parse_args().hosts
    if not TENANTS <= hosts <= 2048 or hosts % TENANTS:
        parser.error(f"--hosts takes a multiple of {TENANTS}, up to 2048")
    fabric = Fabric(hosts, RAILS)
    site, pinned = site_and_register(fabric)
    print(
        f"Simulated: {hosts:,} hosts x {RAILS}, {len(fabric.switches)} switches, {TENANTS} tenants",
        flush=True,
    )
    with Simulator(fabric, seconds=1800) as simulator:
        opensm = simulator.start_sm(
            config=CONFIG, partitions=partition.render(intent.partitions(site, pinned))
        )
        (opensm.folder / register.PATH.name).write_text(json.dumps(pinned))
        claims = measure(simulator, site)
    for claim, holds in claims.items():
        print(f"{'ok    ' if holds else 'FAILED'}  {claim}")
    return 0 if all(claims.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
