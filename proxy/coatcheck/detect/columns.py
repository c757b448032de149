"""Judges the columns of a long table once, by its first rows, so that no rule need read most of its values.

A column is *settled* if the rules found its first cells whole, as one kind. Each later cell that looks
like those is a value of that kind. The rules still read the other columns, and they read the whole of
any row that is unlike the first ones.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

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


def by_columns(search: Search, text: str) -> list[Span] | None:
    """What `search` would find in a long table, or None if `text` is none that can be read in this way."""
    if len(search(text[:_PROBE])) < _DENSE or not (sample := first_rows(text, _ROWS)):
        return None
    head = text[: sample.end]
    found = search(head)
    table = _Table(text, sample, {(span.start, span.end): span for span in found})
    # Without the settled cells beside them, the others must still give what they gave with them.
    again = table.settled and table.read(search, head, sample.rows[0][-1][1])
    if not again or list(map(_identity, again)) != list(map(_identity, found)):
        return None
    return table.read(search, text, sample.rows[-1][-1][1])


class _Table:
    def __init__(self, text: str, sample: Sample, found: dict[Cell, Span]) -> None:
        self._sample = sample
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

    def read(self, search: Search, text: str, start: int) -> list[Span] | None:
        """The rows before `start` are read in full. None if a value reaches beyond its row or cell."""
        spans: list[Span] = []
        cuts: list[Edit] = []  # each run of rows that are like the first ones
        rows, opening, rest = self._rows(text, start), self._sample.rows[0][-1][1], list[Span | None]()
        while block := list(islice(rows, _BLOCK)):
            tick()
            edits, at = list[Edit](), opening
            for row in block:
                first, end = row.span()
                if first > at:
                    edits.append((at, first, ""))
                if cuts and cuts[-1][1] == first:
                    first = cuts.pop()[0]
                cuts.append((first, at := end, ""))
                for group, kind, canonical, by_shape, rule, label in self.settled:
                    if value := row[group]:
                        first, end = row.span(group)
                        value = json.loads(f'"{value}"') if "\\" in value else value
                        form = value if (form := canonical(value)) == value else form  # one string, not two
                        spans.append(Span(first, end, kind, value, form, "", by_shape, rule, label))
                        edits.append((first, end, MASKED))
            others = Undressed(text, edits, last=at)
            rest += _placed(search(self._unlabelled(others.text)), others, opening)
        unlike = Undressed(text, cuts)
        rest += _placed(search(unlike.text), unlike, 0)
        return sorted([*spans, *filter(None, rest)], key=attrgetter("start")) if all(rest) else None

    def _unlabelled(self, text: str) -> str:
        """Without the names of the settled columns, which would have rules look at each of their cells."""
        for label in (label for label, settled in self._labels.items() if settled and label):
            text = text.replace(label, re.sub(r"\w", "x", label), 1 if self._sample.headed else -1)
        return text


def _placed(spans: list[Span], part: Undressed, start: int) -> Iterator[Span | None]:
    """The values of a part of a text, from `start` on. None for one that runs over what was taken out."""
    for span in spans:
        first, end = part.source(span.start, span.end)
        if end > start:
            yield replace(span, start=first, end=end) if end - first == span.end - span.start else None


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
