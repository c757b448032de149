"""Finds values that are already known, wherever they stand and with no label beside them."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from operator import eq
from typing import TYPE_CHECKING

from ahocorasick_rs import BytesAhoCorasick, Implementation

from coatcheck import tokens
from coatcheck.detect.dressed import Dressed
from coatcheck.detect.reading import Reading, fold
from coatcheck.detect.rules import numbers
from coatcheck.detect.rules.literals import is_random
from coatcheck.detect.span import Span, merge, span_of
from coatcheck.formats.undress import without_colours, without_encoding
from coatcheck.meter import tick
from coatcheck.store.packs import Pack

if TYPE_CHECKING:
    from coatcheck.detect.sieve import Sieve

# An automaton and the value of each needle, or else one needle that is too long to build one for
_Needles = tuple[BytesAhoCorasick | bytes, list[tokens.Value]]
_LONG_NEEDLE = 50_000  # bytes. Building an automaton stops every thread, for 0.1 µs a byte

_SEPARATORS = b" \t\r\n-.()/+"
_LOWER = bytes(range(256)).lower()
_BLOCK = re.compile(r"(?s).{1,200000}[^\s,\0]*")  # ends inside no escape
_JSON_OPENINGS = '{"', '["', "{\n", "[{"
# These kinds keep their meaning in another case or grouping. Any other value must match exactly.
_LOOSE = frozenset({*numbers.KINDS, "address", "person"}) - {"card_code"}
# Decoding takes the first digits of `%601234567` for an escape, and so hides the number.
_AFTER_PERCENT = re.compile(r"%([0-7][\w\s().+/-]{5,100})")
_SHELL_SIGN = re.compile(r"""[ !"#$&'()*;<>?\[\]`{|}~]""")
_CHOSEN = re.compile(r"(?=.*[A-Z!@#$%^&*])(?=.*[a-z]).*\d")
_LINE_START = re.compile(r"(?m)^ *([\w+/!@#$%^&*-]{20})", re.ASCII)
_TOKEN = re.compile(rf"\b\w*{tokens.TICKET.pattern}(?:\[[^\s\]]{{1,253}}\])?|\[redacted [\w-]+\]")


def spreads(value: tokens.Value) -> bool:
    """Whether a value is distinctive enough to be masked wherever it stands."""
    text = value.canonical
    if len(text) < 6 or value.kind == "card_code":
        return False
    if text.isdigit() or (value.kind == "address" and text.replace("-", "").isdigit()):
        text = text.replace("-", "")
        return len(text) > 6
    plain_word = text.isalpha() and len(text) < 16 and (text[1:].islower() or text.isupper())
    return not plain_word


class Known:
    def __init__(
        self, values: Iterable[tokens.Value], others: "Iterable[Known]" = (), *, everywhere: bool = True
    ) -> None:
        """Finds `values`, and whatever the `others` find."""
        exact: dict[bytes, tokens.Value] = {}
        loose: dict[bytes, tokens.Value] = {}
        for value in values:
            if everywhere and not spreads(value):
                continue
            needles = loose if value.kind in _LOOSE else exact
            for needle in _needles_of(value):
                needles[needle] = value
        self._exact: list[_Needles] = _needles(exact)
        self._loose: list[_Needles] = _needles(loose)
        self._packed: list[tuple[Sieve, Pack]] = []  # values that are too many for an automaton
        for other in others:
            self._packed += other._packed
            self._exact += other._exact
            self._loose += other._loose

    @classmethod
    def of_many(cls, values: Iterable[tuple[int, tokens.Value]], pack: Pack) -> "Known":
        """Finds these values of `pack`, which come with their positions in it, and does not hold them."""
        from coatcheck.detect.sieve import SHORTEST, Sieve

        short = []

        def needles() -> Iterator[tuple[int, bytes]]:
            for position, value in values:
                for needle in _needles_of(value):
                    if len(needle := needle.translate(None, _SEPARATORS)) < SHORTEST:
                        short.append(value)
                    else:
                        yield position, needle

        sieve = Sieve(needles())
        known = cls(short)
        known._packed += [(sieve, pack)] if sieve else []
        return known

    def __bool__(self) -> bool:
        return bool(self._exact or self._loose or self._packed)

    def size(self) -> int:
        """In bytes, roughly."""
        held = sum(len(values) for _, values in (*self._exact, *self._loose))
        return 500 + 500 * held + sum(sieve.size() + pack.size() for sieve, pack in self._packed)

    def narrowed(self, texts: list[str], found: list[str]) -> "Known":
        """The same for `texts` outside `found`, which are pieces of them. It leaves out nearly all
        the packed values that stand only there, or nowhere."""
        if not self._packed:
            return self
        parts = [part for text in filter(_may_be_dressed, texts) for part in Dressed(text).parts]
        values: list[tokens.Value] = []
        views = _squeezed_views([*texts, *parts]), _squeezed_views(["\0".join(found)])
        for data, inside in set(zip(*views, strict=True)):
            for sieve, pack in self._packed:
                values += pack.at(sieve.sift(data, inside))
        known = Known(values, [self])
        known._packed.clear()
        return known

    def adds_to(self, texts: list[str], found: list[str]) -> bool:
        """Whether `texts` may hold a value outside `found`, which are pieces of them, in order."""
        if self._packed:
            return self.narrowed(texts, found).adds_to(texts, found)
        if any(map(_may_be_dressed, texts)):
            return True
        if self._loose and (eaten := _AFTER_PERCENT.findall("\0".join(texts))):
            data = fold("\0".join(eaten)).encode().lower()
            if _hits(self._loose, data.translate(None, _SEPARATORS)):
                return True
        return self._traces(texts) != self._traces(["\0".join(found)])

    def _traces(self, texts: list[str]) -> list[tokens.Value]:
        """The value of every raw match, before `find` would check its edges, case and spacing."""
        data = "\0".join([Reading(text).view for text in texts]).encode().lower()
        hits = _hits(self._loose, data.translate(None, _SEPARATORS)) if self._loose else []
        if self._exact:
            hits += _hits(self._exact, data) + _hits(self._exact, fold("\0".join(texts)).encode().lower())
        return [hit[0] for hit in hits]

    def find(self, text: str) -> Sequence[Span]:
        if self._packed:
            return self.narrowed([text], []).find(text)
        return Dressed(text).spans(self._search) if _may_be_dressed(text) else self._search(text)

    def _search(self, text: str) -> list[Span]:
        reading = Reading(text)
        spans = self._find(reading)
        if reading.plain != text and (self._exact or "%" in text):
            # Decoding is blind: it also eats the `\n` of `C:\nasty1` and the `%ab` of `5%abc123`.
            raw = Reading("")
            raw.text, raw.plain, raw.view = text, text, fold(text)
            spans += [span for span in self._find(raw) if not _splits_json_escape(raw, span)]
        if spans and (tokens.TICKET.search(text) or "[redacted " in text):
            spans = list(_outside_tokens(text, spans))
        return merge(text, spans)

    def _find(self, reading: Reading) -> list[Span]:
        view = reading.view
        data = view.encode().lower()
        found, pieces = [], []
        for value, start, end in _hits(self._exact, data):
            if value.kind != "secret" or view[start:end] in _spellings(value):
                found.append((value, start, end))
            elif (at := value.text.find(view[start:end])) >= 0:
                line = value.text[at:].partition("\n")[0]
                length = sum(takewhile(bool, map(eq, line, view[start : start + len(line)])))
                pieces.append(span_of(reading, start, start + length, "secret", "", False, "known value"))
        if self._loose and (hits := _hits(self._loose, data.translate(None, _SEPARATORS))):
            places = _unsqueeze(data, {at for _, start, end in hits for at in (start, end - 1)})
            for value, first, last in hits:
                start, end = places[first], places[last - 1] + 1
                if end - start <= 3 * (last - first):
                    opened = view[start - 1 : start] == "+" or (
                        view[start - 1 : start] == "(" and ")" in view[start:end]
                    )
                    found.append((value, start - (opened and value.kind == "phone"), end))
        wholes = [
            span_of(reading, start, end, value.kind, value.canonical, value.by_shape, "known value")
            for value, start, end in found
            if (_is_unmistakable(value) or (_is_edge(view, start) and _is_edge(view, end)))
            and not _ends_a_string(reading, start, end)
        ]
        return wholes + pieces


def _needles(values: dict[bytes, tokens.Value]) -> list[_Needles]:
    values.pop(b"", None)
    sets: list[_Needles] = [(long, [values.pop(long)]) for long in [*values] if len(long) > _LONG_NEEDLE]
    if values:
        automaton = BytesAhoCorasick(list(values), implementation=Implementation.ContiguousNFA)
        sets.append((automaton, [*values.values()]))
    return sets


def _places(needle: bytes, data: bytes) -> Iterator[tuple[int, int, int]]:
    """As an automaton would give them, but without those that overlap."""
    end = 0
    while (start := data.find(needle, end)) >= 0:
        yield 0, start, (end := start + len(needle))


def _hits(sets: list[_Needles], data: bytes) -> list[tuple[tokens.Value, int, int]]:
    return [
        (values[index], start, end)
        for search, values in sets
        for index, start, end in (
            _places(search, data)
            if isinstance(search, bytes)
            else search.find_matches_as_indexes(data, overlapping=True)
        )
    ]


def _needles_of(value: tokens.Value) -> set[bytes]:
    if value.kind in _LOOSE:
        forms = {value.text, value.canonical, numbers.national(value.kind, value.canonical)}
        return set(map(_squeezed, map(fold, forms)))
    pieces = _telling_pieces(value) if value.kind == "secret" else ()
    return {form.encode().lower() for form in (*pieces, *_spellings(value))}


def _squeezed(view: str) -> bytes:
    return view.encode().translate(_LOWER, _SEPARATORS)


def _squeezed_views(texts: list[str]) -> tuple[bytes, bytes]:
    """Texts with their escapes decoded, and as they stand. They are read in blocks, as one may be huge."""
    decoded, raw = [], []
    for block in chain.from_iterable(map(_BLOCK.finditer, texts)):
        tick()
        reading = Reading(block[0])
        decoded.append(_squeezed(reading.view))
        raw.append(decoded[-1] if reading.plain == block[0] else _squeezed(fold(block[0])))
    return (data := b"".join(decoded)), data if raw == decoded else b"".join(raw)


def _spellings(value: tokens.Value) -> set[str]:
    """How a value can look in a reading's view."""
    forms = {value.text, value.canonical}
    if "\\" in value.text:
        once = json.dumps(value.text)[1:-1]
        forms |= {once, json.dumps(once)[1:-1]}
    if value.kind == "secret" and _SHELL_SIGN.search(value.text):
        forms |= {_SHELL_SIGN.sub(r"\\\g<0>", value.text), re.sub(r'["$`]', r"\\\g<0>", value.text)}
        forms |= {value.text.replace("'", escaped) for escaped in ("'\\''", "'\"'\"'", "''")}
    if " " in value.text:
        forms.add(value.text.replace(" ", "+"))
    views = {view for form in forms for view in (fold(form), Reading(form).view)}
    if value.kind == "secret" and len(value.text) >= 6:
        data = value.text.encode(errors="replace")
        views |= {b64encode(data).decode(), b64encode(data + b"\n").decode()}
    return views


def _may_be_dressed(text: str) -> bool:
    """A gutter cuts no value of one line, and rules find those of several."""
    return bool(without_colours(text) or without_encoding(text))


def _is_unmistakable(value: tokens.Value) -> bool:
    """Whether a secret cannot be part of a longer word by chance, so that it counts in `-pSECRET` too."""
    text = value.text
    return value.kind == "secret" and len(text) >= 8 and (is_random(text) or bool(_CHOSEN.match(text)))


def _telling_pieces(value: tokens.Value) -> list[str]:
    """How each line of a generated secret starts, so that a line of it, or its start alone, is found."""
    if len(value.text) < 24 or value.text.startswith("eyJ"):  # all JWTs start alike
        return []
    return [start for start in _LINE_START.findall(value.text, 0, 8000) if is_random(start[-12:])]


def _is_edge(view: str, at: int) -> bool:
    pair = view[at - 1 : at + 1]
    return len(pair) < 2 or not pair.isalnum()


def _ends_a_string(reading: Reading, start: int, end: int) -> bool:
    """A value's own quote mark can look like one that opens or closes a JSON string, which must stay."""
    if '"' not in reading.plain[start:end] or not reading.text[:64].lstrip().startswith(_JSON_OPENINGS):
        return False
    return 0 in (reading.depth(reading.source(start)), reading.depth(reading.source(end)))


def _splits_json_escape(raw: Reading, span: Span) -> bool:
    source = raw.text[span.start : span.end]
    near_escape = raw.text[span.start - 1 : span.start] == "\\" or "\\" in source or '"' in source
    return near_escape and raw.depth(span.start) > 0


def _unsqueeze(data: bytes, offsets: set[int]) -> dict[int, int]:
    """Maps offsets in `data` without its separators to offsets in `data`."""
    places, at, kept = {}, 0, 0
    for offset in sorted(offsets):
        while kept <= offset:
            step = offset + 1 - kept
            kept += len(data[at : at + step].translate(None, _SEPARATORS))
            at += step
        places[offset] = at - 1
    return places


def _outside_tokens(text: str, spans: list[Span]) -> Iterator[Span]:
    covered = bytearray(len(text))
    for token in _TOKEN.finditer(text):
        covered[token.start() : token.end()] = b"\1" * len(token[0])
    for span in spans:
        # A value that is itself shaped like a token is still a value.
        if 0 in covered[span.start : span.end] or tokens.TICKET.search(span.text):
            yield span
