"""The shape of tokens and handles, and the value that a token stands for.

A token is `PREFIX-TICKET`. A ticket is twelve base32 characters, the first a digit, and for any
spelling but the canonical one a four-character suffix: `k-3fqa2mx5d7bc_x7q2`. Tokens are found by
their tickets, because masking can leave a prefix glued to the text before it (`\\nemail-…`).
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from coatcheck.meter import tick

HANDLE_PREFIX = "w"
CARD_CODE = "card_code"  # the kind that is never stored, nor hashed into anything that is
TICKET = re.compile(r"-([2-7][a-z2-7]{11})(_[a-z2-7]{4})?")
TOKEN = re.compile(r"\w+" + TICKET.pattern)
TICKET_LENGTH = 12  # without a suffix
_BARE_TICKET = re.compile(r"[2-7](?=[a-z2-7]{11})")


class Value(msgspec.Struct, frozen=True, array_like=True, gc=False):
    token: str
    kind: str
    source: str  # the characters that the token replaced
    text: str  # `source` without the escapes of any JSON strings around it
    canonical: str
    quote: str = ""  # put around the token where `source` was a bare number in JSON text
    by_shape: bool = False  # found even with no label beside it

    def __repr__(self) -> str:
        return f"Value({self.token})"


def prefix(kind: str) -> str:
    return "k" if kind == "card" else kind


def prefixes(kinds: Iterable[str]) -> list[str]:
    """What tokens of these kinds start with, longer prefixes first."""
    return sorted(set(map(prefix, kinds)), key=len, reverse=True)


def ticket(token: str) -> str:
    return token.rpartition("-")[2]


def without_suffix(token: str) -> str:
    """The token that every spelling of a value shares."""
    return token[: token.rindex("-") + 1 + TICKET_LENGTH]


def whole(token: str) -> str:
    """Without a selector: a part's token is that of its value, a dot, and its selector."""
    return token.partition(".")[0]


def tickets(text: str) -> set[str]:
    """Every ticket that `text` may hold. What looks like a suffix can also be plain text."""
    return {found for base, suffix in TICKET.findall(text) for found in (base, base + suffix)}


def bare_tickets(text: str) -> list[str]:
    """Every ticket, without its suffix, that may be left in `text` of a token that lost its case or dash."""
    text = text.lower()
    return [text[match.start() : match.start() + TICKET_LENGTH] for match in _BARE_TICKET.finditer(text)]


def places(text: str, prefixes: Sequence[str]) -> list[tuple[int, int]]:
    """Where each token in `text` starts and ends. Give longer prefixes first."""
    found = []
    for match in TICKET.finditer(text):
        tick()
        start, end = match.span()
        for name in prefixes:
            if text.endswith(name, 0, start):
                found.append((start - len(name), end))
                break
    return found


def find(text: str, prefixes: Sequence[str]) -> list[str]:
    """The tokens in `text`, once each."""
    found = places(text, prefixes)
    return list({text[start:end]: None for start, end in found}) if found else []


def located(text: str, values: Mapping[str, Value]) -> Iterator[tuple[int, Value]]:
    """Where each token of `values`, which are keyed by ticket, starts in `text`."""
    for match in TICKET.finditer(text):
        if value := values.get(match[0][1:]) or values.get(match[1]):
            start = match.start() - value.token.rindex("-")
            if start >= 0 and text.startswith(value.token, start):
                yield start, value


def unmasked(text: str, values: Mapping[str, Value]) -> str:
    """`text` with values for their tokens, to compare or to read. Nothing is quoted for its place."""
    parts, at = list[str](), 0
    for start, value in located(text, values):
        parts += text[at:start], value.source
        at = start + len(value.token)
    return "".join([*parts, text[at:]])


def kind(token: str) -> str:
    name = token.rpartition("-")[0]
    return "card" if name == "k" else name


def hint(value: Value) -> str:
    """What follows the token when policy asks for a hint: a domain, or the last four digits."""
    if value.kind == "email":
        return f"[{value.canonical.rpartition('@')[2]}]"
    return f"[{value.canonical[-4:]}]" if len(value.canonical) > 8 else ""
