"""Management datagrams, by the offsets of the InfiniBand specification. All are reads: Kiln sets nothing."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import NamedTuple, Union

SIZE = 256
DIRECTED_ROUTE, ADMINISTRATION = 0x81, 0x03
CLASS_VERSIONS = {DIRECTED_ROUTE: 1, ADMINISTRATION: 2}
GET = 0x01
MAX_HOPS = 63
PKEYS_PER_BLOCK = 32

NODE_DESCRIPTION, NODE_INFO, SWITCH_INFO, PORT_INFO, PKEY_TABLE, SM_INFO = 0x10, 0x11, 0x12, 0x15, 0x16, 0x20
PKEY_TABLE_RECORD, PATH_RECORD = 0x33, 0x35
REQUEST_INVALID, NO_RECORDS, DENIED = 0x0200, 0x0300, 0x0700

Route = tuple[int, ...]
"""The port by which a packet leaves each node on its way. The empty route leads to this host's own port."""

_SMP = struct.Struct(">4B2xBB4xIH2xIQHH92xx63s64x")
_SA = struct.Struct(">4B8xIH2x4x12xQ4xQ200s")
_HEADER = struct.Struct(">xBxBH6xI")
_PERMISSIVE_LID = 0xFFFF
_LINK_LOCAL = 0xFE80 << 48


@dataclass
class Smp:
    """A question for one node. It goes by directed route, which needs no subnet manager."""

    route: Route
    attribute: int
    modifier: int = 0
    m_key: int = field(default=0, repr=False)

    management_class = DIRECTED_ROUTE
    lid = _PERMISSIVE_LID

    def pack(self, transaction: int) -> bytes:
        head = (1, DIRECTED_ROUTE, CLASS_VERSIONS[DIRECTED_ROUTE], GET, 0, len(self.route), transaction)
        return _SMP.pack(
            *head, self.attribute, self.modifier, self.m_key, self.lid, self.lid, bytes(self.route)
        )


@dataclass
class SaQuery:
    """A question for the subnet administrator, which is part of the master subnet manager."""

    lid: int
    attribute: int
    components: int
    record: bytes
    sa_key: int = field(default=0, repr=False)

    management_class = ADMINISTRATION

    @classmethod
    def path(cls, lid: int, source: int, destination: int, sa_key: int) -> SaQuery:
        record = struct.pack(">8x4Q", _LINK_LOCAL, destination, _LINK_LOCAL, source)
        return cls(lid, PATH_RECORD, 0b1100, record, sa_key)

    @classmethod
    def pkey_table(cls, lid: int, sa_key: int) -> SaQuery:
        """The first block of the subnet manager's own table. Only a trusted asker may have it."""
        return cls(lid, PKEY_TABLE_RECORD, 0b111, struct.pack(">H", lid), sa_key)

    def pack(self, transaction: int) -> bytes:
        head = (1, ADMINISTRATION, CLASS_VERSIONS[ADMINISTRATION], GET, transaction)
        return _SA.pack(*head, self.attribute, self.sa_key, self.components, self.record)


Request = Union[Smp, SaQuery]


@dataclass
class Reply:
    status: int
    data: bytes = field(repr=False)
    """Of an SMP. PortInfo and SMInfo hold keys."""


def unpack(packet: bytes) -> tuple[int, Reply | None]:
    """The transaction, and its reply. The kernel hands a request back when nobody has answered it."""
    _, method, status, transaction = _HEADER.unpack_from(packet)
    # The top bit of a directed route's status is its direction.
    return transaction, Reply(status & 0x7FFF, packet[64:128]) if method & 0x80 else None


class NodeInfo(NamedTuple):
    is_switch: bool
    ports: int
    guid: int
    """Of the port that answered. A switch has one for all its ports."""
    pkey_slots: int
    entry_port: int

    @classmethod
    def of(cls, data: bytes) -> NodeInfo:
        kind, ports, guid, slots, entry_port = struct.unpack_from(">2xBB16xQH6xB", data)
        return cls(kind == 2, ports, guid, slots, entry_port)


class PortInfo(NamedTuple):
    keyed: bool
    lid: int
    sm_lid: int
    runs_sm: bool
    lease: int
    has_link: bool
    active: bool
    protect_bits: int
    enforces: bool
    """Whether it checks the PKey of packets in both directions."""

    @classmethod
    def of(cls, data: bytes) -> PortInfo:
        m_key, lid, sm_lid, capabilities, lease = struct.unpack_from(">Q8xHHI2xH", data)
        state = data[32] & 0x0F
        return cls(
            keyed=m_key != 0,
            lid=lid,
            sm_lid=sm_lid,
            runs_sm=bool(capabilities & 0b10),
            lease=lease,
            has_link=state > 1,
            active=state == 4,
            protect_bits=data[34] >> 6,
            enforces=data[43] & 0x0C == 0x0C,
        )


def description(data: bytes) -> str:
    """A host writes its own, so nothing in it may act on a terminal."""
    text = data.partition(b"\0")[0].decode(errors="replace")
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def enforcement_slots(switch_info: bytes) -> int:
    """The size of the PKey table at each of a switch's outer ports."""
    return int.from_bytes(switch_info[14:16], "big")


def pkeys(blocks: bytes, slots: int) -> list[int]:
    used = blocks[: 2 * slots].rstrip(b"\0")
    return list(struct.unpack_from(f">{(len(used) + 1) // 2}H", blocks))


def sm_state(sm_info: bytes) -> tuple[str, int]:
    """The state and the priority."""
    priority, state = divmod(sm_info[20], 16)
    return {1: "discovering", 2: "standby", 3: "master"}.get(state, "inactive"), priority
