"""Ranges and searches. An answer is one line in brackets, then text exactly as it stands.

A unit can be larger than a page. The way on is then a `start` of CURSOR plus a character offset,
so that the model pages through anything with the one argument.
"""

import re
from collections.abc import Iterator

from coatcheck.estimate import estimate_tokens
from coatcheck.inbound.slices.cutting import cut, fit
from coatcheck.inbound.slices.document import Document

PAGE_TOKENS = 2400
CURSOR = 10**9
_WHOLE_HIT = 2500  # characters; of a longer unit, a search shows the surroundings of each match
_AROUND = 200
_BLOCK = 1 << 20


def _bounds(document: Document, start: int | None, end: int | None) -> tuple[int, int]:
    """The character offsets that a range means."""
    count, text = len(document), document.text
    first, last = start or 0, end or count
    first, last = (max(0, count + bound) if bound < 0 else bound for bound in (first, last))
    begin = cut(text, min(first - CURSOR, len(text))) if first >= CURSOR else document.offset(first)
    if first == last:
        last += 1
    stop = cut(text, min(last - CURSOR, len(text))) if last > CURSOR else document.offset(last)
    return begin, stop


def _no_range(document: Document) -> str:
    count = len(document)
    return f"[Nothing in that range. There are {count} {document.unit}s: use 0 <= start < end <= {count}.]"


def page(document: Document, start: int | None, end: int | None, heading: str = "") -> str:
    begin, stop = _bounds(document, start, end)
    if begin >= stop:
        return _no_range(document)
    text, unit = document.text, document.unit
    reach = fit(text, begin, stop, PAGE_TOKENS)
    boundary = document.offset(document.index(reach))
    if reach < stop and boundary > begin:
        reach = boundary
    first, last = document.index(begin), document.index(reach - 1)
    head = f"{unit.capitalize()}s {first} to {last} of {len(document)}"
    whole = reach == document.offset(last + 1)
    if begin != document.offset(first) or not whole:
        head += f", in part: characters {begin} to {reach - 1} of {len(text)}"
    if reach == len(text):
        onward = "This is the end."
    else:
        onward = (
            f"Go on with {'the same sql and ' * (unit == 'row')}start={last + 1 if whole else CURSOR + reach}"
        )
        onward += f", end={end}." if end and reach < stop else "."
    return f"[{head}. {onward}]\n{heading}{text[begin:reach]}"


def _matches(text: str, needle: str, begin: int, stop: int) -> Iterator[int]:
    pattern = re.compile(re.escape(needle), re.IGNORECASE)
    for base in range(begin, stop, _BLOCK):
        for match in pattern.finditer(text, base, min(stop, base + _BLOCK + len(needle) - 1)):
            yield match.start()


def search(document: Document, needle: str, start: int | None, end: int | None) -> str:
    begin, stop = _bounds(document, start, end)
    if begin >= stop:
        return _no_range(document)
    text, unit = document.text, document.unit
    shown: list[str] = []
    units: set[int] = set()
    room, covered, onward = PAGE_TOKENS, 0, ""
    for position in _matches(text, needle, begin, stop):
        index = document.index(position)
        units.add(index)
        if onward or position + len(needle) <= covered:
            continue
        left, right = document.span(index)
        label, resume = str(index), index
        if right - left > _WHOLE_HIT or not left <= position <= right - len(needle) or unit == "part":
            left = cut(text, max(0, position - _AROUND))
            right = cut(text, min(len(text), position + len(needle) + _AROUND))
            label, resume = f"{index}, from start={CURSOR + left}", CURSOR + position
        hit = f"{label}: {text[left:right].rstrip()}"
        room -= estimate_tokens(hit) + 1
        if room < 0 and shown:
            onward = f" Go on with the same search and start={resume}" + (f", end={end}." if end else ".")
        else:
            shown.append(hit)
            covered = right
    within = "" if stop - begin == len(text) else " in that range"
    if not shown:
        return f"[No {unit}{within} holds that text. Search is literal and ignores case: try less, or sql.]"
    return "\n".join([f"[{len(units)} of {len(document)} {unit}s match{within}.{onward}]", *shown])
