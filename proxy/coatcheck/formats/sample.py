"""The first rows of a table, delimited or JSON, and the text that joins the cells of each."""

import re
from collections import Counter
from itertools import islice, pairwise, starmap
from typing import NamedTuple

from coatcheck.formats.cells import Cell, delimited_rows
from coatcheck.formats.delimited import layout
from coatcheck.formats.headers import is_header, separator
from coatcheck.formats.lines import line_starts, split_lines
from coatcheck.formats.nesting import PAD, at_depth

_HEAD = 40_000  # characters
FLAT_LIST = r"\[[^\[\]{}]*+\]"  # counts as one cell
_STRING = r'(?:[^"\\\n]|\\.)*+'
_IN_A_STRING = re.compile(rf'(?:[^"]*+"{_STRING}"){{0,50}}+[^"]*+"{_STRING}\\?\Z')  # nearly all of the text
_NEW_LIST = re.compile(rf"\[[\s{PAD}]*+\{{")
_FIELD = re.compile(rf'("{_STRING}")\s*+:\s*+(?:"({_STRING})"|([\w.+-]++|{FLAT_LIST}))')


class Sample(NamedTuple):
    view: str  # the text, or what lies inside the JSON string that holds the table, at the same offsets
    quote: str  # as `view` spells it
    rows: list[list[Cell]]  # of one width, each with the same joints
    joints: tuple[str, ...]  # what stands before each cell, without the quotes and spaces next to cells
    labels: list[str]  # of each column, as the text spells them
    headed: bool  # whether they stand only once, in a header
    names: list[Cell]  # where they first stand, if the columns have any
    after: list[Cell]  # a row that follows those

    def end(self, row: list[Cell]) -> int:
        """Past the quote of its last cell."""
        return row[-1][1] + len(self.quote) * self.view.startswith(self.quote, row[-1][1])

    def starts_another(self, start: int, end: int) -> bool:
        """Whether a stretch among the rows may start another table, whose columns mean something else."""
        if not self.headed:
            return bool(_NEW_LIST.search(self.view, start, end))
        first = self.view.rfind("\n", 0, start) + 1  # of the row before
        sign, lines = self.joints[-1].strip(PAD), split_lines(self.view[first:end].replace(PAD, ""))
        for number, (above, line) in enumerate(pairwise(lines), 2):
            names = [name.strip(' "') for name in line.split(sign)]
            alike = len(names) >= len(self.joints) > 1 and names != self.labels
            if alike and is_header(names, ()) and separator(above, line, lines[number : number + 3]):
                return True
        return False


def first_rows(text: str, most: int) -> Sample | None:
    depth = int(_IN_A_STRING.match(text, 0, _HEAD) is not None)
    head, quote = at_depth(text[:_HEAD], depth), PAD * depth + '"'
    bare = head.replace(PAD, "")
    names, rows = _records(bare, most)
    if not (keyed := len(rows) > most // 2):
        names, rows = _delimited(bare, most)
    if bare != head:
        after = [0, *(at for at, char in enumerate(head, 1) if char != PAD)]
        names, *rows = ([(after[start], after[end]) for start, end in row] for row in (names, *rows))

    def joints(above: list[Cell], row: list[Cell]) -> tuple[str, ...]:
        between = (head[before[1] : cell[0]] for before, cell in pairwise([above[-1], *row]))
        return tuple(each.removeprefix(quote).removesuffix(quote).strip(" ") for each in between)

    joined = list(starmap(joints, pairwise(rows[:-1])))
    usual = max(counts := Counter(joined), key=counts.__getitem__, default=())
    if not usual or len(usual) != len(names or usual):
        return None
    alike = [row for row, own in zip(rows[1:], joined, strict=False) if own == usual]
    labels = [text[start:end] for start, end in names] or [""] * len(usual)
    return Sample(at_depth(text, depth), quote, alike, usual, labels, not keyed, names, rows[-1])


def _records(text: str, most: int) -> tuple[list[Cell], list[list[Cell]]]:
    """The keys of a usual record, and the values of each. One starts at the first key that is repeated."""
    fields = list(_FIELD.finditer(text))
    counts = Counter(field[1] for field in fields)
    first = next((field[1] for field in fields if counts[field[1]] > 2), None)
    starts = [index for index, field in enumerate(fields) if field[1] == first][: most + 1]
    records = [fields[start:end] for start, end in pairwise(starts)]
    keys = [tuple(field[1] for field in record) for record in records]
    usual = records[keys.index(max(keys, key=keys.count))] if keys else []
    return [f.span(1) for f in usual], [[f.span(f.lastindex or 0) for f in record] for record in records]


def _delimited(text: str, most: int) -> tuple[list[Cell], list[list[Cell]]]:
    """The header, if there is one, and the rows. Lines with no separator are a table of one column."""
    found = layout(split_lines(text))
    sign, start = (found.sign, line_starts(text)[found.first]) if found else ("\t", 0)
    rows = list(islice(delimited_rows(text, start, len(text), sign), most))
    return rows[0] if rows and (found.headed if found else len(rows[0]) == 1) else [], rows
