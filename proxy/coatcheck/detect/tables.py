"""A column's header describes the cells below it: CSV, TSV, Markdown, SQL results and dumps, HTML."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise

from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.literals import is_random
from coatcheck.detect.rules.names import Strength, strength
from coatcheck.detect.span import KINDS
from coatcheck.formats import headers
from coatcheck.formats.cells import (
    RULER,
    Cell,
    aligned_rows,
    delimited_rows,
    html_rows,
    listed_rows,
    right_aligned_rows,
    sql_rows,
)

Describe = Callable[[str], Sequence[Rule]]  # the rules whose labels a header holds

_MAX_HEADER = 8000
_SAMPLE = 10  # rows that tell whether the one above them is a header
_MOST_MISFITS = 50  # rows of another width, one after another, before the table counts as ended
CELL_END = Pattern(
    r"""(?:[\w.()/&\x1a-]| (?! )|:\w){0,40}+"""
    r"""(?:["'`*:?]{0,2} *+(?:[,;|\t)]|\r?\n|</(?:t[hd]|dt)>|\])|["']\s*+\}|  +\w|(?<=\)))"""
    r"""|[\w .(/&\x1a-]{0,40}+\)|</(?:b|strong|span|div|a|p)>"""
)
_DATA = Pattern(r"\d\d|@")
_INSERT = Pattern(r"(?i)\(([\w\s,`\"\[\]]++)\)\s*(?:values\s*(?=\()|from stdin;\r?\n)")
# A statement's placeholders, up to the values that a log prints for them on the next line.
_BOUND = Pattern(r"\((?:\?|%s|\$1)[^\n]{0,2000}+\n[^\n(]{0,200}+(?=\()")
_BARE_INSERT = Pattern(r"(?i)INSERT (?:IGNORE )?INTO [\w.`\"\[\]]{1,130} VALUES")
_CREATE = Pattern(r"(?i)CREATE TABLE (?:IF NOT EXISTS )?(?:[\w`\"\[\]]{1,70}\.)?[`\"\[]?(\w{1,70})")
_DEFINED = Pattern(
    r"[(,]\s{0,40}[`\"\[]?(?!(?i:PRIMARY|UNIQUE|KEY|CONSTRAINT|FOREIGN|CHECK|INDEX)\s)"
    r"([A-Za-z_]\w*)[`\"\]]?\s+\[?[A-Za-z]"
)
# A table on its side, where each row is a name and its value, perhaps after an id.
_PAIR = Pattern(
    r"(?:\|? *\d+ \| +|\| *| )?([\w*`\"][\w.*`:\"/-]*+(?: [\w*`:\"/-]++){0,3})( *[|;,\t] *|  +)"
    r"[`\"]?([^\s|;,`\"]++(?:,? [^\s|;,`\"]++){0,12})[`\"]? *+\|?(?=\r?\n|\Z)"
)
_HTML_PAIR = Pattern(
    r"<\w[^<>]{0,200}>([^<>]{1,60})(?:</\w+>){0,2}?</(?:th|dt)>\s*+<[td]d\b[^<>]{0,200}>"
    r"(?:<\w[^<>]{0,200}>){0,2}\s*+([^<>]*[^<>\s])"
)
# Names and values by turns, as redis-cli prints a hash.
_NUMBERED_PAIR = Pattern(r'[13579]\) "([^"\n]{1,60})"\r?\n[^"\n]{0,200}\d\) "((?:[^"\\\n]|\\.)*+)"')
# A table of one column, or a list under its title. A digit in each item tells it from a list of words.
_LISTED = Pattern(
    r"\n(?: *[-*] | *\d\d?[.)] | {1,8})?+(?=\S*\d)"
    r"([\w+(][\w!@#$%^&*()+/-]*+(?: [\d()-]++)*+)(?=\r?\n|\"|\Z)"
)
_TITLE = Pattern(rf"([A-Za-z][\w ]{{1,30}}+):?(?:\r?{_LISTED.source}){{2,}}+")
_NAMES = Pattern(r"""\[(?:\s*+["'][^"'\n]{0,64}["']\s*+,?)++""")
_KEY = r"""\s*+["'][\w$]{1,20}["']: ?"""
# From the end of a list of columns to the list of rows, past flat fields such as the columns' types.
_TO_ROWS = rf"""\],(?:(?:{_KEY}(?:\[[^\[\]]{{0,4000}}+\]|[^\[\]{{}},]{{1,80}}+),){{0,4}}{_KEY})?\s*+(?=\[)"""
_NAMES_END = Pattern(rf"([^\[\]{{}}():=]{{0,2000}}+){_TO_ROWS}")
_COLUMN_NAME = Pattern(r"""["']name["']: ?["']([^"'\n]{1,64})""")
_COLUMNS_END = Pattern(rf"([^\[\]]{{0,4000}}+){_TO_ROWS}")
_STRING_ITEM = Pattern(r'[ \[]*+"')
_KEY_AND_VALUE = Pattern(r"(?i)\W*+key\W++value\W*")
_THREE_LINES = Pattern(rf"(?:\n.{{0,{_MAX_HEADER}}}+){{0,3}}")
_OTHER_SCRIPT = re.compile(r"[^\W\0-\x7f]{4,64}")
_COLUMN = Pattern("[^,]+")


def read(haystack: Haystack, start: int, cell: re.Match[str], describe: Describe) -> int:
    """Reads the table whose header holds the label at `start`, if any. Returns how far it looked.

    `cell` is the match of `CELL_END` after the label.
    """
    view, end = haystack.view, cell.start()
    floor = max(0, start - _MAX_HEADER)
    if cell[0][-1] == ">":
        if pair := _HTML_PAIR.re.match(view, view.rfind("<", floor, start)):
            return _judge(haystack, iter([[pair.span(1)], [pair.span(2)]]), describe)
        row = view.rfind("<tr", floor, start)
        return max(end, _judge(haystack, html_rows(view, row), describe)) if row >= 0 else end
    if ('"' in cell[0] or "'" in cell[0]) and (listed := _listed(view, floor, start, end)):
        return max(end, _judge(haystack, listed, describe))
    columns = cell[0].partition(")")[0].find("(")  # the label may be in the table's name
    opening = end + columns if columns >= 0 else view.rfind("(", max(0, start - 2000), start)
    insert = opening >= 0 and _INSERT.re.match(view, opening, start + _MAX_HEADER)
    if insert and insert.end() > start:
        names = [name.span() for name in _COLUMN.re.finditer(view, *insert.span(1))]
        at = _BOUND.end(view, insert.end())
        rows = sql_rows(view, at) if view.startswith("(", at) else delimited_rows(view, at, len(view), "\t")
        return _judge(haystack, chain([names], rows), describe)
    line_end = view.find("\n", end, end + _MAX_HEADER)
    if line_end < 0 and len(view) > end + 200:
        return end + _MAX_HEADER // 2
    line_end = len(view) if line_end < 0 else line_end
    if (key := view.rfind('":', end, line_end)) >= 0:  # a header can only be in the line's last JSON string
        return key
    line = max(floor, view.rfind("\n", floor, start) + 1)
    if (string := view.rfind('":', line, start)) >= 0:  # the table is a string in JSON text
        line = view.find('"', string + 2, start) + 1 or line
    item = _STRING_ITEM.re.match(view, line)
    if item and len(haystack.spelling(item.end() - 1)) < len(haystack.spelling(line_end)) > 1:
        line = item.end()
    if (pair := _PAIR.re.match(view, line)) and start < pair.end(1) and _is_a_pair(view, pair, describe):
        return _judge(haystack, iter([[pair.span(1)], [pair.span(3)]]), describe)
    number = view.rfind(') "', line, start) - 1
    if number >= 0 and (pair := _NUMBERED_PAIR.re.match(view, number)) and not describe(pair[2]):
        return _judge(haystack, iter([[pair.span(1)], [pair.span(2)]]), describe)
    if title := _TITLE.re.match(view, line):
        items = _LISTED.re.finditer(view, title.end(1), title.end())
        return _judge(haystack, chain([[title.span(1)]], ([item.span(1)] for item in items)), describe)
    if line_end == len(view) or (sign := _separator(haystack, line, line_end)) is None:
        return line_end
    limit = haystack.string_end(line_end) if len(haystack.spelling(line_end)) > 1 else len(view)
    aligned = (
        right_aligned_rows
        if view[line] == " " and view[line_end + 1 : line_end + 2].isdigit()
        else aligned_rows
    )
    rows = delimited_rows(view, line, limit, sign) if sign else aligned(view, line, limit)
    return max(line_end, _judge(haystack, rows, describe))


def _listed(view: str, floor: int, start: int, end: int) -> Iterator[list[Cell]] | None:
    """A query's result as JSON: a list of names, or of records with a name, and then a list for each row."""
    last = _NAMES_END.re.match(view, end)
    if not last and _COLUMN_NAME.re.search(view, max(0, start - 40), end):
        last = _COLUMNS_END.re.match(view, end)
    if not last or (first := view.rfind("[", floor, start)) < 0:
        return None
    if _NAMES.re.fullmatch(view, first, last.end(1)):
        names = next(listed_rows(view, first))
    else:
        names = [name.span(1) for name in _COLUMN_NAME.re.finditer(view, first, last.end(1))]
    if not names or any(
        is_random(view[left:right]) for left, right in names
    ):  # a row, or a name and its value
        return None
    return chain([names], listed_rows(view, last.end()))


def _is_a_pair(view: str, pair: re.Match[str], describe: Describe) -> bool:
    """Whether two cells are a field's name and its value, as opposed to two headers or two words."""
    sign, line = pair[2].strip(" "), pair.start()
    under = pair.end() + 1 + view.startswith("\r", pair.end())
    if (describe(pair[3]) and not is_random(pair[3])) or RULER.match(view, under):
        return False
    above = view[max(0, line - 1000) : line]
    if not sign:
        return " " not in pair[3] and "\n---" in above
    below = _PAIR.re.match(view, under)
    if below and below[2].strip(" ") == sign and describe(below[1]):
        return True
    return sign in above[:-1].rpartition("\n")[2] and (sign == "|" or ", " not in above[-80:] + pair[0])


def _separator(haystack: Haystack, line: int, line_end: int) -> str | None:
    view = haystack.view
    if _KEY_AND_VALUE.re.fullmatch(view, line, line_end):
        return None
    floor = max(0, line - _MAX_HEADER)
    above = view[view.rfind("\n", floor, line - 1) + 1 or floor : line - 1] if line else ""
    below = view[line_end + 1 : _THREE_LINES.end(view, line_end)].split("\n")
    return headers.separator(above if view[line - 1] == "\n" else "", view[line:line_end], below)


def dump_rule(describe: Describe) -> Rule:
    """A dump's INSERTs name no columns. The CREATE TABLE of their table does, anywhere above them."""

    def read_dump(haystack: Haystack, start: int, _: int) -> int:
        view = haystack.view
        columns: dict[str, list[Cell]] = {}
        for created, following in pairwise([*_CREATE.re.finditer(view, start), None]):
            assert created
            last = following.start() if following else len(view)
            end = found if (found := view.find(";", created.end(), last)) > 0 else last
            columns[created[1].lower()] = [n.span(1) for n in _DEFINED.re.finditer(view, created.end(), end)]
        for insert in _BARE_INSERT.re.finditer(view, start):
            table = insert[0].split()[-2].rpartition(".")[2].strip('`"[]').lower()
            if table in columns:
                _judge(haystack, chain([columns[table]], sql_rows(view, insert.end())), describe)
        return len(view)

    return Rule(KINDS, read_dump, (), shape="CREATE TABLE|create table")


def pair_rule(describe: Describe, cue: str, before: str, after: str) -> Rule:
    """A label and its value, printed in one of the ways that the lexicon lists."""
    pair = Pattern(rf"{before}([A-Za-z][\w .*:()/#?-]{{0,63}}){after}")

    def read_pair(haystack: Haystack, start: int, end: int) -> int | None:
        nearby = pair.re.finditer(haystack.view, max(0, start - 80), end + 200)
        near = next((each for each in nearby if each.end() > start), None)
        if not (near and near.start() <= start and (found := pair.re.match(haystack.view, near.start()))):
            return None
        _judge(haystack, iter([[found.span(1)], [found.span(2)]]), describe)
        return found.end()

    return Rule(KINDS, read_pair, (), shape=cue)


def _judge(haystack: Haystack, rows: Iterator[list[Cell]], describe: Describe) -> int:
    """Looks each header up once, and gives its rules the cells below it."""
    view, header = haystack.view, next(rows, [])
    names = [view[start:end].strip(' \t\n*`"[]:?') for start, end in header]
    reached = header[-1][1] if header else 0
    columns = [(index, name, rule) for index, name in enumerate(names) for rule in describe(name)]
    if not columns or names[1:] == [""]:
        return reached
    body = _body(view, rows, len(names))
    first = list(islice(body, _SAMPLE))
    if headers.is_header(names, [[view[start:end] for start, end in row] for row in first]) is False:
        return reached
    # Under a key, a word in another script is mostly a message or a translation. In a column it is data.
    passwords = {i for i, name, _ in columns if len(names) > 1 and strength(name) == Strength.PASSWORD}
    for row in chain(first, body):
        extra = max(0, len(row) - len(names))  # separators in unquoted cells, which push later cells along
        for index, name, rule in columns:
            haystack.rule, haystack.label = rule.name, name
            for start, end in row[index : index + extra + 1 : extra or 1]:
                if start < end and rule.fill:
                    rule.fill(haystack, start, end, name)
        for start, end in (row[index] for index in passwords if index < len(row)):
            if word := _OTHER_SCRIPT.fullmatch(haystack.plain, start, end):
                haystack.add(*word.span(), "secret")
        reached = max(reached, row[-1][1])
    return reached


def _body(view: str, rows: Iterator[list[Cell]], width: int) -> Iterator[list[Cell]]:
    """A row of another width belongs to the table if a whole one follows it, or if it is plainly data."""
    misfits: list[list[Cell]] = []
    for row in rows:
        if len(row) != width:
            misfits.append(row)
            if len(misfits) > _MOST_MISFITS or not row:
                break
            continue
        if misfits:
            # After a blank line, a row with no digit may be prose or the next table's header.
            apart = any(len(each) == 1 and each[0][0] == each[0][1] for each in misfits)
            text = view[row[0][0] : row[-1][1]]
            if ", " in text if not apart else (width < 3 or len(misfits) > 2 or not _DATA.re.search(text)):
                break
            yield from (each for each in misfits if len(each) > 1)
            misfits.clear()
        yield row
    for row in misfits:
        if len(row) < 2 or width < 3 or ", " in view[row[0][0] : row[-1][1]]:
            return
        yield row
