"""SONiC, through its `config` command and its configuration database."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ...module_utils.errors import KilnError
from ..wording import one_line
from .model import Carried, Change, State, Switch

Tables = dict[str, dict[str, Any]]


class Sonic:
    def __init__(self, switch: Switch, on_switch: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        """`on_switch` runs the module sonic_config there."""
        self._switch, self._on_switch = switch, on_switch
        self._modes: dict[str, str | None] = {}

    def read(self) -> State:
        return self._state(self._on_switch({"read": "running"})["tables"])

    def read_saved(self) -> State:
        return self._state(self._on_switch({"read": "saved"})["tables"])

    def apply(self, change: Change, now: State, extras: Mapping[str, Any]) -> None:
        self._on_switch({"commands": list(self._commands(change, now))})

    def save(self) -> None:
        self._on_switch({"commands": [["save", "-y"]]})

    def _commands(self, change: Change, now: State) -> Iterator[list[str]]:
        kept = {port: now.of(port) & wanted for port, wanted in change.ports.items()}
        for port in change.ports:
            for vlan in sorted(now.of(port).vlans - kept[port].vlans):
                yield ["vlan", "member", "del", str(vlan), port]
        for vlan in sorted(change.vlans):
            yield ["vlan", "add", str(vlan)]
        for port, wanted in change.ports.items():
            # Only newer releases give a port a mode, and they refuse members that do not suit it.
            mode = self._modes.get(port)
            if (mode == "routed" and wanted.vlans) or (mode == "access" and wanted.tagged):
                yield ["switchport", "mode", "trunk" if wanted.tagged else "access", port]
            for vlan in sorted(wanted.vlans - kept[port].vlans):
                yield ["vlan", "member", "add", *(["-u"] if vlan == wanted.untagged else []), str(vlan), port]

    def _state(self, tables: Tables) -> State:
        try:
            ports = {**tables["PORT"], **tables["PORTCHANNEL"]}
            self._modes = {name: port.get("mode") for name, port in ports.items()}
            state = State(frozenset(map(_number, tables["VLAN"])), {}, gateways=_gateways(tables))
            for key, member in tables["VLAN_MEMBER"].items():
                name, port = key.split("|")
                held, vlan = state.of(port), _number(name)
                if member["tagging_mode"] == "untagged" and not held.untagged:
                    state.ports[port] = Carried(vlan, held.tagged)
                else:
                    state.ports[port] = Carried(held.untagged, held.tagged | {vlan})
        except (AttributeError, LookupError, TypeError, ValueError):
            raise KilnError(f"{self._switch.name} has VLAN tables in a form unknown to Kiln.") from None
        obstacles = {port: _obstacle(port, tables) for port in (*self._switch.cables, *self._switch.uplinks)}
        state.obstacles = {port: obstacle for port, obstacle in obstacles.items() if obstacle}
        return state


def _obstacle(port: str, tables: Tables) -> str | None:
    if port not in tables["PORT"] and port not in tables["PORTCHANNEL"]:
        return "does not exist. `show interfaces status` lists the ports."
    for key in tables["PORTCHANNEL_MEMBER"]:
        if key.endswith(f"|{port}"):
            return f"is a member of {one_line(key.partition('|')[0])}. Declare that instead."
    if any(key.partition("|")[0] == port for key in (*tables["INTERFACE"], *tables["PORTCHANNEL_INTERFACE"])):
        return "is a routed port. Take its address away with `config interface ip remove`, or leave it out."
    return None


def _gateways(tables: Tables) -> dict[int, str]:
    interfaces = tables["VLAN_INTERFACE"]
    addressed = {key.partition("|")[0] for key in interfaces if "|" in key}
    return {_number(name): interfaces.get(name, {}).get("vrf_name") or "default" for name in addressed}


def _number(name: str) -> int:
    return int(name.removeprefix("Vlan"))
