"""Which form of a value belongs in a file: as it arrived, or decoded and encoded anew.

A value may have arrived with a gutter or colour codes inside it, quoted-printable, percent-encoded, with
entities, or with its quotes doubled. A copy of its own file needs that form, and any other file does not.
"""

import html
import re
from urllib.parse import quote, unquote

from coatcheck.detect.reading import storable
from coatcheck.gate.placeholders import unescape
from coatcheck.gate.quoting.layers import Layer
from coatcheck.tokens import Value

_NUMBERS = re.compile(r"(?<=\n) *L?\d+(?:[\t→]|: ?| ?\| ?)")
_DIGITS = re.compile(r"[\d ]+")
_PRINTABLE = re.compile(r"=\r?\n|=[89A-F][0-9A-F]|=3D|(?i:quoted-printable)")
_PRINTED = re.compile(r"\\(?:xa0|u(?!d[89a-f])[0-9a-f]{4})", re.I)
_VERBATIM = ("secret", "trace", "confidential")  # a backslash may be their own
_IN_URL = re.compile(r"""(?:(?<!file)://[^\s/"'<>]*:|[?&][\w.\[\]-]+=)\Z""")


def decoded(value: Value) -> str:
    """The value out of any URL or HTML encoding, or printed string, that it arrived in."""
    if value.kind not in _VERBATIM and _PRINTED.search(value.text):
        return _PRINTED.sub(lambda escape: unescape(escape[0]), value.text)
    for plain in (unquote(value.text), html.unescape(value.text)):
        if plain != value.text and (plain.lower() == value.canonical.lower() or value.kind == "phone"):
            return plain
    return value.text


def for_new_place(value: Value, place: Layer) -> str:
    """The value for a place in a file that it did not come from, before that file's own quoting."""
    if not _IN_URL.search(place.line):
        return decoded(value)
    return (
        value.text
        if decoded(value) == unquote(value.text) != value.text
        else quote(decoded(value), "@" * (place.line[-1] == "="))
    )


def dressed(value: Value, place: Layer, copied: bool) -> str | None:
    """The value with what was taken off it, if the file around `place` has the same all over."""
    source = value.source
    for _ in range(3):  # out of the JSON strings that it arrived in
        if source.count("\\") > value.text.count("\\"):
            source = storable(unescape(source))
    if "\x1b" in source:
        return source if "\x1b" in place.file else None
    lines, plain = source.split("\n"), value.text.split("\n")
    if len(lines) == len(plain) > 1 and all(map(str.endswith, lines, plain)):
        for each in (source, _NUMBERS.sub("", source)):  # a viewer may have numbered the file's lines
            gutter = each.rpartition("\n")[2].removesuffix(plain[-1])
            if gutter.strip() and _DIGITS.sub("", place.line).startswith(_DIGITS.sub("", gutter) or "\n"):
                return each if any(map(str.isdigit, place.line)) or not _NUMBERS.search(each) else None
        return None
    source = _NUMBERS.sub("", source)
    if _PRINTABLE.search(source) and not _PRINTABLE.search(value.text):
        return source if _PRINTABLE.search(place.file) or (copied and "=\n" in source) else None
    return source if copied and len(lines) == 1 else None
