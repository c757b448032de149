"""Judges the columns of a long table once, by its first rows, so that no rule need read most of its values.

A column is *settled* if the rules found its first cells whole, as one kind. Each later cell that looks
like those is a value of that kind, unless the rules for a kind that outranks it claim the cell. All rules
still read the other columns, and the whole of any row that is unlike the first ones.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from operator import attrgetter

from msgspec.structs import replace

from coatcheck.compressed import Compressed
from coatcheck.detect.rule import MASKED
from coatcheck.detect.settling import Settled, settle, unsettled
from coatcheck.detect.span import Span
from coatcheck.formats.cells import Cell
from coatcheck.formats.nesting import PAD
from coatcheck.formats.sample import FLAT_LIST, Sample, first_rows
from coatcheck.formats.undress import Edit, Undressed
from coatcheck.meter import tick

Search = Callable[[str], list[Span]]

LONG = 50_000  # characters
_PROBE, _DENSE = 2000, 4  # a table is dense if so many of its first characters hold so many values
_ROWS = 32  # that are read in full
_BLOCK = 512  # rows whose other columns are searched together
_LONG_NUMBER = re.compile(r"(?:[ ()/.+-]*\d){9,}")
_APART = '"\n"'  # no settled cell holds a quote
_identity = attrgetter("start", "end", "kind", "text", "canonical", "quote")


class _Crossing(Exception):
    """A value reaches beyond its row or into a settled cell, as a sealed document does."""


def by_columns(
    search: Search, text: str, wanted: Callable[[Span], bool], above: Callable[[str], Search]
) -> Sequence[Span] | None:
    """What `search` would find in a long table, or None if `text` is none that can be read in this way.
    `wanted` tells the values that `search` does not leave out, and `above` gives a search for the kinds
    that outrank one."""
    if len(search(text[:_PROBE])) < _DENSE or not (sample := first_rows(text, _ROWS)):
        return None
    head = text[: sample.end(sample.after)]
    found = search(head)
    table = _Table(sample, {(span.start, span.end): span for span in found}, above)
    second, last = sample.end(sample.rows[0]), sample.end(sample.rows[-1])
    if not table.settled or any(span.start < last < span.end for span in found):
        return None
    with suppress(_Crossing):
        # Without the settled cells beside them, the others must still give what they gave with them.
        again = map(_identity, table.read(search, head, second))
        if list(again) == [_identity(span) for span in found if span.end > second]:
            first = (span for span in found if span.start < last)
            return Compressed(Span, chain(first, filter(wanted, table.read(search, text, last))))
    return None


class _Table:
    def __init__(self, sample: Sample, found: dict[Cell, Span], above: Callable[[str], Search]) -> None:
        self._sample = sample
        self._above = above
        self._opening = sample.end(sample.rows[0])  # a header or a parent's key, and a row
        self.settled: list[Settled] = []
        self._view, quote, row = sample.view, sample.quote, ""
        stops = re.escape("".join({joint[:1] for joint in sample.joints}) + quote + "\r\n")
        columns = list(zip(*sample.rows, strict=True))
        judged = [settle(self._view, cells, found, quote, stops) for cells in columns]
        texts = [[self._view[start:end] for start, end in cells] for cells in columns]
        # Beside an e-mail address, a bare number may be a phone's. The rules must see them together.
        bare = [
            not own and any(map(_LONG_NUMBER.fullmatch, cells))
            for own, cells in zip(judged, texts, strict=True)
        ]
        joints, needed = list(map(re.escape, sample.joints)), set[str]()
        for index, (own, label) in enumerate(zip(judged, sample.labels, strict=True)):
            if own and not (own.kind == "email" and any(bare[max(0, index - 1) : index + 2])):
                self.settled.append(own)
                pattern = own.pattern
            else:
                needed.add(label)
                pattern = unsettled(texts[index], quote, stops)
                pattern = pattern if sample.headed else f"{FLAT_LIST}|{pattern}"
            row += f"{joints[index]} *+(?>(?:{pattern}) *+(?={joints[(index + 1) % len(joints)]}))"
        self._rows = re.compile(row).finditer
        named = zip(sample.names, sample.labels, strict=False)
        self._spare_labels = [(cell, label) for cell, label in named if label not in needed]

    def read(self, search: Search, text: str, start: int) -> Iterator[Span]:
        """The values from `start` on, where a row ends."""
        rows = self._rows(self._view, start, len(text))
        while start < len(text):
            tick()
            block, end = self._usual_rows(islice(rows, _BLOCK), start, len(text))
            spans, blanks = self._in_settled(block)
            edges = [start, *chain.from_iterable(row.span() for row in block), end]
            odd = [
                (first, last, "") for first, last in zip(edges[::2], edges[1::2], strict=True) if first < last
            ]
            if odd:
                spans += self._in_rest(search, text, start, end, [(*row.span(), "") for row in block])
            if block:
                spans += self._in_rest(
                    partial(self._unlabelled, search), text, start, end, sorted(blanks + odd)
                )
            yield from sorted(spans, key=attrgetter("start"))
            start = end

    def _usual_rows(
        self, rows: Iterator[re.Match[str]], start: int, limit: int
    ) -> tuple[list[re.Match[str]], int]:
        """Those that need not be read in full, and how far they reach: to `limit` if the table ends.
        The row after an odd one is read with it, since it tells the rules that the table goes on."""
        usual, end = [], start
        for row in rows:
            if row.start() == end:
                usual.append(row)
            elif self._sample.starts_another(end, row.start()):
                return usual, limit
            end = row.end()
        return usual, end if end > start else limit

    def _in_settled(self, rows: list[re.Match[str]]) -> tuple[list[Span], list[Edit]]:
        """The values in the settled cells, and the edits that hide those from the rules."""
        spans, blanks = [], []
        for group, (_, kind, canonical, by_shape, rule, label) in enumerate(self.settled, 1):
            own = []
            for row in rows:
                if value := row[group]:
                    start, end = row.span(group)
                    value = json.loads(f'"{value.replace(PAD, "")}"') if "\\" in value else value
                    own.append(Span(start, end, kind, value, canonical(value), "", by_shape, rule, label))
                    blanks.append((start, end, MASKED))
            spans += _outranked(own, self._above(kind))
        return spans, blanks

    def _in_rest(self, search: Search, text: str, start: int, end: int, cuts: list[Edit]) -> Iterator[Span]:
        """The values in `text[start:end]` without the `cuts`, read under the opening of the table."""
        part = Undressed(text, [(self._opening, start, ""), *cuts], last=end)
        for span in search(part.text):
            if span.end > self._opening:
                first, last = part.source(span.start, span.end)
                if last - first != span.end - span.start or MASKED in span.text:
                    raise _Crossing
                yield replace(span, start=first, end=last)

    def _unlabelled(self, search: Search, text: str) -> list[Span]:
        """Search without the names of the settled columns, which would lead rules to each cell.
        The same word in another name, or as a value, stays."""
        for (start, end), label in self._spare_labels:
            crossed = re.sub(r"\\+u....|\w", _crossed_out, label)
            if self._sample.headed:
                text = text[:start] + crossed + text[end:]
            else:
                text = text.replace(f"{label}:", f"{crossed}:")
        return search(text)


def _outranked(cells: list[Span], search: Search) -> list[Span]:
    """The same cells, of which each that `search` finds whole has the kind that it is found as."""
    text = _APART.join([cell.text for cell in cells])
    for span in search(text):
        index = text.count(_APART, 0, span.start)
        if span.text == (cell := cells[index]).text:
            cells[index] = replace(span, start=cell.start, end=cell.end, quote="")
    return cells


def _crossed_out(letter: re.Match[str]) -> str:
    return "x" * len(letter[0])
