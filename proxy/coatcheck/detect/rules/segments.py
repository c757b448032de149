"""Formats in which a field's position or code is its label: HL7, X12, EDIFACT, MT940 and vCard."""

import re

from coatcheck.detect.lexicon import rows
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.cards import IBAN_LENGTHS, is_iban
from coatcheck.detect.rules.dialling import take_phone
from coatcheck.detect.rules.numbers import KINDS, canonical

_REPEAT = Pattern(r"[^~]+")
_ID = Pattern(r"(?=[^^:]*\d{3})[^^:]{4,}")
_COMPONENTS = {  # the part of a field that is the value. The rest are codes for its type and issuer
    "national_id": _ID,
    "tax_id": _ID,
    "iban": _ID,
    "person": Pattern(r"(?=..)\w[^^]*(?:\^[^^]+){0,2}"),
    "birth_date": Pattern(r"\d{8}"),
    "address": Pattern(r"\w[^^]*(?:\^++[^^]+){0,5}"),
    "phone": Pattern(r"[(+]?\d[\d ()-]{5,}\d|(?<=\^)(?:\d{1,3}\^){1,2}\d{6,8}\b"),
}


def _segments(name: str, shape: str, field: str, *examples: str) -> Rule:
    """A format's segments. `shape` has `TAG` in place of their names, and group 1 of `field` is a field."""
    tags: dict[str, list[list[str]]] = {}
    for row in rows("segments"):
        if row[0] == name:
            tags.setdefault(row[1], []).append(row[2:])
    tag, next_field = Pattern(r"\W*(\w+)"), Pattern(field)

    def read(page: Haystack, start: int, _: int) -> int:
        places: list[tuple[int, int]] = []
        found = tag.re.match(page.view, start)
        while found:
            places.append(found.span(1))
            found = next_field.re.match(page.view, found.end())
        fields = [page.view[first:last] for first, last in places]
        for kind, numbers, *condition in tags[fields[0]]:
            where, _sign, codes = "".join(condition).rpartition("=")
            for number in map(int, numbers.split()):
                if number < len(fields) and (not codes or fields[int(where or number - 1)] in codes.split()):
                    page.label = f"{fields[0]}-{number}"
                    _take(page, *places[number], kind)
        return places[-1][1]

    return Rule(tuple(_COMPONENTS), read, examples, shape=shape.replace("TAG", f"(?:{'|'.join(tags)})"))


def _take(page: Haystack, start: int, end: int, kind: str) -> None:
    component = _COMPONENTS[kind].re
    find = component.search if kind in ("phone", "address") else component.match
    for repeat in _REPEAT.re.finditer(page.view, start, end):
        if not (value := find(page.view, *repeat.span())):
            continue
        if kind in ("address", "person"):
            page.add_words(*value.span(), kind)
        else:
            page.add(*value.span(), kind, canonical(kind, value[0]) if kind in KINDS else "")


_OWN_ACCOUNT = Pattern(r"/?((?=.{0,20}\d{4})[A-Z\d][A-Z\d/. -]{4,40}?)(?: ?[A-Z]{3})?[ \t]*(?=[\r\n\"]|\Z)")
_DETAILS = Pattern(r"(?:[^\n\"]*+\n(?!:\d\d\w?:|-)){0,30}[^\n\"]*")
_FILLING = Pattern(r"\r?\n(?:[?~<^>]2\d)?|[?~<^>]2\d")  # a line's break, or the next piece of the same text
_ACCOUNT = Pattern(r"(?=([A-Z]{2})\d\d[A-Z\d]{11})|(?<=[?~<^>]3[18])(?=\d{6})|(?<!\d)(?=\d{26}(?!\d))")
_OTHER_PARTY = Pattern(
    r" ?(?:GIRO +)?(\d{7,10}|\d\d\.\d\d\.\d\d\.\d{3}) +[A-Za-z]"
)  # an account, then a name
_DIGITS = Pattern(r"\d{6,26}")


def _read_own_account(page: Haystack, start: int, _: int) -> int | None:
    found = _OWN_ACCOUNT.re.match(page.view, page.view.index(":", start + 1) + 1)
    if not found or any(first < found.end() and last > start for first, last, *_ in page.candidates[-2:]):
        return None
    return page.add(*found.span(1), "iban", canonical("iban", found[1]))


def _read_details(page: Haystack, _: int, start: int) -> int:
    """A payment's details are cut into lines and numbered pieces, with no regard for the words in them."""
    if party := _OTHER_PARTY.re.match(page.view, start):
        page.add(*party.span(1), "iban", canonical("iban", party[1]))
    end = _DETAILS.end(page.view, start)
    details = _FILLING.re.sub(lambda filling: "\0" * len(filling[0]), page.view[start:end])
    places = [start + at for at, char in enumerate(details) if char != "\0"]
    text, reached = details.replace("\0", ""), 0
    for account in _ACCOUNT.re.finditer(text):
        first = account.start()
        last = first + IBAN_LENGTHS.get(account[1], 0) if account[1] else _DIGITS.end(text, first)
        if first >= reached and (is_iban(text[first:last]) or not (account[1] or last - first == 26)):
            page.add(places[first], places[last - 1] + 1, "iban", canonical("iban", text[first:last]))
            reached = last
    return end


_PARAMETERS = r"""(?:;(?:[^:"\n]|"[^"\n]{0,200}"){0,200})?:"""
_CARD_ADDRESS = Pattern(
    rf"(?i)ADR{_PARAMETERS};*+((?:[^\r\n\"]|\r?\n[ \t]|(?<=[^;\r])\n(?=[^:\n]*;[^:\n]*\n))*[^;\s\"])"
)
_CARD_PHONE = Pattern(rf"(?i)TEL{_PARAMETERS}(?:tel:)?")


def _read_card_line(page: Haystack, start: int, _: int) -> int | None:
    if phone := _CARD_PHONE.re.match(page.view, start):
        return take_phone(page, phone.end(), len(page.view), 6)
    address = _CARD_ADDRESS.re.match(page.view, start, start + 1000)
    if address and address[0].count(";") > 1 and re.search(r"\w", address[1]):
        return page.add_words(*address.span(1), "address")
    return None


RULES = (
    _segments(
        "HL7",
        r"\bTAG\|\d{0,4}\|",
        r'\|([^|\n"]*)',
        "PID|1||«900412»^^^MR||«Nowak^Ida»||«19900405»|F|||«5 Kestrel Rise^^Salem^MA^01970»||"
        "«(978)5550132»~^PRN^PH^^^«978^5550133»|||||«4100227»|«536904399»",
        "PID|USER|CPU|COMMAND",
    ),
    _segments(
        "X12",
        r"(?m:^)TAG\*\w[\w .#-]*[*~]|(?m:^)N3\*\w+ \w|~TAG[*|]|(?m:^)TAG\|[^~\n]*~",
        r'[*|]([^*|~\r\n"]*)',
        "NM1*IL*1*«NOWAK»*«IDA»****MI*«W4100227»~N3*«5 KESTREL RISE»~N4*SALEM*MA~DMG*D8*«19900405»*F~",
        "PER*IC*BILLING*TE*«9785550132»*EX*12~\nREF*EI*«042103594»~\nREF*6R*4100227~",
        "N3*2 + N1*4",
    ),
    _segments(
        "EDIFACT",
        r"(?:(?m:^)|')TAG\+[\w+]",
        r"""\+((?:\?.|[^+'?\r\n"])*)""",
        "NAD+BY+++Acme+«Kestrel Rise 5»+Salem'COM+«9785550132»:TE'\nFII+RB+«4100227»:Acme'",
    ),
    Rule(
        ("iban",),
        _read_own_account,
        (":20:A1\n:25:«10020030/1234567»EUR\n:28C:5",),
        shape=r"(?m:^):(?:25P?|5[09][AFK]?):",
    ),
    Rule(
        ("iban",),
        _read_details,
        (
            ":86:166?20IBAN «DE8937040044?210532013000»"
            "?31«DE893704004\n40532013000»?32Ida\n:86:?31«0234567»?32Bo",
            ":86:«12.34.56.789» I NOWAK",
        ),
        shape=r"(?m:^):86:",
    ),
    Rule(
        ("address", "phone"),
        _read_card_line,
        ("ADR;TYPE=home:;;«Kestrel Rise 5;Salem;;01970;USA»\nTEL;TYPE=work,voice;PREF=1:«555 0132»",),
        shape=r"\b(?:ADR|TEL|adr)[;:][;A-Za-z]",
    ),
)
