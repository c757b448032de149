"""Addresses with no word for "street": a postcode, a flat or the words before them give them away."""

from coatcheck.detect.lexicon import labels
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.localities import UNITS, extend, mark_address
from coatcheck.detect.rules.streets import (
    CAPITAL,
    ENGLISH,
    GAP,
    HOUSE,
    NAME,
    NUMBER,
    NUMBER_SIGN,
    POSTCODE,
    STATE,
    TOWN,
    TRAILING,
    UNIT,
)

_BARE_STREET = (
    rf"(?![A-Z]{{1,3}} \d)(?:{HOUSE})?{NAME}(?: {TRAILING})?(?!\n){NUMBER_SIGN}{NUMBER}|{HOUSE}{NAME}"
)
_LINE_BEFORE = Pattern(
    rf"(?<![\w.-])(?=[A-Z\d])({_BARE_STREET})\.?(?:{GAP}(?:{UNIT})){{0,4}}"
    rf"(?:{GAP}(?>{TOWN})){{0,2}}(?:{GAP}| in )\Z"
)
# Many languages write all but a street's first word in lower case.
_WORDS_BEFORE = Pattern(
    rf"(?:(?<=[\n\"])|(?<=[,:.] )|\A)({CAPITAL}(?: (?:[A-Za-z][a-z'-]{{0,20}}\.?|\d\d?\.)){{1,3}} {NUMBER})"
    rf"(?:, ?|\n)\Z"
)
_TYPED = rf"{HOUSE}[a-z][a-z.'-]{{2,20}}(?: [a-z][a-z.'-]{{0,20}}){{0,3}}(?: {NUMBER})?"
_TYPED_BEFORE = Pattern(rf"({_TYPED})(?<!test)(?<! the){GAP}\Z")
_TYPED_PLACE = Pattern(rf" ({_TYPED})")
_TOWN_FIRST = Pattern(rf"{POSTCODE} {TOWN},? (?:{NAME} )?{NUMBER}(?! [a-z]{{4}})")
_SURE_POSTCODE = Pattern(r"(?:\d\d-\d{3}|\d{5}|\d{3} \d\d|\d{4} ?[A-Z]{2}|\d{4}-\d{3}) [A-Z]")
_DATED = Pattern(r"\d\d?\. ")
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?)"
)
_HEADING = Pattern(
    rf"(?:\d+ )?(?:{_MONTH}|Copyright|Version|Python|Vol|Volume|Chapter|Section|Haystack|Table|Figure|RFC|ISO"
    r"|No|Step|Line|[AP]M|UTC|Windows|Ubuntu|Port|Level|Test)\b"
)
_YEAR = Pattern(r"(?:19|20)\d\d\b")
_DAY_BEFORE = Pattern(rf"\b{_MONTH}\.?(?: \d\d?(?:st|nd|rd|th)?)?,\s?\Z")
_UNIT_FIRST = Pattern(UNIT)
_PLACE = Pattern(rf" ({_BARE_STREET}|[a-z]{{3,20}}(?:ej|ego) {NUMBER})")


def _read_before_postcode(page: Haystack, start: int, end: int) -> int | None:
    """A name and a number, then a flat or a postcode."""
    view = page.view
    start += len(view[start:end]) - len(view[start:end].removeprefix(" in").lstrip(", \n\x1a"))
    if _YEAR.re.match(view, start) and _DAY_BEFORE.behind(view, start, 16):
        return None
    reach = page.reach(_LINE_BEFORE, start, 120)
    street = _LINE_BEFORE.behind(view, start, reach)
    if street and "\n" in street[1] and page.before(street.start(), 1) in '\n"':  # the addressee's line
        street = _LINE_BEFORE.re.search(view, view.index("\n", street.start()), start) or street
    if _SURE_POSTCODE.re.match(view, start) and (longer := _WORDS_BEFORE.behind(view, start, min(reach, 60))):
        street = street if street and not _DATED.re.match(street[1]) else longer
    if view[start].islower() and not street:  # a flat, in a chat with no capitals
        street = _TYPED_BEFORE.behind(view, start, reach)
    if not street or _HEADING.re.match(street[1]):
        return None
    last, located = extend(view, street.end(1))
    return (
        mark_address(page, street.start(), last)
        if last > start and (located or _UNIT_FIRST.re.match(view, start))
        else None
    )


_NAMED_HOUSE = Pattern(
    rf"(?<![\w.-])(?:The )?(?:{TOWN}, )?{TOWN}(?:,? ?\n|, ){TOWN} {ENGLISH}(?:{GAP}(?>{TOWN})){{1,3}},?\s?\Z"
)


def _read_british(page: Haystack, start: int, end: int) -> int | None:
    """A house with a name in place of a number."""
    if reached := _read_before_postcode(page, start, end):
        return reached
    house = _NAMED_HOUSE.behind(page.view, start + 1, page.reach(_NAMED_HOUSE, start, 120) + 1)
    return mark_address(page, house.start(), end) if house else None


def _read_after_postcode(page: Haystack, start: int, _: int) -> int | None:
    """A Polish address that starts with its postcode."""
    if page.candidates and page.candidates[-1][1] > start:  # it ends an address that is already marked
        return None
    found = _TOWN_FIRST.re.match(page.view, start)
    return mark_address(page, start, UNITS.end(page.view, found.end())) if found else None


def _read_located(page: Haystack, _: int, end: int) -> int | None:
    """A name and a number after words such as "lives at"."""
    named = _PLACE.re.match(page.view, end)
    street = named or _TYPED_PLACE.re.match(page.view, end)
    if not street or _HEADING.re.match(street[1]):
        return None
    last, located = extend(page.view, street.end())
    return mark_address(page, street.start(1), last, by_shape=False) if named or located else None


_ADJECTIVAL = r"(?:owa|owej|[scz]ka|[scz]kiej|na|nej|ego)"
_POLISH_STREET = Pattern(rf"(?!Strona|Ocena|Godzina)[A-Z][a-z]{{2,20}}{_ADJECTIVAL} {NUMBER}")
_HOUSE_NUMBER = Pattern(rf" {NUMBER}")
_LAST_WORD = Pattern(rf"(?<=\d) (?=[A-Z][a-z]{{2}}){TOWN}(?=[.,;\"'\r\n]|\Z)")  # a town, with no comma
_COUNTED = Pattern(r" ?-?[a-z]{2}|[,.]\d")
_FLAT = Pattern(r"\d[A-Za-z]?/[1-9]\d{0,2}\Z")
_TOWN_BEFORE = Pattern(rf"\b{TOWN}, \Z")
_LOWER_CASE = Pattern(
    rf"\b[a-z]{{3,20}}(?:a|ego|ej) {NUMBER}(?: {UNIT})?,? \d\d-\d{{3}} "
    r"(?!szt|osob|zlot|tys|proc|gram|metr|lat\b|dni|raz|pln|eur)[a-z]{3,20}(?=[.,\r\n\"]|\Z)"
)


def _read_adjective(page: Haystack, start: int, _: int) -> int | None:
    """Poles often drop `ul.`. The name's ending counts after "przy", or with a flat and a town or "na"."""
    if not (street := _POLISH_STREET.re.match(page.view, start)):
        return None
    end, before = extend(page.view, street.end())[0], page.before(start, 5).lower()
    flat = _FLAT.re.search(street[0])
    if (
        street[0].split()[0].endswith(("owa", "ska", "ego"))
        and (last := _LAST_WORD.end(page.view, end)) > end
    ):
        return mark_address(page, start, last, by_shape=False)
    if before == "przy " or (flat and (end > street.end() or before.endswith(" na "))):
        return mark_address(page, start, end, by_shape=False)
    town = flat and _TOWN_BEFORE.behind(page.view, start, 40)
    return mark_address(page, town.start(), end, by_shape=False) if town else None


def _read_common(page: Haystack, start: int, end: int) -> int | None:
    """Most Polish towns have the same streets. In lower case, these are also plain adjectives."""
    view = page.view
    if page.settled["address"].get(start - len("ul. "), 0) > end:
        return None
    if not (number := _HOUSE_NUMBER.re.match(view, end)):
        return None
    last = extend(view, number.end())[0]
    if page.before(start, 2) != ". ":  # after `ul.`, the address is another rule's
        last = _LAST_WORD.end(view, last)
    placed = last > number.end() or "/" in number[0] or page.before(start, 5).endswith((" na ", "przy "))
    sure = placed or (view[start].isupper() and not _COUNTED.re.match(view, last))
    return mark_address(page, start, last, by_shape=False) if sure else None


def _read_lower_case(page: Haystack, start: int, end: int) -> int | None:
    found = _LOWER_CASE.re.search(page.view, max(0, start - 40), end + 24)
    return mark_address(page, *found.span(), by_shape=False) if found and found.start() < start else None


RULES = (
    Rule(
        ("address",),
        _read_before_postcode,
        (
            "zam. «Zalesie Górne 15, 05-540 Zalesie»",
            "«Am Markt 3\n28195 Bremen»",
            "«Pri starom mlyne 4, 075 26 Brusník»",
            "«4 Fox Hollow, Salem, MA 01970»",
            "do mamy: «Zalesie 44, 05-540»",
            "send it to «14 mill view apt 2»",
            "ran 3 of the suite 2 tests",
            "May 3, 2024 Release",
        ),
        shape=r"(?:, ?|\n *| )\d\d-\d{3} [A-Z]|, \d\d-\d{3}(?:[.\n]|$)"
        r"|(?:, ?|\n| \x1a | in )(?:\d{5}|\d{3} \d\d|\d{4}(?: ?[A-Z]{2}|-\d{3})?|[A-Z]{1,2}-\d{4,5})"
        r",? [A-Z][a-z]"
        r"|\b(?:[Aa]pt|[Ss]uite|Flat|Apartment|lok)\.? \d| m\. \d"
        rf"|, {STATE},? \d{{5}}\b| (?:[CGLMPVW]A|[NW][VY]|N[CDEHJM]|T[NX]|[FAI]L|M[DINO]"
        r"|O[HK]|AZ|CO|CT|UT) \d{5}\b",
    ),
    Rule(
        ("address",),
        _read_british,
        ("«7 Fox Hollow\nLeeds\nLS1 4AP»", "to «Rose Cottage, Mill Lane, Fakenham NR21 0AA»."),
        shape=r"[ \n][A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b",
    ),
    Rule(
        ("address",), _read_after_postcode, ("«05-806 Komorów, Nowa Wieś 12»",), shape=r"\b\d\d-\d{3} [A-Z]"
    ),
    Rule(
        ("address",),
        _read_adjective,
        (
            "«Kwiatowa 5/12, Gdynia»",
            "«Sopot, Polna 3/2»",
            "na firmę, «Strzegomska 138 Wrocław»",
            "przy «Grunwaldzkiej 17».",
            "jestem na «Zielonej 7/15»",
            "Polska 3, Niemcy 2",
        ),
        shape=rf"\b[A-Z][a-z]+{_ADJECTIVAL} \d",
    ),
    Rule(
        ("address",),
        _read_common,
        ("'«Ogrodowa 17/2»'", "Wspólnota «Żeromskiego 41»", "to na «leśnej 3»", "Krótka 5 minutowa przerwa"),
        words=labels("street name"),
    ),
    Rule(
        ("address",),
        _read_lower_case,
        ("paczka na «bracka 14/3 80-827 gdańsk»", "grupa 2, 50-100 osób"),
        shape=r"\d[a-z]?,? \d\d-\d{3} [a-z]{3}",
    ),
    Rule(
        ("address",),
        _read_located,
        (
            "She lives at «Hoge Wei 32».",
            "w «Łodzi (90-368), Piotrkowska 190»",
            "mieszkam na «kwiatowej 15 m 3»",
            "i live in «14 mill view\nsalem\n, ma\n 01970». it is near",
            "Meet me at 5 PM",
        ),
        shape=r"\(\d\d-\d{3}\)(?:,| przy)",
        words=labels("living"),
    ),
)
