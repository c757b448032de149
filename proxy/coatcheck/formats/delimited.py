"""Reads CSV, TSV and Markdown tables, with the titles, blank rows and totals that people leave in."""

import marshal
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from coatcheck.formats.cells import delimited_texts
from coatcheck.formats.columns import typed
from coatcheck.formats.cutting import clip
from coatcheck.formats.document import Document
from coatcheck.formats.headers import is_header, separator
from coatcheck.formats.lines import line_starts, split_lines
from coatcheck.formats.numbers import decimal_mark, is_missing, is_number
from coatcheck.formats.source import NUMBERED, is_numbered
from coatcheck.formats.table import Table, distinct
from coatcheck.formats.totals import WORDS
from coatcheck.meter import tick

Row = tuple[str, ...]
_BLOCK = 500  # rows
_MOST_COLUMNS = 900
_FORMS = {"\t": "TSV", ";": "CSV", ",": "CSV", "|": "a text table"}
_TOTAL = re.compile(rf"(?:{WORDS})\b", re.IGNORECASE)


class Layout(NamedTuple):
    sign: str  # between cells
    width: int
    first: int  # line
    headed: bool  # whether that line is a header


def _rows(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, Row]]:
    """Each row that holds something, with its first line."""
    blank = delimiter + " |+:=-"  # also the rule under a Markdown header
    rows = delimited_texts(lines, delimiter)
    return ((line, row) for line, row in rows if any(row) and lines[line].lstrip(blank))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def layout(lines: Sequence[str]) -> Layout | None:
    """That of the table which a text's first lines start, if they do."""
    start = "".join(lines := lines[:300])
    found = [each for sign in _FORMS if sign in start and (each := _layout(lines, sign))]
    return max(found, key=lambda each: (each.headed, -each.first, each.width), default=None)


def _layout(lines: Sequence[str], delimiter: str) -> Layout | None:
    sample = [(line, tuple(map(str.strip, row))) for line, row in islice(_rows(lines, delimiter), 80)]
    widths = Counter(len(row) for _, row in sample if _filled(row) > 1)
    if not widths:
        return None
    width, rows = widths.most_common(1)[0]
    usual = sorted(_filled(row) for _, row in sample)[len(sample) // 2]
    for index, (line, row) in enumerate(sample[:15]):
        if len(row) < width - (width > 2) or _filled(row) < max(2, min(usual - 1, usual * 0.75)):
            continue
        below = [cells for _, cells in sample[index + 1 : -1]]
        if len(below) < 3:
            break
        sign = separator(lines[line - 1] if line else "", lines[line], lines[line + 1 : line + 4])
        header = sign == delimiter and is_header(row, below)
        # Some programs leave out the empty cells at the end of a row.
        ragged = (
            header and width > 2 and sum(2 < len(cells) <= len(row) for cells in below) > 0.9 * len(below)
        )
        if rows < 0.8 * len(below) and not (ragged and max(map(len, row)) < 25):
            break
        numeric = any(map(is_number, row))
        if header and (width > 2 or all(len(cell.split()) < 5 for cell in row)):
            return Layout(delimiter, width, line, True)
        if numeric and (width > 2 or delimiter == "\t" or max(map(len, row)) < 25):
            return Layout(delimiter, width, line, False)
    return None


def _is_units(row: Row, below: list[Row]) -> bool:
    """Whether a row has words, such as kg or PLN, wherever the rows below have numbers."""
    columns = zip(row, *below, strict=False)
    above = [top.strip() for top, *cells in columns if all(is_number(cell.strip()) for cell in cells)]
    words = not any(map(is_number, above)) and not all(map(is_missing, above))
    return words and (len(above) > 1 or "" in row) and len(below) > 3


def _footer(rows: list[Row], width: int) -> int:
    """How many of the last rows are totals, notes, or cut short."""
    tail = rows[-50:]
    sparse = sum(_filled(row) == 1 for row in tail[:-5]) > 0
    ragged = any(len(row) < width for row in tail[:-5])
    labels = [bool(_TOTAL.match(next(filter(None, row), ""))) for row in tail]
    for count, (row, total) in enumerate(zip(tail[:-6:-1], labels[::-1], strict=False)):
        label = next(filter(None, row), "")
        total = total and not any(labels[:-5]) and len(label) < 20 and _filled(row) < max(width, 3)
        if not (total or (_filled(row) == 1 and not sparse) or (len(row) < width and not ragged)):
            return count
    return 0


class _Rows:
    """Rows in blocks of serialised columns. A string for each cell would take eight times the text."""

    def __init__(self, rows: Iterator[Row]) -> None:
        self.first: list[Row] = []
        self.last: list[Row] = []
        self.cells = 0
        self._blocks: list[tuple[int, list[bytes]]] = []
        while block := list(islice(rows, _BLOCK)):
            self.first, self.last = self.first or block, [*self.last[-_BLOCK:], *block]
            self.cells += sum(map(len, block))
            columns = islice(zip_longest(*block, fillvalue=""), _MOST_COLUMNS)
            self._blocks.append((len(block), list(map(marshal.dumps, columns))))
        self.width = max((len(columns) for _, columns in self._blocks), default=0)

    def column(self, index: int, kept: slice) -> list[str]:
        cells: list[str] = []
        for size, columns in self._blocks:
            tick()
            cells += marshal.loads(columns[index]) if index < len(columns) else [""] * size
        return cells[kept]


def _column(rows: _Rows, index: int, kept: slice, mark: str) -> Sequence[Any]:
    return typed([cell.strip() or None for cell in rows.column(index, kept)], mark)


def read_delimited(text: str) -> Document | None:
    numbered = is_numbered(text)

    def lines_of(part: str) -> list[str]:
        lines = split_lines(part) or [""]
        lines[0] = lines[0].removeprefix("\ufeff")
        return [NUMBERED.sub("", line, 1) for line in lines] if numbered else lines

    head = lines_of(text[:100_000])[:300]
    if not (found := layout(head)):
        return None
    delimiter, width, first, has_header = found
    lines, offsets = lines_of(text), line_starts(text)
    placed, starts = _rows(lines[first:], delimiter), []
    header = next(placed)[1] if has_header else ()

    def records() -> Iterator[Row]:
        for line, row in placed:
            if row != header:
                starts.append(offsets[first + line])
                yield row

    rows = _Rows(records())
    if len(starts) < 3 or rows.cells < 0.7 * width * len(starts):
        return None
    document = Document(text, "record", starts, _FORMS[delimiter])
    if units := int(has_header and _is_units(rows.first[0], rows.first[1:50])):
        document.notes.append(f"Under the header, and not in data: {clip(document.item(0).strip(), 80)}")
        del starts[0]
    if footer := _footer(rows.last[-len(starts) :], width):
        document.stop = starts[-footer]
        del starts[-footer:]
        document.notes.append(
            f"After the records, and not in data: {clip(text[document.stop :].strip(), 80)}"
        )
    kept = slice(units, units + len(starts))
    mark = decimal_mark(cell.strip() for row in rows.first[kept][:100] for cell in row[:100])
    if not mark and delimiter == ";" and "," in "".join(head):
        mark = ","
    names = [*header, *[""] * (rows.width - len(header))][:_MOST_COLUMNS]
    used = [n for n, name in enumerate(names) if name.strip() or any(rows.column(n, kept))]
    spelt = distinct(" ".join(names[n].split()) for n in used)
    columns = {name: partial(_column, rows, n, kept, mark) for name, n in zip(spelt, used, strict=True)}
    table = Table(len(starts), dict(columns))
    document.tables["data"] = lambda: table
    document.header = ", ".join(spelt)
    return document
