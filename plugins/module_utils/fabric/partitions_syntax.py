"""The words of a partitions.conf, as OpenSM splits them.

OpenSM cuts each line up in one buffer, which it never clears. In places it steps past the end of a line, and
takes what earlier lines left there for more of the file. So this module keeps such a buffer too.
"""

from __future__ import annotations

import io
import ipaddress
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

LONGEST_LINE = 4094
BLANKS = " \t\n"

_WORD_END = re.compile(rb"[,\0]")
_NOT_BLANK = re.compile(rb"[^ \t\n]")


class ParseError(Exception):
    """`certain` is False where the outcome hangs on memory that the file does not determine."""

    def __init__(self, line: int, reason: str, certain: bool = True) -> None:
        super().__init__(f"line {line}: {reason}")
        self.certain = certain


class Word(NamedTuple):
    """`name`, or `name=value`."""

    line: int
    name: str
    value: str | None


class Header(NamedTuple):
    partition: Word
    flags: list[Word]


@dataclass
class Scanner:
    surprises: list[str]
    _buffer: bytearray = field(default_factory=bytearray)
    _line: int = 0
    _in_rule: bool = False

    def scan(self, text: bytes) -> Iterator[Header | Word]:
        """Each rule's header, followed by its members."""
        file, whole = io.BytesIO(text), True
        while piece := file.readline(LONGEST_LINE):
            if whole:
                self._line += 1
            elif piece != b"\n":
                self._surprise(f"it is cut after {LONGEST_LINE} bytes, and the rest is read as a new line")
            whole = piece.endswith(b"\n")
            if b"\0" in piece:
                self._surprise("a NUL byte hides the rest of it")
            self._buffer[: len(piece) + 1] = piece + b"\0"
            yield from self._statements()

    def _statements(self) -> Iterator[Header | Word]:
        self._cut(0, b"#")
        at, end = 0, self._buffer.index(0)
        while True:
            at = self._skip_blanks(at)
            if not self._buffer[at]:
                return
            if at > end:
                self._surprise("OpenSM reads on past its end, into what is left of an earlier line")
                end = len(self._buffer)
            ends_rule = self._cut(at, b";")
            if at == ends_rule:
                at += 1
            if not self._in_rule:
                header, at = self._header(at)
                yield header
            members, at = self._members(at)
            yield from members
            self._in_rule = ends_rule is None
            if self._in_rule:
                return

    def _header(self, at: int) -> tuple[Header, int]:
        if self._cut(at, b":") is None:
            raise ParseError(
                self._line, f"a rule must start with a name and have its `:` on that line{self._hint}"
            )
        (partition, *flags), at = self._words(at)
        return Header(partition, flags), at

    def _members(self, at: int) -> tuple[list[Word], int]:
        members: list[Word] = []
        more = True
        while more:
            word, at, more = self._word(at)
            if word.name == "mgid":
                return members, self._group(word, at, more)
            members.append(word)
        return members, at

    def _group(self, mgid: Word, at: int, has_flags: bool) -> int:
        """A multicast group takes the rest of its line, and changes no table."""
        if mgid.value is None:
            raise ParseError(self._line, "`mgid` has no value, which crashes OpenSM", certain=False)
        if not _is_multicast(mgid.value):
            self._surprise("its mgid is no multicast address, so the rest of it is not read as written")
            return at
        # OpenSM looks for the group's flags even where no comma promises any.
        if at >= len(self._buffer):
            return at
        words, after = self._words(at)
        if has_flags and any(word.value is None and word.name for word in words):
            self._surprise("all that follows an mgid is taken for its flags, and not for members")
        return after

    def _words(self, at: int) -> tuple[list[Word], int]:
        words, more = [], True
        while more:
            word, at, more = self._word(at)
            words.append(word)
        return words, at

    def _word(self, at: int) -> tuple[Word, int, bool]:
        """Also returns where the next starts, and whether a comma came between."""
        end = self._find(_WORD_END, at)
        more = self._buffer[end] != 0
        name, equals, value = self._buffer[at:end].decode("latin-1").partition("=")
        self._buffer[at : end + 1] = (_ended(name) + (_ended(value) if equals else "")).encode("latin-1")
        return Word(self._line, name.strip(BLANKS), value.strip(BLANKS) if equals else None), end + 1, more

    def _cut(self, at: int, mark: bytes) -> int | None:
        """Ends the text at its first `mark`, if it has one."""
        found = self._find(re.compile(b"[%b\0]" % mark), at)
        if not self._buffer[found]:
            return None
        self._buffer[found] = 0
        return found

    def _skip_blanks(self, at: int) -> int:
        return self._find(_NOT_BLANK, at)

    def _find(self, pattern: re.Pattern[bytes], at: int) -> int:
        if found := pattern.search(self._buffer, at):
            return found.start()
        reason = "OpenSM reads on past its end, into memory that may hold anything. Put `;` after a member"
        raise ParseError(self._line, reason, certain=False)

    @property
    def _hint(self) -> str:
        return ", and a carriage return counts as text" if b"\r" in self._buffer else ""

    def _surprise(self, text: str) -> None:
        self.surprises.append(f"line {self._line}: {text}")


def _ended(text: str) -> str:
    """What OpenSM leaves of a word in its buffer: the blanks after it, and its delimiter, become NULs."""
    return (text.rstrip(BLANKS) or text).ljust(len(text) + 1, "\0")


def _is_multicast(text: str) -> bool:
    try:
        return "%" not in text and ipaddress.IPv6Address(text).packed[0] == 0xFF
    except ValueError:
        return False
