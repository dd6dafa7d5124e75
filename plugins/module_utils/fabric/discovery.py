"""A walk over the fabric by directed route, one hop at a time, with each hop's questions asked together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import UnavailableError
from . import mad, umad
from .keyring import Keyring
from .numbers import hex64


class Link(NamedTuple):
    """A cable, by its nearer end."""

    switch: int
    port: int

    def __str__(self) -> str:
        return f"port {self.port} of {hex64(self.switch)}"


@dataclass
class Node:
    """An adapter's port, or a switch."""

    route: mad.Route
    link: Link | None
    info: mad.NodeInfo
    m_key: int = field(repr=False)
    description: str = ""
    ports: dict[int, mad.PortInfo] = field(default_factory=dict)
    enforcement_slots: int | None = None

    @property
    def number(self) -> int:
        """Of the port that has the node's LID and M_Key."""
        return 0 if self.info.is_switch else self.info.entry_port

    @property
    def port(self) -> mad.PortInfo:
        return self.ports[self.number]

    def question(self, attribute: int, modifier: int = 0) -> mad.Smp:
        return mad.Smp(self.route, attribute, modifier, self.m_key)


class Walk:
    def __init__(self, channel: umad.Channel, keyring: Keyring) -> None:
        self._channel = channel
        self._keyring = keyring
        self._answered: Counter[int] = Counter()
        self._crossed: set[Link] = set()
        self.nodes: dict[int, Node] = {}
        self.unreachable: list[Link] = []
        self.duplicates: dict[Link, int] = {}
        self.switch_links: set[tuple[int, int]] = set()
        self.own = self._own_port()

    def everywhere(self) -> None:
        reached = [self.own]
        while reached:
            exits = {link: (*node.route, link.port) for node in reached for link in self._exits(node)}
            reached = self._describe(self._new(self._identify(exits)))

    def ask(self, questions: Sequence[mad.Smp], attempts: int = 3) -> list[bytes | None]:
        replies = self._channel.exchange(questions, attempts)
        return [reply.data if reply and not reply.status else None for reply in replies]

    def _own_port(self) -> Node:
        guid = self._channel.port.guid
        for m_key in self._keyring.candidates(guid):
            [data] = self.ask([mad.Smp((), mad.NODE_INFO, 0, m_key)], attempts=2)
            if data and self._describe([own := Node((), None, mad.NodeInfo.of(data), m_key)]):
                self._answered[m_key] += 1
                return own
        raise UnavailableError(
            f"This host's own port {hex64(guid)} does not answer. It may hold an M_Key that is neither in "
            "the subnet manager's configuration nor in its cache."
        )

    def _exits(self, node: Node) -> list[Link]:
        """An adapter forwards nothing, so only this host's own leads anywhere."""
        if not node.info.is_switch and node is not self.own:
            return []
        exits = []
        for number in range(1, node.info.ports + 1) if node.info.is_switch else [node.number]:
            link, port = Link(node.info.guid, number), node.ports.get(number)
            if link in self._crossed or (port and not port.has_link):
                continue
            if port and len(node.route) < mad.MAX_HOPS:
                exits.append(link)
            else:
                self.unreachable.append(link)
        return exits

    def _identify(self, exits: dict[Link, mad.Route]) -> list[Node]:
        """A wrong key raises a trap and starts the port's lease. So a port sees another key only after
        silence, and sees one again only after it has seen them all."""
        keys = {link: self._keys_for(link) for link in exits}
        found: dict[Link, Node] = {}
        for attempts in (1, 2):
            for choice in range(max(map(len, keys.values()), default=0)):
                links = [link for link in exits if link not in found and choice < len(keys[link])]
                questions = [mad.Smp(exits[link], mad.NODE_INFO, 0, keys[link][choice]) for link in links]
                for link, question, data in zip(links, questions, self.ask(questions, attempts)):
                    if data:
                        found[link] = Node(question.route, link, mad.NodeInfo.of(data), question.m_key)
                        self._answered[question.m_key] += 1
        self.unreachable += [link for link in exits if link not in found]
        return [found[link] for link in exits if link in found]

    def _keys_for(self, link: Link) -> Sequence[int]:
        expected = self._keyring.neighbors.get(link)
        keys = self._keyring.candidates(expected)
        if self._keyring.per_port.get(expected or 0):
            return keys
        return sorted(keys, key=lambda key: -self._answered[key])

    def _new(self, met: list[Node]) -> list[Node]:
        new: dict[int, Node] = {}
        for node in met:
            guid = node.info.guid
            known = self.nodes.get(guid) or new.setdefault(guid, node)
            if node.info.is_switch and known.info.is_switch:
                self._crossed.add(Link(guid, node.info.entry_port))
                if node.link and self.nodes[node.link.switch].info.is_switch:
                    self.switch_links.add((min(guid, node.link.switch), max(guid, node.link.switch)))
            elif known is not node and node.link:
                self.duplicates[node.link] = guid
        return list(new.values())

    def _describe(self, nodes: list[Node]) -> list[Node]:
        """Keeps and returns those that tell the state of their own port."""
        asked = [(node, question) for node in nodes for question in _questions(node)]
        for (node, question), data in zip(asked, self.ask([question for _, question in asked])):
            if data is None:
                continue
            if question.attribute == mad.PORT_INFO:
                node.ports[question.modifier] = mad.PortInfo.of(data)
            elif question.attribute == mad.SWITCH_INFO:
                node.enforcement_slots = mad.enforcement_slots(data)
            else:
                node.description = mad.description(data)
        described = [node for node in nodes if node.number in node.ports]
        self.unreachable += [node.link for node in nodes if node.link and node.number not in node.ports]
        self.nodes.update((node.info.guid, node) for node in described)
        return described


def _questions(node: Node) -> list[mad.Smp]:
    if not node.info.is_switch:
        return [node.question(mad.NODE_DESCRIPTION), node.question(mad.PORT_INFO, node.number)]
    ports = [node.question(mad.PORT_INFO, number) for number in range(node.info.ports + 1)]
    return [node.question(mad.NODE_DESCRIPTION), node.question(mad.SWITCH_INFO), *ports]
