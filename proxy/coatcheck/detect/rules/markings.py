"""A document under a confidentiality marking is sealed whole, from the marking's paragraph on."""

from coatcheck.detect.rule import LINE_NUMBER, MASKED, Page, Pattern, Rule

_GRADE = (
    r"(?:(?:strictly|highly|company|private (?:and|&)|privileged (?:and|&)|proprietary (?:and|&)|scisle"
    r"|streng|dokument|informacj[ae]) )?"
    r"(?:confidential|poufn[eya]|tajne|zastrzezone|top secret|vertraulich|confidentiel|confidencial"
    r"|vertrouwelijk"
    r"|tajemnica przedsiebiorstwa|(?:for )?internal use only|(?:tylko )?do uzytku (?:wewnetrznego"
    r"|sluzbowego))"
    r"(?: (?:and|&) (?:proprietary|privileged))?"
)
# A marking has a line to itself, but for decoration, a field's name or a few words that go with it.
_MARKING = Pattern(
    rf"(?i)(?:{LINE_NUMBER})?(?P<open>[ \t#*=_\[(<!~-]{{0,60}}|<\w{{1,6}}>)"
    r"(?P<field>(?:classification|sensitivity|klauzula(?: tajnosci)?|klasyfikacja|marking)\W{1,4})?"
    rf"(?P<owner>[\w&.]{{2,20}} (?:- )?)??(?P<grade>{_GRADE})"
    r"(?P<rest>(?: ?[-:/|,\]] ?| (?=document|memo|draft|report"
    r"|information\W*\n))[^\n\"]{0,200}?)?[ \t#*=_\])>!~.-]{0,60}(?:</\w{1,6}>)?(?=\r?\n|\"|\Z)"
)
_WARNING = Pattern(r"(?i)\W*(?:do not|not for|internal|nie |tylko|wylacznie|draft|attorney)")
_SOURCE_CODE = Pattern(
    rf"(?m)^(?:{LINE_NUMBER})?"
    r"(?:import [\w{*\"]|from [\w.]+ import |#include|#!/|package [\w.]+;?$"
    r"|using [\w.]+;|def \w+\(|class \w+[:( ]"
    r"|func \w|function \w+\(|(?:const|let|var) \w+ =| ?\*/)"
)
_FOOTER = Pattern(
    r"(?i)\W*(?:notice\W+)?(?:this|the information (?:contained )?in this|the contents? of this|ta"
    r"|niniejsza|tresc tej) (?:e-?mail|message|communication"
    r"|transmission|wiadomos)|[^\n]{0,400}(?:intended (?:only |solely )?(?:for|recipient)|received this"
    r"|jestes (?:jej )?adresatem)"
)
_WORDS = Pattern(r"(?:\W+\w+){4}")
_JSON_START = Pattern(r'(?:[\[,:{]|\A)\s{0,40}"\Z')


def _line_start(page: Page, at: int) -> int:
    floor = max(0, at - 100)
    line = page.view.rfind("\n", floor, at) + 1
    quote = page.view.rfind('"', floor, at) + 1
    return (
        quote
        if quote > line and _JSON_START.re.search(page.view, max(0, quote - 42), quote)
        else max(line, floor)
    )


def _read(page: Page, cue: int, _: int) -> int | None:
    view = page.view
    start = _line_start(page, cue)
    if not page.sealing or not (marking := _MARKING.re.match(view, start)) or marking.end("grade") < cue:
        return None
    shouted, rest = marking["grade"].isupper(), marking["rest"] or ""
    decorated = marking["open"].strip(" \t-") and not rest
    heading = marking["grade"][0].isupper() and (
        decorated or _WARNING.re.match(rest) or not (rest or marking["open"])
    )
    if not (shouted or marking["field"] or heading) or (
        marking["owner"] and not marking["owner"][0].isupper()
    ):
        return None
    end = page.string_end(cue)
    body = marking.end("grade")
    if _FOOTER.re.match(view, body, end) or _SOURCE_CODE.re.search(
        view, max(0, start - 400), min(end, body + 3000)
    ):
        return marking.end()
    if not _WORDS.re.match(view, body, min(end, body + 400)) or view[marking.end() : end].lstrip().startswith(
        MASKED
    ):
        return marking.end()
    return page.mark(start, start + len(view[start:end].rstrip()), "confidential", evident=True)


RULES = (
    Rule(
        ("confidential",),
        _read,
        (
            "Summarise:\n«CONFIDENTIAL\nWe will buy the rival firm in May.»\n",
            '{"doc": "«*** POUFNE ***\\nPlan zwolnień na rok przyszły.»", "n": 1}',
            "«Classification: Confidential\n\nThe board met on Monday.»",
            "Please keep this confidential, as we agreed last week.",
            "# CONFIDENTIAL\n# Copyright Acme, all rights reserved\nimport os\n",
            "Bye\n\nCONFIDENTIAL: This e-mail is meant for its addressee alone.",
        ),
        words="""confidential; poufn{e,y,a}; tajne; zastrzeżone; top secret; vertraulich; confidentiel;
        confidencial; vertrouwelijk; tajemnica przedsiębiorstwa; internal use only;
        do użytku {wewnętrznego,służbowego}""",
    ),
)
