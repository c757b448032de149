"""The first rows of a table, delimited or JSON, and the text that joins the cells of each."""

import re
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from coatcheck.formats.cells import Cell, delimited_rows
from coatcheck.formats.delimited import layout
from coatcheck.formats.lines import line_starts, split_lines

_HEAD = 40_000  # characters
FLAT_LIST = r"\[[^\[\]{}]*+\]"  # counts as one cell
_STRING = r'(?:[^"\\\n]|\\.)*+'
_FIELD = re.compile(rf'("{_STRING}")\s*+:\s*+(?:"({_STRING})"|([\w.+-]++|{FLAT_LIST}))')


class Sample(NamedTuple):
    rows: list[list[Cell]]  # of one width, each with the same joints
    joints: tuple[str, ...]  # what stands before each cell, without the quotes and spaces next to cells
    labels: list[str]  # of each column, as the text spells them
    headed: bool  # whether they stand only once, in a header
    end: int  # of the row after the last


def first_rows(text: str, most: int) -> Sample | None:
    head = text[:_HEAD]
    labels, rows = _records(head, most)
    if not (keyed := len(rows) > most // 2):
        labels, rows = _delimited(head, most)
    joints = [
        tuple(_joint(head[before[1] : cell[0]]) for before, cell in pairwise([above[-1], *row]))
        for above, row in pairwise(rows[:-1])
    ]
    usual = max(counts := Counter(joints), key=counts.__getitem__, default=())
    if not usual or len(usual) != len(labels or usual):
        return None
    alike = [row for row, own in zip(rows[1:], joints, strict=False) if own == usual]
    return Sample(alike, usual, labels or [""] * len(usual), not keyed, rows[-1][-1][1])


def _joint(between: str) -> str:
    return between.removeprefix('"').removesuffix('"').strip(" ")


def _records(text: str, most: int) -> tuple[list[str], list[list[Cell]]]:
    """A record starts wherever the first key that is repeated stands."""
    fields = [(field[1], field.span(field.lastindex or 0)) for field in _FIELD.finditer(text)]
    counts = Counter(key for key, _ in fields)
    first = next((key for key, _ in fields if counts[key] > 2), None)
    starts = [index for index, (key, _) in enumerate(fields) if key == first][: most + 1]
    records = [fields[start:end] for start, end in pairwise(starts)]
    keys = Counter(tuple(key for key, _ in record) for record in records).most_common(1)
    return list(keys[0][0]) if keys else [], [[cell for _, cell in record] for record in records]


def _delimited(text: str, most: int) -> tuple[list[str], list[list[Cell]]]:
    """Lines with no separator are a table of one column."""
    found = layout(split_lines(text))
    sign, start = (found.sign, line_starts(text)[found.first]) if found else ("\t", 0)
    rows = list(islice(delimited_rows(text, start, len(text), sign), most))
    labelled = found.headed if found else len(rows[0]) == 1
    return [text[first:end] for first, end in rows[0]] if labelled else [], rows
