"""What is done to a switch, whatever its OS. Every switch finishes a step before any starts the next."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils.errors import KilnError
from ..rest import polls
from ..wording import some
from .model import NOTHING, Carried, Change, Driver, State, Switch, spans

SETTLE_SECONDS = 15.0
"""How long a switch may take to show a change or a save that it has accepted."""


@dataclass
class Review:
    now: State
    change: Change
    unsaved: bool
    warnings: list[str]


def review(switch: Switch, driver: Driver) -> Review:
    """Changes nothing, and raises if the switch cannot be brought to what is declared."""
    now = driver.read()
    change = _checked_change(switch, now)
    unsaved = not change and bool(_outstanding(switch, driver.read_saved()))
    return Review(now, change, unsaved, [f"{switch.name}: {each}" for each in _warnings(switch, now)])


def withdraw(switch: Switch, driver: Driver) -> bool:
    """Takes from the hosts' ports what they must not keep, so that none is ever in two tenants."""
    now = driver.read()
    if change := _surplus(switch, now):
        driver.apply(change, now, {})
        _confirm(switch, driver.read, _surplus, "accepted a change that it does not show")
    # Or a restart would bring the old VLAN back, after another switch has granted the new one.
    if unsaved := _surplus(switch, driver.read_saved()):
        _save(switch, driver, _surplus)
    return bool(change or unsaved)


def grant(switch: Switch, driver: Driver, extras: Mapping[str, Any]) -> None:
    now = driver.read()
    if change := _checked_change(switch, now):
        driver.apply(change, now, extras)
        _confirm(switch, driver.read, _outstanding, "accepted a change that it does not show")
    _save(switch, driver, _outstanding)


def strays(switch: Switch, now: State) -> list[str]:
    """Ports with a tenant's VLAN that are neither a host's nor an uplink."""
    declared = {*switch.uplinks, *(port for port, cable in switch.cables.items() if cable.host)}
    return [
        port
        for port, carried in now.ports.items()
        if port not in declared and carried.vlans & switch.tenant_vlans
    ]


def diff(switch: Switch, review: Review) -> dict[str, str]:
    now, change = review.now, review.change
    if review.unsaved:
        return {"prepared": f"{switch.name}: the ports are right, but not yet saved.\n"}

    def listing(vlans: frozenset[int], of: Callable[[str], Carried]) -> str:
        lines = [f"{_title(switch, port)}: {of(port)}" for port in change.ports]
        return "\n".join([f"VLANs: {spans(vlans) or 'none'}", *lines, ""])

    return {
        "before_header": switch.name,
        "before": listing(now.vlans, now.of),
        "after_header": switch.name,
        "after": listing(now.vlans | change.vlans, change.ports.__getitem__),
    }


def _outstanding(switch: Switch, now: State) -> Change:
    needed = switch.tenant_vlans.union(*(cable.wanted.vlans for cable in switch.cables.values()))
    new_vlans, ports = needed - now.vlans, {}
    for port, cable in switch.cables.items():
        if not cable.held:
            ports[port] = cable.wanted
        elif new_vlans:
            # It stays as it is only if it stops inheriting.
            ports[port] = replace(now.of(port), inherits=False)
    for port in switch.uplinks:
        if not (held := now.of(port)).inherits:
            ports[port] = replace(held, tagged=held.tagged | (switch.tenant_vlans - held.vlans))
    return Change(new_vlans, {port: wanted for port, wanted in ports.items() if wanted != now.of(port)})


def _surplus(switch: Switch, now: State) -> Change:
    kept = {port: now.of(port) & cable.wanted for port, cable in switch.cables.items() if not cable.held}
    return Change(frozenset(), {port: carried for port, carried in kept.items() if carried != now.of(port)})


def _checked_change(switch: Switch, now: State) -> Change:
    change = _outstanding(switch, now)
    if problems := list(_problems(switch, now, change)):
        raise KilnError("\n- ".join([f"{switch.name} cannot be set as declared.", *problems]))
    return change


def _problems(switch: Switch, now: State, change: Change) -> Iterator[str]:
    for port, obstacle in now.obstacles.items():
        cable = switch.cables.get(port)
        if not cable or (cable.wanted != NOTHING and not cable.held):
            yield f"{_title(switch, port)} {obstacle}"
    if reserved := (switch.tenant_vlans | change.vlans) & now.reserved:
        yield f"It reserves the VLANs {spans(now.reserved)} for itself. Replace {spans(reserved)}."
    declared = {*switch.cables, *switch.uplinks}
    heirs = [port for port, carried in now.ports.items() if carried.inherits and port not in declared]
    if heirs and change.vlans & switch.tenant_vlans:
        yield (
            f"{some(heirs)} would inherit the tenants' VLANs from the bridge. List them under ports or "
            "uplinks, or give them VLANs of their own."
        )


def _warnings(switch: Switch, now: State) -> Iterator[str]:
    if undeclared := [port for port in strays(switch, now) if port not in switch.cables]:
        yield f"a tenant's VLAN is on {some(undeclared)}, which Kiln leaves alone because it is not declared."
    if waiting := [c.host for port, c in switch.cables.items() if c.held and now.of(port) != c.wanted]:
        yield f"the ports of {some(map(str, waiting))} stay as they are until a run reaches those hosts."
    if routed := [vlan for vlan in switch.tenant_vlans if now.routed_to(vlan, switch.tenant_vlans)]:
        yield f"it has addresses in the VLANs {spans(routed)} in one VRF, so it can route between tenants."


def _save(switch: Switch, driver: Driver, remaining: Callable[[Switch, State], Change]) -> None:
    driver.save()
    _confirm(switch, driver.read_saved, remaining, "did not save its ports, so a restart would undo them")


def _confirm(
    switch: Switch, read: Callable[[], State], remaining: Callable[[Switch, State], Change], fault: str
) -> None:
    for _ in polls(SETTLE_SECONDS):
        now = read()
        if not (left := remaining(switch, now)):
            return
    wrong = [f"{_title(switch, port)} has {now.of(port)}, not {each}" for port, each in left.ports.items()]
    wrong += [f"VLAN {spans(left.vlans)} is missing"] if left.vlans else []
    raise KilnError(f"{switch.name} {fault}: {'; '.join(wrong[:5])}. Look at its log, then run again.")


def _title(switch: Switch, port: str) -> str:
    return f"{port} ({switch.cables[port].host or 'no host' if port in switch.cables else 'uplink'})"
