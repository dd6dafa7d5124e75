"""What the audit's tests share."""

import json

from ansible_collections.kiln.cluster.plugins.modules import audit_collect
from ansible_collections.kiln.cluster.plugins.plugin_utils.audit import sources

KEYS = {"m_key": 0x9C41E7B05D2A86F3, "sm_key": 0x4BE2190CA7F35D68, "sa_key": 0xD73A58C1E6049FB2}
CONFIG = "".join(f"{name} {key:#018x}\n" for name, key in KEYS.items()) + "m_key_protection_level 2\n"


def statuses(report):
    return {control["id"]: control["status"] for control in report["controls"]}


def failures(report):
    return {name for name, status in statuses(report).items() if status == "failed"}


def evidence_of(report, control):
    return "\n".join(next(each["evidence"] for each in report["controls"] if each["id"] == control))


def assert_no_key_in(text, keys=KEYS):
    for name, key in keys.items():
        assert f"{key:x}" not in text.lower() and str(key) not in text, f"{name} is in the text"


def collect(simulator, managers, probe_keys=True):
    """Both rounds of the module, on each of these hosts of a simulated fabric."""

    def run(host, first_round=None):
        params = {
            "manager": managers[host],
            "host": host,
            "first_round": first_round,
            "probe_keys": probe_keys,
        }
        result = simulator.call(audit_collect.collect, params, host=host)
        assert_no_key_in(json.dumps(result))
        return result

    first = {host: run(host) for host in managers}
    peers = {host: own["for_peers"] for host, own in first.items()}
    return sources.from_hosts(first, {host: run(host, peers) for host in managers})
