"""The values in what an operator typed or pasted: `Ann <a@corp.test>`, `PESEL 44051401359,`, a list."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from coatcheck import tokens
from coatcheck.audit import mentions
from coatcheck.audit.matchers import LONGEST, SHORTEST, TextMatcher, TokenMatcher, length
from coatcheck.audit.scans import Meter
from coatcheck.detect import KINDS, Detector, Span, spreads
from coatcheck.detect.rules import numbers
from coatcheck.errors import CoatcheckError
from coatcheck.policy.schema import Kind
from coatcheck.store import entries
from coatcheck.store.store import Store
from coatcheck.tokens import CARD_CODE

T = TypeVar("T")
MOST = 100  # the most values in one search, and the most words that are tried as values
TEXT, TOKEN, KNOWN = "text", "token", "known value"
_LONGEST_PHRASE = 6
_TAKEN = "\0"  # written over the characters that already belong to a term
_TOKEN = re.compile(rf"\w+{tokens.TICKET.pattern}(?![^\W_])(?:\[[^\s\]]*\])?", re.IGNORECASE)
_ITEM = re.compile(r"""([^,;:=|<>()\[\]{}"\n\t]+)("?\s*[:=])?""")  # a list's item, or a label and its : or =
_WORD = re.compile(r"""[^\s\0,;:=|<>()\[\]{}"]+""")
_QUOTED = re.compile(r"""['"`“„‘«](.+)['"`”“’»]""", re.DOTALL)
_CORE = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)  # from the first letter or digit to the last


@dataclass(frozen=True, slots=True)
class Term:
    """One thing to search for."""

    kind: str  # a detector's kind, or TOKEN, or KNOWN if the log has a token for it, or else TEXT
    start: int
    end: int
    matcher: TokenMatcher

    def __str__(self) -> str:
        """Its kind and place in the input. The value itself is never shown."""
        return f"{self.kind} at characters {self.start + 1} to {self.end}"


@dataclass(frozen=True, slots=True)
class Terms:
    whole: Term | None  # the text as typed, unless it holds a token
    parts: list[Term]
    codes: int  # how many card codes and expiry dates were skipped, since those are never stored
    other_words: int  # how many words are not part of a token, a detected value or a known value
    known: bool  # the log has a token for the whole text

    @property
    def every(self) -> list[Term]:
        return [self.whole, *self.parts] if self.whole else self.parts


@cache
def _detector() -> Detector:
    return Detector(dict.fromkeys(KINDS, Kind()), prose=False)


async def read(store: Store, typed: str) -> Terms:
    """Take out the tokens, then what the detector finds, then phrases that the log has a token for.
    Whatever is left and looks like a value is searched for as plain text."""
    whole, text = TextMatcher(typed), typed.strip()
    clients = ["", *(client.name for client in await store.clients.every())]

    def term(kind: str, start: int, end: int, value: str | None = None, ticket: str = "") -> Term:
        text_matcher = TextMatcher(text[start:end] if value is None else value) if value != "" else None
        return Term(kind, start, end, TokenMatcher(store.keys, text_matcher, clients, ticket))

    parts: list[Term] = []
    for match in _limited(list(_TOKEN.finditer(text))):
        ticket = match[1].lower()
        found = term(TOKEN, *match.span(), await _value_of(store, ticket), ticket)
        if found.matcher.text_matcher or await _named(store, [found]):  # skip mere look-alikes of a token
            parts.append(found)
    as_typed = None if parts else Term(TEXT, 0, len(text), TokenMatcher(store.keys, whole, clients))

    plain = _without(text, parts, " ")
    if quoted := _QUOTED.fullmatch(plain):
        plain = f" {quoted[1]} "
    spans = await asyncio.to_thread(lambda: _detector().scan(plain, sealing=False))  # it is slow to build
    # A number is kept as typed: it may be stored under another kind, with another canonical form.
    values = {s.text if s.kind in numbers.KINDS else s.canonical: s for s in spans if s.kind != CARD_CODE}
    for value, span in _limited(list(values.items())):
        if length(value) >= SHORTEST:
            parts.append(term(span.kind, span.start, span.end, value))
    codes = [span for span in spans if span.kind == CARD_CODE]
    rest = _without(_without(plain, parts), (span for span in spans if span.kind != CARD_CODE))

    places = [(0, len(text))] if as_typed and rest.strip(_TAKEN) else []
    guesses = []
    for place in dict.fromkeys([*places, *_phrases(rest)]):
        guesses.append(term(KNOWN, *place))
        await asyncio.sleep(0)
    known = await _named(store, guesses) if guesses and len(guesses) + len(parts) > 1 else []
    for guess in sorted(known, key=lambda guess: guess.start - guess.end):
        if _TAKEN not in rest[guess.start : guess.end]:
            parts.append(guess)
            rest = _without(rest, [guess])
    rest = _without(rest, codes)  # not earlier: a magnetic stripe counts as a code, but has a card in it
    is_known = bool(known) and known[0].end - known[0].start == len(text)
    if not is_known:
        items = {text[start:end]: (start, end) for start, end in _items(rest)}
        parts += (term(TEXT, *place) for place in _limited(list(items.values())))

    if as_typed and (same := [part for part in parts if part.end - part.start == len(text)]):
        as_typed = Term(same[0].kind, 0, len(text), as_typed.matcher)
        parts = [part for part in parts if part not in same]
    parts.sort(key=lambda part: part.start)
    words = sum(map(bool, map(length, _WORD.findall(rest))))
    return Terms(as_typed, _limited(parts), len(codes), words, is_known)


def _limited(found: list[T]) -> list[T]:
    if len(found) > MOST:
        raise CoatcheckError(f"That text holds more than {MOST} values. Give fewer at a time.")
    return found


def _without(text: str, places: Iterable[Term | Span], filler: str = _TAKEN) -> str:
    chars = list(text)
    for place in places:
        chars[place.start : place.end] = filler * (place.end - place.start)
    return "".join(chars)


async def _value_of(store: Store, ticket: str) -> str:
    """The value behind any spelling of a token, or nothing if the vault has none to search for."""
    if value := await store.vault.any_spelling(ticket):
        text = value.text if value.kind in numbers.KINDS else value.canonical
        if length(text) >= SHORTEST and len(text) <= LONGEST:
            return text
    return ""


async def _named(store: Store, terms: list[Term]) -> list[Term]:
    """The terms whose tokens appear in the audit log."""
    found = await mentions.scan(store, [term.matcher for term in terms], Meter(None))
    named = {token for entry in found.entries for token in entries.named(entry)}
    return [term for term in terms if term.matcher.among(named)]


def _core(text: str, start: int, end: int) -> tuple[int, int]:
    return core.span() if (core := _CORE.search(text, start, end)) else (start, start)


def _phrases(rest: str) -> Iterator[tuple[int, int]]:
    """The start and end of each short run of words. One may be a value that the detector
    cannot find here, because it was masked for its label or by a policy's own rule."""
    words = list(_WORD.finditer(rest))
    for index, first in enumerate(words if len(words) <= MOST else ()):
        for last in words[index : index + _LONGEST_PHRASE]:
            start, end = first.start(), last.end()
            for place in ((start, end), (start, end - 1), _core(rest, start, end)):
                phrase = rest[slice(*place)]
                whole_words = place[1] == end or not rest[place[1]].isalnum()
                if whole_words and _TAKEN not in phrase and length(phrase) >= SHORTEST:
                    yield place


def _items(rest: str) -> Iterator[tuple[int, int]]:
    """The start and end of each item that may be a value which was sent unmasked.
    Labels are skipped, and so are plain words unless the input has nothing else."""
    items = [item for item in _ITEM.finditer(rest) if not item[2] and item[1].strip(" .")]
    for item in items:
        places = [] if _TAKEN in item[1] else [item.span(1)]
        if not re.search(r"\d\W* \W*\d", item[1]):  # do not split a spaced number into its groups
            words = _WORD.finditer(rest, *item.span(1))
            places += (word.span() for word in words if any(map(str.isdigit, word[0])))
        for start, end in (_core(rest, *place) for place in places):
            text = rest[start:end]
            alone = len(items) == 1 and _TAKEN not in rest and length(text) == length(item[1])
            if length(text) >= SHORTEST and (alone or spreads(tokens.Value("", "", text, text, text))):
                yield start, end
