"""After a label, a key or a column's header, a name and a number are enough for an address."""

from coatcheck.detect.lexicon import labels
from coatcheck.detect.rule import MASKED, Haystack, Pattern, Rule
from coatcheck.detect.rules.literals import is_placeholder
from coatcheck.detect.rules.localities import extend, mark_address
from coatcheck.detect.rules.streets import NUMBER, POSTCODE, UNIT_WORD
from coatcheck.detect.values import ANSWER, assigned

_LABELLED = Pattern(
    r"(?i)(?:_name|[a-z]{0,4})(?:[ _-]?(?:line)?[ _]?\d(?=\W))?(?:,? (?!is|to|table)[a-z]{1,18}){0,3}?"
    r"(?:(?:(?<=zam)\.)?[\"'*]{0,2} ?[:=>|]\**|,? (?:is|to|jest|at|w|we|ist|est|es)\b:?|(?<=zam)\.|"
    r"(?<=adresem)|(?<=adres)|(?<=adresa|osoite|morada))\s{0,8}[\"']?"
)
_LINE = Pattern(rf"[^\n\r\"<>|;{{}}\[\]=(){MASKED}]{{4,160}}")
_SENTENCE_END = Pattern(
    r"(?<=[\w]{4})[.?!](?: |\Z)|[?!]|(?<=\d)\. [A-Z][a-z]* [a-z]|,? (?:and|but|so|or|oraz|NIP|PESEL"
    r"|from|since|until|starting|effective|please|REGON|tel|phone|e-?mail|legitym\w+)\b"
    r"|,? [\w-]+[:=]|'(?:,|\Z)"
)
_DIGIT = Pattern(r"\d")
_LOOSE = Pattern(
    rf"(?:\d{{1,6}}[A-Za-z]?,? ){{1,2}}(?:[A-Za-z][A-Za-z'.-]+|[NSEWnsew]) [A-Za-z].*"
    r"|\d{1,5} [A-Z][a-z]{3,}.*"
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
_STREET_FIELD = Pattern(
    r"(?i)street|strt|thoroughfare|ulic[ae]|stra[sz]+e|straat|calle|line.?\d|add?r\w*?.?(?:\d|line)|\A(?:rue|ulice|utca)\Z"
)
_WORDS_AND_NUMBERS = Pattern(r"[A-Za-z\d][A-Za-z\d\s,.'/#()-]{3,200}")
_PROPER = Pattern(r"(?:[a-z]{1,5}\.? )?[A-Z][A-Za-z.' -]+\Z")
_NOT_A_PLACE = Pattern(
    r"(?i).*(?:id|type|(?<!street)(?<!street.)name|count|format|family|label|description|state|city|country)"
)


def _read_labelled(page: Haystack, start: int, end: int) -> int | None:
    view = page.view
    link = _LABELLED.re.match(view, end) or ANSWER.re.match(view, end)
    if not link or not (line := _LINE.re.match(view, link.end())) or _OTHER_ADDRESS.behind(view, start, 10):
        return None
    if link.re is _LABELLED.re and _TECHNICAL.re.search(link[0].replace("_", "").replace(" is", "")):
        return None
    first, last = line.span()
    if view[first - 1] == view[last : last + 1] == '"':
        _fill(page, first, last, view[start : link.end()].rstrip("\"':= \t\n"))
        return last
    if not _DIGIT.re.search(view, first, min(last, first + 100)):
        return None
    if stop := _SENTENCE_END.re.search(view, first, last + view.startswith("=", last)):
        last = stop.start()
    last = first + len(view[first:last].rstrip(" ,.'"))
    if not _LOOSE.re.fullmatch(view, first, last) or _TECHNICAL.re.search(view, first, last):
        return None
    return mark_address(page, first, extend(view, last)[0], by_shape=False)


def _fill(page: Haystack, start: int, end: int, label: str) -> None:
    text = page.view[start:end]
    if not _WORDS_AND_NUMBERS.re.fullmatch(text) or is_placeholder(text) or _NOT_A_PLACE.re.fullmatch(label):
        return
    numbered = any(map(str.isdigit, text)) and " " in text
    if (numbered or (_STREET_FIELD.re.search(label) and _PROPER.re.match(text))) and not (
        _TECHNICAL.re.search(text) and not text.istitle()
    ):
        page.add_words(start, end, "address")


_PART = Pattern(r"(?=.{0,4}\d)[A-Za-z\d]{1,7}(?:[ /-][A-Za-z\d]{1,4})?")


def _fill_part(page: Haystack, start: int, end: int, label: str) -> None:
    if _PART.re.fullmatch(page.view, start, end):
        page.companions.append((start, end, "address", page.view[start:end].lower(), False, page.rule, label))


def _read_part(page: Haystack, start: int, end: int) -> None:
    if value := assigned(page, end):
        _fill_part(
            page, value.start, value.end if value.quote else _PART.end(page.view, value.start), page.label
        )


RULES = (
    Rule(
        ("address",),
        _read_part,
        ('{"street": "«Kestrel Rise»", "house_number": "«5»", "zip": "«01970»"}', '{"zip": "01970"}'),
        words=labels("address part"),
        fill=_fill_part,
    ),
    Rule(
        ("address",),
        _read_labelled,
        (
            "Adres zamieszkania: «Wólka 12»",
            "Zam.: «Wola Mała 114, gm. Czarna»",
            '{"address1": "«975 Sunset»"}',
            "My address is «5 Kestrel Rise».",
            "Agent: And your address?\n[10:02] Ann: sure, «14 mill view apt 2, salem ma 01970»",
            "IP address: 10.0.0.1",
            "address = 5 * size",
        ),
        words=labels("address"),
        fill=_fill,
    ),
)
