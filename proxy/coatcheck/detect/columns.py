"""Judges the columns of a long table once, by its first rows, so that no rule need read most of its values.

A column is *settled* if the rules found its first cells whole, as one kind. Each later cell that looks
like those is a value of that kind. The rules still read the other columns, and they read the whole of
any row that is unlike the first ones.
"""

import json
import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from coatcheck.compressed import Compressed
from coatcheck.detect.reading import lower_words, undisguise
from coatcheck.detect.rule import MASKED
from coatcheck.detect.rules import numbers
from coatcheck.detect.span import Span
from coatcheck.formats.cells import Cell
from coatcheck.formats.nesting import PAD
from coatcheck.formats.sample import FLAT_LIST, Sample, first_rows
from coatcheck.formats.undress import Edit, Undressed
from coatcheck.meter import tick
from coatcheck.tokens import TICKET

Search = Callable[[str], list[Span]]

LONG = 50_000  # characters
_PROBE, _DENSE = 2000, 4  # a table is dense if so many of its first characters hold so many values
_ROWS, _FEWEST = 32, 8  # that are read in full; and values among them that settle a column
_BLOCK = 512  # rows whose other columns are searched together
_SIGNS = frozenset(string.punctuation + " \n") - set('"\\')
# By a sign in a cell: a token, a redaction or an escape that it may start, which only the rules can read.
_NOT_PLAIN = {
    "-": TICKET.pattern.replace("(", "(?:"),
    "[": r"\[redacted ",
    "%": r"%[\dA-Fa-f]{2}",
    "&": r"&#?\w+;",
}
_ESCAPED_LETTER = PAD + r"?\\u(?:00[c-fC-F]|0[1-4][0-9a-fA-F])[0-9a-fA-F]"
_NUMERIC = r"[\d ()/.+-]"
_LONG_NUMBER = re.compile(r"(?:[ ()/.+-]*\d){9,}")
_identity = attrgetter("start", "end", "kind", "text", "canonical", "quote")


class _Settled(NamedTuple):
    pattern: str  # of a cell, with the value as its one group
    kind: str
    canonical: Callable[[str], str]
    by_shape: bool
    rule: str
    label: str


class _Crossing(Exception):
    """A value reaches beyond its row or into a settled cell, as a sealed document does."""


def by_columns(search: Search, text: str, wanted: Callable[[Span], bool]) -> Sequence[Span] | None:
    """What `search` would find in a long table, or None if `text` is none that can be read in this way.
    `wanted` tells the values that `search` does not leave out."""
    if len(search(text[:_PROBE])) < _DENSE or not (sample := first_rows(text, _ROWS)):
        return None
    head = text[: sample.end(sample.after)]
    found = search(head)
    table = _Table(sample, {(span.start, span.end): span for span in found})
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
    def __init__(self, sample: Sample, found: dict[Cell, Span]) -> None:
        self._headed = sample.headed
        self._opening = sample.end(sample.rows[0])  # a header or a parent's key, and a row
        self.settled: list[_Settled] = []
        self._labels = dict.fromkeys(sample.labels, True)  # whether only settled columns have each
        self._view, quote, row = sample.view, sample.quote, ""
        stops = re.escape("".join({joint[:1] for joint in sample.joints}) + quote + "\r\n")
        columns = list(zip(*sample.rows, strict=True))
        judged = [_settle(self._view, cells, found, quote, stops) for cells in columns]
        texts = [[self._view[start:end] for start, end in cells] for cells in columns]
        # Beside an e-mail address, a bare number may be a phone's. The rules must see them together.
        bare = [
            not own and any(map(_LONG_NUMBER.fullmatch, cells))
            for own, cells in zip(judged, texts, strict=True)
        ]
        joints = list(map(re.escape, sample.joints))
        for index, (own, label) in enumerate(zip(judged, sample.labels, strict=True)):
            if own and not (own.kind == "email" and any(bare[max(0, index - 1) : index + 2])):
                self.settled.append(own)
                pattern = own.pattern
            else:
                pattern, self._labels[label] = _other(texts[index], quote, stops), False
                pattern = pattern if sample.headed else f"{FLAT_LIST}|{pattern}"
            row += f"{joints[index]} *+(?>(?:{pattern}) *+(?={joints[(index + 1) % len(joints)]}))"
        self._rows = re.compile(row).finditer

    def read(self, search: Search, text: str, start: int) -> Iterator[Span]:
        """The values from `start` on, where a row ends."""
        rows = self._rows(self._view, start, len(text))
        while start < len(text):
            tick()
            block = list(islice(rows, _BLOCK))
            end = block[-1].end() if block else len(text)
            # The row after an odd one is read with it, since it tells that the table goes on.
            before = chain([start], (row.end() for row in block))
            block = [row for row, at in zip(block, before, strict=False) if row.start() == at]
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

    def _in_settled(self, rows: list[re.Match[str]]) -> tuple[list[Span], list[Edit]]:
        """The values in the settled cells, and the edits that hide those from the rules."""
        spans, blanks, columns = [], [], list(enumerate(self.settled, 1))
        for row in rows:
            for group, (_, kind, canonical, by_shape, rule, label) in columns:
                if value := row[group]:
                    start, end = row.span(group)
                    value = json.loads(f'"{value.replace(PAD, "")}"') if "\\" in value else value
                    spans.append(Span(start, end, kind, value, canonical(value), "", by_shape, rule, label))
                    blanks.append((start, end, MASKED))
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
        """Search without the names of the settled columns, which would lead rules to each cell."""
        for label in (label for label, settled in self._labels.items() if settled and label):
            text = text.replace(label, re.sub(r"\\+u....|\w", _crossed_out, label), 1 if self._headed else -1)
        return search(text)


def _settle(
    text: str, cells: Sequence[Cell], found: dict[Cell, Span], quote: str, stops: str
) -> _Settled | None:
    spans = [found[cell] for cell in cells if cell in found]
    words = {text[start:end] for start, end in cells if (start, end) not in found}
    if len(spans) < max(_FEWEST, len(words)) or len({(span.kind, span.quote) for span in spans}) > 1:
        return None
    kind = spans[0].kind
    forms = (partial(numbers.canonical, kind),) if kind in numbers.KINDS else ()
    for canonical in (*forms, _lower_words, undisguise) if kind != "secret" else (undisguise,):
        if all(canonical(span.text) == span.canonical for span in spans):
            break
    else:
        return None
    pattern = _like(text, spans, quote, stops)
    if spans[0].quote or any(re.fullmatch(pattern, q + word + q) for word in words for q in ("", quote)):
        return None
    # No checksum is tried, so only an e-mail address's `@` is sure to give it away in any other place.
    rule, label = Counter((span.rule, span.label) for span in spans).most_common(1)[0][0]
    missing = "".join(
        f"|{q}{re.escape(word)}{q}" for word in sorted(words, reverse=True) for q in (quote, "") if word
    )
    return _Settled(f"{pattern}{missing}|{quote}{quote}|null|", kind, canonical, kind == "email", rule, label)


def _crossed_out(letter: re.Match[str]) -> str:
    return "x" * len(letter[0])


def _lower_words(text: str) -> str:
    return lower_words(undisguise(text))


def _like(text: str, spans: Sequence[Span], quote: str, stops: str) -> str:
    """A cell with the characters of these values, all those that they share, and about their length."""
    values, is_number = [span.text for span in spans], spans[0].kind in numbers.KINDS
    signs = set("".join(values)) & _SIGNS
    letters = r"\w" if not is_number else "0-9A-Za-z" if any(map(str.isalpha, "".join(values))) else "0-9"
    allowed = f"[{letters}{re.escape(''.join(sorted(signs)))}]"
    shared = [re.escape(sign) for sign in sorted(signs)] + [r"\d", "[A-Za-z]"]
    shared = [each for each in shared if all(re.search(each, value) for value in values)]
    shortest, longest = min(map(len, values)), max(map(len, values))
    length = f"{{{shortest},{longest}}}" if is_number else f"{{{shortest // 2 + 1},{2 * longest}}}"
    quoted = [text[span.start - 1] == '"' for span in spans]

    def body(allowed: str) -> str:
        if any("\\" in text[span.start : span.end] for span in spans):
            allowed = f"(?:{allowed}|{_ESCAPED_LETTER})"
        tests = "".join(f"(?={allowed}*?{each})" for each in shared)
        tests += "".join(f"(?!{allowed}*?{each})" for sign, each in _NOT_PLAIN.items() if sign in signs)
        return rf"(?!\s){tests}{allowed}{length}(?<!\s)"

    bare = (
        f"[{letters}{re.escape(''.join(sorted(sign for sign in signs if sign not in stops or sign == ' ')))}]"
    )
    if all(quoted):
        return f"{quote}({body(allowed)}){quote}"
    return f'(?:{quote})?((?<="){body(allowed)}(?={quote})|(?<!"){body(bare)}(?!{quote}))(?:{quote})?'


def _other(cells: Iterable[str], quote: str, stops: str) -> str:
    """A cell of a column that is not settled. A number may be a value only beside a settled cell, as a
    postcode is. So it must be no news in its column."""
    cells = list(cells)
    digit = "" if any(re.search(r"\d", cell) for cell in cells) else r"\d"
    inside = rf'[^"\\\n{PAD}{digit}]++|{PAD}?\\(?:u....|{PAD}?.)|{quote}{quote}'
    pattern = f"{quote}(?:{inside})*+{quote}|[^{stops}{digit}]*+"
    if digit or any(re.fullmatch(f"{_NUMERIC}+", cell) for cell in cells):
        return pattern
    return f"(?!(?:{quote})?{_NUMERIC}++[{stops}])(?:{pattern})"
