"""Numbers after a label that no rule lists. A checksum counts there only with a second sign."""

import re
from collections.abc import Callable, Sequence

from coatcheck.detect.lexicon import any_label
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.dialling import QUANTITY, in_use
from coatcheck.detect.rules.numbers import canonical, passes_by_chance, stands_alone, valid

_POLISH_LETTER = re.compile("[ąęłńśźżĄĘŁŃŚŹŻ]")
_MOBILE = Pattern(r"(?:45|5[0137]|6[069]|7[2389]|88)\d{7}")
_IN_POLISH = (("phone", lambda number: bool(_MOBILE.re.fullmatch(number))), ("tax_id", valid("pl.nip")))
_IN_A_MEMO = (("phone", lambda number: bool(in_use(1).fullmatch(number))),)
_AFTER_INITIALS = (
    ("national_id", valid("hr.oib", "nl.bsn", "ro.cnp", "bg.egn", "si.emso", "gr.amka", "es.dni")),
    ("tax_id", valid("pl.nip", "pl.regon", "it.iva", "pt.nif", "de.idnr", "gr.vat")),
)
# These have a date, an office's code or a rule for their digits as well, so few other numbers pass.
_AFTER_A_COLON = (("national_id", valid("ro.cnp")), ("tax_id", valid("it.iva", "de.idnr")))

_MEMO = Pattern(rf"(?i:\b{any_label('memo')}\b)[^\n<]*\Z")
_INITIALS = Pattern(r"\b(?:[A-Z]\.){2,4}(?: n[or]?\.?)?:? \Z")
_OTHER_SUBJECT = Pattern(
    r"(?i)(?:\b(?:id|nr|numer\w*|kod\w*|krs|bdo|ean|isbn|imei|sku|ref\w*|s\.a|s\.c|seed|size|time\w*|order"
    r"|(?:zamow|faktur|przesyl|paczk|spraw|umow|polis|zglosz|zlecen|transak|seryjn|klient|rezerw|parti"
    r"|kwot|sum|wynos|licz|wynik|rozmiar|warto|identyf|dokument|produkt|katalog|wnios|sygnat"
    r"|bilet)\w*)\b|_)"
    r"[^\d\n,;]{0,24}\Z"
)
# After a common noun or a verb, a number is that thing's own. One that stands for a person or a firm
# follows a name, a small word or a colon, or is in a sentence about getting in touch or about a firm.
_ABOUT_SOMEONE = Pattern(
    r"(?:\b(?:o|na|pod|to|lub|albo|mam)|[\w,] [A-Z][A-Za-z]+,?|[.:)]) \Z"
    r"|(?i:\b(?:blik|firm|spolk|kontrahent|podat|dane|fv|nabywc|sprzedawc|pisz|napis)\w*)[^\d.\n,]{0,24}\Z"
)


def _read(page: Haystack, _: int, end: int) -> int | None:
    view = page.view
    start = view.rindex(" ", 0, end) + 1
    first = start + (view[start] == "(")
    schemes: Sequence[tuple[str, Callable[[str], bool]]]
    if _INITIALS.behind(view, start, 16):
        schemes = _AFTER_INITIALS
    elif end - first < 11 and _POLISH_LETTER.search(page.plain, max(0, start - 120), end + 120):
        schemes = _IN_POLISH if _ABOUT_SOMEONE.behind(view, start, 50) else ()
    elif end - first == 10 and _MEMO.behind(view, start, 80):
        schemes = _IN_A_MEMO
    elif view[start - 2] == ":" and end - start > 10:
        schemes = _AFTER_A_COLON
    else:
        return None
    if (
        _OTHER_SUBJECT.behind(view, start, 40)
        or QUANTITY.re.match(view, end)
        or view[end : end + 1] == "/"
        or not stands_alone(page, first, end)
    ):
        return None
    number = view[first:end]
    for kind, check in schemes:
        if check(number) and not passes_by_chance(page, first, end, check):
            page.guesses.append((first, end, kind, canonical(kind, number), False, page.rule, ""))
            return end
    return None


RULES = (
    Rule(
        ("national_id", "tax_id", "phone"),
        _read,
        (
            "O.I.B. «33392005961»",
            "Kennziffer: «36574261809»",
            "wyślij fv na «1234563218», a blik na «512887340»",
            "wysłano zamówienie 1234563218",
            "Opłata 512887340 zł",
            "Błąd dotyczy rekordu 512887340, a licznik pokazał 1234563218",
            "<MEMO>POS JOES PIZZA «2065550171» WA<MEMO>WIRE REF 2065550171",
            "took 1234563218",
        ),
        # Unix times, which start with 13 to 17, are left out: logs are full of them.
        shape=r"[A-Za-z][.,:)]{0,2} \(?"
        r"(?:[02-9]\d{8,10}|1[0-2]\d{7,9}|1[3-9]\d{7}(?:\d\d)?|(?:[256]\d|1[089])\d{11})\b",
    ),
)
