"""Phone numbers with no label: by their country code, or by a nation's way of grouping them."""

from coatcheck.detect.lexicon import rows
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.dialling import (
    EXTENSION,
    OTHER_NUMBER,
    OTHER_SUBJECT,
    QUANTITY,
    in_use,
    is_possible,
    mark_phone,
    prefixes,
)
from coatcheck.detect.rules.numbers import compact, stands_alone

_FRACTION = Pattern(r"\.\d")
_SUM = Pattern(r"\+ [\d.]+")


def _read_international(page: Haystack, start: int, _: int) -> int | None:
    view = page.view
    before = page.before(start, 1)
    if (
        before.isdigit()
        or before in ("+", ")")
        or before + view[start] == "/0"
        or (
            before.isalpha()
            and view[start + 1 : start + 6].isdigit()
            and page.before(start, 3).lower() != "tel"
        )
    ):
        return None
    for end, digits in prefixes(view, start, len(view)):
        text = view[start:end]
        digits = digits.removeprefix("00")
        if not is_possible(digits) or OTHER_NUMBER.re.fullmatch(text.lstrip("(+")):
            continue
        if _FRACTION.re.match(view, end) or _SUM.re.fullmatch(text):
            continue
        # A sum, a signed number or a line of a diff can look the same, so those must be numbers in use.
        doubtful = (
            text[0] == "0" or text[1] == " " or (text[1:5].isdigit() and (before in "\n" or " " not in text))
        )
        too_long_for_a_sum = (
            len(digits) > 10
            and text[0] == "+"
            and (before in ('"', "=") or (text[1] == "1" and text[2] > "1" and before != "\n"))
        )
        if (
            not doubtful
            or too_long_for_a_sum
            or any(in_use(int(digits[:size])).fullmatch(digits, size) for size in (1, 2, 3))
        ):
            return mark_phone(page, start, end, by_shape=True)
    return None


_IN_A_ROW = Pattern(r"(?:\d[ .-]|[\w/=#+-])\Z")
_ROW_GOES_ON = Pattern(r"[ .-]\d")
_CODE_POINTS = Pattern(r"(?:0\d{3} )+0\d{3}")
_EXTENDED = Pattern(EXTENSION)


def _national(codes: str, shape: str, *examples: str) -> Rule:
    countries = [int(code) for code in codes.split() if code != "-"]

    def read(page: Haystack, start: int, end: int) -> int | None:
        view = page.view
        text, end = view[start:end].rstrip("x"), _EXTENDED.end(view, end - (view[end - 1] == "x"))
        if _IN_A_ROW.behind(view, start, 2) and view[start - 1] != "=" and text[0] != "(":
            return None
        if (
            QUANTITY.re.match(view, end)
            or OTHER_NUMBER.re.fullmatch(text)
            or not stands_alone(page, start, end)
        ):
            return None
        if countries and _CODE_POINTS.re.fullmatch(text):
            return None
        if countries and (_ROW_GOES_ON.re.match(view, end) or OTHER_SUBJECT.behind(view, start, 14)):
            return None
        if not countries or in_use(*countries).fullmatch(compact(text)):
            return mark_phone(page, start, end, by_shape=not countries)
        return None

    return Rule(("phone",), read, examples, shape=rf"(?:{shape})(?:\b|x)")


RULES = (
    Rule(
        ("phone",),
        _read_international,
        (
            "«+48 601 234 567», thanks",
            "«+44 (0)20 7946 0958»",
            "«+14155550132»",
            "«+48 602 111 000», up by +12 500 000",
            "x = y +1234567890",
            "+52.2296756",
        ),
        shape=r"(?:\(?\+ ?[1-9]|\b00[1-9]\d{0,2}[ -])(?:[ ()./-]{0,3}\d){7}",
    ),
    *(_national(*row) for row in rows("phones")),
)
