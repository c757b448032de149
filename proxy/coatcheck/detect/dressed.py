"""Runs a search over a text as it was before a tool dressed it, and finds the results in the source."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from coatcheck.detect.span import Span, merge
from coatcheck.formats.gutters import without_gutters
from coatcheck.formats.undress import Undressed, without_colours, without_encoding, without_joints

_LAYERS = 4  # a coloured diff of a quoted mail, in a numbered listing
_STAMP = re.compile(
    r"(?:\n|\\n)(?:\d{4}-\d\d-\d\d[T ][\d:.,]++Z?|\^?[\da-f]{7,40} [^()\n]{0,200}\([^()\n]{20,100}\))"
)


def undressing(search: Callable[[str], Sequence[Span]], text: str, layers: int = _LAYERS) -> Sequence[Span]:
    """A span's `text` and `canonical` are the value's alone, whatever stands inside it in the source."""
    if not layers or not ("\n" in text or "\\" in text or "=" in text or "\x1b" in text):
        return search(text)

    def inside(part: Undressed) -> list[Span]:
        spans = undressing(search, part.text, layers - 1)
        places = (part.source(span.start, span.end) for span in spans)
        return [replace(span, start=start, end=end) for span, (start, end) in zip(spans, places, strict=True)]

    if plain := without_colours(text):
        return inside(plain)
    parts, certain = without_gutters(text)
    if certain:
        return inside(parts[0])
    behind = [span for part in parts for span in inside(part)]
    if not parts and (joined := without_joints(text)):
        behind = [span for span in inside(joined) if "\n" not in span.text]  # each string stays one
    plain = without_encoding(text)
    spans = inside(plain) if plain else search(text)
    if parts:
        spans = [span for span in spans if not _ends_in_a_stamp(text, span)]
    if not behind:
        return spans
    ends = [span.end for span in behind]

    def is_repeated(span: Span) -> bool:
        """Whether this is a value from behind the gutter again, with some of the gutter."""
        index = bisect_right(ends, span.end - 1)
        other = behind[index] if index < len(behind) else None
        return bool(other and other.start < span.end and other.kind == span.kind and "\n" in other.text)

    return merge(text, [*behind, *(span for span in spans if not is_repeated(span))])


def _ends_in_a_stamp(text: str, span: Span) -> bool:
    """A label at the end of a line takes the next line's time, or its blame, for its value."""
    stamps = _STAMP.finditer(text, max(0, span.start - 2, span.end - 300), span.end + 300)
    return any(stamp.start() < span.end <= stamp.end() for stamp in stamps)
