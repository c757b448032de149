"""Runs the rules that a policy asks for over a text."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import starmap

from coatcheck import tokens
from coatcheck.detect import columns, encoded, names, records, tables
from coatcheck.detect.cues import Cue, Shapes, Words
from coatcheck.detect.custom import Custom
from coatcheck.detect.dressed import Dressed
from coatcheck.detect.lexicon import rows
from coatcheck.detect.reading import fold, lower_words, undisguise
from coatcheck.detect.rule import MASKED, Candidate, Haystack, Pattern, Rule
from coatcheck.detect.rules import RULES, numbers
from coatcheck.detect.span import KINDS, Span, merge, span_of
from coatcheck.meter import tick
from coatcheck.policy.schema import Kind

_LONGEST_LABEL = 64
_BESIDE = 250  # characters
_NUMBERS = ("1234", "123456789", "12345678901", "4" + "1" * 15)  # of the lengths that labels take
_HINT = re.compile(r"\[(?:.{4}|[\w.-]{1,250}\.[^\W\d][\w-]{1,62})\]")
_REDACTED = re.compile(r"\[redacted [\w-]{1,64}\]")
_UNMASKED = re.compile(rf"[^{MASKED}\s](?:[^{MASKED}]*[^{MASKED}\s])?")
# Some of any random text looks like a value, and masking a piece of a provider's ciphertext breaks it.
_CIPHERTEXT = re.compile(r"\bgAAAAA[\w-]{90,}")
_SIGNS = Pattern(r"[ :=.\"']{0,6}")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

Text = tuple[str, str, bool]  # with its label, and whether a marking seals it


class Detector:
    """Finds the values of every kind that is not allowed. Safe to share between threads."""

    def __init__(self, kinds: Mapping[str, Kind], *, prose: bool = True) -> None:
        """Without `prose`, only rules and lists find a person's name."""
        wanted = {name: kind for name, kind in kinds.items() if kind.action != "allow"}
        self._kinds = frozenset(wanted)
        self.prefixes = tokens.prefixes((*KINDS, *kinds, tokens.HANDLE_PREFIX))
        self._custom = Custom(wanted)
        person = wanted.get("person") if prose else None
        self.people = names.load(person.model) if person else None
        self.slow = bool(person and person.model)
        self._above = cache(partial(_search_above, wanted))
        self._described_by = lru_cache(4096)(self._rules_for)
        rules = [rule for rule in RULES if self._kinds.intersection(rule.kinds)]
        rules += [
            *self._custom.rules,
            encoded.rule(self._search),
            tables.dump_rule(self._described_by),
            *(tables.pair_rule(self._described_by, *row[:3]) for row in rows("pairs")),
            records.RULE,
        ]
        self._words = Words(rules)
        self._shapes = Shapes(rules, excepting=any(kind.exceptions for kind in wanted.values()))

    def scan(
        self, text: str, *, label: str = "", sealing: bool = True, recognised: Sequence[Span] | None = None
    ) -> Sequence[Span]:
        """The values in `text`, in order and apart. `label` is the JSON key that holds the text.
        `recognised` is what `people.recognise` gave for it, if it was in a batch."""
        names = {} if recognised is None else {text: recognised}
        return self.scan_all([(text, label, sealing)], names)[0]

    def scan_all(
        self, texts: Sequence[Text], recognised: Mapping[str, Sequence[Span]]
    ) -> list[Sequence[Span]]:
        """What `scan` gives for each text, for less: each step runs over them all while its code and its
        automaton are in the processor's caches."""
        dressed = [Dressed(text) for text, _, _ in texts]
        short = [
            (part, label, sealing)
            for each, (_, label, sealing) in zip(dressed, texts, strict=True)
            for part in each.parts
            if len(part) < columns.LONG
        ]
        found = dict(zip(short, self._search_all(list(starmap(Haystack, short))), strict=True))
        results = []
        for each, (text, label, sealing) in zip(dressed, texts, strict=True):
            spans = each.spans(partial(self._found_in, found, label, sealing))
            results.append(self._with_names(text, spans, recognised.get(text)))
        return results

    def _found_in(
        self, found: Mapping[Text, list[Span]], label: str, sealing: bool, part: str
    ) -> Sequence[Span]:
        """A long part is searched only now, so that it is alone in memory, and by columns if it has any."""
        if len(part) < columns.LONG:
            return found[part, label, sealing]

        def search(text: str) -> list[Span]:
            return self._search(Haystack(text, label, sealing))

        return columns.by_columns(search, part, self._custom.is_no_exception, self._above) or search(part)

    def _with_names(self, text: str, spans: Sequence[Span], names: Sequence[Span] | None) -> Sequence[Span]:
        if not self.people:
            return spans
        if names is None:
            names = self.people.recognise([text])[text]
        kept = self._custom.without_exceptions
        return kept(self.people.join(text, list(spans), kept(list(names))))

    def masks_number(self, key: str) -> bool:
        """Whether some number would be masked in a field of this name."""
        for rule in self._described_by(key) if len(key) <= _LONGEST_LABEL else ():
            for number in _NUMBERS:
                haystack = Haystack(number)
                if rule.fill:
                    rule.fill(haystack, 0, len(number), key)
                if haystack.candidates or haystack.companions:
                    return True
        return False

    def labels(self, text: str) -> list[tuple[int, int]]:
        """Where `text` has words that would say what a value is, were they its key."""
        return list({(start, end): None for rule, start, end in self._words.cues(fold(text)) if rule.fill})

    def _search(self, haystack: Haystack) -> list[Span]:
        return self._search_all([haystack])[0]

    def _search_all(self, haystacks: Sequence[Haystack]) -> list[list[Span]]:
        for haystack in haystacks:
            tick()
            self._blank_tokens(haystack)
        self._shapes.read(haystacks)
        cues = [self._words.cues(haystack.view) for haystack in haystacks]
        for haystack, own in zip(haystacks, cues, strict=True):
            if own:
                self._read_words(haystack, own)
        return list(map(self._spans, haystacks))

    def _spans(self, haystack: Haystack) -> list[Span]:
        if haystack.readers:
            records.read(haystack, self._fill)
        if haystack.key:
            self._fill(haystack, 0, len(haystack.view), haystack.key)
        haystack.rule, haystack.label = "policy", ""
        for finder in self._custom.finders:
            finder(haystack)
        if haystack.guesses:
            ends = {candidate[1] for candidate in haystack.candidates}
            haystack.candidates += [guess for guess in haystack.guesses if guess[1] not in ends]
        if not haystack.candidates:
            return []
        if haystack.companions:
            haystack.candidates += _accompanied(haystack)
        spans = []
        view = haystack.view
        noise = [match.span() for match in _CIPHERTEXT.finditer(view)] if "gAAAAA" in view else []
        # Several rules often find the same value, and the first of them counts.
        distinct = {candidate[:3]: candidate for candidate in reversed(haystack.candidates)}
        for start, end, kind, canonical, by_shape, rule, cue in reversed(distinct.values()):
            tick()
            if kind not in self._kinds or (noise and _lies_within(noise, start, end)):
                continue
            if haystack.has_tokens and MASKED in view[start:end]:
                rests = (rest for rest in _UNMASKED.finditer(view, start, end))
                spans += [
                    span_of(haystack, *rest.span(), kind, "", False, rule, cue)
                    for rest in rests
                    if _has_word(rest[0])
                ]
            else:
                spans.append(span_of(haystack, start, end, kind, canonical, by_shape, rule, cue))
        return merge(haystack.text, self._custom.without_exceptions(spans))

    def _read_words(self, haystack: Haystack, cues: list[Cue]) -> None:
        read_to: dict[Rule, int] = {}
        view, table_end, ends_a_cell = haystack.view, 0, tables.CELL_END.re.match
        for rule, start, end in cues:
            tick()
            if end > read_to.get(rule, 0):  # so `access code` is read after `access`
                haystack.rule, haystack.label = rule.name, haystack.plain[start:end]
                read_to[rule] = rule.read(haystack, start, end) or 0
            if rule.fill:
                if (settled := haystack.settled.get(rule.kinds[0])) and _SIGNS.end(view, end) in settled:
                    continue  # a label with its own value after it heads no column and no record
                if len(haystack.readers) < 2:
                    records.notice(haystack, start, end)
                if start >= table_end and (cell := ends_a_cell(view, end)):
                    table_end = tables.read(haystack, start, cell, self._described_by)

    def _fill(self, haystack: Haystack, start: int, end: int, label: str) -> None:
        for rule in self._described_by(label) if len(label) <= _LONGEST_LABEL else ():
            assert rule.fill
            haystack.rule, haystack.label = rule.name, label
            rule.fill(haystack, start, end, label)

    def _rules_for(self, label: str) -> tuple[Rule, ...]:
        cues = self._words.cues(f"{_CAMEL_HUMP.sub(' ', fold(label))} ; {fold(label)}")
        return tuple({rule: None for rule, _, _ in cues if rule.fill})

    def _blank_tokens(self, haystack: Haystack) -> None:
        """Hides tokens and redactions from the rules."""
        view = haystack.view
        if len(view) < 12 or not ("-" in view or "[" in view):
            return
        places = [match.span() for match in _REDACTED.finditer(view)] if "[redacted " in view else []
        for start, end in tokens.places(view, self.prefixes):
            # `sk-` and the start of a key can look like a card's token, but the key goes on.
            if view[start + 1] != "-" or not view[end : end + 1].isalnum():
                hint = _HINT.match(view, end)
                places.append((start, hint.end() if hint else end))
        if places:
            blanked = bytearray(view, "ascii")
            for start, end in places:
                blanked[start:end] = MASKED.encode() * (end - start)
            haystack.view = blanked.decode()
            haystack.has_tokens = True


def _search_above(kinds: Mapping[str, Kind], kind: str) -> columns.Search:
    """For the kinds that `merge` prefers to this one, and that a cell can be with no label."""
    others = {"confidential", "card_code", *(KINDS[KINDS.index(kind) :] if kind in KINDS else kinds)}
    detector = Detector({name: kinds[name] for name in kinds if name not in others}, prose=False)
    return lambda text: detector._search(Haystack(text))


def _accompanied(haystack: Haystack) -> list[Candidate]:
    """A postcode or a house number alone identifies nobody. Beside a street it is part of an address."""
    starts = sorted(candidate[0] for candidate in haystack.candidates if candidate[2] == "address")
    return [
        each
        for each in haystack.companions
        if bisect_left(starts, each[0] - _BESIDE) < bisect_left(starts, each[0] + _BESIDE)
    ]


def _lies_within(places: list[tuple[int, int]], start: int, end: int) -> bool:
    index = bisect_left(places, (start,))
    return index > 0 and end <= places[index - 1][1]


def _has_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def canonicals(text: str) -> set[tuple[str, str]]:
    """Every (kind, canonical form) that a value typed alone could be."""
    value = undisguise(text.strip())
    found = {(kind, spelling) for kind in KINDS for spelling in (value, undisguise(text))}
    found |= {(kind, lower_words(value)) for kind in ("email", "address", "person")}
    found.add(("person", names.parts(lower_words(value)).base))
    if any(map(str.isdigit, value)):
        found |= {(kind, numbers.canonical(kind, fold(value))) for kind in numbers.KINDS}
    return found
