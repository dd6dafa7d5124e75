"""The controls. Each is a function from the evidence to findings, of which the gravest is its status."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..evidence import Evidence
from ..findings import Findings
from . import ethernet, isolation, keys, managers, partitions


class Definition(NamedTuple):
    id: str
    title: str
    judge: Callable[[Evidence], Findings]
    mend: str
    if_unknown: str = "Run audit.yml, while every subnet manager runs and every port with link answers."


_NEW_KEY = "Make keys with `kiln keys generate`; site.yml sets a first key, and rotate_keys.yml a new one."
_CLASS_KEY = "This needs NVIDIA's OpenSM or UFM, with {0}_key_enable 2, its protect bit, and a key_mgr_seed."

CONTROLS = (
    Definition(
        "ib.partitions",
        "Every port holds the PKeys of its tenant, and no others",
        partitions.membership,
        "Run site.yml with `--tags ib_partitions`. Without Kiln, mend the file and restart OpenSM.",
    ),
    Definition(
        "ib.default_partition",
        "Tenants are limited members of the default partition",
        isolation.default_partition,
        "The partition file must parse, and begin with `Default=0x7fff : ALL=limited, SELF=full ;`.",
    ),
    Definition(
        "ib.switch_enforcement",
        "Switches drop packets with a PKey that the port should not have",
        isolation.switch_enforcement,
        "Set `part_enforce both`. OpenSM also gives up on a port whose table is too small: see ERR 0507.",
    ),
    Definition(
        "ib.sa_paths",
        "The subnet administrator gives no path between tenants",
        isolation.sa_paths,
        "Mend ib.partitions and ib.default_partition: the SA follows the ports' tables.",
    ),
    Definition(
        "ib.m_key",
        "An M_Key guards every port and switch",
        keys.m_key,
        f"Set m_key, and m_key_protection_level 2. {_NEW_KEY}",
    ),
    Definition(
        "ib.sm_key", "Subnet managers have a key of their own", keys.sm_key, f"Set sm_key. {_NEW_KEY}"
    ),
    Definition(
        "ib.sa_key",
        "The subnet administrator trusts only its own key",
        keys.sa_key,
        f"Set sa_key. {_NEW_KEY}",
    ),
    *(
        Definition(
            f"ib.{name}_key",
            f"A key guards {what} packets",
            partial(keys.class_key, name),
            _CLASS_KEY.format(name),
        )
        for name, what in (("cc", "congestion control"), ("vs", "vendor-specific"), ("n2n", "node-to-node"))
    ),
    Definition(
        "ib.am_key",
        "A key guards SHARP's aggregation management",
        keys.am_key,
        f"Where SHARP runs, set the key in sharp_am's file. {_NEW_KEY}",
        "Where SHARP runs, name sharp_am's file in subnet_manager_am_config, and run audit.yml.",
    ),
    Definition(
        "ib.key_files",
        "No ordinary user can read the keys on the managers' hosts",
        managers.key_files,
        "Run site.yml with `--tags subnet_manager`, or close the files yourself. Rotate what was exposed.",
    ),
    Definition(
        "ib.options",
        "OpenSM reads opensm.conf as it looks",
        managers.options,
        "Write each option once, as `name value`, with numbers as 0x and hex digits, and TRUE in capitals. "
        "Move security options from OpenSM's command line into the file.",
    ),
    Definition(
        "ib.one_master",
        "The fabric has one master, and no subnet manager but ours",
        managers.one_master,
        "Stop or unplug any other, or add its host to the group subnet_manager. Give all ours one sm_key.",
    ),
    Definition(
        "ib.standbys",
        "A standby would keep the master's partitions and keys",
        managers.standbys,
        "Run site.yml, or copy the master's files to each standby and restart it.",
    ),
    Definition(
        "ib.sm_allow_list",
        "Only listed ports may run a subnet manager",
        managers.allow_list,
        "This needs NVIDIA's OpenSM or UFM, with every manager's port in allowed_sm_guids.",
    ),
    Definition(
        "ib.sa_enhanced_trust",
        "The subnet administrator tells untrusted clients little",
        managers.enhanced_trust,
        "This needs NVIDIA's OpenSM or UFM, with sa_enhanced_trust_model and sa_check_sgid_spoofing TRUE, "
        "and sa_etm_allow_untrusted_proxy_requests FALSE.",
    ),
    Definition(
        "eth.vlans",
        "Switch ports carry only their tenant's VLAN",
        ethernet.vlans,
        "Run site.yml with `--tags vlan`. Take stray ports out of tenants' VLANs, and give each its own VRF.",
        "Declare each host's switch port in vlan_switches_declared, and run audit.yml.",
    ),
)
