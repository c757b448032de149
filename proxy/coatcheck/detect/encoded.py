"""Base64 that decodes to text is scanned as that text."""

import binascii
import re
import string
from collections.abc import Callable

from coatcheck.detect.rule import NEWLINE, Haystack, Pattern, Rule
from coatcheck.detect.span import KINDS, Span

_ALPHABET = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
_MAX_NESTING = 3


def _sextets(wanted: Callable[[int], bool]) -> str:
    return "[" + "".join(char for value, char in enumerate(_ALPHABET) if wanted(value)) + "]"


# Three bytes of ASCII text leave a pattern in their four characters that words and hashes seldom keep up.
_ASCII_QUAD = (
    _sextets(lambda value: value in (2, 3) or 8 <= value < 32)
    + _sextets(lambda value: value % 16 in (0, 2, 3, 4, 5, 6, 7))
    + _sextets(lambda value: value % 4 < 2)
    + r"[\w+/-]"
)
# The leading bits, in UTF-8, of characters that disguise a value and break that pattern.
_DISGUISES = (
    "11101111 10111100 10",  # full-width digits, signs and capitals
    "11101111 10111101 100",  # full-width small letters
    "11100010 10000000 10",  # zero-width characters and typographic dashes
    "11100010 10000001 101000",  # word joiner and invisible operators
    "11101111 10111011 10111111",  # zero-width no-break space
    "11101111 10111000 10001111",  # variation selector
    "11000010 10101101 0",  # soft hyphen, before ASCII
)


def _spelled(bits: str) -> str:
    """The base64 characters that start with these bits."""
    sixes = (bits[at : at + 6] for at in range(0, len(bits), 6))
    return "".join(map(_holding, sixes)).replace("+", r"+\-").replace("/", "/_")


def _holding(six: str) -> str:
    return _sextets(lambda value: f"{value:06b}".startswith(six))


# A byte starts at one of three places in a character.
_DISGUISED = "|".join(_spelled(bits.replace(" ", "")[skip:]) for bits in _DISGUISES for skip in (0, 2, 4))
_RUN = Pattern(r"[\w+/-]*")
_NEXT_LINE = Pattern(rf"{NEWLINE}([A-Za-z0-9+/]+)")
_PADDING = Pattern("={0,2}")
_URL_SAFE = str.maketrans("-_", "+/")
_PART = re.compile(r"[^/_-]+")


def decode(run: str) -> str | None:
    try:
        text = binascii.a2b_base64(run.translate(_URL_SAFE) + "==").decode()
    except ValueError:
        return None
    return None if "\0" in text else text


def rule(scan: Callable[[Haystack], list[Span]]) -> Rule:
    def add_decoded(haystack: Haystack, start: int, end: int, text: str) -> None:
        inner = Haystack(text, "", haystack.sealing)
        inner.nesting = haystack.nesting + 1
        if spans := scan(inner):
            kind = "card_code" if any(span.kind == "card_code" for span in spans) else spans[0].kind
            alone = spans[0].end - spans[0].start == len(text.strip())
            haystack.add(
                start,
                end,
                kind,
                spans[0].canonical if alone else text,
                by_shape=not alone or spans[0].by_shape,
            )

    def read(haystack: Haystack, cue: int, _: int) -> int:
        view = haystack.view
        start = cue
        while start and (view[start - 1].isalnum() or view[start - 1] in "+/_-"):
            start -= 1
        end = first_end = _RUN.end(view, cue)
        if haystack.nesting >= _MAX_NESTING:
            return end
        lines = [view[start:end]]
        while len(lines[-1]) in (60, 64, 76) and (line := _NEXT_LINE.re.match(view, end)):
            lines.append(line[1])
            end = line.end()
        if text := decode("".join(lines)):
            add_decoded(haystack, start, _PADDING.end(view, end), text)
        elif len(lines) > 1 and (text := decode("".join(lines[:-1]))):  # the last line was a word
            add_decoded(haystack, start, view.rindex(lines[-2], start, end) + len(lines[-2]), text)
        else:  # a path or a name may hold base64 as one of its parts
            for part in _PART.finditer(view, start, first_end):
                if len(part[0]) >= 12 and (text := decode(part[0])):
                    add_decoded(haystack, part.start(), _PADDING.end(view, part.end()), text)
        return end

    return Rule(
        KINDS,
        read,
        ("«b3BzQGNvcnAudGVzdA==»",),
        shape=rf"\b(?:[A-Za-z0-9]{{4}})*(?:{_ASCII_QUAD}){{3}}|{_DISGUISED}",
        name="base64",
    )
