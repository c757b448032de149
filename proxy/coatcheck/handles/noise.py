"""What a command prints for a person who watches it run: colours, progress, and each test that passed."""

import re
from collections.abc import Callable
from itertools import groupby

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[mKGhl]")
_NOISE = re.compile(
    r"""
      (?P<passing_tests>
        \S+::.*\ PASSED(?:\ +\[\ *\d+%\])? | (?:\[gw\d+\]\ \[\ *\d+%\]\ )?PASSED\ \S+::.* | .*\ \.\.\.\ ok
      | (?:\S+\ )?\.+\ +\[\ *\d+%\] | [✓✔√]\ .* | ok\ +(?:\d+\ |\t)[^\#]* | PASS\ +\S+\.\w+(?:\ \(.*\))?
      | (?:---\ PASS:|===\ (?:RUN|PAUSE|CONT))\ .* )
    | (?P<progress>
        (?:Downloading|Downloaded|Collecting|Using\ cached|Requirement\ already\ satisfied:|Compiling
          |Unpacking|Preparing\ to\ unpack|Selecting\ previously|Setting\ up|(?:Get|Hit):\d+)\ .*
      | (?:remote:\ )?\w+\ (?:objects|deltas|files):\ +\d+%.* | .{0,60}\d%\|.*\|.* | [━╸╺]{10}.* )
    """,
    re.VERBOSE,
)
_TROUBLE = re.compile(r"(?i)(?<![\w/.:\[-])(?:error|failed|warning)(?![\w/.-])")
_LEAST_LINES = 6
_LONGEST_LINE = 400


def _sort(line: str) -> str:
    match = _NOISE.fullmatch(line.strip()) if len(line) < _LONGEST_LINE else None
    return str(match.lastgroup) if match and not _TROUBLE.search(line) else ""


def _last_drawn(line: str) -> str:
    """A progress line is drawn again and again, each time with other figures."""
    *earlier, last = line.rstrip("\r").split("\r")
    redrawn = earlier and all(any(map(str.isdigit, each)) or not each.strip() for each in earlier)
    return last if redrawn else line


def quieten(text: str, mark: Callable[[str], str]) -> str:
    """`mark` makes the line that stands for what was left out, from a few words about it."""
    plain = _COLOUR.sub("", text)
    drawn = list(map(_last_drawn, plain.split("\n"))) if "\r" in plain else plain.split("\n")
    noisy = any(map(_sort, drawn[_LEAST_LINES - 1 :: _LEAST_LINES]))  # a long enough run holds one of these
    lines, counted = list[str](), False
    for sort, group in groupby(drawn, _sort) if noisy else [("", iter(drawn))]:
        run = list(group)
        if sort and len(run) >= _LEAST_LINES:
            # The last says how far the command got.
            run, counted = [mark(f"{len(run) - 1} lines of {sort.replace('_', ' ')} left out"), run[-1]], True
        lines += run
    if not counted and "\n".join(drawn) != text:
        lines.append(mark("colours and redrawn lines left out"))
    return "\n".join(lines)
