"""A page's lines end anywhere, even within a value, or between a value and its label.

So the text is also scanned as if its lines went on. A line end is taken out only where that finds more
of a value, since the others may separate the rows of a table.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from coatcheck.detect import Span
from coatcheck.documents.jobs import Box, Opened

Scan = Callable[[str], Sequence[Span]]
_LINE = re.compile(r"(?m)^(.*\S) ?\n(?=([^\s\[]\S*))")
_PAGE = re.compile(r"(\n\[Page \d+\]\n)")
_REST_OF_A_KEY = re.compile(r"(?=\S*(?:\d[A-Za-z]|[a-z][A-Z\d]))[\w+/-]+=*[.,]?")
_LONG_WORD = 20
_NEIGHBOURS = 8  # lines on each side, of which the longest shows how wide the column is
_LABEL = 60  # how far into its line a value may start whose label is on the line before
_LONGEST = 250


class _Wrap(NamedTuple):
    """A line end that may only be where the line was full."""

    start: int
    end: int
    joint: str  # what stood there before
    following: str  # the next word


def rejoined(opened: Opened, scan: Scan) -> Opened:
    if not opened.wrapped:
        return opened
    opened = replace(opened, text=_pages_between_values(opened.text, scan))
    wraps = list(_wraps(opened.text))
    needed = sorted(set(_needed(opened.text, wraps, scan))) if wraps else []
    return _joined(opened, [wraps[index] for index in needed])


def _pages_between_values(text: str, scan: Scan) -> str:
    """Where a page ends within a value, the next page is said to start after the value's last line."""
    first, *rest = _PAGE.split(text)
    pages, titles = [first, *rest[1::2]], rest[::2]
    for index in range(1, len(pages)):
        tail, head = pages[index - 1][-_LONGEST:], pages[index][: 2 * _LONGEST]
        for joint in "\n ":
            ends = [s.end - len(tail) - 1 for s in scan(tail + joint + head) if s.start < len(tail) < s.end]
            if ends and (end := pages[index].find("\n", ends[0])) > 0:
                pages[index - 1] += "\n" + pages[index][:end]
                pages[index] = pages[index][end + 1 :]
                break
    return pages[0] + "".join(map(str.__add__, titles, pages[1:]))


def _wraps(text: str) -> Iterator[_Wrap]:
    """A word is cut after a hyphen, or if it is too long for a line of its own. Otherwise a line is full
    if it had no room for the next word, as far as counting characters can tell. A table's rows never are."""
    lines = list(_LINE.finditer(text))
    lengths = [len(line[1]) for line in lines]
    for index, line in enumerate(lines):
        words, following = line.groups()
        width = max(lengths[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1])
        full = len(words) + 1 + len(following) >= max(_LONG_WORD, 0.75 * width)
        if words.endswith(("-", "/", "@")) or (len(words) >= _LONG_WORD and len(words.split()) == 1):
            yield _Wrap(line.end(1), line.end(), "", following)
        elif full and "\t" not in words and not words.endswith("|"):
            yield _Wrap(line.end(1), line.end(), " ", following)


def _joined(opened: Opened, wraps: list[_Wrap]) -> Opened:
    text, boxes, at = list[str](), list[Box | None](), 0
    for start, end, joint, _ in wraps:
        text += opened.text[at:start], joint
        boxes += *opened.boxes[at:start], *[None] * len(joint)
        at = end
    boxes = boxes + opened.boxes[at:] if opened.boxes else []
    return replace(opened, text="".join([*text, opened.text[at:]]), boxes=boxes)


def _needed(text: str, wraps: list[_Wrap], scan: Scan) -> Iterator[int]:
    """The indexes of those `wraps` that hide a value, or a part of one."""
    joints, shifts = [], [0]  # where each stands once all are joined, and how much was taken out before it
    for wrap in wraps:
        joints.append(wrap.start - shifts[-1])
        shifts.append(shifts[-1] + wrap.end - wrap.start - len(wrap.joint))
    found = scan(text)
    starts = [span.start for span in found]
    for span in scan(_joined(Opened("", text), wraps).text):
        first, last = bisect_left(joints, span.start + 1), bisect_left(joints, span.end)
        start, end = span.start + shifts[first], span.end + shifts[last]
        near = found[max(0, bisect_left(starts, start) - 1) : bisect_left(starts, end)]
        seen = [other for other in near if other.end > start]  # in its place, as the lines stand
        whole = first == last and any(other.start <= start and end <= other.end for other in seen)
        if whole or end - start > _LONGEST:
            continue
        if all(_belongs(span, text[start : wrap.start], wrap, seen) for wrap in wraps[first:last]):
            yield from range(first, last)
            if first and not seen and wraps[first - 1].joint and span.start - joints[first - 1] <= _LABEL:
                yield first - 1


def _belongs(span: Span, head: str, wrap: _Wrap, seen: Sequence[Span]) -> bool:
    """Whether a value really goes on after its `head`. A secret's line ends may be its own. And any word on
    the next line would make a longer key or domain, so it must look like the rest of one."""
    if wrap.joint:
        return not (span.kind == "secret" and seen)
    if len(seen) > 1 or (head[-1].isalnum() and len(head) < _LONG_WORD):
        return False
    if any(other.end == wrap.start for other in seen):
        return span.kind == "secret" and bool(_REST_OF_A_KEY.fullmatch(wrap.following))
    return True
