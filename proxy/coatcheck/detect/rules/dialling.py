"""Where a phone number ends, and whether a numbering plan allows it."""

import re
import string
from collections.abc import Iterator
from functools import cache
from typing import Any

from coatcheck.detect.rule import Haystack, Pattern
from coatcheck.detect.rules.numbers import canonical, compact, library

_SERVICES = "fixed_line mobile toll_free premium_rate shared_cost personal_number voip pager uan voicemail"
EXTENSION = r"(?: ?(?:x|ext\.? ?|wew\.? ?)\d{1,6})?"
_NUMBER = Pattern(
    rf"((?:\(?\+ ?|\()?\d{{1,15}}(?:(?:[ ./-]| ?[-/] |\) ?-?| ?\()\(?\d{{1,12}}){{0,14}}){EXTENSION}"
)
_ONE_DOT = Pattern(r"(?:0\d{1,3}|3\d\d)\.\d{6,8}")
OTHER_NUMBER = Pattern(
    r"[12]\d{3}[-/.]\d\d?[-/.]\d\d?\b.*|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d\b.*|\d+\.\d+|\d{1,3}"
    r"(?:\.\d{1,3}){3}"
    r"|(?:19|20)\d\d ?[-/] ?(?:19|20)\d\d|[0 .-]+|000\d+"
    r"|(?:\d\d? \d{3}|\d{1,3}(?:(?: \d{3})* 000)?) 000"  # a round sum
)
OTHER_SUBJECT = Pattern(
    r"(?i)(?:\b|_)(?:(?<!\bwa_)(?<!caller_)id|ids|count|time|date|at_|order|invoice|ticket|ref|case|nip|regon|krs|pesel|imei"
    r"|serial|model"
    r"|price|version|faktur\w*|zamowieni\w*|sprawy|kont[ao])(?![a-z])|[a-z]Id\b"
    r"|[,;{}]\s*[\"']?\w+[\"']?\s*[:=]"
)
QUANTITY = Pattern(
    r"(?i),\d\d?(?![\d,])|%| ?(?:zl|pln|eur|usd|(?:bajt|byte|szt|osob)\w*|[kmn][bgms2])\b|:\d\d"
)


@cache
def _plans(country: int) -> list[Any]:
    phonenumbers = library("phonenumbers")
    regions = phonenumbers.COUNTRY_CODE_TO_REGION_CODE.get(country, ())
    return [
        phonenumbers.PhoneMetadata.metadata_for_region_or_calling_code(country, region) for region in regions
    ]


@cache
def _lengths(start: str) -> frozenset[int]:
    """How many digits an international number can have, if it starts with these three."""
    return frozenset(
        size + length
        for size in (1, 2, 3)
        for plan in _plans(int(start[:size]))
        for length in plan.general_desc.possible_length
        if length > 6 or start[0] != "1"
    )


def is_possible(digits: str) -> bool:
    return len(digits) >= 8 and len(digits) in _lengths(digits[:3])


@cache
def in_use(*countries: int) -> re.Pattern[str]:
    """The national numbers that these countries assign. `is_valid_number` would parse each anew."""
    ranges = (
        f"(?:{plan.national_prefix or ''})?(?:{numbers.national_number_pattern})"
        for country in countries
        for plan in _plans(country)
        for service in _SERVICES.split()
        if (numbers := getattr(plan, service)) and numbers.national_number_pattern
    )
    return re.compile("|".join(dict.fromkeys(ranges)))


def prefixes(view: str, start: int, limit: int) -> Iterator[tuple[int, str]]:
    """Each place where the number at `start` could end, with its digits, longest first."""
    number = _NUMBER.re.match(view, start, limit)
    text, end = (number[1].replace("(0)", "   "), number.end()) if number else ("", start)
    while text:
        if len(digits := compact(text)) <= 17 and not view[end : end + 1].isalnum():
            yield end, digits
        text = text.rstrip(string.digits).rstrip(" ()+./-")
        end = start + len(text)


def mark_phone(page: Haystack, start: int, end: int, by_shape: bool = False) -> int:
    text = page.view[start:end]
    start += text[0] == "(" and ")" not in text
    return page.add(start, end, "phone", canonical("phone", text), by_shape)


def take_phone(page: Haystack, start: int, limit: int, shortest: int) -> int | None:
    view = page.view
    if view.startswith("+", start) and (settled := page.settled["phone"].get(start)):
        return settled
    options = list(prefixes(view, start, limit))
    international = view[start : start + 2].lstrip("(").startswith(("+", "00"))
    for end, digits in options:
        if international and is_possible(digits.removeprefix("00")):
            return mark_phone(page, start, end)
    for end, digits in options:
        if shortest <= len(digits) <= (15 if international or len(options) == 1 or digits[0] == "0" else 12):
            if OTHER_NUMBER.re.fullmatch(view, start, end) and not _is_dotted(view[start:end]):
                return None
            return None if QUANTITY.re.match(view, end) and view[end] != "," else mark_phone(page, start, end)
    return None


def _is_dotted(text: str) -> bool:
    return bool(_ONE_DOT.re.fullmatch(text)) or (
        text.count(".") == 3
        and len(text) > 11
        and max(map(int, filter(str.isdigit, text.split("."))), default=0) > 255
    )
