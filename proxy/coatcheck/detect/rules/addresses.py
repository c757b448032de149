"""Street addresses of Poland, the rest of the EU, the UK and the US.

The core of an address is a street and a number, known by its word for "street" or by the postcode
after it.
"""

from coatcheck.detect.rule import Page, Pattern, Rule, phrases
from coatcheck.detect.rules.localities import UNITS, extend, mark_address
from coatcheck.detect.rules.streets import (
    CAPITAL,
    ENDINGS,
    ENGLISH,
    GAP,
    GLUED,
    HOUSE,
    LEADING,
    NAME,
    NUMBER,
    NUMBER_SIGN,
    POLISH,
    POSTCODE,
    STATE,
    TOWN,
    TOWN_WORD,
    TRAILING,
    UNIT,
)


def _street(
    cue: str, pattern: str, *examples: str, back: int = 0, doubtful: str = "", words: str = ""
) -> Rule:
    """`pattern` is a street with its number, starting at most `back` characters before `cue`.

    One that also matches `doubtful` could be other prose, and needs a postcode or a preposition.
    """
    whole, doubt = Pattern(pattern), Pattern(doubtful)

    def read(page: Page, cue_start: int, cue_end: int) -> int | None:
        view = page.view
        if words and not _NUMBER_NEXT.re.match(view, cue_end - 1):
            return None
        if back:
            nearby = whole.re.finditer(view, max(0, cue_start - back), cue_end + 120)
            found = next((street for street in nearby if street.end() > cue_start), None)
        else:
            found = whole.re.match(view, cue_start)
        if not found or found.start() > cue_start:
            return None
        end, located = extend(view, found.end())
        if doubtful and not located and doubt.re.search(found[0]):
            introduced = _PREPOSITION.re.search(view, max(0, found.start() - 12), found.start())
            flat = found[0].startswith("str. ") and UNITS.end(view, found.end()) > found.end()
            if not (introduced or flat) or (
                found[0].islower()
                and not UNITS.end(view, found.end()) > found.end()
                and not _SURE.re.search(found[0])
            ):
                return None
        return mark_address(page, found.start(), end)

    return Rule(("address",), read, examples, shape=cue, words=words)


_PREPOSITION = Pattern(r"(?i)(?:\b(?:at|on|to|is|przy|na|au|en|in|em)|(?:address|adres\w*):?) \Z")
_NUMBER_NEXT = Pattern(r"\D? ?\d")
_SURE = Pattern(r"\b(?:street|avenue|road|rue|calle|rua|ulic.)\b")
_QUOTED = rf'(?:{NAME} )?"{NAME}"'
_NOT_A_POSTCODE = rf"(?!\d{{4,5}} {TOWN_WORD}(?! ?\.? ?\d))"
_COMPASS = r"(?:[NSEW]|[NS][EW]|North|South|East|West)\b"
_LOWER_NAME = r"[a-z]{3,20}(?: [a-z]{2,20}){0,2}"

_BARE_STREET = (
    rf"(?![A-Z]{{1,3}} \d)(?:{HOUSE})?{NAME}(?: {TRAILING})?(?!\n){NUMBER_SIGN}{NUMBER}|{HOUSE}{NAME}"
)
_LINE_BEFORE = Pattern(
    rf"(?<![\w.-])(?=[A-Z\d])({_BARE_STREET})\.?(?:{GAP}(?:{UNIT})){{0,4}}(?:{GAP}(?>{TOWN})){{0,2}}{GAP}\Z"
)
# Many languages write all but a street's first word in lower case.
_WORDS_BEFORE = Pattern(
    rf"(?:(?<=[\n\"])|(?<=[,:.] )|\A)({CAPITAL}(?: (?:[A-Za-z][a-z'-]{{0,20}}\.?|\d\d?\.)){{1,3}} {NUMBER})"
    rf"(?:, ?|\n)\Z"
)
_TOWN_FIRST = Pattern(rf"{POSTCODE} {TOWN},? (?:{NAME} )?{NUMBER}(?! [a-z]{{4}})")
_SURE_POSTCODE = Pattern(r"(?:\d\d-\d{3}|\d{5}|\d{3} \d\d|\d{4} ?[A-Z]{2}|\d{4}-\d{3}) [A-Z]")
_DATED = Pattern(r"\d\d?\. ")
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?)"
)
_YEAR = Pattern(r"(?:19|20)\d\d\b")
_DAY_BEFORE = Pattern(rf"\b{_MONTH}\.?(?: \d\d?(?:st|nd|rd|th)?)?,\s?\Z")
_UNIT_FIRST = Pattern(UNIT)
_PLACE = Pattern(rf" ({_BARE_STREET})")


def _read_before_postcode(page: Page, start: int, end: int) -> int | None:
    """An address with no word for "street": a village and a number, then a flat or a postcode."""
    view = page.view
    start += len(view[start:end]) - len(view[start:end].lstrip(", \n\x1a"))
    if _YEAR.re.match(view, start) and _DAY_BEFORE.re.search(view, max(0, start - 16), start):
        return None
    street = _LINE_BEFORE.re.search(view, max(0, start - 120), start)
    if _SURE_POSTCODE.re.match(view, start) and (
        longer := _WORDS_BEFORE.re.search(view, max(0, start - 60), start)
    ):
        street = street if street and not _DATED.re.match(street[1]) else longer
    if not street or _HEADING.re.match(street[1]):
        return None
    last, located = extend(view, street.end(1))
    return (
        mark_address(page, street.start(), last)
        if last > start and (located or _UNIT_FIRST.re.match(view, start))
        else None
    )


_NAMED_HOUSE = Pattern(
    rf"(?<![\w.-])(?:The )?(?:{TOWN}, )?{TOWN}(?:,? ?\n|, ){TOWN} {ENGLISH}(?:{GAP}{TOWN}){{1,3}},?\s?\Z"
)


def _read_british(page: Page, start: int, end: int) -> int | None:
    """A house with a name in place of a number."""
    if reached := _read_before_postcode(page, start, end):
        return reached
    house = _NAMED_HOUSE.re.search(page.view, max(0, start - 120), start + 1)
    return mark_address(page, house.start(), end) if house else None


def _read_after_postcode(page: Page, start: int, _: int) -> int | None:
    """A Polish address that starts with its postcode."""
    if page.marks and page.marks[-1][1] > start:  # it ends an address that is already marked
        return None
    found = _TOWN_FIRST.re.match(page.view, start)
    return mark_address(page, start, UNITS.end(page.view, found.end())) if found else None


def _read_located(page: Page, _: int, end: int) -> int | None:
    """A name and a number after words such as "lives at"."""
    street = _PLACE.re.match(page.view, end)
    if not street or _HEADING.re.match(street[1]):
        return None
    return mark_address(page, street.start(1), extend(page.view, street.end())[0], evident=False)


_ADJECTIVE = r"[a-z]{2,20}(?:owa|owej|[scz]ka|[scz]kiej|na|nej|ego)"
_POLISH_STREET = Pattern(rf"(?!Strona|Ocena|Godzina)[A-Z]{_ADJECTIVE} {NUMBER}")
_FLAT = Pattern(r"\d[A-Za-z]?/[1-9]\d{0,2}\Z")
_TOWN_BEFORE = Pattern(rf"\b{TOWN}, \Z")
_LOWER_CASE = Pattern(
    rf"\b[a-z]{{3,20}}(?:a|ego|ej) {NUMBER}(?: {UNIT})?,? \d\d-\d{{3}} "
    r"(?!szt|osob|zlot|tys|proc|gram|metr|lat\b|dni|raz|pln|eur)[a-z]{3,20}(?=[.,\r\n\"]|\Z)"
)


def _read_adjective(page: Page, start: int, _: int) -> int | None:
    """Poles often drop `ul.`. The name's ending counts after "przy", or with a flat and a town or "na"."""
    if not (street := _POLISH_STREET.re.match(page.view, start)):
        return None
    end, before = extend(page.view, street.end())[0], page.before(start, 5).lower()
    flat = _FLAT.re.search(street[0])
    if before == "przy " or (flat and (end > street.end() or before.endswith(" na "))):
        return mark_address(page, start, end, evident=False)
    town = flat and _TOWN_BEFORE.re.search(page.view, max(0, start - 40), start)
    return mark_address(page, town.start(), end, evident=False) if town else None


def _read_lower_case(page: Page, start: int, end: int) -> int | None:
    found = _LOWER_CASE.re.search(page.view, max(0, start - 40), end + 24)
    return mark_address(page, *found.span(), evident=False) if found and found.start() < start else None


_HEADING = Pattern(
    rf"(?:\d+ )?(?:{_MONTH}|Copyright|Version|Python|Vol|Volume|Chapter|Section|Page|Table|Figure|RFC|ISO"
    r"|No|Step|Line|[AP]M|UTC|Windows|Ubuntu|Port|Level|Test)\b"
)

RULES = (
    _street(
        rf"\b{POLISH}(?:\s|\b)(?:\"?[A-Z\d]|[a-z]{{1,5}}\. ?[A-Z])|\b[Uu]l(?:\.|ic.) [a-z]",
        rf"(?<!et )(?<![./(])(?!(?:os|pl)\.[A-Z]\w*,|os\.[A-Z_]{{2}}){POLISH}(?:(?<=\.)\s?|\s)(?:{NAME}"
        rf"|{_QUOTED}|(?:(?<=[Uu]l\. )|(?<=[Uu]lic. ))(?:[a-z]{{4,12}} ){{1,2}}{NAME}|"
        rf"(?<=[Uu]l\. ){_LOWER_NAME}){NUMBER_SIGN}{NUMBER}|Ryn(?:ek|ku) {NUMBER}",
        "przy «ul. Długiej 12/4, 00-238 Warszawa», NIP",
        "«al. Jana Pawła II 43 m. 4» w Warszawie",
        "«31-120 Kraków, os. 3 Maja 7a»",
        "w «Gdyni (81-300) przy ulicy świętej Anny 3»",
        "Smith et al. Nature 12",
    ),
    _street(
        rf"\b{LEADING}(?: |\b)(?:\"?[A-Z]|\d\d? (?:de |[A-Z])|d[eaiou']|l[aeo])|\b[Rr]ue [a-z]",
        rf"(?:{HOUSE}(?!via ){LEADING} (?:{NAME}|(?<=[Rr]ue ){_LOWER_NAME}"
        rf"(?: {NAME})?)(?:{NUMBER_SIGN}{_NOT_A_POSTCODE}{NUMBER})?"
        rf"|(?:{HOUSE})?(?<![\w.]){LEADING}(?:(?<=[./]) ?| )(?:(?:\d\d? )?{NAME}|{_QUOTED})"
        rf"{NUMBER_SIGN}{NUMBER})",
        "«12 rue de la Paix, 75002 Paris»",
        "«Via Roma 10, 20121 Milano (MI)»",
        "«Calle de Alcalá, 45, 28014 Madrid»",
        "«str. Horea nr. 4, ap. 2»",
        "sent via Outlook 365",
        back=16,
        doubtful=r"^(?:\d+ )?(?:via|VIA|Via [A-Z]{2}|cours|largo|str\.|(?i:place|route|square))",
    ),
    _street(
        rf"\b\d+[A-Za-z]?,? (?:[A-Za-z\d][\w'.]* ){{1,3}}{ENGLISH}\b",
        rf"(?<![Tt]op )(?!(?<=[Ii]n )(?:19|20)\d\d ){HOUSE}(?:{_COMPASS}\.? )?(?:(?:(?:{CAPITAL}\.?"
        r"|\d{1,3}(?:st|nd|rd|th)) ){1,4}(?=[A-Z]"
        rf"|street|road|avenue)|(?:[a-z]{{3,15}} ){{1,2}})"
        rf"{ENGLISH}(?![\w(=:-])(?:\.? {_COMPASS})?",
        "«221B Baker Street, London NW1 6XE»",
        "«1600 Pennsylvania Ave NW, Suite 4\nWashington, DC 20500»",
        "«Flat 2, 18 Cromwell Gdns, London W6 7RE»",
        "I live at «12 elm street».",
        "the 3 best way to close",
        back=6,
        doubtful=r"^\S+ (?:\d+ )?[a-z]"
        r"|(?i:\b(?:close|row|walk|way|place|drive|court|square|circle|pl|dr|ct|hill|gate|trail|sq|ln))\Z",
    ),
    _street(
        r"[a-z](?:str|-Str)\.? ?\d",
        rf"(?:{HOUSE})?(?<![\w.-])(?:(?:Alter?|Neuer?|Groser?|Kleiner?|Obere|Untere|Am|An der|Oude|Nieuwe"
        rf"|Korte|Lange|Eerste|Tweede|Sankt|Stora|Norra|Sodra|Ostra|Vastra|Van(?: de[rn]?)?) )?"
        r"(?:[A-Z][a-z]{0,3}\.-)?"
        rf"[A-Za-z][A-Za-z-]{{2,40}}{GLUED} ?{NUMBER}",
        "«Hauptstraße 5, 10115 Berlin»",
        "«Keizersgracht 123, 1015 CJ Amsterdam»",
        "«Parkweg 8, Hinterhaus links, 60313 Mainz»",
        "in der «lindenstraße 4, 50674 köln».",
        "substr 1",
        back=48,
        words=";".join(f"*{ending}" for ending in phrases(ENDINGS)),
        doubtful=r"^(?!.*(?:stras+e|straat|gatan) )[a-z]|str ?\d|[a-z]\d"
        r"|(?:gata|gade|kade|hof|wal|alle|rinne|\b\w{0,6}tie) ",
    ),
    _street(
        rf"[a-z] {TRAILING} \d",
        rf"(?:{HOUSE})?(?<![\w.-])(?:{CAPITAL} ){{1,2}}(?:[a-z]{{4,16}} (?=ut|u\.|ter|koz"
        rf"|kor))?{TRAILING} {NUMBER}",
        "«Berliner Straße 12a»",
        "«Leopoldstr. 154» | «D-80804 München»",
        "«Andrássy út 60»",
        back=48,
        doubtful=r"(?i) (?:ring|tee|gate|tie|pot|sor|al\.|pst|tn) \d",
    ),
    _street(
        r"\b(?:P\.? ?O\.? (?i:box)|Postfach|Postbus|(?i:skr(?:ytka|\.) poczt)|PSC \d|(?:Unit|RR) \d+,? Box)",
        r"(?:P\.? ?O\.? (?i:box)|Postfach|Postbus|(?i:skr(?:ytka|\.) poczt)\S*|(?:PSC"
        r"|Unit|RR) \d+,? Box) (?:nr )?\d{1,6}\b",
        "«P.O. Box 123, Austin, TX 78701»",
    ),
    Rule(
        ("address",),
        _read_before_postcode,
        (
            "zam. «Zalesie Górne 15, 05-540 Zalesie»",
            "«Am Markt 3\n28195 Bremen»",
            "«Pri starom mlyne 4, 075 26 Brusník»",
            "«4 Fox Hollow, Salem, MA 01970»",
            "May 3, 2024 Release",
        ),
        shape=r"(?:, ?|\n *| )\d\d-\d{3} [A-Z]"
        r"|(?:, ?|\n| \x1a )(?:\d{5}|\d{3} \d\d|\d{4}(?: ?[A-Z]{2}|-\d{3})?|[A-Z]{1,2}-\d{4,5})"
        r",? [A-Z][a-z]"
        r"|\b(?:Apt|Suite|Flat|Apartment|lok)\.? \d| m\. \d"
        rf"|, {STATE},? \d{{5}}\b",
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
            "przy «Grunwaldzkiej 17».",
            "jestem na «Zielonej 7/15»",
            "Polska 3, Niemcy 2",
        ),
        shape=rf"\b[A-Z]{_ADJECTIVE} \d",
    ),
    Rule(
        ("address",),
        _read_lower_case,
        ("paczka na «długa 14/3 80-827 gdańsk»", "grupa 2, 50-100 osób"),
        shape=r"\d[a-z]?,? \d\d-\d{3} [a-z]{3}",
    ),
    Rule(
        ("address",),
        _read_located,
        ("She lives at «Hoge Wei 32».", "w «Łodzi (90-368), Piotrkowska 190»", "Meet me at 5 PM"),
        shape=r"\(\d\d-\d{3}\)(?:,| przy)",
        words="""{live,lives,living,lived,reside,resides,residing,located,situated,staying} {at,on};
        meet {me,us} at; moved to; corner of; mieszka{,m,my} {przy,na,w,we}; wohn{e,t} {in der,am};
        habite au; vivo en; demeurant; bytem; woonachtig {aan de,op}; woon {aan de,op}; bor på;
        domicili{o en,ado en,ada en}; residente {in,en,na,em}""",
    ),
)
