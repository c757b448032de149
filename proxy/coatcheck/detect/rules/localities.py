"""How far an address reaches around its street: a flat, a postcode, a town and a country."""

from coatcheck.detect.rule import Haystack, Pattern
from coatcheck.detect.rules.streets import CAPITAL, COUNTRY, ESTATE, GAP, HOUSE, NAME, POSTCODE, TOWN, UNIT

UNITS = Pattern(rf"(?:(?: {TOWN}| \d{{1,5}})??\.?{GAP}?(?:{UNIT})){{0,5}}")
_DISTRICT = rf"(?:(?:, {TOWN})? \({TOWN}\)| \d\d?(?: ?- ?{TOWN})?(?=[,;\r\n\"]|\.?\Z|\.\s))?"
_LOCALITY = Pattern(
    rf"(?: in(?= \d{{5}} [A-Z]))?\.?{GAP}"
    rf"(?:{POSTCODE}(?:,? {{1,2}}|\n(?=.{{3,30}}(?:\n\n|\n?\Z)))(?:'[st][ -])?{TOWN}{_DISTRICT}|"
    rf"(?:(?>{TOWN})(?: \d\d?)?{GAP}){{1,4}}(?:(?:[a-z]{{2,3}}|\d{{1,3}}){GAP}(?=\d{{4,6}}\b))?"
    rf"(?:(?<=[,\n] |[\w,]\n){POSTCODE} {TOWN}(?=[.,;\r\n\"]|\Z)|{POSTCODE})"
    rf"(?! [a-z]+ \d)"
    rf"|(?:\d\d-\d{{3}}|\d{{5}}) [a-z]{{3,20}}(?=[.,\n]|\Z)"
    r"|(?:[a-z]{3,15},? ){1,3}(?:[a-z]{2} \d{5}|[a-z]{1,2}\d\d? \d[a-z]{2})\b"
    rf"|(?:(?:[a-z]{{2,15}}(?: [a-z]{{2,15}}){{0,2}})(?:, |\n(?:, | )?)){{1,2}}"
    rf"(?:[a-z]{{2,3}}\s{{1,2}}\d{{5}}|{COUNTRY}(?: \d{{5}})?)\b"
    # Lines of any words, if the last ones are indented and end in a postcode.
    r"|(?:[A-Za-z\x1a][A-Za-z\x1a ()'.-]{1,30}+\n[ ,]{1,2}){1,3}[A-Za-z ()]{0,30}+\d{4,6}(?![\w/-]|[.:]\d)"
    rf"|{POSTCODE}(?=[.,]|\s*\n|\Z)|(?:(?>{TOWN}){GAP}){{0,2}}?{TOWN}{GAP}{COUNTRY}\b)"
)
_NO_YEAR = r"(?!(?:19|20)\d\d [A-Z][a-z])"
# A few words of any kind between a street and its postcode: a floor, a wing, a district.
_BRIDGE = Pattern(
    rf"(?:\.?[ ,]{{1,2}}[\w.'/#\x1a-]{{1,15}}+){{1,5}}?(?=, {_NO_YEAR}{POSTCODE} [A-Z]"
    rf"|, {TOWN},? [A-Z]{{2}} \d{{5}})"
)
_TOWN_AFTER_UNIT = Pattern(rf"{GAP}(?:jud\. )?{TOWN}(?:, (?:jud\. )?{TOWN})?")
_AFTER_POSTCODE = Pattern(rf"(?:(?<=, \d{{4}})|(?<=, \d{{5}}))(?<!, (?:19|20)\d\d) {TOWN}")
_CROSSING = Pattern(rf"\.? (?:and|&) {NAME}")
_BARE_TOWN = Pattern(rf"\.?, {TOWN}(?:, [A-Z]{{2}}\b)?(?=[.,;)\"\r\n]|\Z)")
_ITS_COUNTRY = Pattern(rf"{GAP}{COUNTRY}\b")
_BEFORE = Pattern(
    rf"(?:\b(?:{POSTCODE} {TOWN}|{TOWN} \({POSTCODE}\))(?:, ?|\n|,? (?:przy|aan de) )"
    rf"|\b{ESTATE} {NAME}, (?:(?:{UNIT}),? )?|(?:{UNIT}),? (?:(?:The )?{TOWN}, )?"
    rf"|\b{CAPITAL} (?:Cottage|House|Farm|Lodge)(?:, |,?\r?\n)|{HOUSE})\Z"
)
_NEXT_COLUMN = Pattern(rf" [|/] ({POSTCODE} {TOWN})")
_COMMENT = Pattern(r"(?m)^[ \t\d]*(?:/?\*|#|//|;|--|%)[^\n]*\Z")
_LICENCE = Pattern(r"Public[\s*#/;%-]+License|Software[\s*#/;%-]+Foundation")


def _in_a_licence(page: Haystack, at: int) -> bool:
    """Every file of a project repeats the address in its licence notice."""
    before = page.before(at, 400)
    if "License" not in before and "Foundation" not in before:
        return False
    return bool(_LICENCE.re.search(before) and ("Foundation" in before[-60:] or _COMMENT.re.search(before)))


def extend(view: str, end: int) -> tuple[int, bool]:
    """The end of the address whose street ends at `end`, and whether it has a postcode."""
    unit_end = UNITS.end(view, end)
    located = _LOCALITY.end(view, unit_end)
    if located == end:  # what read as a house number may be the postcode
        located = _AFTER_POSTCODE.end(view, end)
    if located == unit_end and (bridge := _BRIDGE.end(view, unit_end)) > unit_end:
        located = _LOCALITY.end(view, bridge)
    town = (_TOWN_AFTER_UNIT if unit_end > end else _BARE_TOWN).end(view, unit_end)
    return _ITS_COUNTRY.end(view, located if located > unit_end else town), located > unit_end


def mark_address(page: Haystack, start: int, end: int, by_shape: bool = True) -> int:
    if page.before(start, 1) in ", \n" and (
        before := _BEFORE.behind(page.view, start, page.reach(_BEFORE, start, 48))
    ):
        taken = any(first <= before.start() < last for first, last, *_ in page.candidates[-4:])
        start = start if taken else before.start()
    if _in_a_licence(page, start):
        return end
    if town := _NEXT_COLUMN.re.match(page.view, end):  # marked apart, so that a table keeps its columns
        page.add_words(*town.span(1), "address")
    if page.before(start, 10) == "corner of ":
        end = _CROSSING.end(page.view, end)
    if by_shape and page.before(start, 1) in '"\t;':
        page.address_end = end
    return page.add_words(start, end, "address", by_shape)
