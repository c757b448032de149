"""Visit every string of a body, except those that an adapter exempts by their position.

A layout says how to read one node. `None` means user data: all keys, strings and whole numbers
below are visited, each with its key as a label. A dict names the protocol's own keys, which are
no evidence of anything; keys that it does not name are user data. Lists pass their layout down.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import Protocol
from zlib import crc32

from coatcheck.meter import tick
from coatcheck.wire.json import Json

MAX_DEPTH = 100
_WORD = re.compile(r"[a-z_]{1,48}(_20\d{6})?")
# A string that is a file: a data URL that is not text, or base64 of a PDF, an Office file, a zip or an image
DOCUMENT_STARTS, _IMAGE_STARTS = ("JVBERi0", "UEsDB", "0M8R4K"), ("iVBORw0K", "/9j/", "R0lGOD")
_FILE_STARTS = ("data:", *DOCUMENT_STARTS, *_IMAGE_STARTS, "UklGR")
_RIFF = re.compile(r"UklGR.{7}(?:(?P<image>RUJQ)|(?P<audio>QVZF))")  # WebP and WAV start alike
_TYPES = {"image": "images", "screenshot": "images", "audio": "audio", "video": "video"}
_FILE = re.compile(
    r"(?:data:(?!text/|application/(?:json|xml|yaml)\b)[^,]{0,150};base64,|(?=\S{24}))[\w+/=\r\n-]*+\Z"
)
# An id, word by word. A provider writes no space and no `@`, and of numbers only a time or a longer one.
_ISSUED = re.compile(r"(?:(?!(?:\d{9,16}|[A-Z]{2}\d{13,})(?![^\W_]))[A-Za-z0-9]*+(?:[^@\s]|\Z))*+")
_VALUE_KEYS = {"default", "const", "example", "examples", "value", "Value"}  # a parent or sibling names these
_NAME_KEYS = ("name", "Name", "key", "Key", "label", "field")


class Leaf(Enum):
    OPAQUE = auto()  # passes unread, whatever it holds
    VERBATIM = auto()  # passes unread if it is a string: a file, a link, or a credential for the provider
    ID = auto()  # passes unread if the provider may have issued it: an id, a signature or ciphertext
    WORD = auto()  # passes unread if it looks like a protocol word, such as a role
    NAME = auto()  # of a tool, a schema or a model, which masking would break
    SEED = auto()  # a random number can look like a card's, and must stay a number when it is masked


OPAQUE, VERBATIM, ID, WORD, NAME, SEED = Leaf
TEXT: "Layout" = {}


@dataclass(frozen=True, slots=True)
class File:
    """What a part attaches. It has neither `data` nor an `id` if the provider is to fetch a link."""

    data: str = ""  # base64 or a data URL, exactly as it stands in the part
    name: str = ""
    id: str = ""  # of an upload

    @property
    def start(self) -> int:
        """Where the base64 starts."""
        return self.data.find(",", 0, 300) + 1


@dataclass(frozen=True, slots=True)
class Media:
    """A part that is not text. `files.attached` makes one whose file can be inspected."""

    what: str
    part_type: str  # the type of the text part that can stand in for it
    allowed: "Layout"  # how to read the part when policy lets it through
    text: str | None = None  # what it says, if the file is plain text
    in_result: bool = False
    needed: bool = False  # no note can replace it, so the request is refused if policy forbids it
    # For an object that holds media where no text part can stand: the object without it, given the note
    without: Callable[[str], dict[str, Json]] | None = None
    file: File = File()

    @property
    def type(self) -> str:
        """documents, images, audio or video. The file's first bytes count for more than the part's word."""
        data, start = self.file.data, self.file.start
        if data.startswith(DOCUMENT_STARTS, start):
            return "documents"
        riff = _RIFF.match(data, start)
        said = "image" if data.startswith(_IMAGE_STARTS, start) else riff and riff.lastgroup
        said = said or f"{self.what} {data[:start].partition('/')[0]}"
        return next((name for word, name in _TYPES.items() if word in said), "documents")


Layout = Leaf | Media | Mapping[str, "Layout"] | Callable[[dict[str, Json]], "Layout"] | None
Fields = dict[str, Layout]


class Visitor(Protocol):
    def text(self, text: str, label: str) -> str: ...

    def name(self, name: str) -> str: ...

    def media(self, media: Media, part: Json) -> str | bytes | None:
        """The text that replaces the part, the bytes that replace its file's, or None to let it through."""

    def too_deep(self) -> str:
        """The note that replaces whatever is nested past `MAX_DEPTH`."""


def rewrite(node: Json, layout: Layout, visitor: Visitor, label: str = "", depth: int = 0) -> Json:
    """A copy of `node` with each visited string replaced. Opaque subtrees are shared."""
    kind = type(node)
    if layout is OPAQUE:
        return node
    if kind is str:
        if (
            (layout is WORD and _WORD.fullmatch(node))
            or (layout is ID and _ISSUED.fullmatch(node))
            or layout is VERBATIM
        ):
            return node
        if layout is NAME:
            return visitor.name(node)
        if node.startswith(_FILE_STARTS) and _FILE.match(node):  # in a field that no adapter knows
            if layout is ID and not node.startswith("data:"):  # a generated image, in lines or not
                return node
            what = "a data URL" if node.startswith("data:") else "a file"
            file = File() if label else File(node)  # under a key of its own, text could not stand for it
            new = visitor.media(Media(what, "", None, file=file), node)
            return _refilled(node, file, new) if isinstance(new, bytes) else new or node
        return visitor.text(node, label)
    tick()
    if depth > MAX_DEPTH:
        return visitor.too_deep()
    if kind is list and layout is None:
        pairs = pairwise([None, *node])
        return [
            rewrite(item, None, visitor, _flag(item, before) or label, depth + 1) for before, item in pairs
        ]
    if kind is list:
        return [rewrite(item, layout, visitor, label, depth + 1) for item in node]
    if kind is dict:
        return _rewrite_object(node, layout, visitor, label, depth + 1)
    if node is None or kind is bool:
        return node
    digits = str(node)
    if len(digits) < 9 and not label:
        return node
    masked = visitor.text(digits, label)
    return node if masked == digits else crc32(masked.encode()) >> 1 if layout is SEED else masked


def _rewrite_object(node: dict[str, Json], layout: Layout, visitor: Visitor, label: str, depth: int) -> Json:
    while callable(layout):
        layout = layout(node)
    if layout is OPAQUE:
        return node
    if layout is ID:  # some APIs take one bare, or in an object beside its options
        layout = ids("id", "token")
    if isinstance(layout, Media):
        text = visitor.media(layout, node)
        if isinstance(text, bytes):
            node = _refilled(node, layout.file, text)
        elif text is not None and layout.without:
            node = layout.without(text)
        elif text is not None:
            return {"type": layout.part_type, "text": text}
        layout = layout.allowed
    layouts = layout if isinstance(layout, dict) else {}
    copy = {}
    for key, value in node.items():
        if key in layouts:
            copy[key] = rewrite(value, layouts[key], visitor, "", depth)
        else:
            inner = _name(node) or label if key in _VALUE_KEYS else key
            if (masked := visitor.text(key, "")) in copy:  # two keys were redacted to the same text
                masked = f"{masked} #{len(copy) + 1}"
            copy[masked] = rewrite(value, None, visitor, inner, depth)
    return copy


def _refilled(node: Json, file: File, content: bytes, depth: int = 0) -> Json:
    """A copy of a part, with `content` in place of its file's bytes."""
    if type(node) is dict and depth < MAX_DEPTH:
        return {key: _refilled(value, file, content, depth + 1) for key, value in node.items()}
    if type(node) is list and depth < MAX_DEPTH:
        return [_refilled(item, file, content, depth + 1) for item in node]
    return file.data[: file.start] + b64encode(content).decode() if node == file.data else node


def _name(node: dict[str, Json]) -> str:
    return next((node[key] for key in _NAME_KEYS if type(node.get(key)) is str), "")


def _flag(item: Json, before: Json) -> str:
    """The option whose value `item` is, in a command's list of words."""
    is_value = type(before) is str and before.startswith("--") and not str(item).startswith("-")
    return before[2:] if is_value and "=" not in before else ""


def by_type(layouts: Mapping[str, Layout], other: Layout) -> Layout:
    """Choose an object's layout by its `type`."""
    return lambda node: layouts.get(str(node.get("type")), other)


def words(*keys: str) -> Fields:
    return dict.fromkeys(keys, WORD)


def texts(*keys: str) -> Fields:
    return dict.fromkeys(keys, TEXT)


def ids(*keys: str) -> Fields:
    return dict.fromkeys(keys, ID)


def verbatim(*keys: str) -> Fields:
    return dict.fromkeys(keys, VERBATIM)
