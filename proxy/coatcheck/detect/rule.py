"""What a rule is, and the haystack that rules search.

No rule looks at a whole text. Each names its cues, a shape or some words, and runs only where one
stands. From there it reads a bounded stretch, or says how far it read. That keeps a scan linear.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import groupby, product
from operator import itemgetter
from re import Match

import msgspec

from coatcheck.detect.reading import Reading, fold, lower_words, undisguise

MASKED = "\x01"  # in a haystack's view, each character of a token that was already there
NEWLINE = r"[ \t]*\r?\n[ \t]*"
_BARE_RETURN = re.compile(r"\r(?![\r\n])")  # ends a line in some spreadsheets' exports


class Pattern:
    """A regular expression that is compiled on first use, since most rules never run."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def re(self) -> re.Pattern[str]:
        return re.compile(self.source, re.ASCII)

    def end(self, text: str, at: int) -> int:
        """Where a match that starts at `at` ends, or `at` if there is none."""
        match = self.re.match(text, at)
        return match.end() if match else at

    def behind(self, text: str, at: int, length: int) -> Match[str] | None:
        """The first match in the `length` characters before `at`."""
        return self.re.search(text, at - length if at > length else 0, at)


Candidate = tuple[int, int, str, str, bool, str, str]  # start, end, kind, canonical form, and as in `Span`


class Haystack(Reading):
    """One text under scan, and the candidates that rules have found in it. They may still overlap."""

    def __init__(self, text: str, key: str = "", sealing: bool = True) -> None:
        super().__init__(text)
        self.key = key  # of the JSON field that holds the text
        self.sealing = sealing  # whether a confidentiality marking seals the text
        self.has_tokens = False
        self.address_end = 0  # of the last address that fills its cell from the start: no cue in it adds any
        self.nesting = 0  # how many layers of base64 lie around this text
        self.rule = self.label = ""  # who is reading, and what led it there
        if "\r" in self.view:
            self.view = _BARE_RETURN.sub("\n", self.view)
        self.candidates: list[Candidate] = []
        self.guesses: list[Candidate] = []  # dropped if a candidate ends where they do
        self.companions: list[Candidate] = []  # count only beside a candidate of their kind
        self.readers: set[object] = set()  # of fields, that cues have asked for
        self.settled: dict[str, dict[int, int]] = defaultdict(dict)  # by kind and start: ends that are final
        self.tried: set[tuple[object, int]] = set()  # readers, and where they need not look again
        self.read_to: dict[Rule, int] = {}  # how far each rule has read from its shape
        self._last_cues: dict[object, int] = {}

    def add(self, start: int, end: int, kind: str, canonical: str = "", by_shape: bool = False) -> int:
        self.candidates.append((start, end, kind, canonical, by_shape, self.rule, self.label))
        if by_shape:
            self.settled[kind][start] = end
        return end

    def add_words(self, start: int, end: int, kind: str, by_shape: bool = False) -> int:
        """Add a value that is the same in any case and spacing."""
        return self.add(start, end, kind, lower_words(undisguise(self.plain[start:end])), by_shape)

    def reach(self, reader: object, cue: int, length: int) -> int:
        """How far to look back: `length`, but not past this reader's last cue, which has looked there."""
        since = cue - self._last_cues.get(reader, 0)
        self._last_cues[reader] = cue
        return min(length, since if since >= 0 else cue)  # words are read after shapes, from the start again

    def before(self, at: int, length: int) -> str:
        return self.view[at - length if at > length else 0 : at]


class Rule(msgspec.Struct, frozen=True, eq=False):
    """`read(haystack, start, end)` runs at each cue. It may return the offset up to which it has read.

    A shape is a pattern that both RE2 and `re` accept. In examples, «guillemets» show what is found.
    """

    kinds: tuple[str, ...]
    read: Callable[[Haystack, int, int], int | None]
    examples: tuple[str, ...]
    shape: str = ""
    words: str = ""
    # For a rule whose words are labels: adds a value that a key or a column's header describes.
    fill: Callable[[Haystack, int, int, str], object] | None = None
    name: str = "policy"


def phrases(words: str) -> Iterator[str]:
    """Spells out a list such as `dow{ód,odu} osobist*; pesel`, in lower-case ASCII."""
    for entry in fold(words).lower().split(";"):
        parts = re.split(r"[{}]", " ".join(entry.split()))
        for choice in product(*(part.split(",") if i % 2 else [part] for i, part in enumerate(parts))):
            if phrase := "".join(choice).strip():
                yield phrase


def any_case(words: str) -> str:
    """A pattern for any of these phrases. `re` skips a branch quickly only if its first letter is a class."""
    branches = (
        f"[{first}{first.upper()}](?i:{'|'.join(re.escape(word[1:]) for word in group)})"
        for first, group in groupby(sorted(set(phrases(words)), reverse=True), itemgetter(0))
    )
    return f"(?:{'|'.join(branches)})"


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(fold(words).split())
