"""Judges the columns of a long table once, by its first rows, so that no rule need read most of its values.

A column is *settled* if the rules found its first cells whole, as one kind. Each later cell that looks
like those is a value of that kind. The rules still read the other columns, and they read the whole of
any row that is unlike the first ones.
"""

import json
import re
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
from coatcheck.formats.sample import Sample, first_rows
from coatcheck.formats.undress import Edit, Undressed
from coatcheck.meter import tick

Search = Callable[[str], list[Span]]

LONG = 50_000  # characters
_PROBE, _DENSE = 3000, 6  # a table is dense if so many of its first characters hold so many values
_ROWS, _FEWEST = 32, 8  # that are read in full; and values among them that settle a column
_BLOCK = 256  # rows whose other columns are searched together
_PLAIN_SIGNS = frozenset(" !#$'()*+,-./:;=?@^_~")  # that no format reads as an escape
_ESCAPED_LETTER = r"\\u(?:00[c-fC-F]|0[1-4][0-9a-fA-F])[0-9a-fA-F]"
_NUMERIC = r"[\d ()/.+-]"
_identity = attrgetter("start", "end", "kind", "text", "canonical", "quote")


class _Settled(NamedTuple):
    group: int  # that holds its value, in the pattern of a row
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
    head = text[: sample.end]
    found = search(head)
    table = _Table(text, sample, {(span.start, span.end): span for span in found})
    with suppress(_Crossing):
        # Without the settled cells beside them, the others must still give what they gave with them.
        again = map(_identity, table.read(search, head, sample.rows[0][-1][1]))
        if table.settled and list(again) == list(map(_identity, found)):
            return Compressed(Span, filter(wanted, table.read(search, text, sample.rows[-1][-1][1])))
    return None


class _Table:
    def __init__(self, text: str, sample: Sample, found: dict[Cell, Span]) -> None:
        self._headed = sample.headed
        self._opening = sample.rows[0][-1][1]  # a header or a parent's key, and one row
        self.settled: list[_Settled] = []
        self._labels = dict.fromkeys(sample.labels, True)  # whether only settled columns have each
        stops, row = re.escape("".join({joint[:1] for joint in sample.joints}) + '"\r\n'), ""
        for joint, label, cells in zip(
            sample.joints, sample.labels, zip(*sample.rows, strict=True), strict=True
        ):
            if settled := _settle(len(self.settled) + 1, text, cells, found, stops):
                column, pattern = settled
                self.settled.append(column)
            else:
                pattern, self._labels[label] = _other([text[start:end] for start, end in cells], stops), False
            row += f" *+{re.escape(joint)} *+(?:{pattern})"
        row = row.removeprefix(" *+")  # so that a search can skip to the first joint
        self._rows = re.compile(f"{row} *+(?={re.escape(sample.joints[0])})").finditer

    def read(self, search: Search, text: str, start: int) -> Iterator[Span]:
        """The rows before `start` are read in full."""
        rows, done = self._rows(text, start), 0
        while done < len(text):
            tick()
            block = list(islice(rows, _BLOCK))
            end = block[-1].end() if block else len(text)
            spans, blanks = self._in_settled(block)
            runs = [row.span() for row in block]
            edges = [max(done, self._opening), *chain.from_iterable(runs), end]
            gaps = [gap for gap in zip(edges[::2], edges[1::2], strict=True) if gap[0] < gap[1]]
            if gaps or not done:
                spans += self._in_rest(search, text, done, end, [(*run, "") for run in runs])
            if block:
                cuts = sorted([*blanks, *((*gap, "") for gap in gaps)])
                spans += self._in_rest(
                    partial(self._unlabelled, search), text, max(done, self._opening), end, cuts
                )
            yield from sorted(spans, key=attrgetter("start"))
            done = end

    def _in_settled(self, rows: list[re.Match[str]]) -> tuple[list[Span], list[Edit]]:
        """The values in the settled cells, and the edits that hide those from the rules."""
        spans, blanks = [], []
        for row in rows:
            for group, kind, canonical, by_shape, rule, label in self.settled:
                if value := row[group]:
                    start, end = row.span(group)
                    value = json.loads(f'"{value}"') if "\\" in value else value
                    spans.append(Span(start, end, kind, value, canonical(value), "", by_shape, rule, label))
                    blanks.append((start, end, MASKED))
        return spans, blanks

    def _in_rest(self, search: Search, text: str, start: int, end: int, cuts: list[Edit]) -> Iterator[Span]:
        """The values in `text[start:end]` without the `cuts`, read under the opening of the table."""
        part = Undressed(text, [(self._opening, max(start, self._opening), ""), *cuts], last=end)
        for span in search(part.text):
            first, last = part.source(span.start, span.end)
            if last > start:
                if last - first != span.end - span.start:
                    raise _Crossing
                yield replace(span, start=first, end=last)

    def _unlabelled(self, search: Search, text: str) -> list[Span]:
        """Search without the names of the settled columns, which would lead rules to each cell."""
        for label in (label for label, settled in self._labels.items() if settled and label):
            text = text.replace(label, re.sub(r"\w", "x", label), 1 if self._headed else -1)
        return search(text)


def _settle(
    group: int, text: str, cells: Sequence[Cell], found: dict[Cell, Span], stops: str
) -> tuple[_Settled, str] | None:
    """The column that these cells start, if they settle it, and the pattern of its cells."""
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
    pattern = _like(text, spans, stops)
    if spans[0].quote or any(re.fullmatch(pattern, each) for word in words for each in (word, f'"{word}"')):
        return None
    # No checksum is tried, so only an e-mail address's `@` is sure to give it away in any other place.
    rule, label = Counter((span.rule, span.label) for span in spans).most_common(1)[0][0]
    missing = "".join(f'|"?{re.escape(word)}"?' for word in sorted(words, reverse=True) if word)
    return _Settled(group, kind, canonical, kind == "email", rule, label), f'{pattern}{missing}|""|null|'


def _lower_words(text: str) -> str:
    return lower_words(undisguise(text))


def _like(text: str, spans: Sequence[Span], stops: str) -> str:
    """A cell with the characters of these values, all those that they share, and about their length."""
    values, is_number = [span.text for span in spans], spans[0].kind in numbers.KINDS
    signs = set("".join(values)) & _PLAIN_SIGNS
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
        no_token = f"(?!{allowed}*?-[2-7][a-z2-7]{{11}})" if "-" in signs else ""
        return f"(?! ){tests}{no_token}{allowed}{length}(?<! )"

    bare = (
        f"[{letters}{re.escape(''.join(sorted(sign for sign in signs if sign not in stops or sign == ' ')))}]"
    )
    if all(quoted):
        return f'"({body(allowed)})"'
    return f'"?((?<="){body(allowed)}(?=")|(?<!"){body(bare)}(?!"))"?'


def _other(cells: Iterable[str], stops: str) -> str:
    """A cell of a column that is not settled. A number may be a value only beside a settled cell, as a
    postcode is. So it must be no news in its column."""
    cells = list(cells)
    digit = "" if any(re.search(r"\d", cell) for cell in cells) else r"\d"
    pattern = rf'"(?:[^"\\\n{digit}]++|\\u....|\\.|"")*+"|[^{stops}{digit}]*+'
    if digit or any(re.fullmatch(f"{_NUMERIC}+", cell) for cell in cells):
        return pattern
    return f'(?!"?{_NUMERIC}++[{stops}])(?:{pattern})'
