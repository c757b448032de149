"""A text as it was before a tool dressed it, and the way back from what is found there to the source."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from coatcheck.detect.span import Span, merge
from coatcheck.formats.gutters import without_gutters
from coatcheck.formats.undress import Undressed, without_colours, without_encoding, without_joints

_LAYERS = 4  # a coloured diff of a quoted mail, in a numbered listing
_STAMP = re.compile(
    r"(?:\n|\\n)(?:\d{4}-\d\d-\d\d[T ][\d:.,]++Z?|\^?[\da-f]{7,40} [^()\n]{0,200}\([^()\n]{20,100}\))"
)


Search = Callable[[str], Sequence[Span]]


class Dressed:
    """A text, with the layers that can be taken off it. `parts` are the texts that are left to search."""

    _inner: "_Layer | None" = None  # is searched in place of the text
    _behind: Sequence["_Layer"] = ()  # are searched beside it, since what they lack may be the text's own
    _has_gutter = False

    def __init__(self, text: str, layers: int = _LAYERS) -> None:
        self._text, self.parts = text, [text]
        if not layers or not ("\n" in text or "\\" in text or "=" in text or "\x1b" in text):
            return
        if not (inner := without_colours(text)):
            behind, certain = without_gutters(text)
            inner = behind.pop() if certain else without_encoding(text)
            self._has_gutter = bool(behind)
            if not (behind or certain) and (joined := without_joints(text)):
                behind = [joined]
            if behind:
                self._behind = [_Layer(each, layers - 1) for each in behind]
        if inner:
            self._inner = _Layer(inner, layers - 1)
            self.parts = self._inner.parts.copy()
        for layer in self._behind:
            self.parts += layer.parts

    def spans(self, search: Search) -> Sequence[Span]:
        """A span's `text` and `canonical` are the value's alone, whatever stands inside it in the source."""
        spans = self._inner.spans(search) if self._inner else search(self._text)
        if not self._behind:
            return spans
        behind = [span for layer in self._behind for span in layer.spans(search)]
        if self._has_gutter:
            spans = [span for span in spans if not _ends_in_a_stamp(self._text, span)]
        else:
            behind = [span for span in behind if "\n" not in span.text]  # each joined string stays one
        return merge(self._text, [*behind, *_unrepeated(spans, behind)]) if behind else spans


class _Layer(Dressed):
    """What lies under one layer of dress. Its spans have the offsets of the text around it."""

    def __init__(self, undressed: Undressed, layers: int) -> None:
        super().__init__(undressed.text, layers)
        self._source = undressed.source

    def spans(self, search: Search) -> Sequence[Span]:
        places = ((span, *self._source(span.start, span.end)) for span in super().spans(search))
        return [replace(span, start=start, end=end) for span, start, end in places]


def _unrepeated(spans: Sequence[Span], behind: Sequence[Span]) -> Iterator[Span]:
    """Leaves out each value from behind the gutter that was found again, with some of the gutter."""
    ends = [span.end for span in behind]
    for span in spans:
        index = bisect_right(ends, span.end - 1)
        other = behind[index] if index < len(behind) else None
        if not (other and other.start < span.end and other.kind == span.kind and "\n" in other.text):
            yield span


def _ends_in_a_stamp(text: str, span: Span) -> bool:
    """A label at the end of a line takes the next line's time, or its blame, for its value."""
    first = max(0, span.start - 2, span.end - 300)
    if text.find("\n", first, span.end) < 0 and text.find("\\", first, span.end) < 0:
        return False
    return any(each.start() < span.end <= each.end() for each in _STAMP.finditer(text, first, span.end + 300))
