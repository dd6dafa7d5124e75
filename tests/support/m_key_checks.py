"""A stand-in for the M_Key check of real ports, which ibsim lacks. It has not been compared with hardware.

It takes the place of the channel in a client of the simulator, and passes on what a port would answer.
"""

from unittest import mock

from ansible_collections.kiln.cluster.plugins.module_utils.fabric import mad, umad


class KeyedChannel:
    """Ports in `keys` are at protection level 2, and switch ports enforce partitions."""

    def __init__(self, keys):
        self._real = umad.channel()
        self.port = self._real.port
        self.violations = []
        self._keys, self._guids = keys, {}

    def exchange(self, requests, attempts=3):
        return [self._answer(request, attempts) for request in requests]

    def _answer(self, request, attempts):
        [reply] = self._real.exchange([request])
        guid = self._guid(request.route)
        if guid not in self._keys:
            return reply
        if request.m_key != self._keys[guid]:
            self.violations += [(guid, request.m_key)] * attempts
            return None
        if request.attribute != mad.PORT_INFO:
            return reply
        data = bytearray(reply.data)
        data[:8] = request.m_key.to_bytes(8, "big")
        data[34] |= 0x80
        data[43] |= 0x0C
        return mad.Reply(reply.status, bytes(data))

    def _guid(self, route):
        if route not in self._guids:
            [reply] = self._real.exchange([mad.Smp(route, mad.NODE_INFO)])
            self._guids[route] = mad.NodeInfo.of(reply.data).guid
        return self._guids[route]


def with_keys(keys, function, *arguments):
    """What the function returns, and each wrong key that a port was shown."""
    channel = KeyedChannel(keys)
    with mock.patch.object(umad, "channel", return_value=channel):
        return function(*arguments), channel.violations
