"""Finds where rules must run: one Aho-Corasick pass for words, and one RE2 pass for shapes."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain

import re2
from ahocorasick_rs import BytesAhoCorasick, Implementation

from coatcheck.detect.rule import Haystack, Pattern, Rule, phrases
from coatcheck.meter import tick

_LONGEST_SHAPE = 512
_LAST_WORDS = 4  # characters at the end of an address where a cue for more of it may start
_WINDOW, _LONG_WINDOW = 4096, 16384  # bytes that are searched at once: after a shape, and after none
_SHORTEST_SHAPE = 6  # a@b.pl
_GROUPS = {"secret": "code", "trace": "code", "address": "places"}
# These count the letters of every word, which would multiply the states of any other group.
_COUNTING = re.compile(r"\[A-Za-z[^\]]*\](?:\{[2-9]\d\}|\{4\}\)\*)")
_RUN = Pattern(r"[A-Za-z\d]{0,24}")
_GOES_ON = re.compile(r"[\W_]{0,5}+\d|[ -]?[A-Z]|\w")  # after a number, so that another may overlap it
_TURN = re.compile(r"\d[A-Za-z]")
_SYNTAX = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|[()|]")
_EDGES = (r"(?:\b|_)", r"\b", "")
_LETTERS = bytes(byte | 32 if chr(byte).isalpha() and byte < 128 else 32 for byte in range(256))

Cue = tuple[Rule, int, int]


def _parts_words(view: str, at: int) -> bool:
    """Whether a word ends or starts here, in prose or in camelCase."""
    pair = view[at - 1 : at + 1]
    return (
        len(pair) < 2
        or not pair.isalpha()
        or (pair[1] < "a" and (pair[0] >= "a" or view[at + 1 : at + 2] >= "a"))
    )


def _in_random_text(view: str, start: int, end: int) -> bool:
    """Hashes and ids spell short labels by chance. They turn from digits to letters again and again."""
    before, after = _RUN.end(view[max(0, start - 24) : start][::-1], 0), _RUN.end(view, end)
    word = view[start - before : after]
    return len(word) >= 20 and len(_TURN.findall(word)) >= 3


class Words:
    """A `*` lets a phrase start or end inside a word. Up to two signs of any kind join its words."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        needles: list[bytes] = []
        self._entries: list[tuple[Rule, int, int, bool, bool]] = []
        for rule in rules:
            for phrase in phrases(rule.words):
                spaced = phrase.strip("*").encode().translate(_LETTERS)
                open_start, open_end = phrase[0] == "*", phrase[-1] == "*"
                joined = [spaced.replace(b" ", b"")] if len(spaced) > 4 else []
                for word in {spaced, spaced.replace(b" ", b"  "), *joined}:
                    # Short words stand inside many others, so the automaton checks their edges itself.
                    edges = [(b"", b"")]
                    if len(word) <= 4 and not open_start:
                        edges = [(b" ", b"")] if open_end else [(b" ", b" ")]
                        edges += [(b"", b"  "), (b" ", b"nu")] if rule.fill else []  # userSsn":, ssnNumber
                    for left, right in edges:
                        needles.append(left + word + right)
                        self._entries.append(
                            (
                                rule,
                                len(left) - 1,
                                len(word),
                                open_start or bool(left),
                                open_end or right[:1] == b" ",
                            )
                        )
        self._find = BytesAhoCorasick(needles, implementation=Implementation.DFA).find_matches_as_indexes

    def cues(self, view: str) -> list[Cue]:
        cues = []
        ends: dict[Rule, int] = {}
        matches = self._find(f" {view}  ".encode().translate(_LETTERS), True)
        for count, (index, start, _) in enumerate(matches):
            if not count % 64:
                tick()
            rule, shift, length, start_known, end_known = self._entries[index]
            start += shift
            end = start + length
            if ends.get(rule) == end:  # `card` adds nothing to `credit card`
                continue
            if (view[start - 1 : start].isalnum() or view[end : end + 1].isalnum()) and (
                not (start_known or _parts_words(view, start))
                or not (end_known or _parts_words(view, end))
                or (length < 5 and _in_random_text(view, start, end))
            ):
                continue
            ends[rule] = end
            cues.append((rule, start, end))
        return cues


def _branches(shape: str) -> Iterator[str]:
    """A shape's alternatives, outside any group."""
    depth = start = 0
    for sign in _SYNTAX.finditer(shape):
        depth += (sign[0] == "(") - (sign[0] == ")")
        if sign[0] == "|" and not depth:
            yield shape[start : sign.start()]
            start = sign.end()
    yield shape[start:]


def _any_of(shapes: Sequence[str]) -> str:
    """RE2 makes its states while it reads, and tries every branch for each. So those that start at a
    word's edge share one test for it, and sorting lets RE2 share the other beginnings."""
    rests: dict[str, set[str]] = {}
    for branch in chain.from_iterable(map(_branches, shapes)):
        edge = next(filter(branch.startswith, _EDGES))
        rests.setdefault(edge, set()).add(branch.removeprefix(edge))
    return "|".join(f"{edge}(?:{'|'.join(sorted(each))})" for edge, each in rests.items())


class Shapes:
    """An automaton for several shapes has the product of their states, and builds them as it reads.
    A few small ones warm up in half the time of one large one, and stay small."""

    def __init__(self, rules: Sequence[Rule], excepting: bool) -> None:
        """`excepting` says that the policy may leave a number alone, though not another one inside it."""
        groups: dict[str, list[Rule]] = {}
        for rule in rules:
            if rule.shape:
                name = "runs" if _COUNTING.search(rule.shape) else _GROUPS.get(rule.kinds[0], "numbers")
                groups.setdefault(name, []).append(rule)
        self._groups = [_Group(group, name == "numbers" and not excepting) for name, group in groups.items()]

    def read(self, haystacks: Sequence[Haystack]) -> None:
        """Runs each rule wherever its shape starts. The texts are searched as the lines of one."""
        data = "\n".join([haystack.view for haystack in haystacks]).encode()
        ends = list(accumulate([len(haystack.view) + 1 for haystack in haystacks]))
        for group in self._groups if len(data) >= _SHORTEST_SHAPE else ():
            group.read(haystacks, data, ends)


class _Group:
    """A search finds the next place where any shape starts, and a set tells which shapes do."""

    def __init__(self, rules: Sequence[Rule], skips_numbers: bool) -> None:
        self._rules = [(rule, Pattern(rule.shape)) for rule in rules]
        self._places, self._skips_numbers = rules[0].kinds == ("address",), skips_numbers
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.never_capture = True
        options.max_mem = 24 << 20  # a ceiling for automata that grow with what they have read
        self._find = re2.compile(f"(?m){_any_of([rule.shape for rule in rules])}".encode(), options).finditer
        self._starting = re2.Set.MatchSet(options)
        for rule in rules:
            self._starting.Add(f"(?s:.)(?:{rule.shape})".encode())
        self._starting.Compile()

    def read(self, haystacks: Sequence[Haystack], data: bytes, ends: list[int]) -> None:
        """`data` is their views, each of which `ends` after a line break. Short windows bound
        the cost of a shape that starts many times in one long run."""
        at, size, window = 0, len(data), _LONG_WINDOW
        while at < size:
            limit = at + window
            # RE2's wrapper takes longer to check a bound than RE2 takes to read a short text.
            found = next(self._find(data, at or None, limit + _LONGEST_SHAPE if limit < size else None), None)
            if found and (start := found.span()[0]) < limit:
                index = bisect_right(ends, start)
                first = ends[index - 1] if index else 0
                at, window = first + self._read_at(haystacks[index], start - first), _WINDOW
            else:
                at, window = limit, _LONG_WINDOW
            if at < size:
                tick()

    def _read_at(self, haystack: Haystack, at: int) -> int:
        """Runs the rules whose shapes start at `at`, unless they have read past it. Says where to go on."""
        if self._places and at < haystack.address_end - _LAST_WORDS:
            return haystack.address_end - _LAST_WORDS
        view, read_to, following = haystack.view, haystack.read_to, at + 1
        ahead = view[at - 1 : at + _LONGEST_SHAPE] if at else "\n" + view[:_LONGEST_SHAPE]
        for index in sorted(self._starting.Match(ahead.encode()) or ()):
            rule, shape = self._rules[index]
            if at >= read_to.get(rule, 0) and (match := shape.re.match(view, at, at + _LONGEST_SHAPE)):
                haystack.rule, haystack.label = rule.name, ""
                read_to[rule] = end = rule.read(haystack, at, match.end()) or 0
                whole = end and self._skips_numbers and haystack.settled[rule.kinds[0]].get(at) == end
                if whole and not _GOES_ON.match(view, end):
                    following = end - 1  # its later groups have the shapes of shorter numbers
        return following
