"""Questions whose answer may be no. Silence counts as no only beside a like question that was answered."""

from __future__ import annotations

from collections.abc import Sequence

from . import mad, umad
from .discovery import Walk
from .survey import Keyring, Survey

Pair = tuple[int, int]


def has_path(
    keyring: Keyring, pairs: Sequence[Pair], port_guid: int | None = None
) -> dict[Pair, bool | None]:
    """Whether the SA gives a path from one port to the other. None where it cannot be told."""
    channel = umad.channel(port_guid)
    own, lid = channel.port.guid, _sa_lid(channel, keyring)

    def statuses(asked: Sequence[Pair], key: int, attempts: int = 3) -> dict[Pair, int | None]:
        replies = channel.exchange([mad.SaQuery.path(lid, *pair, key) for pair in asked], attempts)
        return {pair: reply.status if reply else None for pair, reply in zip(asked, replies)}

    # The SA drops a query with a wrong key and logs the right one, so the key is tried on one query first.
    keys = dict.fromkeys([keyring.sa_key, 0] if lid and pairs else [])
    key = next((key for key in keys if statuses([(own, own)], key, 2)[own, own] is not None), None)
    if key is None:
        return dict.fromkeys(pairs)
    found = statuses(pairs, key)
    # "No records" is also the answer about a port that is down, unknown, or hidden from this host.
    doubted = {port for pair, status in found.items() if status == mad.NO_RECORDS for port in pair}
    seen = {
        port for (_, port), status in statuses([(own, port) for port in doubted], key).items() if status == 0
    }
    return {
        pair: True if status == 0 else False if status == mad.NO_RECORDS and seen.issuperset(pair) else None
        for pair, status in found.items()
    }


def sa_trusts(key: int, port_guid: int | None = None) -> bool | None:
    """Whether the SA answers a privileged query with this key. OpenSM logs its real key at a wrong one."""
    channel = umad.channel(port_guid)
    own, lid = channel.port.guid, _sa_lid(channel, Keyring())
    if not lid:
        return None
    drops = 0
    for _ in range(4):
        queries = [mad.SaQuery.pkey_table(lid, key), mad.SaQuery.path(lid, own, own, 0)]
        privileged, ordinary = channel.exchange(queries, attempts=1)
        if privileged:
            return {0: True, mad.REQUEST_INVALID: False, mad.DENIED: False}.get(privileged.status)
        drops += ordinary is not None
        if drops == 2:
            return False
    return None


def answers_to(m_key: int, survey: Survey) -> dict[int, bool]:
    """Whether each port and switch of a fresh survey answers a read with this M_Key; 0 is no key.

    Each that does not raises a trap and starts its lease.
    """
    routes = {guid: port.route for guid, port in survey.ports.items()}
    routes.update((guid, switch.route) for guid, switch in survey.switches.items())
    questions = [mad.Smp(route, mad.PORT_INFO, 0, m_key) for route in routes.values()]
    replies = umad.channel(survey.own_port).exchange(questions, attempts=2)
    return {guid: reply is not None for guid, reply in zip(routes, replies)}


def _sa_lid(channel: umad.Channel, keyring: Keyring) -> int:
    """0 without a master. Under ibsim, what the host knows of its port is as old as this process."""
    return channel.port.sm_lid or Walk(channel, keyring).own.port.sm_lid
