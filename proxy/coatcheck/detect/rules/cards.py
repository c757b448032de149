"""Payment cards, what is printed or encoded on them, and bank accounts."""

from coatcheck.detect.lexicon import labels
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.numbers import (
    canonical,
    compact,
    library,
    passes_by_chance,
    stands_alone,
)
from coatcheck.detect.values import link, linked

_ISSUED = Pattern(
    r"4\d{12}(?:\d{3}){0,2}"  # Visa
    r"|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"  # Mastercard
    r"|3[47]\d{13}"  # American Express
    r"|3(?:0[0-59]|[689]\d)\d{11}(?:\d\d)?"  # Diners Club
    r"|(?:35\d\d|6011|64[4-9]\d|65\d\d|62\d\d|220[0-4])\d{12}(?:\d{3})?"  # JCB, Discover, UnionPay, Mir
    r"|(?:50\d\d|5[6-8]\d\d|6[0367]\d\d|8[12]\d\d|9792)\d{12}"  # Maestro, RuPay, Elo, Troy
)
_SEPARATOR = r"(?:[ .+_-]|  | - |\r?\n)"
_GROUPED = (
    rf"\d{{4}}{_SEPARATOR}(?:\d{{6}}{_SEPARATOR}\d{{4,5}}|\d{{4}}{_SEPARATOR}\d{{4}}{_SEPARATOR}\d{{1,4}})"
)
_SPREAD = r"[2-6](?:[ .-]\d){14,15}|[2-6]\d{7} \d{8}"
_LAST_GROUP = Pattern(r"[ -]\d{3}\b")
_ROW_BEFORE = Pattern(r"\b[\dA-F]{4,5}(\s)[\dA-F]{4,5}(\s)\Z")
_ROW_AFTER = Pattern(r"(\s)[\dA-F]{4,5}\s[\dA-F]{4,5}\b")
_EXPIRY = r"(?:0?[1-9]|1[0-2]) ?[/|.-] ?(?:20)?[2-4]\d(?![\d/.-]\d|\d)"
_TRAILER = Pattern(
    rf"[ ,;|\t]{{1,3}}({_EXPIRY}|(?:0[1-9]|1[0-2])[23]\d(?=[ |]\d{{3}}\b))"
    r"(?:[ ,;|\t]{1,3}(\d{3,4})\b(?![.,-]\d))?"
)
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")


def passes_luhn(number: str) -> bool:
    """Luhn's sum, over bytes: it runs on every long number, and the general validator is ten times slower."""
    digits = number.encode()
    total = sum(digits[::-2]) + sum(digits[-2::-2].translate(_DOUBLED)) - ord("0") * len(digits)
    return digits.isdigit() and total % 10 == 0 and bool(digits.strip(digits[:1]))


def _is_issued(text: str) -> bool:
    number = compact(text)
    return bool(_ISSUED.re.fullmatch(number)) and passes_luhn(number)


def _starts_a_card(number: str) -> bool:
    return any(_is_issued(number[:length]) for length in (14, 15, 16))


def _in_a_row(page: Haystack, start: int, end: int) -> bool:
    """Whether four groups of digits are only part of a longer row or column of such groups."""
    view = page.view
    breaks = view.count("\n", start, end)
    signs = " \n" if breaks else view[start + 4]
    before = _ROW_BEFORE.behind(view, start, 13)
    if before and before[2] in signs and not any(mark[1] == start - 1 for mark in page.candidates[-4:]):
        return True
    after = _ROW_AFTER.re.match(view, end)
    return breaks > 1 or bool(
        after and after[1] in signs and not _starts_a_card(compact(view[end : end + 21]))
    )


def _read_card(page: Haystack, start: int, end: int) -> int | None:
    view = page.view
    start += not view[start].isdigit()
    end -= view[end - 1] == "_"
    if not view[start:end].isdigit() and _in_a_row(page, start, end):
        return None
    for stop in dict.fromkeys((end, _LAST_GROUP.end(view, end))):
        text = view[start:stop]
        if (
            _is_issued(text)
            and stands_alone(page, start, stop)
            and not passes_by_chance(page, start, stop, _is_issued)
        ):
            if trailer := _TRAILER.re.match(view, stop):
                for group in range(1, (trailer.lastindex or 0) + 1):
                    page.add(*trailer.span(group), "card_code")
            return page.add(start, stop, "card", compact(text), by_shape=True)
    return None


_TRACK = Pattern(r"%?B?(\d{12,19})(?:\^[^^\n\"]{2,26}\^|[=D])\d{7,50}\??")


def _read_track(page: Haystack, start: int, _: int) -> int | None:
    track = _TRACK.re.match(page.view, start)
    if track and passes_luhn(track[1]):
        return page.add(start, track.end(), "card_code", by_shape=True)
    return None


_TO_A_CODE = Pattern(rf"""2?{link("card link")}(?<=[\s"':=#>()*|.-])(?<![,;] )(?=\d)""")


def _code_rule(value: str, words: str, *examples: str, needs_card: bool = False) -> Rule:
    """`needs_card` is for labels that mean something else unless a card is mentioned nearby."""
    whole = Pattern(rf"(?:{value})(?![\w-]|[.,]\d)")

    def read(page: Haystack, start: int, end: int) -> None:
        gap = linked(page, end, _TO_A_CODE)
        code = gap and whole.re.match(page.view, gap.end())
        if code and (
            not needs_card or _CARD_NEARBY.re.search(page.view, max(0, start - 150), code.end() + 60)
        ):
            page.add(*code.span(), "card_code")

    def fill(page: Haystack, start: int, end: int, label: str) -> None:
        if whole.re.fullmatch(page.view, start, end) and _CODE_LABEL.re.search(label):
            page.add(start, end, "card_code")

    return Rule(("card_code",), read, examples, words=words, fill=fill)


_CARD_NEARBY = Pattern(r"(?i)card|kart|cart[ae]|kaart|tarjeta|cv[vc]|visa\b|\d{4}[ -]?\d{4}[ -]?\d{4}|\x01")
_CODE_LABEL = Pattern(
    r"(?i)cv[vcn]|csc|secur|card|kart|cc|^pin(?:.?code)?$|kod.?(?:pin|zabez|bezp)|^exp(?:iry|iration)?(?:.?(?:date|month|year))?$"
)

_IBAN = Pattern(r"[A-Za-z]{2}[ -]?\d\d(?:(?:[ .-]|\r?\n)?[A-Za-z\d]){11,30}")
_IN_UUID = Pattern(r"(?i)[\da-f]{8}-(?:[\da-f]{4}-)?\Z")
_REGISTRY = """AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18
    DO28 EE20 EG29 ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26
    IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18
    NO15 OM23 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23
    TN24 TR26 UA29 VA22 VG24 XK20 YE30"""
IBAN_LENGTHS = {entry[:2]: int(entry[2:]) for entry in _REGISTRY.split()}


def is_iban(text: str) -> bool:
    number = canonical("iban", text)
    return len(number) == IBAN_LENGTHS.get(number[:2]) and bool(
        library("stdnum.iso7064.mod_97_10").is_valid(number[4:] + number[:4])
    )


def _read_iban(page: Haystack, start: int, _: int) -> int | None:
    view = page.view
    start += view[start] == "_"
    if _IN_UUID.behind(view, start, 14):
        return None
    left = IBAN_LENGTHS.get(view[start : start + 2].upper(), 0)
    for end in range(start + 1, _IBAN.end(view, start) + 1 if left else 0):
        left -= view[end - 1].isalnum()
        if not left:
            if not view[end : end + 1].isalnum() and is_iban(view[start:end]):
                return page.add(start, end, "iban", canonical("iban", view[start:end]), by_shape=True)
            break
    return None


RULES = (
    Rule(
        ("card", "card_code"),
        _read_card,
        (
            "«4111 1111 1111 1111» «12/29» «123»",
            "«378282246310005» «0329» «118»",
            "at 1700000000004",
            "0.4111111111111111",
        ),
        shape=rf"(?:\b|_)(?:[2-689]\d{{12,18}}|{_GROUPED}|{_SPREAD})(?:\b|_)",
    ),
    Rule(
        ("card_code",),
        _read_track,
        ("«%B4111111111111111^DOE/JANE^29121010000000000000?»", ";«4111111111111111=29121010000000000?»"),
        shape=r"%?B\d{12,19}\^|\b\d{12,19}[=D]\d{7}",
    ),
    _code_rule(
        r"\d{3,4}",
        labels("security code"),
        "CVV2: «123»",
    ),
    _code_rule(r"\d{3,4}", labels("card mention"), "Karta Visa, kod «552»", "kod 404", needs_card=True),
    _code_rule(r"\d{4,8}", labels("pin"), "PIN do karty: «4821»", "pin 13"),
    _code_rule(
        rf"{_EXPIRY}|(?:0[1-9]|1[0-2])[23]\d",
        labels("expiry"),
        "The card expires «09/28»",
        "The offer expires 09/28",
        needs_card=True,
    ),
    _code_rule(
        r"\d\d?|20\d\d",
        labels("expiry part"),
        '"card": {"exp_month": «9», "exp_year": «2029»}',
        needs_card=True,
    ),
    Rule(
        ("iban",),
        _read_iban,
        ("«GB82 WEST 1234 5698 7654 32» today", "«de89370400440532013000»", "GB82 WEST 1234 5698 7654 33"),
        shape=rf"(?:\b|_)(?i:{'|'.join(IBAN_LENGTHS)})[ -]?\d\d"
        rf"(?:[ .-]?[A-Za-z]{{4}}|(?:[ .-]?[\dA-Z]){{4}})(?:[ .\n-]?[\dA-Z]){{7}}",
    ),
)
