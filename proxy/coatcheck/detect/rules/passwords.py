"""Passwords and keys that a name gives away, in settings, code, commands and prose."""

from coatcheck.detect.lexicon import labels
from coatcheck.detect.reading import fold
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.literals import is_code, is_placeholder, is_random
from coatcheck.detect.rules.mentions import read_noted, read_unassigned
from coatcheck.detect.rules.names import CUES, Strength, strength
from coatcheck.detect.rules.secret_values import (
    PLAIN_WORDS,
    is_bare_secret,
    is_literal,
    is_mixed,
    trimmed_end,
)
from coatcheck.detect.values import Value, assigned, value_at
from coatcheck.formats.fields import FLOW_LINE, scalar

_LONGEST_PHRASE = 300  # a line may hold any number of keys, so none reads all of it
_NAME_REST = Pattern(
    r"(?<!/etc/passwd)(?!\[\d{3,7}\]: |:chauthtok)"  # a file, or the program that wrote a line of a log
    r"[\w-]{0,48}+(?:\.[a-z_]{2,20}(?==))?(?=[ \t]*+[\"'`\[\]*:=>(,?+!<|./)-]|[ \t]+[\w$#@]|\s{1,60}value"
    r"|\r?\n[ -]{0,40}+\S{6}|\s{0,2}\Z)"
)
_SECOND_WORD = Pattern(r"(?i) (?:key|token)(?= ?[:=] ?\S*\d)")  # "API key: …" says more than either word
_NAME_REVERSED = Pattern(r"[\w-]{0,48}")
_IN_A_PATH = Pattern(r"\S:\Z")
_ARCHITECTURE = Pattern(r":(?:[\w.+~-]{1,40}_)?(?:amd64|arm64|i386|all)\b")
_WORD = r"(?:\d\d?[.)] ?)?(?!(?:the|and|for|with|your|are|not|was|from|can't|should|which)\b)[a-z]{3,8}\b"
_MNEMONIC = Pattern(rf"[^\n]{{0,40}}?[\s\"'`:=]((?:{_WORD},?\s{{1,3}}){{11,23}}{_WORD})")
_LINE_BELOW = Pattern(r":?\r?\n(?![\w.-]+=[^=\s])([A-Za-z\d][\w!@#$%^&*+/=-]{5,200})(?=\r?\n|\Z)")  # a form
_IN_HELP = Pattern(r"(?:=[A-Z]+)? {2,}[A-Za-z]+ [A-Za-z]")  # an option, then its description
_COMMIT = Pattern(r" [0-9a-f]{7,12}\] ")  # git prints a branch's name, then the new commit's hash
_YAML_KEY = Pattern(r"(?:\A|[\n\"])( *+(?:- )?)\"?[\w.-]*\Z")
_NO_VARIABLE = Pattern(r"(?!.*(?i:pass|pwd|secret|token|key|cred|auth))[A-Za-z][\w -]*[\w!?]")
_IN_BRACES = Pattern(r"[a-z][a-z -]{1,80}[a-z](?= ?[,}])")
_PASSPHRASE = Pattern(
    r"(?:[a-z]+(?: [a-z]+){2,23}|(?:[A-Za-z]+ ){1,3}\d{2,6}[!?]?)(?=[ \t]*(?:\r?\n|\Z))"
    r"|\d{4}(?: \d{4}){1,7}\b"
)
# The next line sets a variable too, so the words after the first are not a command.
_DOTENV_WORDS = Pattern(r'(?<=\w=)[\w!@%^*.]+(?: \w[\w!@%^*.]*){1,8}(?=(?:\r?\n(?: +- )?|",\s*")[A-Z_]+=)')
_SCHEME = Pattern(r"(?i)(?:bearer|basic|token) +")
_TERNARY = Pattern(r"""\? ?["'][\w ]*\Z""")
_FALLBACK = Pattern(r"""(?:["']\)|["']\])? (?:\|\||\?\?|or) (?=["'])""")
# A cheap first test for weak names: something that could be generated must follow soon, and not in a path.
_LONG_WORD = Pattern(
    r"(?!/)(?:[^\w]{1,60}+[A-Za-z_]{0,12}+){0,5}?[^\w]{0,60}+(?:[A-Za-z_+/=-]{0,40}+\d|[A-Za-z_-]{16})"
)
_COMPARED = Pattern(r"""(["'])([^"'\n]{1,80})\1 ?[=!]==? ?[\w.]{0,20}\Z""")


def _opens_a_text(page: Haystack, quote: int, at: int) -> bool:
    """Whether the quote opens a JSON string in which the line at `at` ends with an escape."""
    depth, line_end = page.depth(page.source(at)), page.view.find("\n", at, at + _LONGEST_PHRASE)
    return line_end > 0 and page.depth(page.source(quote)) < depth < len(page.spelling(line_end))


def _read_yaml(page: Haystack, at: int, name_start: int, name: str, level: Strength) -> bool:
    """A scalar may run over words and lines. One that could be a type or a variable needs a second sign."""
    view = page.view
    if not (key := _YAML_KEY.behind(view, name_start, 100)):
        return False
    limit = at + _LONGEST_PHRASE
    if view[at] in "|>" and (not key[0].startswith('"') or _opens_a_text(page, key.start(), at)):
        limit = len(view)
    start, end = scalar(view, at, len(key[1]), min(limit, page.string_end(at)))
    text = view[start:end]
    if start > at and view[at] in "|>":
        sure = level >= Strength.KEY and not is_placeholder(text) and "-----" not in text
        if sure or is_literal(text, name, level):
            page.add(start, end, "secret")
        return True
    certain = level == Strength.PASSWORD or (level == Strength.KEY and name.isupper())
    whole = end < at + _LONGEST_PHRASE
    if not (certain and whole and _NO_VARIABLE.re.fullmatch(text) and is_literal(text, name, level)):
        return False
    worded = not PLAIN_WORDS.isdisjoint(text.lower().split()) or text.count(" ") > 5
    if worded or not (name.isupper() or (text.islower() and "_" in text and " " not in text)):
        return False
    return bool(page.add(start, end, "secret"))


def _read_flow(page: Haystack, at: int, name: str, level: Strength) -> bool:
    """Between braces, a plain word is a variable in source code, and a value in YAML."""
    word = _IN_BRACES.re.match(page.view, at) if level >= Strength.KEY else None
    if not (word and _NO_VARIABLE.re.fullmatch(word[0]) and PLAIN_WORDS.isdisjoint(word[0].split())):
        return False
    line = page.before(at, _LONGEST_PHRASE).rpartition("\n")[2] + page.view[at : at + _LONGEST_PHRASE]
    in_yaml = FLOW_LINE.fullmatch(line.partition("\n")[0]) and is_literal(word[0], name, level)
    return bool(in_yaml and page.add(*word.span(), "secret"))


def _read_mnemonic(page: Haystack, _: int, end: int) -> int | None:
    phrase = _MNEMONIC.re.match(page.view, end)
    return page.add(*phrase.span(1), "secret") if phrase else None


def _read_assigned(page: Haystack, value: Value, name_start: int, name: str, level: Strength) -> None:
    view = page.view
    if value.quote:
        name = "pass" if name == "PASS" and value.sign == "=" else name  # not a test's verdict
        _fill(
            page,
            _SCHEME.end(view, value.start) if level < Strength.PASSWORD else value.start,
            value.end,
            name,
        )
        if view.startswith(' -> "', value.end + 1) and (
            new := value_at(page, value.end + 5)
        ):  # a planned change
            _fill(page, new.start, new.end, name)
        return
    if view[value.start] == "[":
        for start, end in value.items(page):
            _fill(page, start, end, name)
    if view[value.start : value.end] in ("[", "{"):
        return
    if value.sign == ":" and (
        _read_yaml(page, value.start, name_start, name, level) or _read_flow(page, value.start, name, level)
    ):
        return
    before = page.before(name_start, 2)
    phrase = _PASSPHRASE.re.match(view, value.start) if level >= Strength.KEY else None
    setting = phrase and value.sign == "=" and not name.isupper() and _YAML_KEY.behind(view, name_start, 100)
    if phrase and setting and PLAIN_WORDS.isdisjoint(phrase[0].split()):
        _fill(page, *phrase.span(), name)
    elif phrase and value.sign == ":":
        starts_line = before.endswith("\n") or not before.strip(" \n-")
        if starts_line and name != "passwd":  # which is also a program, with messages
            _fill(page, *phrase.span(), name)
    elif (
        name.isupper() and level == Strength.PASSWORD and (words := _DOTENV_WORDS.re.match(view, value.start))
    ):
        _fill(page, *words.span(), name)
    elif is_bare_secret(page, value, name_start, name, level):
        in_sentence = value.sign == ":" and before[:1].isalpha() and before[1:] == " "
        whole_line = before[-1:] in "\n" and value.sign == "="
        page.add(value.start, value.end if whole_line else trimmed_end(page, value, in_sentence), "secret")


def _read(page: Haystack, start: int, end: int) -> int | None:
    view = page.view
    if not (rest := _NAME_REST.re.match(view, end)):
        return None
    name_start, name_end = start, rest.end()
    if view[start - 1] not in " \n\"'.(/":
        name_start -= _NAME_REVERSED.end(page.before(start, 48)[::-1], 0)
    name = view[name_start:name_end].removeprefix("-D")  # a JVM's property
    if not (level := strength(name)):
        return name_end
    if level == Strength.WEAK and (second := _SECOND_WORD.re.match(view, name_end)):
        name, name_end = name + second[0], second.end()
        level = max(level, strength(name))
    if level == Strength.WEAK and not _LONG_WORD.re.match(view, name_end):
        return name_end
    if (fallback := _FALLBACK.re.match(view, name_end)) and (value := value_at(page, fallback.end())):
        _fill(page, value.start, value.end, name)
        return value.end
    if (below := _LINE_BELOW.re.match(view, name_end)) and is_literal(below[1], name, level):
        sure = (
            is_mixed(below[1]) if level == Strength.PASSWORD else len(below[1]) >= 20 and is_random(below[1])
        )
        return page.add(*below.span(1), "secret") if sure and not is_code(below[1]) else name_end
    if _COMMIT.re.match(view, name_end) or (_IN_HELP.re.match(view, name_end) and name[0] == "-"):
        return name_end
    if value := assigned(page, name_end):
        # arn:aws:…, AWS::KMS::Key, libsecret-1:amd64
        in_a_path = value.sign == ":" and (
            _IN_A_PATH.behind(view, name_start, 2) or _ARCHITECTURE.re.match(view, name_end)
        )
        chosen = value.sign == ":" and _TERNARY.behind(view, name_start, 24)
        if not (in_a_path or chosen) and (value.quote != "<" or "<" in page.before(name_start, 60)):
            _read_assigned(page, value, name_start, name, level)
        # A short value may hold the next name, as in `auth: password=…`.
        return value.end if value.end - value.start > 200 else name_end
    if level >= Strength.KEY and "=" in page.before(name_start, 24):
        compared = _COMPARED.behind(view, name_start, 110)
        if compared:
            _fill(page, *compared.span(2), name)
    reached = read_unassigned(page, name_start, name_end, name, level)
    if not reached and (level == Strength.PASSWORD or name.lower() in ("pw", "pwd")):
        reached = read_noted(page, name_end)
    return reached or name_end


def _fill(page: Haystack, start: int, end: int, label: str) -> None:
    name = fold(label)
    if is_literal(page.view[start:end], name, strength(name)):
        page.add(start, end, "secret")


RULES = (
    Rule(
        ("secret",),
        _read_mnemonic,
        (
            "My seed phrase is: «otter quilt fjord lamp river stone cabin maple frost honey spoon tiger».",
            "A seed phrase gives full access, and anyone who has the words can take all your funds from you.",
        ),
        words=labels("mnemonic"),
    ),
    Rule(
        ("secret",),
        _read,
        (
            "DB_PASSWORD=«abcde»",
            "Set DB_PASSWORD=«abcde», then restart",
            '{"password": "«correct horse»", "token_type": "bearer"}',
            "db:\n  password: «postgres»\n",
            "<password>«s3cret»</password>",
            "mysql --password «hunter2» app",
            "Moje hasło to «Wiosna2024!»",
            "JSESSIONID=«<H32>»",
            "API key: «otter42»\nLicense key: «8F3K-22LA-90QQ»",
            "db: {user: ann, password: «otter»}\nf({password: typed});",
            "Server=db;Pwd=«x1y»;Database=app",
            "passphrase: «correct horse battery staple»\npassword: «open door 2024»",
            ":server_key: «<H32>»",
            "Unpacking .../passwd_1%3a4.13.1+dfsg1-0_amd64.deb",
            "The password is required.",
            "[fix-password 8be41d07] Read it from the environment",
        ),
        words=CUES,
        fill=_fill,
    ),
)
