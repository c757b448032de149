"""Phone numbers that a label, a verb or an e-mail address beside them gives away."""

from coatcheck.detect.lexicon import any_label, labels
from coatcheck.detect.rule import MASKED, Haystack, Pattern, Rule
from coatcheck.detect.rules.dialling import OTHER_SUBJECT, take_phone
from coatcheck.detect.rules.emails import AT_DOMAIN
from coatcheck.detect.rules.numbers import compact, settled_after
from coatcheck.detect.values import ANSWER, IS, TIGHT

_GAP = Pattern(rf"(?=[^\d{MASKED}]{{0,50}}+\d)\D*?(?=\(?\+? ?\d)(?! )")
_ELSEWHERE = Pattern(r"[A-Za-z/_.-]\Z|=|\n\s*\S")  # in a word, in another setting, or lines later
_MORE_HEADERS = Pattern(r"[,;\t]\w.*\n")  # the number is in the first column, not in the label's
_NEXT = Pattern(r"""(?:["']?(?:[,;]| ?/| or| lub| albo| i| oder| ou)\s{1,20}["']?|","?)(?=[(+\d])""")
_MORE = Pattern(rf"{_NEXT.source}|[ ()./-]{{1,5}}\d")  # another number, or more of this one


def _read_labelled(page: Haystack, label_start: int, label_end: int) -> int | None:
    if settled := settled_after(page, label_end, "phone", _MORE):
        return settled
    view, reached = page.view, None
    label_end += view[label_end : label_end + 1].isdigit() and view[label_end + 1 : label_end + 2] in '":='
    if page.before(label_start, 1) == "i":  # iPhone
        return None
    if not (gap := _GAP.re.match(view, ANSWER.end(view, label_end))) or OTHER_SUBJECT.re.search(gap[0]):
        return None
    start = gap.end()
    tight = TIGHT.re.fullmatch(gap[0])
    if _MORE_HEADERS.re.search(gap[0]) or (not tight and _ELSEWHERE.re.search(gap[0])):
        return None
    while end := take_phone(page, start, len(view), 7 if tight and not reached else 9):
        reached = end
        if (start := _NEXT.end(view, end)) == end:
            break
    return reached


_SPOKEN = Pattern(r"(?i)[a-z]{0,8}(?::? [a-z']{1,12},?){0,5}:? (?=[(+\d])")
_LOCAL = Pattern(r".{0,4}-|\d{3} \d{4}\b")
_PREPOSITION = Pattern(rf"(?i)(?: {IS}| {any_label('called at')}|[:,]|^[a-z]*) \Z")


def _read_spoken(page: Haystack, _: int, verb_end: int) -> int | None:
    if settled := settled_after(page, verb_end, "phone", _MORE):
        return settled
    if (answer := ANSWER.end(page.view, verb_end)) > verb_end:
        return take_phone(page, answer, len(page.view), 9)
    gap = _SPOKEN.re.match(page.view, verb_end)
    if gap and _PREPOSITION.re.search(gap[0]) and not OTHER_SUBJECT.re.search(gap[0]):
        return take_phone(page, gap.end(), len(page.view), 7 if _LOCAL.re.match(page.view, gap.end()) else 8)
    return None


_DIALLED = Pattern(r"(?=[(+]|00?[1-9]|\d{2,4}[ /-]\d\d)[\d ()/.+-]{7,20}\d(?:x\d{1,6})?")
_BEFORE_EMAIL = Pattern(rf"(?:[,;|\t\n] ?|[A-Za-z] |\A)({_DIALLED.source}) ?[,;|\t\n] ?[\w.+-]{{1,64}}\Z")
_AFTER_EMAIL = Pattern(
    rf"[\w.-]{{1,80}}+ ?[,;|\t\n] ?({_DIALLED.source})"
    r"(?= ?[,;|\t\r\n\"]|\.?\Z|\.\s)"
)


def _take_dialled(page: Haystack, start: int, end: int) -> None:
    """A number with only its company for a label must be grouped, or start, as a phone number does."""
    if 8 <= len(compact(page.view[start:end].partition("x")[0])) <= 13 and not OTHER_SUBJECT.behind(
        page.view, start, 14
    ):
        take_phone(page, start, end, 8)


def _read_initialled(page: Haystack, _: int, end: int) -> None:
    if (found := _DIALLED.re.match(page.view, end - 2)) and (
        found[0][0] in "(0" or page.view[end - 4] == ":"
    ):
        _take_dialled(page, *found.span())


def _read_beside_email(page: Haystack, at: int, _: int) -> None:
    view = page.view
    if after := _AFTER_EMAIL.re.match(view, at + 1):
        _take_dialled(page, *after.span(1))
    if _NUMBER_THEN_NAME.re.match(page.before(at, 70)[::-1]) and (
        before := _BEFORE_EMAIL.behind(view, at, 100)
    ):
        _take_dialled(page, *before.span(1))


_NUMBER_THEN_NAME = Pattern(r"[\w.+-]++[ ,;|\t\n]{1,3}\d")  # backwards from the `@`: a cheap first test


def _fill(page: Haystack, start: int, end: int, label: str) -> None:
    if not OTHER_SUBJECT.re.search(label):
        whole, _, decimals = page.view[start:end].partition(".")  # as spreadsheets export a number
        take_phone(page, start, start + len(whole) if decimals in ("0", "00") else end, 7)


RULES = (
    Rule(
        ("phone",),
        _read_initialled,
        ("Ida\nT: «030 12 34 56-7» | M «(0171) 23456»", "M 100 200 300", "F: 1234567890"),
        shape=r"(?:^|[\n|] ?)[TMFP][:.]? [(\d]\d",
    ),
    Rule(
        ("phone", "email"),
        _read_beside_email,
        ("Ida Berg, «35 32 73 65», «ida@corp.test»", "1700000000,«ida@corp.test»,«0236638835»"),
        shape=AT_DOMAIN,
    ),
    Rule(
        ("phone",),
        _read_labelled,
        ("tel. «601234567» lub «602345678»", '"homePhone": "«555 0132»"', "phone bought 2024-01-15"),
        words=labels("phone"),
        fill=_fill,
    ),
    Rule(
        ("phone",),
        _read_spoken,
        ("Call me at «601234567».", "proszę dzwonić pod numer «601234567»", "the call took 123456789 ns"),
        words=labels("calling"),
    ),
)
