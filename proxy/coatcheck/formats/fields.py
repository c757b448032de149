"""The fields of JSON, YAML, settings and XML, each with its place in the text.

A parser gives no offsets and fails on a fragment: a diff's hunk, the tail of a file, a result that was cut
off. These readers take what they can and skip the rest. One reads JSON, YAML and settings alike, since
they nest in each other.
"""

import re
import sys
from collections.abc import Iterator

import msgspec

from coatcheck.formats.nesting import PAD

_DEEPEST = 64
_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\n]++|'')*+')"""
_LINE = re.compile(
    rf"""(?m)^(?:\ufeff|\\++ufeff)?(?P<margin>[ \t\0]*+(?P<item>-[ ]++)?)
    (?:(?P<key>{_STRING}|[\w./$@-][\w./$@ -]{{0,80}}?)[ \0]*+(?::(?![^\s\0"{{\[])|=)[ \t\0]*+)?
    (?P<rest>.*)""",
    re.X,
)
_FLOW = re.compile(
    rf"""[ ,]{{0,64}}+(?:(?:(?P<key>{_STRING}|\w[\w./-]{{0,80}}+)[ \0]*+(?::(?!/)|=>?)[\s\0]*+)?
    (?:(?P<open>[{{\[])|(?P<value>{_STRING}|[^\s\0,{{}}\[\]"'][^,{{}}\[\]\n"]*+))
    |(?P<close>[}}\]])|\n(?=---|[A-Za-z]))""",
    re.X,
)
_QUOTED = re.compile(_STRING)
_PLAIN = re.compile(r"(?:[&!]\S+ +)?((?:[^\s\0]++|[ \t]++(?![#\s\0]|\Z))*+)")
_BLOCK = re.compile(r"[|>][+\d-]{0,2}[ \0\r]*+(?:#.*)?(?=\n)")
_INDENTED = re.compile(r"(?:[ \t\0\r]*+\n)++( *+)(.*[^\s\0])")
_OPENING = re.compile(r"""[{\[](?=[\s\0]*+["'{\[]|(?<=- \{) ?\w++: )""")
# An item or a key whose brackets close at the line's end. In source code a comma or a semicolon would follow.
FLOW_LINE = re.compile(r"[ \0]*+(?:- ++(?:[\w.-]++: ++)?|[\w.-]++: ++)[{\[].*[}\]][\s\0]*+(?:#.*)?")
_TAG = re.compile(
    r"<(?P<end>/)?(?:[\w.-]++:)?(?P<name>[A-Za-z_][\w.-]*+)(?P<attributes>[^<>]*+)>"
    r"[\s\0]*+(?:<!\[CDATA\[(?P<raw>[^\]]*+)\]\]>|(?P<text>[^<]*[^<\s\0]))?"
)
_CLOSING = re.compile(r"[\s\0]*+</")
_ATTRIBUTE = re.compile(rf"([A-Za-z_][\w.-]{{0,80}}+)=\0*({_STRING})")


class Record:
    """An object, a list or an element. A list's items, and records in a list, have the list's key."""

    __slots__ = ("key", "parent", "values")

    def __init__(self, key: str, parent: "Record | None") -> None:
        self.key = key
        self.parent = parent
        self.values: dict[str, str] = {}  # of its own fields, by key in lower case

    def lineage(self) -> Iterator["Record"]:
        record: Record | None = self
        while record:
            yield record
            record = record.parent


class Field(msgspec.Struct, frozen=True, gc=False):
    key: str  # empty for a list's item, or for an element's text beside its attributes
    start: int
    end: int
    record: Record
    literal: bool  # False for a bare word among the brackets of source code, where it is a variable


def scalar(text: str, at: int, indent: int, limit: int = sys.maxsize) -> tuple[int, int]:
    """The YAML value from `at` to at most `limit`: a block under its key, or the rest of the line."""
    if block := _BLOCK.match(text, at):
        start = end = block.end()
        while (line := _INDENTED.match(text, end, limit)) and len(line[1]) > indent:
            start, end = line.start(2) if start == end else start, line.end()
        return start, end
    plain = _PLAIN.match(text, at, limit)
    return plain.span(1) if plain else (at, at)


def _field(text: str, key: str, start: int, end: int, record: Record, literal: bool) -> Field:
    if end - start > 1 and text[start] in "\"'" and text[end - 1] == text[start]:
        start, end, literal = start + 1, end - 1, True
    value = text[start:end].rstrip(PAD if literal else " \r" + PAD)
    record.values[key.lower()] = value
    return Field(key, start, start + len(value), record, literal or value.isdigit())


def _name(key: str | None) -> str:
    return key.strip("\"' " + PAD) if key else ""


def data_fields(text: str) -> list[Field]:
    """The fields of JSON, YAML, settings and the literals of most languages."""
    fields: list[Field] = []
    opened = [(-1, Record("", None))]  # each with the indentation of the line that opened it
    at = 0
    while at < len(text) and (line := _LINE.match(text, at)):
        at, key, rest = line.end() + 1, _name(line["key"]), line["rest"].rstrip(" \r" + PAD)
        start, indent = line.start("rest"), len(line["margin"])
        if not (key or line["item"]):
            if rest.startswith("---"):
                opened = [(-1, Record("", None))]
            elif (bracket := _OPENING.search(text, start, at + 40)) and bracket.start() < at:
                yaml = bool(FLOW_LINE.fullmatch(text, bracket.start() - 2, line.end()))
                at = _flow(text, bracket.start(), Record("", opened[-1][1]), fields, yaml)
            continue
        # A list's dash may stand under its key, so it counts as indented.
        margin = indent - len(line["item"]) + 1 if line["item"] else indent
        while opened[-1][0] >= margin or len(opened) > _DEEPEST:
            opened.pop()
        record = opened[-1][1]
        if line["item"] and key:
            opened.append((margin, record := Record("", record)))
        if not rest or rest[0] == "#":
            opened.append((indent if key else margin, Record(key, record)))
        elif rest[0] in "{[" and not rest.startswith("{{"):  # two braces open a template
            at = _flow(text, start, Record(key, record), fields, bool(FLOW_LINE.fullmatch(line[0])))
        else:
            quoted = _QUOTED.match(text, start)
            start, end = quoted.span() if quoted else scalar(text, start, indent if key else margin)
            comma = not quoted and text[end - 1] == ","
            fields.append(_field(text, key, start, end - comma, record, not comma))
            if start > line.end():  # a block, which may hold a file with fields of its own
                opened.append((indent if key else margin, Record(key, record)))
    return fields


def _flow(text: str, at: int, record: Record, fields: list[Field], yaml: bool) -> int:
    """Reads from the bracket at `at` to its partner, and returns where it stopped."""
    depth = 1
    for piece in _FLOW.finditer(text, at + 1):
        if piece.lastgroup == "value":
            fields.append(_field(text, _name(piece["key"]), *piece.span("value"), record, yaml))
        elif piece.lastgroup == "open" and depth < _DEEPEST:
            depth, record = depth + 1, Record(_name(piece["key"]), record)
        elif piece.lastgroup == "close" and depth > 1 and record.parent:
            depth, record = depth - 1, record.parent
        elif piece.lastgroup is None:
            return piece.end()
        else:
            following = _OPENING.search(text, piece.end(), piece.end() + 200)
            if not following or "\n" in text[piece.end() : following.start()] or depth > 1:
                return text.find("\n", piece.end()) + 1 or len(text)
            depth, record = 0, record.parent or record
    return len(text)


def markup_fields(text: str) -> list[Field]:
    """The attributes and texts of XML, HTML and SGML, whose elements need not close."""
    fields: list[Field] = []
    opened, key = [Record("", None)], ""
    for tag in _TAG.finditer(text):
        name, parent = tag["name"], opened[-1]
        if tag["end"]:
            if len(opened) > 1 and any(record.key == name for record in opened):
                while opened.pop().key != name:
                    pass
            continue
        record = Record(name, parent)
        attributes = list(_ATTRIBUTE.finditer(text, *tag.span("attributes"))) if tag["attributes"] else []
        place = max(tag.span("raw"), tag.span("text"))
        empty = tag["attributes"].endswith("/")
        if empty or not (name.isupper() or _CLOSING.match(text, tag.end())):
            place = (-1, -1)  # a placeholder such as `<key>`, or text among other elements
        if len(attributes) == 1 and attributes[0][1] == "value":  # as FHIR writes an element's text
            place = attributes.pop().span(2)
        fields += [_field(text, each[1], *each.span(2), record, True) for each in attributes]
        if place[0] < 0:
            if not empty and len(opened) < _DEEPEST:
                opened.append(record)
        elif attributes:
            fields.append(_field(text, "", *place, record, True))
        else:  # in a property list, `<key>` names the next element
            fields.append(_field(text, key if name == "string" and key else name, *place, parent, True))
        key = parent.values.get("key", "") if name == "key" else ""
    return fields
