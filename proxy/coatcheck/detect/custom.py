"""What a policy adds to the built-in rules: patterns, word lists, fields and exceptions."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ahocorasick_rs import AhoCorasick, Implementation

from coatcheck.detect.exceptions import Exceptions
from coatcheck.detect.names.roster import Roster
from coatcheck.detect.reading import fold, undisguise, well_formed
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.names import NAME_PARTS
from coatcheck.detect.span import Span
from coatcheck.detect.values import assigned
from coatcheck.errors import CoatcheckError
from coatcheck.meter import tick
from coatcheck.patterns import BadPattern, compile_pattern
from coatcheck.policy.schema import Kind

_NOT_A_VALUE = ("", "null", "true", "false", "None")
_MOST_STARTS = 10_000
_NAME_TAIL = Pattern(r"\d*")
_UNQUOTED = Pattern(r'[^"\\]+')


class Custom:
    def __init__(self, kinds: Mapping[str, Kind]) -> None:
        self.rules = [_field_rule(name, kind.fields) for name, kind in kinds.items() if kind.fields]
        self.finders: list[Callable[[Haystack], None]] = []
        for name, kind in kinds.items():
            if kind.pattern:
                self.finders.append(partial(_find_pattern, name, _compile(name, kind.pattern)))
            if roster := Roster(kind.words):
                self.finders.append(partial(_find_listed, name, roster))
            if words := {word for entry in roster.others if (word := _canonical(entry))}:
                self.finders.append(partial(_WordList(words).find, name))
            if kind.model and name != "person":
                raise CoatcheckError(f"kinds.{name}.model: only `person` takes a model")
        self._exceptions = Exceptions(kinds)

    def without_exceptions(self, spans: list[Span]) -> list[Span]:
        return list(filter(self.is_no_exception, spans)) if self._exceptions else spans

    def is_no_exception(self, span: Span) -> bool:
        return not self._exceptions.cover(span.kind, span.text, span.canonical)


def _compile(kind: str, pattern: str) -> Any:
    try:
        compiled = compile_pattern(pattern)
    except BadPattern as cause:
        raise CoatcheckError(f"kinds.{kind}.pattern is not an RE2 pattern: {cause}") from None
    if compiled.search(""):
        raise CoatcheckError(f"kinds.{kind}.pattern matches empty text")
    return compiled


def _find_pattern(kind: str, pattern: Any, haystack: Haystack) -> None:
    # The folded view catches full-width digits; the plain text, patterns that hold accented letters.
    for text in {haystack.view, well_formed(haystack.plain)}:
        if not pattern.search(text):
            continue
        for match in pattern.finditer(text):
            tick()
            start, end = match.span()
            if '"' in match[0] or "\\" in match[0]:  # a span must not take in the syntax of JSON text
                for part in _UNQUOTED.re.finditer(haystack.plain, start, end):
                    if any(map(str.isalnum, part[0])):
                        haystack.add(*part.span(), kind)
            elif start < end:
                haystack.add(start, end, kind, by_shape=True)


def _comparable(text: str) -> str:
    for odd, plain in zip("\n\t\u00a0İ", "   i", strict=True):
        text = text.replace(odd, plain)
    return well_formed(text).lower()


def _canonical(entry: str) -> str:
    return _comparable(" ".join(undisguise(entry).split()))


def _find_listed(kind: str, roster: Roster, haystack: Haystack) -> None:
    for start, end, entry in roster.find(haystack.view):
        haystack.add(start, end, kind, _canonical(entry), by_shape=True)


class _WordList:
    """Building an automaton stops every thread, so that of a long list holds only how its words start."""

    def __init__(self, words: set[str]) -> None:
        width = next((n for n in (None, 12, 8, 6, 4, 3, 2) if len({w[:n] for w in words}) <= _MOST_STARTS), 1)
        lengths: dict[str, set[int]] = {}
        for word in words:
            lengths.setdefault(word[:width], set()).add(len(word))
        self._words, self._lengths = words, [sorted(each) for each in lengths.values()]
        self._starts = AhoCorasick(lengths, implementation=Implementation.ContiguousNFA, store_patterns=False)

    def find(self, kind: str, haystack: Haystack) -> None:
        text, view = _comparable(haystack.plain), haystack.view
        for index, start, _ in self._starts.find_matches_as_indexes(text, overlapping=True):
            tick()
            for length in () if view[start - 1 : start].isalnum() else self._lengths[index]:
                word, end = text[start : start + length], start + length
                if len(word) == length and word in self._words and not view[end : end + 1].isalnum():
                    haystack.add(start, end, kind, word, by_shape=True)


def _field_rule(kind: str, fields: tuple[str, ...]) -> Rule:
    def squeeze(name: str) -> str:
        return re.sub(r"[\W_]", "", fold(name)).lower()

    names = set(map(squeeze, fields))

    def fill(haystack: Haystack, start: int, end: int, label: str) -> None:
        if squeeze(label) in names and haystack.view[start:end].strip() not in _NOT_A_VALUE:
            haystack.add(start, end, kind)

    def read(haystack: Haystack, start: int, end: int) -> int | None:
        end = _NAME_TAIL.end(haystack.view, end)
        if haystack.before(start, 1).replace("_", "a").isalnum() or not (value := assigned(haystack, end)):
            return None
        if value.quote or haystack.view[value.start] not in "[{":
            fill(haystack, value.start, value.end, haystack.view[start:end])
        elif haystack.view[value.start] == "[":
            for item in value.items(haystack):
                fill(haystack, *item, haystack.view[start:end])
        return value.end

    words = ";".join(" ".join(NAME_PARTS.re.findall(fold(field))) for field in fields)
    return Rule((kind,), read, (), words=words, fill=fill)
