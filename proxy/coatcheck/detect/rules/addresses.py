"""Addresses of Poland, the rest of the EU, the UK and the US that have a word for "street"."""

from coatcheck.detect.rule import Haystack, Pattern, Rule, phrases
from coatcheck.detect.rules.localities import UNITS, extend, mark_address
from coatcheck.detect.rules.streets import (
    CAPITAL,
    ENDINGS,
    ENGLISH,
    GLUED,
    HOUSE,
    LEADING,
    NAME,
    NUMBER,
    NUMBER_SIGN,
    POLISH,
    TOWN_WORD,
    TRAILING,
)

_PREPOSITION = Pattern(r"(?i)(?:\b(?:at|on|to|is|przy|na|au|en|in|em)|(?:address|adres\w*):?) \Z")
_NUMBER_NEXT = Pattern(r"\D? ?\d")
_SURE = Pattern(r"\b(?:street|avenue|road|rue|calle|rua|ulic.)\b")
_QUOTED = rf'(?:{NAME} )?"{NAME}"'
_NOT_A_POSTCODE = rf"(?!\d{{4,5}} {TOWN_WORD}(?! ?\.? ?\d))"
_COMPASS = r"(?:[NSEW]|[NS][EW]|North|South|East|West)\b"
_LOWER_NAME = r"[a-z]{3,20}(?: [a-z]{2,20}){0,2}"

_WORD_START = Pattern(r"\b\w")


def _street(
    cue: str, pattern: str, *examples: str, back: int = 0, doubtful: str = "", words: str = ""
) -> Rule:
    """`pattern` is a street with its number, starting at most `back` characters before `cue`.

    One that also matches `doubtful` could be other prose, and needs a postcode or a preposition.
    """
    whole, doubt = Pattern(pattern), Pattern(doubtful)

    def read(page: Haystack, cue_start: int, cue_end: int) -> int | None:
        view = page.view
        if words and not _NUMBER_NEXT.re.match(view, cue_end - 1):
            return None
        words_before = _WORD_START.re.finditer(
            view, cue_start - page.reach(whole, cue_start, back), cue_start + 1
        )
        streets = (whole.re.match(view, word.start(), cue_end + 120) for word in words_before)
        if not (found := next((street for street in streets if street and street.end() > cue_start), None)):
            return None
        end, located = extend(view, found.end())
        if doubtful and not located and doubt.re.search(found[0]):
            introduced = _PREPOSITION.behind(view, found.start(), 12)
            flat = UNITS.end(view, found.end()) > found.end()
            plain = found[0].islower() and not (flat or _SURE.re.search(found[0]))
            if plain or not (introduced or (flat and found[0].startswith("str. "))):
                return None
        return mark_address(page, found.start(), end)

    return Rule(("address",), read, examples, shape=cue, words=words)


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
        r"|\d{1,3}(?i:st|nd|rd|th)) ){1,4}(?=[A-Z]"
        rf"|street|road|avenue)|(?:[a-z]{{3,15}} ){{1,2}})"
        rf"{ENGLISH}(?![\w(=:-])(?:\.? {_COMPASS})?",
        "«221B Baker Street, London NW1 6XE»",
        "«1600 Pennsylvania Ave NW, Suite 4\nWashington, DC 20500»",
        "«Flat 2, 18 Cromwell Gdns, London W6 7RE»",
        "LOCATION:«12 Elm Street\\, Salem\\, MA 01970»",
        "I live at «12 elm street».",
        "the 3 best way to close",
        back=6,
        doubtful=r"^\S+ (?:\d+ )?[a-z]"
        r"|(?i:\b(?:close|row|walk|way|place|drive|court|square|circle|pl|dr|ct|hill|gate|trail|sq|ln"
        r"|rise|heights|ridge|crossing|loop|cl))\Z",
    ),
    _street(
        r"\b\d{2,5} [NSEW]\.? [A-Z][a-z]{2}", rf"{HOUSE}[NSEW]\.? {NAME}", "at «4410 W Addison»", doubtful="."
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
        rf"[a-z] (?:{TRAILING} \d|\d+ St\b)",
        rf"(?:{HOUSE})?(?<![\w.-])(?:(?:{CAPITAL} ){{1,2}}(?:[a-z]{{4,16}} (?=ut|u\.|ter|koz"
        rf"|kor))?{TRAILING} {NUMBER}|(?=[A-Z]){NAME} {NUMBER} St\b(?!\.? [A-Z]))",
        "on «Hoge Wei 32 St», not in Saints 3 St. Paul",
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
)
