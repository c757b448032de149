"""Takes off what a terminal or a mail program put into a text, and keeps a map back to the source."""

import binascii
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from coatcheck.formats.nesting import PAD, at_depth, depths

Edit = tuple[int, int, str]  # a stretch of the source, and what is read in its place

_COLOUR = re.compile(r"\x1b(?:\[[\d;:?]{0,40}[A-Za-z]|\(B)")
_ESCAPED_COLOUR = re.compile(r"\\(?<!\\\\)\\*+(?:u001[bB]|x1[bB]|033)\[[\d;]{0,40}[mK]")
_MAY_BE_COLOUR = re.compile(r"\[(?<=(?:1[bB]|33)\[)")  # a cheap first test: backslashes are many
_JOINT = re.compile(r'\\n(\\?",(?:\s|\\n)*+\\?")(?![^"\\]*+\\?":)')
_FOLD = re.compile(r"(\r?\n[ \t]|(?:\\r)?\\n )")
_MORE = "(?:=\0*\r?\0*\n)?=[89AB][0-9A-F]"
_CHARACTER = rf"=[CD][0-9A-F]{_MORE}|=E[0-9A-F](?:{_MORE}){{2}}|=F0(?:{_MORE}){{3}}"
_SOFT_BREAK = r"=\0*\r?\0*\n"
_PRINTABLE = re.compile(rf"{_CHARACTER}|{_SOFT_BREAK}|=[0-9A-F]{{2}}")
_SURELY_PRINTABLE = re.compile(rf"{_CHARACTER}|{_SOFT_BREAK}|=(?:3D|20)")
_MAY_BE_PRINTABLE = re.compile(r"=(?:(?<!==)(?:[\r\n]|\\+[rn])|[CDE][0-5]=)")  # a cheap first test
_DECLARED = re.compile(r"(?i)encoding[:=] ?quoted-printable")
_BODY = re.compile(r"\n\0*\r?\0*\n|\A:")
_BOUNDARY = re.compile(r"\n--[\w=_-]{4}|\nEND:")
# With no header to say so: an encoded letter, or a break that splits a number or ends a full line of words.
_TELLING = re.compile(
    r"=(?:C[2-5]=[89AB][0-9A-F]|D[01]=[89AB][0-9A-F]|E2=8[02]=|(?=[\0\r\n])"
    r"(?:(?<=[\d ]\d=)\0*\r?\0*\n(?=[\d ])|(?<=[^\n]{72}[^=]=)(?P<full>\0*\r?\0*\n)))"
)


class Undressed:
    """`source[first:last]` after some edits, which are in order and apart."""

    def __init__(self, source: str, edits: Sequence[Edit], first: int = 0, last: int | None = None) -> None:
        self._edits, self._first = edits, first
        pieces = []
        for start, end, replacement in edits:
            pieces.append(source[first:start] + replacement)
            first = end
        self.text = "".join(pieces) + source[first:last]

    @cached_property
    def _ends(self) -> list[int]:
        """Where in `text` each edit ends."""
        ends, shift = [], self._first
        for start, end, replacement in self._edits:
            shift += end - start - len(replacement)
            ends.append(end - shift)
        return ends

    def source(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` was written, without what was taken off at its edges."""
        before, inside = bisect_right(self._ends, start), bisect_left(self._ends, end)
        if inside < len(self._ends) and self._ends[inside] == end and self._edits[inside][2]:
            inside += 1
        return self._moved(start, before), self._moved(end, inside)

    def _moved(self, at: int, edits: int) -> int:
        return at - self._ends[edits - 1] + self._edits[edits - 1][1] if edits else at + self._first


def without_colours(text: str) -> Undressed | None:
    """None if `text` has no colour codes."""
    if "\x1b" not in text and not ("\\" in text and _MAY_BE_COLOUR.search(text)):
        return None
    edits = [(*code.span(), "") for code in (_COLOUR if "\x1b" in text else _ESCAPED_COLOUR).finditer(text)]
    return Undressed(text, edits) if edits else None


def without_joints(text: str) -> Undressed | None:
    """A notebook keeps each line of a text in a JSON string of its own, and vCard and iCalendar fold long
    lines wherever they reach 75 bytes. None if `text` has no such lines."""
    joints = _JOINT if '",' in text and "\\n" in text else None
    joints = _FOLD if "BEGIN:V" in text else joints
    edits = [(*joint.span(1), "") for joint in joints.finditer(text)] if joints else []
    return Undressed(text, edits) if edits else None


def without_encoding(text: str) -> Undressed | None:
    """None if no part of `text` is quoted-printable."""
    if "=" not in text:
        return None
    named = ("rintable" in text or "RINTABLE" in text) and bool(_DECLARED.search(text))
    for depth in depths(text) if named or _MAY_BE_PRINTABLE.search(text) else ():
        if edits := list(_quoted_printable(at_depth(text, depth), named)):
            return Undressed(text, edits)
    return None


def _quoted_printable(text: str, named: bool) -> Iterator[Edit]:
    """`named` says that the text has a header which declares the encoding."""
    if named:
        at = 0
        while header := _DECLARED.search(text, at):
            body = None if text.startswith(":", header.end()) else _BODY.search(text, header.end())
            boundary = _BOUNDARY.search(text, header.end())
            at = boundary.start() if boundary else len(text)
            yield from map(_decode, _PRINTABLE.finditer(text, body.end() if body else header.end(), at))
        if at:
            return
    for sign in _TELLING.finditer(text):
        if not sign["full"] or _is_wrapped(text[max(0, sign.start() - 77) : sign.start()]):
            yield from map(_decode, _SURELY_PRINTABLE.finditer(text))
            return


def _is_wrapped(before: str) -> bool:
    """Encoders break a line at 76 characters. Padding, a ruler or an assignment can end one in `=` too."""
    line = before.rpartition("\n")[2]
    return len(line) <= 76 and line.count(" ") > 3 and line[0] != " " and "=" not in line.replace("=3D", "")


def _decode(escape: re.Match[str]) -> Edit:
    data = binascii.a2b_qp(escape[0].replace(PAD, ""))
    char = data.decode("utf-8" if len(data) > 1 else "latin-1", "replace")
    # A quote or a line break would end a JSON string that the text stands in.
    return *escape.span(), " " if char and char in '"\\\r\n' else char
