"""The two files beside opensm.conf that hold keys: UFM's gv.cfg, and the file of SHARP's sharp_am."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ..errors import KilnError
from . import opensm_conf
from .numbers import hex64

M_KEY_SEED = "global_m_key_seed"

# Older releases of UFM lack the other settings.
_IN_EVERY_GV = (M_KEY_SEED, "default_membership")
_AM_OPTION = re.compile(r"(?mi)^[ \t#]*((?:\w+_)?am_?key)[ \t]+(?:0x[0-9a-f]+|\d+)[ \t]*(?:#.*)?\r?$")


def gv_with(path: Path, settings: Mapping[str, str]) -> bytes:
    """It is not known which of UFM's two files wins, so gv.cfg is made to agree with opensm.conf."""
    wanted = {
        M_KEY_SEED: settings["m_key"],
        "m_key_per_port": settings.get("m_key_per_port", "FALSE").lower(),
        "randomize_sa_key": "false",
        "default_membership": "limited",
    }
    text = _text(path)
    for name, value in wanted.items():
        line, mention = rf"{name}[ \t]*[=:][^\r\n]*", f"{name} = {value}"
        text, count = re.subn(rf"(?m)^{line}", mention, text)
        if not count:
            text, count = re.subn(rf"(?m)^#[ \t]*{line}", mention, text, count=1)
        if not count and name in _IN_EVERY_GV:
            raise KilnError(
                f"{path} has no line for {name}. Add one, in the section that UFM's manual names."
            )
    return text.encode("latin-1")


def gv_m_key(path: Path) -> int:
    values = re.findall(rf"(?m)^{M_KEY_SEED}[ \t]*[=:][ \t]*(\S+)", _text(path))
    return opensm_conf.Config({"m_key": values}).number("m_key", 0)


def am_with(path: Path, key: int) -> bytes:
    return opensm_conf.edit(opensm_conf.content(path), {_am_option(path): hex64(key)})


def am_key(path: Path) -> int:
    return opensm_conf.load(path).number(_am_option(path), 0)


def _am_option(path: Path) -> str:
    """NVIDIA's manuals do not give the option's name, and sharp_am might ignore a wrong one."""
    names = {name.lower() for name in _AM_OPTION.findall(_text(path))}
    if len(names) != 1:
        raise KilnError(
            f"{path} names {'several options' if names else 'no option'} for the AM key, and Kiln does not "
            "guess. Give it one such line, as your release of sharp_am spells it, with the value 0."
        )
    return str(names.pop())


def _text(path: Path) -> str:
    return opensm_conf.content(path).decode("latin-1")
