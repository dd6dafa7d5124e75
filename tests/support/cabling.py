"""Made-up fat trees, and what ibnetdiscover would print for them."""

from collections import Counter
from itertools import count


class Fabric:
    def __init__(self):
        self.adapters = []  # [description, switch]
        self.trunks = []
        self.units = []

    @classmethod
    def of(cls, sizes, rails=4, leaves=None, units_per_pod=None):
        """Units of these sizes. Adapter r of each host goes to leaf r of its unit, or round fewer leaves."""
        fabric, numbers, leaves = cls(), count(1), leaves or rails
        for unit, size in enumerate(sizes):
            hosts = [f"gpu{next(numbers):04}" for _ in range(size)]
            fabric.units.append(hosts)
            for host in hosts:
                for rail in range(rails):
                    fabric.plug(f"{host} mlx5_{rail}", f"leaf{unit}-{rail % leaves}")
            pod = unit // units_per_pod if units_per_pod else 0
            fabric.trunks += [(f"leaf{unit}-{n}", f"spine{pod}-{s}") for n in range(leaves) for s in range(2)]
            if units_per_pod and unit % units_per_pod == 0:
                fabric.trunks += [(f"spine{pod}-{s}", "core") for s in range(2)]
        return fabric

    def plug(self, description, switch):
        self.adapters.append([description, switch])

    def adapter(self, description):
        return next(adapter for adapter in self.adapters if adapter[0] == description)

    def unplug(self, description):
        self.adapters.remove(self.adapter(description))

    def swap(self, one, other):
        one, other = self.adapter(one), self.adapter(other)
        one[1], other[1] = other[1], one[1]

    def power_off(self, host):
        self.adapters = [adapter for adapter in self.adapters if not adapter[0].startswith(f"{host} ")]

    def guids(self):
        names = sorted({switch for _, switch in self.adapters}.union(*self.trunks))
        return {name: f"{0x2C90200000000 + 16 * index:016x}" for index, name in enumerate(names)}

    def text(self):
        guids, used = self.guids(), Counter()
        lines, adapters = {name: [] for name in guids}, []

        def port(switch):
            used[switch] += 1
            return used[switch]

        for index, (description, switch) in enumerate(self.adapters):
            node, at = 0x2C90300000000 + 16 * index, port(switch)
            lines[switch].append(
                f'[{at}]\t"H-{node:016x}"[1]({node + 1:x}) \t\t# "{description}" lid 0 4xHDR'
            )
            adapters += [
                f"\nvendid=0x2c9\ncaguid={node:#x}",
                f'Ca\t1 "H-{node:016x}"\t\t# "{description}"',
                f'[1]({node + 1:x}) \t"S-{guids[switch]}"[{at}]\t\t# lid 0 lmc 0 "{switch}" lid 0 4xHDR',
            ]
        for one, other in self.trunks:
            ends = [(one, port(one)), (other, port(other))]
            for (near, at), (far, to) in (ends, ends[::-1]):
                lines[near].append(f'[{at}]\t"S-{guids[far]}"[{to}]\t\t# "{far}" lid 0 4xHDR')
        out = ["#", "# Topology file: made up for a test", "#"]
        for name, guid in guids.items():
            out.append(f"\nvendid=0x2c9\nswitchguid=0x{guid}({guid})")
            out += [
                f'Switch\t{used[name]} "S-{guid}"\t\t# "{name}" enhanced port 0 lid 0 lmc 0',
                *lines[name],
            ]
        return "\n".join([*out, *adapters, ""])

    def facts(self, domain=""):
        """As the role ib_partitions leaves them on a subnet manager's host."""
        guids = {name: f"0x{guid}" for name, guid in self.guids().items()}
        return {
            "ib_partitions_cabling": [
                {"host": description.split()[0] + domain, "switch": guids[switch], "port": port}
                for port, (description, switch) in enumerate(self.adapters, 1)
            ],
            "ib_partitions_switch_links": [[guids[one], guids[other]] for one, other in self.trunks],
        }
