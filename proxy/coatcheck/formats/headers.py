"""Whether a line heads a table. Detection and handles both ask here, so they cannot disagree."""

import re
from collections.abc import Sequence

from coatcheck.formats.cells import RULER
from coatcheck.formats.numbers import is_number

_SIGNS = "|\t;,"
_QUOTED = re.compile(r'"[^"]*"(?=[,;\t]|\s*\Z)')
_PLAIN = re.compile(
    r"(?:[\w\s.,;|()/#%?'&+$\x1a\"`*\[\]@!\x80-\U0010ffff-]++|:(?=[\w,;|\t])|(?<=[,;\t])[<>]\w)++"
)
_ALIGNED = re.compile(r" {0,24}(?:[A-Za-z#][\w./#-]*+(?: [A-Za-z][\w./-]*+){0,2}(?: {2,}+|\Z)){2,}+")
_SENTENCE = re.compile(r" \w{4,20}\.\Z|(?:\A|, )(?:[\w']+ ){4,}+[\w']+(?:, |\Z)")
_NAME = re.compile(r"(?=.*(?:[^\W\d_]|[\x1a#])|\Z|(?:19|20)\d\d\b)[^=\n{}]{0,100}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_TIME = re.compile(r"\d\d:\d\d")
_DATA = re.compile(r"\d|@")


def separator(above: str, line: str, below: Sequence[str]) -> str | None:
    """The sign between the cells of `line`, "" for runs of spaces, or None if it is prose, code or a later
    row. `above` is the line before it, and `below` are the next three."""
    header, under = line.rstrip(), below[0] if below else ""
    if under.startswith("\t") and "\t" not in header.lstrip("\t"):  # indentation
        header = header.replace("\t", " ")
    if not (signs := [*filter(header.__contains__, _SIGNS)]):
        aligned = "  " in header and _ALIGNED.fullmatch(header)
        if aligned and (header.count("  ") > 1 or header.isupper() or RULER.match(under)):
            return ""
        return _SIGNS[0] if header[:1] == " " and RULER.match(under) else None
    names, sign = _unquoted(line), signs[0]
    if len(signs) > 1:
        row = _unquoted(under)
        sign = max(signs, key=lambda sign: (0 < names.count(sign) == row.count(sign), names.count(sign)))
    tight = (count := names.count(sign)) > 1 and sign + " " not in names
    regular = tight and [_unquoted(row).count(sign) for row in below] == [count] * 3
    if not regular and _is_prose_or_code(header, sign):
        return None
    if ", " in names and under.strip() and sign not in under and not RULER.match(under):
        return None  # a sentence, or a statement
    return None if above.count(sign) == line.count(sign) and _is_row(above, sign) else sign


def _unquoted(line: str) -> str:
    return _QUOTED.sub("", line) if '"' in line else line


def _is_prose_or_code(header: str, sign: str) -> bool:
    # Lists of names in source code are indented, or end in a comma.
    open_ended = header.endswith((",", ";")) and (
        header[-1] != sign or sign + " " in header or header.count(sign) < 3
    )
    indented = header[0].isspace() and header[0] != sign
    if sign != "|" and (indented or open_ended or (header[-1] == ")" and " (" not in header)):
        return True
    return not _PLAIN.fullmatch(header) or (sign == "," and ", " in header and bool(_SENTENCE.search(header)))


def _is_row(line: str, sign: str) -> bool:
    """A sentence or a title above a table can hold as many separators as its rows do."""
    cells = line.strip().strip("|").split(sign)
    if line.startswith("@@"):
        return False
    if sum(bool(cell.strip()) for cell in cells) * 2 <= len(cells) + 1 and len(cells) > 2:
        return False
    return sign != "," or (", " not in line and not line.endswith(":"))


def is_header(names: Sequence[str], below: Sequence[Sequence[str]]) -> bool | None:
    """Whether a table's first row names its columns. In doubt it is None: then detection takes the names
    for labels, and a handle makes no table."""
    if 4 * sum(bool(_NAME.fullmatch(name)) for name in names) < 3 * len(names):
        return False
    columns = [(name, [r[n] for r in below if n < len(r) and r[n]]) for n, name in enumerate(names) if name]
    if any(not _DATA.search(name) and cells and all(map(_DATA.search, cells)) for name, cells in columns):
        return True
    numbers = [(name, cells) for name, cells in columns if is_number(name) or _TIME.search(name)]
    if not all(_YEAR.fullmatch(name) for name, _ in numbers):
        return False
    if len(numbers) == 1 and any(map(_YEAR.fullmatch, numbers[0][1])):  # years can name several columns
        return False
    repeated = any(name in cells for name, cells in columns) and names not in below
    return None if repeated else True
