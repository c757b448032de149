"""Street addresses of Poland, the rest of the EU, the UK and the US.

The core of an address is a street and a number, known by its word for "street" or by the postcode
after it. A flat, a postcode, a town and a country join it. After a label, a looser shape is enough.
"""

from coatcheck.detect.reading import undisguise
from coatcheck.detect.rule import MASKED, Page, Pattern, Rule, phrases
from coatcheck.detect.rules.literals import is_placeholder
from coatcheck.detect.rules.streets import (
    CAPITAL,
    COUNTRY,
    ENDINGS,
    ENGLISH,
    ESTATE,
    GAP,
    GLUED,
    HOUSE,
    LEADING,
    NAME,
    NUMBER,
    NUMBER_SIGN,
    POLISH,
    POSTCODE,
    TOWN,
    TOWN_WORD,
    TRAILING,
    UNIT,
    UNIT_WORD,
)

_UNITS = Pattern(rf"(?:(?: {TOWN})??\.?{GAP}?(?:{UNIT})){{0,5}}")
_DISTRICT = rf"(?:(?:, {TOWN})? \({TOWN}\)| \d\d?(?: ?- ?{TOWN})?(?=[,;\r\n\"]|\.?\Z|\.\s))?"
_LOCALITY = Pattern(
    rf"\.?{GAP}(?:{POSTCODE}(?:,? {{1,2}}|\n(?=.{{3,30}}(?:\n\n|\n?\Z)))(?:'[st][ -])?{TOWN}{_DISTRICT}|"
    rf"(?:{TOWN}(?: \d\d?)?{GAP}){{1,4}}"
    rf"(?:(?<=[,\n] |[\w,]\n){POSTCODE} {TOWN}(?=[.,;\r\n\"]|\Z)|{POSTCODE})"
    rf"(?! [a-z]+ \d)"
    rf"|(?:\d\d-\d{{3}}|\d{{5}}) [a-z]{{3,20}}(?=[.,\n]|\Z)"
    rf"|{POSTCODE}(?=[.,]|\s*\n|\Z)|(?:{TOWN}{GAP}){{1,3}}?{COUNTRY}\b)"
)
_NO_YEAR = r"(?!(?:19|20)\d\d [A-Z][a-z])"
# A few words of any kind between a street and its postcode: a floor, a wing, a district.
_BRIDGE = Pattern(
    rf"(?:\.?[ ,]{{1,2}}[\w.'/#\x1a-]{{1,15}}+){{1,5}}?(?=, {_NO_YEAR}{POSTCODE} [A-Z]"
    rf"|, {TOWN},? [A-Z]{{2}} \d{{5}})"
)
_TOWN_AFTER_UNIT = Pattern(rf"{GAP}(?:jud\. )?{TOWN}(?:, (?:jud\. )?{TOWN})?")
_AFTER_POSTCODE = Pattern(rf"(?:(?<=, \d{{4}})|(?<=, \d{{5}}))(?<!, (?:19|20)\d\d) {TOWN}")
_CROSSING = Pattern(rf" (?:and|&) {NAME}")
_BARE_TOWN = Pattern(rf"\.?, {TOWN}(?:, [A-Z]{{2}}\b)?(?=[.,;)\"\r\n]|\Z)")
_ITS_COUNTRY = Pattern(rf"{GAP}{COUNTRY}\b")
_BEFORE = Pattern(
    rf"(?:\b{POSTCODE} {TOWN}(?:, ?|\n)|\b{ESTATE} {NAME}, (?:(?:{UNIT}),? )?|(?:{UNIT}),? (?:{TOWN}, )?"
    rf"|{HOUSE})\Z"
)
_NEXT_COLUMN = Pattern(rf" [|/] ({POSTCODE} {TOWN})")
_COMMENT = Pattern(r"(?m)^[ \t\d]*(?:/?\*|#|//|;|--|%)[^\n]*\Z")
_LICENCE = Pattern(r"Public[\s*#/;%-]+License|Software[\s*#/;%-]+Foundation")


def _in_a_licence(page: Page, at: int) -> bool:
    """Every file of a project repeats the address in its licence notice."""
    before = page.before(at, 400)
    return bool(_LICENCE.re.search(before) and ("Foundation" in before[-60:] or _COMMENT.re.search(before)))


def _canonical(page: Page, start: int, end: int) -> str:
    return " ".join(undisguise(page.plain[start:end]).lower().split())


def _extend(view: str, end: int) -> tuple[int, bool]:
    """The end of the address whose street ends at `end`, and whether it has a postcode."""
    unit_end = _UNITS.end(view, end)
    located = _LOCALITY.end(view, unit_end)
    if located == end:  # what read as a house number may be the postcode
        located = _AFTER_POSTCODE.end(view, end)
    if located == unit_end and (bridge := _BRIDGE.end(view, unit_end)) > unit_end:
        located = _LOCALITY.end(view, bridge)
    town = (_TOWN_AFTER_UNIT if unit_end > end else _BARE_TOWN).end(view, unit_end)
    return _ITS_COUNTRY.end(view, located if located > unit_end else town), located > unit_end


def _mark(page: Page, start: int, end: int, evident: bool = True) -> int:
    if page.before(start, 1) in ", \n" and (
        before := _BEFORE.re.search(page.view, max(0, start - 48), start)
    ):
        taken = any(first <= before.start() < last for first, last, *_ in page.marks[-4:])
        start = start if taken else before.start()
    if _in_a_licence(page, start):
        return end
    if town := _NEXT_COLUMN.re.match(page.view, end):  # marked apart, so that a table keeps its columns
        page.mark(*town.span(1), "address", _canonical(page, *town.span(1)))
    if page.before(start, 10) == "corner of ":
        end = _CROSSING.end(page.view, end)
    return page.mark(start, end, "address", _canonical(page, start, end), evident)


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
        end, located = _extend(view, found.end())
        if doubtful and not located and doubt.re.search(found[0]):
            introduced = _PREPOSITION.re.search(view, max(0, found.start() - 12), found.start())
            if not introduced or (
                found[0].islower()
                and not _UNITS.end(view, found.end()) > found.end()
                and not _SURE.re.search(found[0])
            ):
                return None
        return _mark(page, found.start(), end)

    return Rule(("address",), read, examples, shape=cue, words=words)


_PREPOSITION = Pattern(r"(?i)(?:\b(?:at|on|to|is|przy|na|au|en|in|em)|(?:address|adres\w*):?) \Z")
_NUMBER_NEXT = Pattern(r"\D? ?\d")
_SURE = Pattern(r"\b(?:street|avenue|road|rue|calle|rua|ulic.)\b")
_QUOTED = rf'(?:{NAME} )?"{NAME}"'
_NOT_A_POSTCODE = rf"(?!\d{{4,5}} {TOWN_WORD}(?! ?\.? ?\d))"
_COMPASS = r"(?:[NSEW]|[NS][EW]|North|South|East|West)\b"
_LOWER_NAME = r"[a-z]{3,20}(?: [a-z]{2,20}){0,2}"

_LABELLED = Pattern(
    r"(?i)[a-z]{0,4}(?:[ _-]?(?:line)?[ _]?\d(?=\W))?(?:,? (?!is|to|table)[a-z]{1,18}){0,3}?"
    r"(?:[\"'*]{0,2} ?[:=>|]\**|,? (?:is|to|jest|at|w|we|ist|est|es)\b:?|(?<=zam)\.|(?<=adresem)|"
    r"(?<=adres)|(?<=adresa|osoite|morada))\s{0,8}[\"']?"
)
_LINE = Pattern(rf"[^\n\r\"<>|;{{}}\[\]=(){MASKED}]{{4,160}}")
_SENTENCE_END = Pattern(
    r"(?<=[\w]{4})[.?!](?: |\Z)|[?!]|(?<=\d)\. [A-Z][a-z]* [a-z]|,? (?:and|but|so|or|oraz|NIP|PESEL"
    r"|REGON|tel|phone|e-?mail|legitym\w+)\b|,? [\w-]+:|'(?:,|\Z)"
)
_LOOSE = Pattern(
    rf"(?:\d{{1,6}}[A-Za-z]?,? ){{1,2}}[A-Za-z][A-Za-z'.-]+ [A-Za-z].*|\d{{1,5}} [A-Z][a-z]{{3,}}.*"
    rf"|(?:[A-Za-z][A-Za-z'.-]*,? ){{1,5}}{NUMBER}(?:[,.].*| [A-Z\d].*| {UNIT_WORD}.*)?"
    rf"|{POSTCODE} [A-Z].*\d.*|[A-Z].*(?:\d|,).*, {POSTCODE}(?:,? [A-Z].*)?"
)
_TECHNICAL = Pattern(
    r"(?i)0x|\b0\b|\d\.\d+\.\d|@|_|://|\b(?:ip|ipv[46]|mac|port|bits?|bytes?|memory|line|page|range|e-?mail"
    r"|must|should|not|per|either|of|the|is)\b"
)
_OTHER_ADDRESS = Pattern(
    r"(?i)(?:\b|_)(?:ip|ipv\d|mac|e?-?mail|web|url|memory|base|virtual|server|host|remote|local|bind"
    r"|wallet|contract)[ _-]?\Z"
)
_STREET_FIELD = Pattern(r"(?i)street|ulic[ae]|stra[sz]+e|straat|calle|line.?\d|addr\w*?.?\d")
_WORDS_AND_NUMBERS = Pattern(r"[A-Za-z\d][A-Za-z\d\s,.'/#()-]{3,200}")
_NOT_A_PLACE = Pattern(r"(?i).*(?:id|type|name|count|format|family|label|description|state|city|country)")


def _read_labelled(page: Page, start: int, end: int) -> int | None:
    view = page.view
    if not (link := _LABELLED.re.match(view, end)) or not (line := _LINE.re.match(view, link.end())):
        return None
    if _OTHER_ADDRESS.re.search(view, max(0, start - 10), start) or _TECHNICAL.re.search(
        link[0].replace("_", "").replace(" is", "")
    ):
        return None
    first, last = line.span()
    if view[first - 1] == view[last : last + 1] == '"':
        _fill(page, first, last, view[start : link.end()].rstrip("\"':= \t\n"))
        return last
    if stop := _SENTENCE_END.re.search(view, first, last):
        last = stop.start()
    last = first + len(view[first:last].rstrip(" ,.'"))
    if not _LOOSE.re.fullmatch(view, first, last) or _TECHNICAL.re.search(view, first, last):
        return None
    return _mark(page, first, _extend(view, last)[0], evident=False)


def _fill(page: Page, start: int, end: int, label: str) -> None:
    text = page.view[start:end]
    if not _WORDS_AND_NUMBERS.re.fullmatch(text) or is_placeholder(text) or _NOT_A_PLACE.re.fullmatch(label):
        return
    numbered = any(map(str.isdigit, text)) and " " in text
    if (numbered or (_STREET_FIELD.re.search(label) and text.istitle())) and not (
        _TECHNICAL.re.search(text) and not text.istitle()
    ):
        page.mark(start, end, "address", _canonical(page, start, end))


_BARE_STREET = (
    rf"(?![A-Z]{{1,3}} \d)(?:{HOUSE})?{NAME}(?: {TRAILING})?(?!\n){NUMBER_SIGN}{NUMBER}|{HOUSE}{NAME}"
)
_LINE_BEFORE = Pattern(
    rf"(?<![\w.-])(?=[A-Z\d])({_BARE_STREET})\.?(?:{GAP}(?:{UNIT})){{0,4}}(?:{GAP}{TOWN}){{0,2}}{GAP}\Z"
)
# Many languages write all but a street's first word in lower case.
_WORDS_BEFORE = Pattern(
    rf"(?:(?<=[\n\"])|(?<=[,:.] )|\A)({CAPITAL}(?: (?:[A-Za-z][a-z'-]{{0,20}}\.?|\d\d?\.)){{1,3}} {NUMBER})"
    rf"(?:, ?|\n)\Z"
)
_TOWN_FIRST = Pattern(rf"{POSTCODE} {TOWN},? (?:{NAME} )?{NUMBER}(?! [a-z]{{4}})")
_SURE_POSTCODE = Pattern(r"(?:\d\d-\d{3}|\d{5}|\d{3} \d\d|\d{4} ?[A-Z]{2}|\d{4}-\d{3}) [A-Z]")
_DATED = Pattern(r"\d\d?\. ")
_UNIT_FIRST = Pattern(UNIT)
_PLACE = Pattern(rf" ({_BARE_STREET})")


def _read_before_postcode(page: Page, start: int, end: int) -> int | None:
    """An address with no word for "street": a village and a number, then a flat or a postcode."""
    view = page.view
    start += len(view[start:end]) - len(view[start:end].lstrip(", \n\x1a"))
    street = _LINE_BEFORE.re.search(view, max(0, start - 120), start)
    if _SURE_POSTCODE.re.match(view, start) and (
        longer := _WORDS_BEFORE.re.search(view, max(0, start - 60), start)
    ):
        street = street if street and not _DATED.re.match(street[1]) else longer
    if not street or _HEADING.re.match(street[1]):
        return None
    last, located = _extend(view, street.end(1))
    return (
        _mark(page, street.start(), last)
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
    return _mark(page, house.start(), end) if house else None


def _read_after_postcode(page: Page, start: int, _: int) -> int | None:
    """A Polish address that starts with its postcode."""
    if page.marks and page.marks[-1][1] > start:  # it ends an address that is already marked
        return None
    found = _TOWN_FIRST.re.match(page.view, start)
    return _mark(page, start, _UNITS.end(page.view, found.end())) if found else None


def _read_located(page: Page, _: int, end: int) -> int | None:
    """A name and a number after words such as "lives at"."""
    street = _PLACE.re.match(page.view, end)
    if not street or _HEADING.re.match(street[1]):
        return None
    return _mark(page, street.start(1), _extend(page.view, street.end())[0], evident=False)


_HEADING = Pattern(
    r"(?:\d+ )?(?:Jan|Feb|Mar|Apr|May|June?|July?|Aug|Sept?|Oct|Nov|Dec|January|February|March|April"
    r"|August|September|October"
    r"|November|December|Copyright|Version|Python|Vol|Volume|Chapter|Section|Page|Table|Figure|RFC|ISO"
    r"|No|Step|Line|[AP]M|UTC|Windows|Ubuntu|Port|Level|Test)\b"
)

RULES = (
    _street(
        rf"\b{POLISH}(?:\s|\b)(?:\"?[A-Z\d]|[a-z]{{1,5}}\. ?[A-Z])|\b[Uu]l\. [a-z]",
        rf"(?<!et )(?<![./(])(?!(?:os|pl)\.[A-Z]\w*,|os\.[A-Z_]{{2}}){POLISH}(?:(?<=\.)\s?|\s)(?:{NAME}"
        rf"|{_QUOTED}|"
        rf"(?<=[Uu]l\. ){_LOWER_NAME}){NUMBER_SIGN}{NUMBER}|Ryn(?:ek|ku) {NUMBER}",
        "przy «ul. Długiej 12/4, 00-238 Warszawa», NIP",
        "«al. Jana Pawła II 43 m. 4» w Warszawie",
        "«31-120 Kraków, os. 3 Maja 7a»",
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
        "I live at «12 elm street».",
        "the 3 best way to close",
        back=6,
        doubtful=r"^\S+ (?:\d+ )?[a-z]"
        r"|(?i:\b(?:close|row|walk|way|place|drive|court|square|circle|pl|dr|ct|hill|trail|sq|ln))\Z",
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
        rf"(?:{HOUSE})?(?<![\w.-])(?:{CAPITAL} ){{1,2}}(?:[a-z]{{4,12}} (?=ut))?{TRAILING} {NUMBER}",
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
        r"|\b(?:Apt|Suite|Flat|Apartment|lok)\.? \d| m\. \d|, [A-Z]{2},? \d{5}\b",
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
        _read_located,
        ("She lives at «Hoge Wei 32».", "Meet me at 5 PM"),
        words="""{live,lives,living,lived,reside,resides,residing,located,situated,staying} {at,on};
        meet {me,us} at; moved to; corner of; mieszka{,m,my} {przy,na,w,we}; wohn{e,t} {in der,am};
        habite au; vivo en; demeurant; bytem; woonachtig {aan de,op}; woon {aan de,op}; bor på;
        domicili{o en,ado en,ada en}; residente {in,en,na,em}""",
    ),
    Rule(
        ("address",),
        _read_labelled,
        (
            "Adres zamieszkania: «Wólka 12»",
            '{"address1": "«975 Sunset»"}',
            "My address is «5 Kestrel Rise».",
            "IP address: 10.0.0.1",
            "address = 5 * size",
        ),
        words="""address; addresses; addr; street; adres{,u,em,ie,se,sa,ss,as,e}; zam; zamieszka*;
        zameldowan*; siedzib{a,ą,y}; ulica; anschrift; {liefer,rechnungs,wohn}{adresse,anschrift}; wohnhaft;
        strasse; straße; domicil{e,io,iu}; dirección; indirizzo; residenza; morada; endereço; bydliště;
        bydlisko; lakcím; cím; osoite; aadress; naslov; διεύθυνση; адрес; indirizz; seoladh;
        {ship,deliver,bill} to; trval{ý,é} {pobyt,bydliště}; sídlo; székhely*; *lakcím; lakóhely; elukoht;
        {leverans,faktura,post,gatu}adress{,e}; {woon,aflever,bezoek,factuur}adres; {katu,toimitus}osoite;
        sede legale; siège social; prebivali{šte,šče}; dzīvesvieta; gyvenamoji vieta; ulice; straat; calle;
        rue; utca; strada; gatuadress""",
        fill=_fill,
    ),
)
