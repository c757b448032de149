"""Secrets that a protocol gives away: URLs, HTTP headers and commands."""

from re import Match

from coatcheck.detect.lexicon import examples, rows
from coatcheck.detect.rule import MASKED, Haystack, Pattern, Rule
from coatcheck.detect.rules.literals import is_placeholder, is_random
from coatcheck.detect.values import value_at
from coatcheck.formats.undress import Undressed

_USER = Pattern(r"""://[^\s/:"'<>]{0,128}:""")
_URL_SIGN = Pattern(r"""[\s"/@]""")
_LONE_USER = Pattern(r"://([\w-]{20,128})(?::|:x-oauth-basic)?@")
_PORT_AND_PATH = Pattern(r"\d{1,5}[/?#,].*|[^/]*/.*/.*")
STAND_INS = frozenset(["password", "pass", "passwd", "pwd", "pw"])


def _mark(page: Haystack, start: int, end: int) -> int | None:
    if start < end and not is_placeholder(page.view[start:end].replace(MASKED, "")):
        return page.add(start, end, "secret")
    return None


def _password_end(page: Haystack, start: int) -> int:
    """The last `@` before the host. A sign that is percent-encoded belongs to the password."""
    end, all_encoded = start, page.spelling(start - 1)[0] == "%"
    for sign in _URL_SIGN.re.finditer(page.view, start, start + 300):
        if not all_encoded and page.spelling(sign.start())[0] == "%":
            continue
        if sign[0] == "@":
            end = sign.start()
        elif sign[0] != "/" or end > start:
            break
    return end


def _read_url(page: Haystack, start: int, _: int) -> None:
    view = page.view
    if (found := _LONE_USER.re.match(view, start)) and is_random(found[1]):
        _mark(page, *found.span(1))
    elif user := _USER.re.match(view, start):
        end = _password_end(page, user.end())
        password = page.text[page.source(user.end()) : page.source(end)]
        generic = password.lower() in STAND_INS and user[0].lower() in ("://user:", "://username:", "://:")
        if not generic and not _PORT_AND_PATH.re.fullmatch(password):
            _mark(page, user.end(), end)


_AUTHORIZATION = Pattern(
    r"""(?i)["'\]]{0,2}\s{0,3}(?:[:=,]|=>)\s{0,3}["'`]?(?:(bearer|basic|token|bot|apikey|api-key|key"""
    r"""|ntlm|negotiate|oauth|ssws|splunk) +)?"""
)
_CREDENTIAL = Pattern(r"[\w.~+/|:!$%*@#-]*[\w+/~-]=*(?![\w(\[{=*]|\.\.|[-_]?[.*]{2})(?<!realm=)")
_SCHEME = Pattern(r"(?i)(?:[a-z-]{3,10} +)?")
_WORDS_ONLY = Pattern(r"[A-Z]?[a-z]+(?:[_.-][A-Za-z][a-z]*)*|[A-Z_]+|[a-z]+(?:[A-Z][a-z]+)+")


def _take_credential(page: Haystack, at: int, sure: bool) -> int:
    end = _CREDENTIAL.end(page.view, at)
    text = page.view[at:end]
    closed = page.view[end : end + 1] in "\"'\n\r" and "token" not in text.lower() and not text.isupper()
    if (sure and (closed or not _WORDS_ONLY.re.fullmatch(text))) or (len(text) >= 12 and is_random(text)):
        _mark(page, at, end)
    return end


def _read_authorization(page: Haystack, _: int, end: int) -> int | None:
    header = _AUTHORIZATION.re.match(page.view, end)
    return _take_credential(page, header.end(), sure=bool(header[1])) if header else None


def _fill_authorization(page: Haystack, start: int, end: int, label: str) -> None:
    if label.lower().endswith("authorization"):
        at = _SCHEME.end(page.view, start)
        _take_credential(page, at, sure=at > start and " " not in page.view[at:end])


def _read_scheme(page: Haystack, _: int, end: int) -> int | None:
    return _take_credential(page, end + 1, sure=False) if page.view[end : end + 1] == " " else None


_COOKIES = Pattern(r"""["']?[:=, ] ?["']?(?=[\w.-]+=)""")
_COOKIE = Pattern(r"""(?:; ?)?([\w.-]{1,80})=""")
_SESSION = Pattern(r"(?i)sess|sid|auth|token|jwt|login|remember")


def _fill_cookies(page: Haystack, at: int, end: int, _: str = "") -> int:
    while cookie := _COOKIE.re.match(page.view, at, end):
        at = cookie.end()
        if value := value_at(page, at):
            at, text = min(end, value.end + len(value.quote)), page.view[value.start : value.end]
            if _SESSION.re.search(cookie[1]) or (len(text) >= 12 and is_random(text)):
                _mark(page, value.start, min(end, value.end))
    return at


def _read_cookies(page: Haystack, _: int, end: int) -> int | None:
    header = _COOKIES.re.match(page.view, end)
    return _fill_cookies(page, header.end(), len(page.view)) if header else None


_NEXT_ITEM = Pattern(r"""["'],\s{0,40}["']|["']?\r?\n {1,40}- ["']?""")
_ITEM = Pattern(r"""[^\r\n"']{0,200}+""")
_LISTED_ARGUMENTS = Pattern(rf"(?:(?:{_NEXT_ITEM.source}){_ITEM.source}){{1,20}}+")


def _read_listed(page: Haystack, items: Match[str], line: Pattern) -> int | None:
    """A command as a list of its arguments, as Compose, Kubernetes and `subprocess` take it."""
    joints = [(*joint.span(), " ") for joint in _NEXT_ITEM.re.finditer(page.view, *items.span())]
    command = Undressed(page.view, joints, *items.span())
    if not (found := line.re.match(command.text)):
        return None
    start = command.source(found.end(), found.end() + 1)[0]
    return None if page.view.startswith("-", start) else _mark(page, start, _ITEM.end(page.view, start))


def _command(words: str, option: str, within: str, *shown: str) -> Rule:
    """A program that takes a password after `option`, `within` so many characters on its command line."""
    line = Pattern(rf"(?:(?:[^\n|;&]|(?<=\\)\n){{0,{within}}}?[ \t])??{option}")

    def read(page: Haystack, _: int, end: int) -> int | None:
        view = page.view
        end += len(".exe") * view.startswith((".exe", ".EXE"), end)
        if items := _LISTED_ARGUMENTS.re.match(view, end):
            return _read_listed(page, items, line)
        if view[end : end + 1] != " " or not (found := line.re.match(view, end)):
            return None
        if (value := value_at(page, found.end())) and view[value.start] != "-":
            _mark(page, value.start, value.end)
        return value.end if value else None

    return Rule(("secret",), read, shown, words=words)


_COMMAND_LINE = Pattern(r"(?:[^\n|;&]|(?<=\\)\n){0,4000}")
_LITERAL = Pattern(r"--from-literal[ =][\w.-]+=")


def _read_literals(page: Haystack, _: int, end: int) -> int:
    last = _COMMAND_LINE.end(page.view, end)
    for option in _LITERAL.re.finditer(page.view, end, last):
        if value := value_at(page, option.end()):
            _mark(page, value.start, value.end)
    return last


def _read_variable(page: Haystack, _: int, end: int) -> int:
    """Whatever an environment variable is called, a value that only a generator would write is a secret."""
    start = page.view.rindex("=", 0, end) + 1
    found = _GENERATED.re.match(page.view, start)
    if found and is_random(found[1]) and not _PUBLIC.behind(page.view, start, 40):
        _mark(page, *found.span(1))
    return end


_GENERATED = Pattern(r"""["']?(?=\w*[a-z])(?=\w*[A-Z])(?=\w*\d)([A-Za-z\d]{20,200}={0,2})(?=["'\s]|\Z)""")
_PUBLIC = Pattern(r"(?:PUB|SITE|HASH|SUM|SHA|DIGEST|NAME|VERSION|CLASS|TAG|ID|CERT)\w*=\Z")

RULES = (
    Rule(
        ("secret",),
        _read_url,
        (
            "postgres://app:«p@ss1»@db.corp.test/app",
            "redis://:«a%20b%2Fc%2F%22»@cache",
            "https://u:${PASS}@host",
            "http://host:80/a@b",
        ),
        shape=r"://[^\s/:\"]*:(?:[^\d/]|\d+[^\d/\s\"])|://[\w-]{20}[\w-]*@",
    ),
    Rule(
        ("secret",),
        _read_authorization,
        (
            "Authorization: Bearer «abc123»",
            "Authorization: Bearer $TOKEN",
            '"Authorization": f"Bearer {token}"',
        ),
        words="authorization",
        fill=_fill_authorization,
    ),
    Rule(
        ("secret",),
        _read_scheme,
        ("use Bearer «<A32>»", "the bearer of news"),
        words="bearer",
        shape=r"\bBasic\b",
    ),
    Rule(
        ("secret",),
        _read_cookies,
        ("Cookie: theme=dark; sid=«abc%20123»; lang=pl",),
        words="cookie; cookies",
        fill=_fill_cookies,
    ),
    Rule(
        ("secret",),
        _read_literals,
        ("kubectl create secret generic a --from-literal=b=«abc» \\\n --from-literal c='«d e»'",),
        words="create secret",
    ),
    *(_command(*row[:3], *examples(row[3:])) for row in rows("commands")),
    Rule(
        ("secret",),
        _read_variable,
        ("ACME_UPLOAD=«a1B<A24>»", "BUILD_ID=a1B<A24>", "COMMIT=<H40>"),
        shape=r"""[A-Z_][A-Z\d]=["']?[A-Za-z\d]{20}""",
    ),
)
