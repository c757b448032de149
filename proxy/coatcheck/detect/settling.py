"""What the first cells of a column say of the later ones: their kind, and the pattern that they fit."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from coatcheck.detect.reading import lower_words, undisguise
from coatcheck.detect.rules import numbers
from coatcheck.detect.span import Span
from coatcheck.formats.cells import Cell
from coatcheck.formats.nesting import PAD
from coatcheck.tokens import TICKET

_FEWEST = 8  # values that settle a column
_SIGNS = frozenset(string.punctuation + " \n") - set('"\\')
# By a sign in a cell: a token, a redaction or an escape that it may start, which only the rules can read.
_NOT_PLAIN = {
    "-": TICKET.pattern.replace("(", "(?:"),
    "[": r"\[redacted ",
    "%": r"%[\dA-Fa-f]{2}",
    "&": r"&#?\w+;",
}
_ESCAPED_LETTER = PAD + r"?\\u(?:00[c-fC-F]|0[1-4][0-9a-fA-F])[0-9a-fA-F]"
_NUMERIC = r"[\d ()/.+-]"


class Settled(NamedTuple):
    pattern: str  # of a cell, with the value as its one group
    kind: str
    canonical: Callable[[str], str]
    by_shape: bool
    rule: str
    label: str


def settle(
    text: str, cells: Sequence[Cell], found: dict[Cell, Span], quote: str, stops: str
) -> Settled | None:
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
    pattern = _like(text, spans, quote, stops)
    if spans[0].quote or any(re.fullmatch(pattern, q + word + q) for word in words for q in ("", quote)):
        return None
    # No checksum is tried, so only an e-mail address's `@` is sure to give it away in any other place.
    rule, label = Counter((span.rule, span.label) for span in spans).most_common(1)[0][0]
    missing = "".join(
        f"|{q}{re.escape(word)}{q}" for word in sorted(words, reverse=True) for q in (quote, "") if word
    )
    return Settled(f"{pattern}{missing}|{quote}{quote}|null|", kind, canonical, kind == "email", rule, label)


def _lower_words(text: str) -> str:
    return lower_words(undisguise(text))


def _like(text: str, spans: Sequence[Span], quote: str, stops: str) -> str:
    """A cell with the characters of these values, all those that they share, and about their length."""
    values, is_number = [span.text for span in spans], spans[0].kind in numbers.KINDS
    signs = set("".join(values)) & _SIGNS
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
        tests += "".join(f"(?!{allowed}*?{each})" for sign, each in _NOT_PLAIN.items() if sign in signs)
        return rf"(?!\s){tests}{allowed}{length}(?<!\s)"

    bare = (
        f"[{letters}{re.escape(''.join(sorted(sign for sign in signs if sign not in stops or sign == ' ')))}]"
    )
    if all(quoted):
        return f"{quote}({body(allowed)}){quote}"
    return f'(?:{quote})?((?<="){body(allowed)}(?={quote})|(?<!"){body(bare)}(?!{quote}))(?:{quote})?'


def unsettled(cells: Iterable[str], quote: str, stops: str) -> str:
    """A cell of a column that is not settled. A number may be a value only beside a settled cell, as a
    postcode is. So it must be no news in its column."""
    cells = list(cells)
    digit = "" if any(re.search(r"\d", cell) for cell in cells) else r"\d"
    inside = rf'[^"\\\n{PAD}{digit}]++|{PAD}?\\(?:u....|{PAD}?.)|{quote}{quote}'
    pattern = f"{quote}(?:{inside})*+{quote}|[^{stops}{digit}]*+"
    if digit or any(re.fullmatch(f"{_NUMERIC}+", cell) for cell in cells):
        return pattern
    return f"(?!(?:{quote})?{_NUMERIC}++[{stops}])(?:{pattern})"
