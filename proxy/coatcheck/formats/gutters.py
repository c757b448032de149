"""Finds the gutter that a tool put before each line: a number, `file:12:`, a timestamp, `app-1 |`, `>`.

A gutter is known by its repetition. Lines are cut into pieces, where any number, date or bracketed
text equals any other, and the gutter is the pieces that a run of lines starts with. That may also be the
start of the lines' own text, so only line numbers are certain, and a reader must look at both versions.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from coatcheck.formats.nesting import at_depth, depths
from coatcheck.formats.undress import Edit, Undressed
from coatcheck.meter import tick

_NUMBER = r"(?:\^?[\da-f]{7,64}\b|\d+)"
_SIGNS = "[:-]", " +", r"\([^()\n]{0,100}\)", r"\[[^\[\]\n]{0,100}\]"  # grep marks its context lines with `-`
_VARYING = (
    *_SIGNS,
    _NUMBER,
    r"(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b",
    r"(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL)\b",
)
# An empty group after each sort of piece tells them apart. One around it would halve the speed.
_PIECE = re.compile(r"[^\w (\[:^\n-]|" + "|".join(f"{piece}()" for piece in _VARYING) + r"|[^\W\d]+|.")
_ENDS_A_GUTTER = {*_SIGNS, *map(re.escape, "|│>\t→#")}
_COUNTED = r" *+(?:L?\d|\^?[\da-f]{7,64} )"
_RUN = re.compile(  # lines that start alike, each with the line break before it
    rf"\n(?!\n)(?=(\S).*+\n\1|{_COUNTED})"  # a cheap first test
    rf"(?:([^\s:]{{1,200}}?)[:-]\d+[:-].*+(?:\n\2[:-]\d.*+)++|{_COUNTED}.*+(?:\n{_COUNTED}.*+)++"
    r"|(?P<word>(?:[^\s\d:|>-]++|-(?!\d))++|[>|]).*+(?:\n(?P=word).*+)++)"
)
_ESCAPED_RUN = re.compile(
    r"\\n(?!\d\d?\. |- [^ ])"
    r"(?: *+[\d+-]|[\da-f]{7}|([^\s\\]{1,3})(?:[^\\\n]++|\\++[^n]){0,99}+\\++n\1)"
)
_BROKEN_CELL = re.compile(r'\t\0*+"(?:[^"\t\n]++|"\0*+")*+\n(?:[^"\t]++|"\0*+")*+"(?![^\0\t\r\n])')
_FROM_A_TOOL = re.compile(r"[\d|│>\t]|[\])]")
_SIGNED = re.compile(r"\S*[\d>\]:]|\S+ *[|│\t(\d]|[^\t\n]{1,80}\t")  # a cheap first test for the same
_LIST_ITEM = re.compile(r"\n(?: *\d\d?\. |- [^ ])")
_HUNK = re.compile(r"\n(?:@@ .*+|(?=[-+ ]))((?:\n?[-+ \\].*+|\n\0*\r?(?=\n[-+ ]))++)")
_MARKED = re.compile(r"\n(?:@@ |\+|-[^ ].*\n-)")
_DIFF_MARK = re.compile(r"\n([-+ ])")
_ADDED = re.compile(r"\n\+(?![-=+]{2}|\d[\d -]{7})|\A(?=\n-[^ ])(?:\n-.*+)++\Z")
_LINE_NUMBER = re.compile(r" *L?(\d{1,7})\0*(?:[\t→:]| ?[|│])")
_RECORD = re.compile(r"\{|:(?<=[: ]:)\d\d[A-Z]?:")  # where one starts, in JSON or MT940
_SAMPLES, _WIDEST, _NEAR = 6, 240, 300
_MOST_KINDS = 200  # of gutter in one text, since each compiles a pattern

_Run = tuple[int, int, list[Edit]]


def without_gutters(text: str) -> tuple[list[Undressed], bool]:
    """The stretches of `text` that have a gutter, without it, and whether they stand for all of `text`."""
    for depth in depths(text):
        if not (len(text) < _NEAR or _ESCAPED_RUN.search(text) if depth else "\n" in text):
            continue
        view = "\n" + at_depth(text, depth)
        if runs := list(_hunks(view)) or list(_runs(view)):
            ends = [0, *(end for _, end, _ in runs)]
            if all(_is_numbered(view, above, *run) for above, run in zip(ends, runs, strict=False)):
                return [Undressed(text, [edit for *_, edits in runs for edit in edits])], True
            return [Undressed(text, edits, start, end) for start, end, edits in _windows(text, runs)], False
    return [], False


def _edits(gutter: re.Pattern[str], view: str, start: int, end: int) -> list[Edit]:
    """`view` has a line break before the text, so its offsets are one too high."""
    return [(found.start(), found.end() - 1, "") for found in gutter.finditer(view, start, end)]


def _hunks(view: str) -> Iterator[_Run]:
    """A diff's marks differ from line to line."""
    if _MARKED.search(view):
        for hunk in _HUNK.finditer(view):
            start, end = hunk.span(1)
            start -= view[start] != "\n"
            lines = view[start:end]
            if hunk[0][1] == "@" or (2 * len(lines) > len(view) and _ADDED.search(lines)):
                yield start, end - 1, _edits(_DIFF_MARK, view, start, end)


def _runs(view: str) -> Iterator[_Run]:
    kinds: set[str] = set()
    # A row of a table goes on past a line break in a quoted cell.
    rows = _BROKEN_CELL.sub(lambda cell: cell[0].replace("\n", " "), view) if "\t" in view else view
    for run in _RUN.finditer(rows):
        tick()
        most = 2 * len(run[0]) > len(view)
        if _LIST_ITEM.match(run[0]):
            continue
        if not most and (run[0].count("\n") < 3 or (run["word"] and not _SIGNED.match(run[0], 1))):
            continue
        lines = run[0].split("\n")[1:]
        if _is_table(rows, run.start(), lines) or not (found := _gutter(lines)):
            continue
        pattern, example = found
        if (most or _FROM_A_TOOL.search(example)) and len(kinds := kinds | {pattern}) <= _MOST_KINDS:
            yield run.start(), run.end() - 1, _edits(_compiled(pattern), view, *run.span())


_compiled = lru_cache(512)(re.compile)


def _is_table(view: str, start: int, lines: list[str]) -> bool:
    """The first column of a table is no gutter. Its header does not start as its rows do."""
    above = view[view.rfind("\n", 0, start) + 1 : start]
    if lines[0].startswith("|") and lines[-1].rstrip("\0\r").endswith("|"):
        return True
    return any(0 < above.count(sign) == lines[0].count(sign) == lines[-1].count(sign) for sign in "\t|,;")


def _shared_pieces(lines: list[str]) -> list[tuple[str, int]]:
    """The pattern of each piece that all these lines start with, and where it ends in the first."""
    starts = dict.fromkeys([_RECORD.split(line[:_WIDEST], 1)[0] for line in lines])
    pieces = [_PIECE.finditer(line, len(line) - len(line.lstrip(" "))) for line in starts]
    shared: list[tuple[str, int]] = []
    for first, *others in zip(*pieces, strict=False):
        kind, text = first.lastindex, first[0]
        for other in others:
            if other.lastindex != kind or not (kind or other[0] == text):
                return shared
        shared.append((_VARYING[kind - 1] if kind else re.escape(text), first.end()))
    return shared


def _gutter(lines: list[str]) -> tuple[str, str] | None:
    """A pattern for what these lines start with, and how the first one spells it."""
    sample = [*lines[:2], *lines[2 :: len(lines) // _SAMPLES + 1], lines[-1]]
    if _counts(lines):
        pattern, example = _LINE_NUMBER.pattern, "0"
    else:
        shared = _shared_pieces(sample)
        while shared and not _ends_a_gutter(shared, sample[0]):
            shared.pop()
        if not shared:
            return None
        example = sample[0][: shared[-1][1]]
        pattern = " *" + "".join(piece for piece, _ in shared).removesuffix(" +")
        if shared[-1][0] == " +" and not example.rstrip().endswith((":", "-", "\t")):
            return f"\n{pattern} ?", example
    # `12: text` and `12:text` differ in a space that indentation, which is even, does not explain.
    bare = _compiled(f"\n{pattern}")
    rests = [line[found.end() - 1 :] for line in sample if (found := bare.match("\n" + line))]
    indents = [len(rest) - len(rest.lstrip(" ")) for rest in rests if rest.strip(" \0\r")]
    spaced = min(indents, default=0) % 2 and "\t" not in lines[0][: len(lines[0]) - len(rests[0])][-1:]
    return f"\n{pattern}{' ?' if spaced else ''}", example


def _ends_a_gutter(shared: list[tuple[str, int]], line: str) -> bool:
    piece, end = shared[-1]
    if line[end - 1] == "-":
        return len(shared) > 2 and shared[-2][0] == _NUMBER and shared[-3][0] == piece
    return piece in _ENDS_A_GUTTER


def _counts(lines: list[str]) -> bool:
    """Whether lines start with their own numbers."""
    first, second, last = (_LINE_NUMBER.match(line) for line in (lines[0], lines[1], lines[-1]))
    if not (first and second and last):
        return False
    return int(second[1]) - int(first[1]) == 1 and int(last[1]) - int(first[1]) == len(lines) - 1


def _is_numbered(view: str, above: int, start: int, end: int, edits: list[Edit]) -> bool:
    """Whether a run's gutter is nothing but line numbers, which hold no value and label none. They may be
    a table's first column if the text from `above` to the run has the sign that follows them."""
    signs = [sign for sign in "\t|" if view.find(sign, above, start) >= 0]
    return len(edits) > 2 and all(
        (number := _LINE_NUMBER.match(view, first + 1))
        and number.end() >= last
        and len(number[1]) < 6
        and number[0][-1] not in signs
        for first, last, _ in (edits[0], edits[-1])
    )


def _windows(text: str, runs: list[_Run]) -> list[_Run]:
    """Whole lines of the source around the runs, so that the quotes of their strings come along."""
    windows: list[_Run] = []
    for start, end, edits in runs:
        first, last, earlier = windows.pop() if windows and start < windows[-1][1] + _NEAR else (-1, 0, [])
        if first < 0:
            first = text.rfind("\n", 0, start) + 1
        if last < end:
            last = text.find("\n", end) + 1 or len(text)
        earlier += edits
        windows.append((first, last, earlier))
    if len(windows) == 1 and 2 * (last - first) > len(text):
        return [(0, len(text), windows[0][2])]
    return windows
