"""Hypothesis strategies for partitions.conf: files as people mean them, and as they come out."""

from hypothesis import strategies as st

from support.simulator import Fabric

FABRIC = Fabric(hosts=3, rails=1)
PORTS = [guid for host in ("gpu0001", "gpu0002", "gpu0003", "sm1") for guid in FABRIC.guids(host)]
ABSENT_PORT = 0x0002C903DEAD0001

_blank = st.sampled_from(["", "", " ", " ", "\t", "  "])
_names = st.sampled_from(["a", "a", "b", "storage", "Default", "", "two words", "n" * 31, "n" * 32, "0101"])
_pkeys = st.one_of(
    st.sampled_from(["0x101", "0x102", "0x201", "1", "2", "0x7fff", None]),
    st.sampled_from(["0x8101", "0x10101", "257", "0401", "0xffff", "0", "0x8000", "-1", "+0X102", "9" * 25]),
)
_memberships = st.sampled_from(
    ["full", "full", "limited", "both", "f", "b", "lim", "", "ful1", "FULL", "fully"]
)
_flags = st.one_of(
    st.sampled_from(
        ["indx0", "indx0", "indx0=0", "indx", "ipoib", "i", "mtu=5", "rate=7", "sl=1", "", "defmember"]
    ),
    st.builds("{}={}".format, st.sampled_from(["defmember", "defmember", "d", "defmembers"]), _memberships),
)
_guids = st.builds(
    str.format,
    st.sampled_from(["{:#018x}", "{:#018x}", "{:#x}", "0X{:X}", "{}", "0{:o}", "+{:#x}"]),
    st.sampled_from([*PORTS, *PORTS, PORTS[0] - 1, ABSENT_PORT, FABRIC.switches["spine0"]]),
)
_groups = st.sampled_from(
    ["ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "NONE", "A", "ALL_", "ALL_S", "S", "N", ""]
)
_mgids = st.sampled_from(
    ["mgid=ff12::1", "mgid=ff12:401b::1,sl=1", "mgid = ff12::2, rate=3, ALL", "mgid=fe80::1", "mgid=x, ALL"]
)


@st.composite
def _word(draw, names, values):
    name, value = draw(names), draw(values)
    return draw(_blank) + name + draw(_blank) + ("" if value is None else f"={draw(_blank)}{value}")


@st.composite
def _rule(draw):
    head = ",".join([draw(_word(_names, _pkeys)), *draw(st.lists(_flags, max_size=3))])
    member = _word(st.one_of(_guids, _guids, _groups), st.none() | _memberships)
    between = st.sampled_from([",", ", ", ",\n  ", "\n", ", # a; b: ALL\n", ",\n\n"])
    members = draw(st.lists(member, min_size=1, max_size=4))
    group = f"{draw(_mgids)}\n" if draw(st.integers(0, 5)) == 5 else ""
    body = "".join(each + draw(between) for each in members[:-1]) + members[-1]
    end = draw(st.sampled_from([" ;\n", ";\n", "; ", " ; # the end\n"]))
    return f"{head}:{draw(st.sampled_from([' ', chr(10)]))}{group}{body}{end}"


written = st.lists(_rule(), min_size=1, max_size=5).map("".join)

_SLIPS = [
    ("\n", "\r\n"),
    (";", ""),
    (";", "\n;"),
    (";", "\n  ;"),
    (";", ";;"),
    (";", ", mgid=ff12::3;"),
    (":", "\n:"),
    (":", ""),
    (",", " "),
    ("0x", ""),
    ("=", "=="),
    ("\n", " "),
    ("\n", "\n# " + "long " * 30 + "\n"),
    ("\n", "\n#" + "-" * 4100 + "\n"),
    *((",", "," + " " * width) for width in (4040, 4070, 4100)),
]


@st.composite
def mangled(draw):
    text = draw(written)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        before, after = text[:at], text[at:]
        slip = draw(st.sampled_from(_SLIPS))
        stray = draw(st.sampled_from(";:,=# \n\r\t\0\f08xA-\xe9"))
        choices = [after.replace(*slip, 1), after.replace(*slip), stray + after, after[1:], ""]
        text = before + draw(st.sampled_from(choices))
    return text


files = st.one_of(written, mangled()).map(lambda text: text.encode("latin-1"))
