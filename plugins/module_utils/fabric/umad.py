"""The way to the fabric: libibumad, by ctypes. All packets pass `Channel.exchange`."""

from __future__ import annotations

import ctypes
import errno
import functools
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import UnavailableError
from . import mad
from .numbers import hex64
from .partition import DEFAULT_PKEY, FULL

LIBRARY = "libibumad.so.3"
ATTACH_SECONDS = 15.0
REPLY_SECONDS = {mad.DIRECTED_ROUTE: 0.5, mad.ADMINISTRATION: 1.0}
# Subnet management packets have no flow control, so a burst is dropped. Beyond WINDOW unanswered requests,
# more go out one by one, lest a few silent ports hold up thousands.
WINDOW, WIDEST_WINDOW, PACE_MILLISECONDS = 8, 100, 5

_NAME_LENGTH, _MAX_ADAPTERS, _MAX_PORTS = 20, 128, 10
_GSI_QKEY = ctypes.c_int(0x80010000)
_ACTIVE = 4


class LocalPort(NamedTuple):
    adapter: str
    number: int
    guid: int
    active: bool
    sm_lid: int
    default_pkey_slot: int

    @property
    def simulated(self) -> bool:
        return self.adapter.startswith("ibsim")


class Channel:
    def __init__(self, port: LocalPort) -> None:
        self.port = port
        self._umad = _library()
        self._handle = self._checked(self._umad.umad_open_port(port.adapter.encode(), port.number))
        self._agents = {
            each: self._checked(self._umad.umad_register(self._handle, each, version, 0, None))
            for each, version in mad.CLASS_VERSIONS.items()
        }
        # Opening a port settles the size of the header.
        self._start = self._umad.umad_size()
        self._outgoing = ctypes.create_string_buffer(self._start + mad.SIZE)
        self._incoming = ctypes.create_string_buffer(self._start + mad.SIZE)
        self._transactions = itertools.count(1)

    def exchange(self, requests: Sequence[mad.Request], attempts: int = 3) -> list[mad.Reply | None]:
        """A reply for each request, or None where none came."""
        replies: list[mad.Reply | None] = [None] * len(requests)
        waiting = list(range(len(requests)))
        for _ in range(attempts):
            self._attempt(requests, deque(waiting), replies)
            waiting = [index for index in waiting if replies[index] is None]
        return replies

    def _attempt(
        self, requests: Sequence[mad.Request], unsent: deque[int], replies: list[mad.Reply | None]
    ) -> None:
        flying: dict[int, tuple[int, float]] = {}
        window = WINDOW
        while unsent or flying:
            while unsent and len(flying) < window:
                index = unsent.popleft()
                transaction = next(self._transactions)
                flying[transaction] = index, self._send(requests[index], transaction)
            if packet := self._receive():
                transaction, reply = mad.unpack(packet)
                if transaction in flying:
                    replies[flying.pop(transaction)[0]] = reply
                    window = window if reply is None else max(WINDOW, window - 1)
            else:
                now = time.monotonic()
                flying = {each: sent for each, sent in flying.items() if sent[1] > now}
                window = min(max(WINDOW, len(flying) + 1), WIDEST_WINDOW)

    def _send(self, request: mad.Request, transaction: int) -> float:
        """Returns when to give up on it."""
        buffer, kind = self._outgoing, request.management_class
        ctypes.memmove(ctypes.byref(buffer, self._start), request.pack(transaction), mad.SIZE)
        if kind == mad.DIRECTED_ROUTE:
            self._umad.umad_set_addr(buffer, request.lid, 0, 0, 0)
        else:
            self._umad.umad_set_addr(buffer, request.lid, 1, 0, _GSI_QKEY)
        self._umad.umad_set_pkey(buffer, self.port.default_pkey_slot)
        seconds = REPLY_SECONDS[kind]
        self._checked(
            self._umad.umad_send(self._handle, self._agents[kind], buffer, mad.SIZE, int(seconds * 1000), 0)
        )
        return time.monotonic() + seconds

    def _receive(self) -> bytes | None:
        length = ctypes.c_int(mad.SIZE)
        result = self._umad.umad_recv(self._handle, self._incoming, ctypes.byref(length), PACE_MILLISECONDS)
        # A wait that is cut short counts as a quiet moment: a port that has failed fails the next send.
        return self._incoming.raw[self._start :] if result >= 0 else None

    def _checked(self, result: int) -> int:
        if result < 0:
            raise UnavailableError(
                f"Port {self.port.number} of {self.port.adapter} takes no management packets: "
                f"{os.strerror(ctypes.get_errno() or errno.EIO)}. Run as root, with ib_umad loaded."
            )
        return result


def channel(port_guid: int | None = None) -> Channel:
    """To the given port, or else to the first active one, which is OpenSM's choice too."""
    found = ports()
    chosen = [port for port in found if port_guid in (None, 0, port.guid)]
    if not found:
        raise UnavailableError("This host has no InfiniBand port. Load the adapter's driver and ib_umad.")
    if not chosen:
        known = ", ".join(hex64(port.guid) for port in found)
        raise UnavailableError(f"This host has no port {hex64(port_guid or 0)}. Choose one of {known}.")
    port = max(chosen, key=lambda port: port.active)
    if port.guid not in _channels:
        _channels[port.guid] = Channel(port)
    _channels[port.guid].port = port
    return _channels[port.guid]


_channels: dict[int, Channel] = {}
"""Open until the process ends: ibsim's library crashes when a late reply finds its port closed."""


class _Port(ctypes.Structure):
    """umad_port_t, whose layout is part of the library's soname."""

    _fields_ = (
        ("ca_name", ctypes.c_char * _NAME_LENGTH),
        ("portnum", ctypes.c_int),
        *((name, ctypes.c_uint) for name in ("lid", "lmc", "sm_lid", "sm_sl", "state", "phys_state", "rate")),
        ("capmask", ctypes.c_uint32),
        ("gid_prefix", ctypes.c_uint64),
        ("port_guid", ctypes.c_ubyte * 8),
        ("pkeys_size", ctypes.c_uint),
        ("pkeys", ctypes.POINTER(ctypes.c_uint16)),
        ("link_layer", ctypes.c_char * _NAME_LENGTH),
    )


def ports() -> list[LocalPort]:
    umad = _library()
    names = (ctypes.c_char * _NAME_LENGTH * _MAX_ADAPTERS)()
    guids = (ctypes.c_uint64 * _MAX_PORTS)()
    found = []
    for name in names[: max(umad.umad_get_cas_names(names, _MAX_ADAPTERS), 0)]:
        for number in range(umad.umad_get_ca_portguids(name, guids, _MAX_PORTS)):
            port = _Port()
            if guids[number] and umad.umad_get_port(name, number, ctypes.byref(port)) == 0:
                if port.link_layer in (b"InfiniBand", b"IB"):
                    found.append(_local_port(port))
                umad.umad_release_port(ctypes.byref(port))
    return found


def _local_port(port: _Port) -> LocalPort:
    pkeys = port.pkeys[: port.pkeys_size]
    slot = next((pkeys.index(each) for each in (DEFAULT_PKEY | FULL, DEFAULT_PKEY) if each in pkeys), 0)
    guid = int.from_bytes(bytes(port.port_guid), "big")
    return LocalPort(port.ca_name.decode(), port.portnum, guid, port.state == _ACTIVE, port.sm_lid, slot)


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        umad = ctypes.CDLL(LIBRARY, use_errno=True)
    except OSError:
        raise UnavailableError(f"{LIBRARY} is missing. Install libibumad3, or libibumad on RHEL.") from None
    umad.umad_size.restype = ctypes.c_size_t
    if not _attached(umad):
        raise UnavailableError(
            f"No list of adapters came within {ATTACH_SECONDS:g} s. If the fabric is simulated, start ibsim."
        )
    return umad


_attaching: list[threading.Thread] = []


def _attached(umad: ctypes.CDLL) -> bool:
    """Under ibsim's library the first call waits for the simulator for ever, and must not be made twice."""

    def attach() -> None:
        umad.umad_init()
        umad.umad_get_cas_names(ctypes.create_string_buffer(_NAME_LENGTH), 1)

    if not _attaching:
        _attaching.append(threading.Thread(target=attach, daemon=True))
        _attaching[0].start()
    _attaching[0].join(ATTACH_SECONDS)
    return not _attaching[0].is_alive()
