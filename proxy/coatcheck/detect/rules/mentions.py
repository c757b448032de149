"""A secret's name and its value with no sign between them: a flag, a call, a directive or a sentence."""

from coatcheck.detect.lexicon import any_label
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.literals import is_code, is_random
from coatcheck.detect.rules.names import Strength
from coatcheck.detect.rules.secret_values import DESCRIPTIVE, PLAIN_WORDS, is_literal, is_mixed, trimmed_end
from coatcheck.detect.values import ANSWER, IS, value_at

_ARGUMENT = Pattern(r"""["']\s*,\s*(?=["'])|\(@?(?=["'])|[ \t]*(?=["'])""")
_SPOKEN = Pattern(
    rf"(?i)(?: {any_label('for')}(?: [\w.@'\"-]{{1,30}}(?!(?<=\.) (?-i:[A-Z]))){{1,4}}?| api| dostepu"
    r"| administratora| uzytkownika)?"
    rf"(?:'s |(?: (?:{IS}|{any_label('becomes')}|-)){{1,3}}:?\s|:(?!//))\s{{0,3}}"
)
_SETTER = Pattern(r"""(?i)(?:set|put|add|define|env|environ\.get|getProperty|header)\w*\( ?["'][\w.]*\Z""")
_ONLY_A_PASSWORD = Pattern(r" (?:- |is \S{0,20}\d|[A-Za-z]{4,}\d+\S?(?:\n|\Z))")
_WORDED = Pattern(r"(?:[A-Z][a-z]{2,}){2}\Z")
_NEXT_ARGUMENT = Pattern(r"\r?\n[ \t]+(?:- )?(?=[^\s:]++(?:\r?\n|\Z))")  # where each has a line of its own
_SPACE = Pattern(r"[ \t]+")
_OWNED = Pattern(r"(?i)\b(?:my|our|his|her|moje|nasze|wi-?fi|admin|root|new|nowe) (?:\w+ ){0,2}\Z")
_SENTENCE_ENDS = Pattern(r"[.,;]?[ \t]*(?:\r?\n|\Z|\")|[.,;] ")
_STRUNG = Pattern(r"[A-Za-z]{3,}(?:-[A-Za-z]{3,}){2,}")  # words, as password managers join them
_NOTED = Pattern(
    r"[A-Za-z ,:/&()'\"-]{0,40}?[ :/()\"](?=[A-Za-z_!@#$%^&*]*+\d)"
    r"([A-Za-z\d][\w!@#$%^&*]{5,31}+)(?=[\s)/,\"]|\.?\Z|\.\s)"
)
# A program that starts for the first time says what the password is for, and prints it.
_ANNOUNCED = Pattern(
    r" (?:is |for |to )(?:(?!(?i:id|hash|commit)\b)[^\n:=]){1,100}+:\s{1,8}+([^\s\"/]{10,64}+)(?=\r?\n|\"|\Z)"
)
_UNNAMED = Pattern(
    r"(?: / |(?=[A-Z][a-z]{3,12}\d{2,6}[!#@]))"
    r"(?![A-Za-z]+(?:16|32|64|128)!)(?=\S{0,30}\d)([A-Za-z][\w!@#$%&*]{6,31}+)(?![(/:=-]|\.\w)"
)
_WORD_REVERSED = Pattern(r"\w*")
_GENERATED = Pattern(r"(?=.*[a-z])(?=.*[A-Z])[A-Za-z\d]{8,}[!@#$%]?")
_CHOSEN = Pattern(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d).*[!@#$%^&*].*|[A-Z][a-z]{3,}[\d_]\d{2,}")


def read_unassigned(page: Haystack, name_start: int, name_end: int, name: str, level: Strength) -> int | None:
    view = page.view
    flag = name.startswith("-")
    link = None if view.startswith("'s ", name_end) else _ARGUMENT.re.match(view, name_end)
    listed = link and "," in link[0]
    if name in ("pass", "Pass") and not _ONLY_A_PASSWORD.re.match(view, name_end):
        return None  # a keyword or a verb
    if listed and not (flag or _SETTER.behind(view, name_start, 32)):
        level = Strength.WEAK  # may be one item in a list of names
    spoken = None if link or flag else _SPOKEN.re.match(view, name_end)
    below = _NEXT_ARGUMENT.re.match(view, name_end) if flag else None
    link = link or spoken or below or _SPACE.re.match(view, name_end)
    if not link or not (value := value_at(page, link.end())):
        return None
    end = value.end if value.quote else trimmed_end(page, value, prose=not flag)
    text = view[value.start : end]
    passed = end if len(text) > 200 else None  # a long value is read once, whatever names it holds
    if not is_literal(text, name, level) or text[0] == "-" or (not value.quote and is_code(text)):
        return passed
    if listed and view[end + 1 : end + 2] == ":":
        return passed  # the next key of an object
    if listed and level == Strength.WEAK and view[end + 1 : end + 2] == "," and _WORDED.re.search(text):
        return passed
    if link[0] == "" and view[end + 1 : end + 2] != ";":
        return passed  # the quote closed the string that holds the name
    strung = bool(_STRUNG.re.fullmatch(text)) and PLAIN_WORDS.isdisjoint(text.lower().split("-"))
    if level == Strength.WEAK:
        sure = len(text) >= 16
    elif flag:
        sure = not (text.isupper() and text.replace("_", "").isalpha()) and text not in PLAIN_WORDS
    elif spoken:
        plain = (
            level == Strength.PASSWORD
            and text.lower() not in DESCRIPTIVE
            and not text.endswith(("ed", "ing", "ly"))
        )
        owned = _SENTENCE_ENDS.re.match(view, end) and _OWNED.behind(view, name_start, 32)
        sure = value.quote in ("'", '"') or is_mixed(text) or bool(plain and (owned or strung))
    elif value.quote and link[0]:
        stated = (
            name == "PASSWORD"
            or name.startswith(("set", "with"))
            or (name.endswith("Password") and name[0].islower())
            or bool(listed)
            or page.before(name_start, 1) == ":"  # a keyword in Lisp
            or view[end + 1 : end + 2] == ";"
        )
        sure = is_mixed(text) or (stated and " " not in text)
    else:
        sure = (
            len(text) > 5
            and "/" not in text
            and (is_mixed(text) or strung if level == Strength.PASSWORD or name == "pw" else is_random(text))
        )
    return page.add(value.start, end, "secret") if sure else passed


def read_noted(page: Haystack, name_end: int) -> int | None:
    """People put a user or a remark between the name and something that can only be a password."""
    if (announced := _ANNOUNCED.re.match(page.view, name_end)) and is_random(announced[1]):
        return None if is_code(announced[1]) else page.add(*announced.span(1), "secret")
    if not (noted := _NOTED.re.match(page.view, max(name_end, ANSWER.end(page.view, name_end) - 1))):
        return None
    sure = _CHOSEN.re.fullmatch(noted[1]) or (_GENERATED.re.fullmatch(noted[1]) and is_random(noted[1]))
    return page.add(*noted.span(1), "secret") if sure else None


def _read_unnamed(page: Haystack, start: int, _: int) -> int | None:
    if page.view[start] != " ":
        start -= _WORD_REVERSED.end(page.before(start, 16)[::-1], 0)
    found = _UNNAMED.re.match(page.view, start)
    return page.add(*found.span(1), "secret") if found else None


RULES = (
    Rule(
        ("secret",),
        _read_unnamed,
        ("VPN: ann / «Xk29!mmq»", "try «Tulip2024!» instead", "size: Float32!", "see Issue#1234"),
        shape=r" / \w+[!@#$%&*]|[a-z]\d\d+(?:[!#]|@\s)",
    ),
)
