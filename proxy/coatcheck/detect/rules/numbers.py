"""What the rules for numbers share: canonical forms, checksums, and reading a number after its label."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from string import ascii_letters, digits
from typing import Any

import msgspec

from coatcheck.detect.lexicon import any_label
from coatcheck.detect.rule import MASKED, NEWLINE, Haystack, Pattern, Rule
from coatcheck.detect.values import ANSWER, TIGHT

KINDS = ("card", "card_code", "iban", "pesel", "national_id", "tax_id", "phone")

_SIGNS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_MISREAD = str.maketrans("OolI", "0011")  # what a scanner makes of these digits
_NATIONAL_PLANS = (  # how numbers with no country code are read, first match first
    (Pattern(r"([1-9]\d{8})"), "48"),
    (Pattern(r"48([1-9]\d{8})"), "48"),
    (Pattern(r"1?([2-9]\d{9})"), "1"),
    (Pattern(r"0([127]\d{9})"), "44"),
    (Pattern(r"00([1-9]\d{7,})"), ""),
)


def compact(text: str) -> str:
    return text.encode().translate(None, _SIGNS).decode()


def canonical(kind: str, text: str) -> str:
    number = compact(text.replace("(0)", "")).upper()
    if kind == "iban" and len(number) == 26 and number.isdigit():
        return "PL" + number
    if kind == "tax_id" and len(number) == 12:
        return number.removeprefix("PL")
    if kind == "phone":
        number = number if number.isdigit() else re.split("[A-Z]", number)[0]
        if "+" in text[:2]:
            return "+" + number
        for plan, country in _NATIONAL_PLANS:
            if match := plan.re.fullmatch(number):
                return f"+{country}{match[1]}"
    return number


def national(kind: str, number: str) -> str:
    """A canonical number as it is written at home, without its country."""
    if kind == "phone" and number.startswith("+") and len(number) > 10:
        return number[2:] if number[1] in "17" else number[3:]
    return number.removeprefix("PL") if kind == "iban" else number


@cache
def library(name: str) -> Any:
    """Validators are many and slow to import, so each is loaded when a candidate first needs it."""
    return import_module(name)


def valid(*schemes: str) -> Callable[[str], bool]:
    """`cz.rc:9,10` spares python-stdnum the numbers of other lengths, without letters at their ends."""
    parts = (scheme.partition(":") for scheme in schemes)
    checks = [(f"stdnum.{name}", {int(n) for n in lengths.split(",") if n}) for name, _, lengths in parts]

    def check(number: str) -> bool:
        length = len(number.strip(ascii_letters))
        return any(
            library(name).is_valid(number) for name, lengths in checks if not lengths or length in lengths
        )

    return check


_JOINED_BEFORE = Pattern(r"(?:\d[.]|[0-9A-Fa-f]{4}-|\d-)\Z")
_JOINED_AFTER = Pattern(r"\.0*[1-9]|-[0-9A-Fa-f]{4}|[A-Za-z0-9]")


def stands_alone(page: Haystack, start: int, end: int) -> bool:
    """False for a piece of a decimal fraction, a UUID or a longer serial number."""
    return not (_JOINED_BEFORE.behind(page.view, start, 5) or _JOINED_AFTER.re.match(page.view, end))


_SHAPE = bytes.maketrans((digits + ascii_letters).encode(), b"0" * 10 + b"a" * 52)
_NEIGHBOURHOOD = 800
_FIELD_REVERSED = Pattern(r"[^\w\n]{0,5}([A-Za-z_]*)")
_REFERENCE_CODE = Pattern(r"[A-Z]{3}-((?:[A-Z]{2})?\d[\d -]{6,40}\d)")


def _field(view: str, at: int) -> str:
    """The word that introduces the number at `at`, backwards."""
    field = _FIELD_REVERSED.re.match(view[max(0, at - 16) : at][::-1])
    return field[1] if field else ""


def passes_by_chance(page: Haystack, start: int, end: int, check: Callable[[str], bool]) -> bool:
    """One serial number in ten passes a checksum. Others of its shape and field give it away by failing."""
    first = max(0, start - _NEIGHBOURHOOD)
    nearby = page.view[first : end + _NEIGHBOURHOOD]
    shapes = nearby.encode().translate(_SHAPE)
    shape, at = shapes[start - first : end - first], -1
    if shapes.count(shape) < 5:  # too few to fail four times
        return False
    passed = failed = 0
    while passed < failed + 2 and failed < 10 and (at := shapes.find(shape, at + 1)) >= 0:
        after = at + len(shape)
        if at == start - first:
            at = after
        elif not (shapes[at - 1 : at].isalnum() or shapes[after : after + 1].isalnum()):
            if check(nearby[at:after]):
                passed += 1
            elif _field(page.view, first + at) == _field(page.view, start):
                failed += 1
            at = after
    return failed > 3 + 2 * passed


def _among_codes(page: Haystack, at: int, check: Callable[[str], bool]) -> bool:
    """`NIP-123…` is a label and a typo, unless it is one of several such codes and none of them is valid."""
    codes = _REFERENCE_CODE.re.findall(page.view, max(0, at - _NEIGHBOURHOOD), at + _NEIGHBOURHOOD)
    return len(codes) > 2 and not any(check(compact(code)) for code in codes[:8])


def shaped(kind: str, shape: str, check: Callable[[str], bool], *examples: str) -> Rule:
    """A number that its shape and checksum give away."""

    def read(page: Haystack, start: int, end: int) -> int | None:
        start += page.view[start] == "_"
        end -= page.view[end - 1] == "_"
        text = page.view[start:end]
        if not (stands_alone(page, start, end) and check(text)):
            return None
        doubtful = len(text) < 12 and text.isalnum()
        measure = doubtful and _OTHER_PROPERTY.behind(page.view, start, 12)
        if measure or (doubtful and passes_by_chance(page, start, end, check)):
            return None
        return page.add(start, end, kind, canonical(kind, text), by_shape=not doubtful)

    return Rule((kind,), read, examples, shape=rf"(?:\b|_)(?:{shape})(?:\b|_)")


_DIGITS = r"(?:[OlI]{0,2}\d[\dOolI]*)(?![A-Za-z]{2})"
_MIXED = r"(?:nr\.?(?= \d)|[A-Za-z]{0,9}\d[A-Za-z\d]{0,33}|[A-Z]{1,4})(?![A-Za-z\d])"
_JOIN = rf"(?:[ .\-/+]|[ ]?-[ ]|[ ][ ]|(?:{NEWLINE}){{1,2}})"
_RUNS = {
    False: Pattern(rf"(?:[A-Z]{{2}}[ -]?)?{_DIGITS}(?:{_JOIN}{_DIGITS}){{0,33}}"),
    True: Pattern(rf"{_MIXED}(?:{_JOIN}{_MIXED}){{0,33}}"),
}
_GOES_ON = Pattern(r"\.0*[1-9]|-\d")
_NEXT_CELL = Pattern(r"[,;]\S| ?[|\t]")
_GROUP = Pattern(r"\bnr\.? |([A-Za-z\d]+)")
_FIRST_DIGIT = Pattern(rf"[^\d{MASKED}]{{0,70}}(?=\d)")
_LEAD = Pattern(
    r"(?:\b(?!NR|NO|ID)[A-Z]{1,3}[ -]{0,2}(?:(?i:nr\.?|numer) )?|\b[A-Z]{2} [A-Z]|\b[A-Za-z]{1,9}"
    r"|[OlI]{1,2})\Z"
)
_OTHER_FIELD = Pattern(r"""[,;{}]\s*["']?\w+["']?\s*[:=]|[(\[=]\s*\w+[(.\[]""")
_LIST = Pattern(
    r"""(?:/|["']?(?:[,;]| or| and| lub| i| oraz|\n *[-*])\s{1,40}+["']?+|","?+)(?![a-z]{3,}+ )"""
    r"(?=[^\d:]{0,120}+\d)"
)
_NOT_THE_VALUE = Pattern(
    r"\d{4}-\d\d-\d\d|\d\d[./-]\d\d[./-]\d{4}|\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}|(?s:0[xX].*)|0+"
    r"|\d{1,4}(?:/\d\d?)?/20\d\d"  # an invoice's number
    r"|(?:a(?:md|rm)64 .*|\d\.\d{1,3}\.\d{1,2}[-+].*)"  # a package's version
)
_OTHER_PROPERTY = Pattern(
    r"(?i)(?:\bcount|_count|byte|size|length|len|type|time|date|_at|amount|total|limit|balance|price|rate"
    rf"|index|hash|mask|min|max|{any_label('voucher')})s?\W*\Z"
)
# Letters among the digits of a hex number, or two variables that spell an abbreviation.
_NO_LABEL = Pattern(
    r"(?s)\d[A-Za-z]{1,4}\d|.[a-f]/\d[a-f]/|.?[A-Za-z]+\d+[A-Za-z]+.|[^A-Za-z]?[A-Za-z][^A-Za-z./]{1,2}[A-Za-z][^A-Za-z]"
)
_IN_A_HASH = Pattern(r"\d|[+/][\w+/]{8}")


@cache
def _number_follows(length: int) -> Pattern:
    """A cheap first test, which most labels in prose and code fail."""
    rest = r"(?:\W{0,3}\w){4}" if length < 5 else rf"(?:[^A-Za-z\d]{{0,100}}+[\dOolI]){{{length}}}"
    return Pattern(rf"(?:\D{{0,70}}+\d{{1,2}}+){{0,3}}?\D{{0,70}}+\d{rest}")


_TO_A_NUMBER = Pattern(r"[^\d+]{0,70}+")


def settled_after(page: Haystack, label_end: int, kind: str, more: Pattern) -> int | None:
    """The end of the number after a label, if its shape has settled it and `more` does not follow."""
    end = (settled := page.settled[kind]) and settled.get(_TO_A_NUMBER.end(page.view, label_end))
    return end if end and not more.re.match(page.view, end) else None


def _is_accidental(page: Haystack, start: int, end: int) -> bool:
    """Whether a hash or a formula spells the label by chance."""
    word = page.before(start, 1) + page.view[start:end]
    regular = word.isupper() or word.islower() or word.istitle()
    return bool(
        (not regular and _IN_A_HASH.re.match(page.view, end))
        or _NO_LABEL.re.fullmatch(word + page.view[end : end + 1])
    )


class Labelled(msgspec.Struct, frozen=True):
    """A number that a label gives away.

    Right after its label, any number of about the right length counts, so a typo hides nothing.
    Further on in the sentence, only one that passes `check` does.
    """

    kind: str
    shortest: int
    longest: int
    check: Callable[[str], bool] | None = None
    letters: bool = False
    trusting: bool = True  # False where the label is too common a word to excuse a failed check
    capitals: bool = False

    def rule(self, words: str, *examples: str) -> Rule:
        return Rule((self.kind,), self.read, examples, words=words, fill=self.fill)

    def read(self, page: Haystack, label_start: int, label_end: int) -> int | None:
        view, reached = page.view, None
        if self.capitals and not view[label_start:label_end].isupper():
            return None
        if settled := settled_after(page, label_end, self.kind, _LIST):
            return settled
        least = 0 if self.letters else self.shortest - 5  # a country and misread digits may come first
        if not _number_follows(least).re.match(view, label_end):
            return None
        if _is_accidental(page, label_start, label_end):
            return None
        at = answer = ANSWER.end(view, label_end)
        for _attempt in range(3):  # a date or an item number may stand between
            if not (gap := _FIRST_DIGIT.re.match(view, at)):
                break
            start = self._start(view, at, gap.end())
            between = view[answer:start]
            tight = at == answer and bool(TIGHT.re.fullmatch(between))
            if len(between) > 70 or not (tight or self.check):
                break
            if tight or (self, start) not in page.tried:
                if _OTHER_FIELD.re.search(between) or _OTHER_PROPERTY.behind(between, len(between), 24):
                    break
                page.tried.add((self, start))
                tight = tight and not (
                    between == "-" and self.check and _among_codes(page, start, self.check)
                )
                while end := self._take(page, start, len(view), tight):
                    reached = end
                    if (start := _LIST.end(view, end)) == end:
                        break
                    tight = tight and not self.check
            if reached:
                break
            at = max(gap.end() + 1, _RUNS[False].end(view, gap.end()))
        return reached

    def fill(self, page: Haystack, start: int, end: int, label: str) -> None:
        if self.capitals and not self.check and label.islower():
            return
        if not _OTHER_PROPERTY.re.search(label) and (gap := _FIRST_DIGIT.re.match(page.view, start, end)):
            first = self._start(page.view, start, gap.end())
            self._take(page, first, end, tight=first - start < 2)

    def _start(self, view: str, floor: int, digit: int) -> int:
        lead = _LEAD.re.search(view, max(floor, digit - 12), digit)
        return lead.start() if lead and _RUNS[self.letters].re.match(view, lead.start()) else digit

    def _take(self, page: Haystack, start: int, limit: int, tight: bool) -> int | None:
        """Marks the longest run of groups that passes the check, or else the likeliest one."""
        view = page.view
        if settled := page.settled[self.kind].get(start):
            return settled
        if not (run := _RUNS[self.letters].re.match(view, start, min(limit, start + 120))):
            return None
        number = ""
        options: list[tuple[int, str]] = []
        for group in _GROUP.re.finditer(view, start, run.end()):
            number += group[1] or ""
            if len(number) > self.longest:
                break
            if options and "\n" in view[start : group.end()] and _NEXT_CELL.re.match(view, group.end()):
                break  # the first cell of the next row
            if group[1] and len(number) >= self.shortest and sum(map(str.isdigit, number)) >= 4:
                options.append((group.end(), number if self.letters else number.translate(_MISREAD)))
        if self.check and not _JOINED_BEFORE.behind(view, start, 5):
            for end, number in reversed(options):
                if not _GOES_ON.re.match(view, end) and number.strip("0") and self.check(number):
                    return page.add(start, end, self.kind, canonical(self.kind, number))
        if not (tight and self.trusting and options):
            return None
        on_one_line = [option for option in options if "\n" not in view[start : option[0]]]
        end, number = on_one_line[-1] if on_one_line else options[0]
        if _NOT_THE_VALUE.re.fullmatch(view, start, end):
            return None
        return page.add(start, end, self.kind, canonical(self.kind, number))
