"""A policy's own list of names, found inflected, in any order, and with or without diacritics."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, compress, product

from coatcheck.detect.names.spelling import uninflect
from coatcheck.detect.reading import fold, undisguise
from coatcheck.meter import tick

_MOST_WORDS = 5
_GAP = r"(?:\s{1,3}|[-']|(?<=\b[a-z])\. ?)"
_ENTRY = re.compile(rf"[a-z]+(?:(?:{_GAP}|, )[a-z]+){{0,{_MOST_WORDS - 1}}}")
_NEXT_WORD = re.compile(rf"(?:{_GAP}|(, ))([a-z\d]+)")
_ANOTHER_NAME = re.compile(" [A-Z][a-z]")
_SPACED = bytes(ord(char) if char.isalnum() else 32 for char in map(chr, range(128))).ljust(256)
_SHORTEST_ALONE = 4  # letters. Forms of a shorter word are too often other words.


class Roster:
    def __init__(self, entries: Sequence[str]) -> None:
        self.others: list[str] = []  # the entries that are not a few words, such as `C++` or `KL-7`
        self._entries: dict[str, str] = {}  # by their words, sorted
        self._words: set[str] = set()
        for entry in entries:
            tick()
            if _ENTRY.fullmatch(plain := fold(undisguise(entry.strip())).lower()):
                words = sorted(plain.encode().translate(_SPACED).decode().split())
                self._entries.setdefault(" ".join(words), entry)
                self._words.update(words)
            else:
                self.others.append(entry)
        self._readings = lru_cache(1 << 16)(self._read)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def find(self, view: str) -> Iterator[tuple[int, int, str]]:
        """Where the ASCII text has an entry, and which."""
        text = view.lower()
        words = text.encode().translate(_SPACED).decode().split(" ")
        if not (listed := set(filter(self._readings, set(words)))):
            return
        letters = accumulate(map(len, words), initial=0)
        for index, before in compress(enumerate(letters), map(listed.__contains__, words)):
            tick()
            yield from self._starting(view, text, before + index, words[index])

    def _read(self, word: str) -> tuple[str, ...]:
        """The listed words that this one is, or is a form of."""
        forms = [word, *(fold(base) for base, _ in uninflect(word))] if word.isalpha() else []
        return tuple(dict.fromkeys(filter(self._words.__contains__, forms)))

    def _starting(self, view: str, text: str, start: int, word: str) -> Iterator[tuple[int, int, str]]:
        end, readings = start + len(word), [self._readings(word)]
        for form in readings[0]:
            if form in self._entries and (
                form == word or (view[start].isupper() and len(form) >= _SHORTEST_ALONE)
            ):
                yield start, end, self._entries[form]
                break
        while len(readings) < _MOST_WORDS and (following := _NEXT_WORD.match(text, end)):
            end = following.end()
            readings.append(self._readings(following[2]))
            # `Nowak, Jan` is no name in `Anna Nowak, Jan Kowalski`.
            if not readings[-1]:
                return
            if following[1] and _ANOTHER_NAME.match(view, end):
                continue
            keys = (" ".join(sorted(forms)) for forms in product(*readings))
            if entry := next(filter(None, map(self._entries.get, keys)), None):
                yield start, end, entry
