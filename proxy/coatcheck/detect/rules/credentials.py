"""Secrets that a protocol or a file format gives away: URLs, HTTP headers, commands and private keys."""

import binascii

from coatcheck.detect.encoded import decode
from coatcheck.detect.rule import MASKED, NEWLINE, Page, Pattern, Rule
from coatcheck.detect.rules.literals import is_placeholder, is_random
from coatcheck.detect.values import assigned, value_at

_USERINFO = Pattern(r"""://[^\s/:"'<>]{0,128}:([^\s"]{1,256}?)@(?=[\w\[${%(/][^\s@/"',]*(?:[\s/"',]|\Z))""")
_LONE_USER = Pattern(r"://([\w-]{20,128})@")
_PORT_AND_PATH = Pattern(r"\d{1,5}[/?#,].*|[^/]*/.*/.*")
_STAND_INS = frozenset(["password", "pass", "passwd", "pwd", "pw"])


def _mark(page: Page, start: int, end: int) -> int | None:
    if start < end and not is_placeholder(page.view[start:end].replace(MASKED, "")):
        return page.mark(start, end, "secret")
    return None


def _read_url(page: Page, start: int, _: int) -> None:
    if found := _USERINFO.re.match(page.view, start):
        generic = found[1].lower() in _STAND_INS and found[0].lower().startswith(("://user:", "://username:"))
        if not generic and not _PORT_AND_PATH.re.fullmatch(found[1]):
            _mark(page, *found.span(1))
    elif (found := _LONE_USER.re.match(page.view, start)) and is_random(found[1]):
        _mark(page, *found.span(1))


_AUTHORIZATION = Pattern(
    r"""(?i)["'\]]{0,2}\s{0,3}(?:[:=,]|=>)\s{0,3}["'`]?(?:(bearer|basic|token|bot|apikey|api-key|key"""
    r"""|ntlm|negotiate|oauth|ssws|splunk) +)?"""
)
_CREDENTIAL = Pattern(r"[\w.~+/|:!$%*@#-]*[\w+/~-]=*(?![\w(\[{=*]|\.\.|[-_]?[.*]{2})(?<!realm=)")
_SCHEME = Pattern(r"(?i)(?:[a-z-]{3,10} +)?")
_WORDS_ONLY = Pattern(r"[A-Z]?[a-z]+(?:[_.-][A-Za-z][a-z]*)*|[A-Z_]+|[a-z]+(?:[A-Z][a-z]+)+")


def _take_credential(page: Page, at: int, sure: bool) -> int:
    end = _CREDENTIAL.end(page.view, at)
    text = page.view[at:end]
    closed = page.view[end : end + 1] in "\"'\n\r" and "token" not in text.lower() and not text.isupper()
    if (sure and (closed or not _WORDS_ONLY.re.fullmatch(text))) or (len(text) >= 12 and is_random(text)):
        _mark(page, at, end)
    return end


def _read_authorization(page: Page, _: int, end: int) -> int | None:
    header = _AUTHORIZATION.re.match(page.view, end)
    return _take_credential(page, header.end(), sure=bool(header[1])) if header else None


def _fill_authorization(page: Page, start: int, end: int, label: str) -> None:
    if label.lower().endswith("authorization"):
        at = _SCHEME.end(page.view, start)
        _take_credential(page, at, sure=at > start and " " not in page.view[at:end])


def _read_scheme(page: Page, _: int, end: int) -> int | None:
    return _take_credential(page, end + 1, sure=False) if page.view[end : end + 1] == " " else None


_COOKIES = Pattern(r"""["']?[:=, ] ?["']?(?=[\w.-]+=)""")
_COOKIE = Pattern(r"""([\w.-]{1,80})=([^\s;"'\\]*)(?:; ?)?""")
_SESSION = Pattern(r"(?i)sess|sid|auth|token|jwt|login|remember")


def _fill_cookies(page: Page, at: int, end: int, _: str = "") -> int:
    while cookie := _COOKIE.re.match(page.view, at, end):
        if _SESSION.re.search(cookie[1]) or (len(cookie[2]) >= 12 and is_random(cookie[2])):
            _mark(page, *cookie.span(2))
        at = cookie.end()
    return at


def _read_cookies(page: Page, _: int, end: int) -> int | None:
    header = _COOKIES.re.match(page.view, end)
    return _fill_cookies(page, header.end(), len(page.view)) if header else None


def _read_session(page: Page, _: int, end: int) -> int | None:
    if (value := assigned(page, end)) and is_random(page.view[value.start : value.end]):
        _mark(page, value.start, value.end)
    return value.end if value else None


def _command(words: str, option: str, *examples: str) -> Rule:
    """A program that takes a password after `option`, somewhere on its command line."""
    line = Pattern(rf"(?:(?:[^\n|;&]|(?<=\\)\n){{0,300}}?[ \t])??{option}")

    def read(page: Page, _: int, end: int) -> int | None:
        view = page.view
        if view[end : end + 1] != " " or not (found := line.re.match(view, end)):
            return None
        if (value := value_at(page, found.end())) and view[value.start] != "-":
            _mark(page, value.start, value.end)
        return value.end if value else None

    return Rule(("secret",), read, examples, words=words)


def _call(page: Page, _: int, end: int) -> None:
    if (found := _USER_AND_PASSWORD.re.match(page.view, end - 2)) and found[2] not in _STAND_INS:
        _mark(page, *found.span(2))


_USER_AND_PASSWORD = Pattern(r"""\(["'][^"'\s]{1,80}["'],\s*(["'])([^"'\s]{1,200})\1\s*\)""")

_BEGIN = Pattern(r"-{4,5} ?BEGIN [A-Z\d ]{0,30}(?:PRIVATE|SECRET|Static) (?:KEY|key)[A-Z\d ]{0,8}-{4,5}")
_END = Pattern(r"-{4,5} ?END [A-Za-z\d ]{0,40}-{4,5}")
# Between the lines of a key: breaks, line numbers, comment or diff marks, and the quotes of source code.
_BETWEEN = Pattern(
    rf"""(?:{NEWLINE}(?:[#>*]+ |// ?|[+-](?=[\w+/]{{64}}\s))?|[ \t"'`,\\]|\+(?=\s)|(?<=\s)b(?=["'])"""
    rf"""|<br ?/?>){{0,80}}"""
)
_HEADER = Pattern(r"(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\r\n\"]{0,200}")
_LINE = Pattern(r"[A-Za-z0-9+/=]+")
_LAST_LINE_ENDS = Pattern(r"[\r\n\"']|\Z|\.\.\.")


def _key_lines(view: str, at: int) -> tuple[list[tuple[int, int]], int | None]:
    """The lines of a key's body from `at` on, and the end of its END line if it has one."""
    lines: list[tuple[int, int]] = []
    while True:
        at = _BETWEEN.end(view, at)
        if (end := _END.end(view, at)) > at:
            return lines, end
        if (end := _HEADER.end(view, at)) == at:
            end = _LINE.end(view, at)
            if end - at < 16 and not _END.re.match(view, _BETWEEN.end(view, end)):
                after_full_line = lines and lines[-1][1] - lines[-1][0] >= 60
                if end == at or not (after_full_line and _LAST_LINE_ENDS.re.match(view, end)):
                    return lines, None
        lines.append((at, end))
        at = end


def _mark_key(page: Page, start: int, lines: list[tuple[int, int]], end: int | None, evident: bool) -> int:
    end = end or lines[-1][1]
    if '"' in page.view[start:end] or "'" in page.view[start:end]:  # each line is a string of its own
        for line in lines:
            page.mark(*line, "secret")
        return end
    return page.mark(start, end, "secret", evident=evident)


def _read_pem(page: Page, start: int, _: int) -> int | None:
    if (body := _BEGIN.end(page.view, start)) == start:
        return None
    lines, end = _key_lines(page.view, body)
    return _mark_key(page, start, lines, end, evident=True) if lines else None


_MARGIN = Pattern(r"\n *|\d[\t:|] ?")
_OPENING = Pattern(r"BEGIN [A-Z\d ]{0,40}-----[^-]{0,400}\Z")
# How a private key's DER starts: a sequence, then version 0 or 1. OpenSSH's own format has a magic word.
_PRIVATE_DER = Pattern(r"30(?:82....|81..|[0-7].)02010(?:0(?:02|30)|104)|6f70656e7373682d6b6579")


def _read_headless(page: Page, start: int, _: int) -> int:
    """Lines of base64 that may be the middle of a key, from a file that was read at an offset."""
    view = page.view
    start = _MARGIN.end(view, start)
    first_end = _LINE.end(view, start)
    lines, end = _key_lines(view, start)
    if not lines:
        return first_end
    reached = end or lines[-1][1]
    closing = view[lines[-1][1] : reached]
    opened = _OPENING.re.search(view, max(0, start - 440), start)
    if opened or (end and "PRIVATE" not in closing) or not is_random(view[start:first_end]):
        return reached
    head = binascii.a2b_base64(view[start : start + 24].replace("=", "A")).hex()
    wrapped = len(lines) > 1 and all(last - first in (64, 70) for first, last in lines[:-1])
    if end or _PRIVATE_DER.re.match(head) or (wrapped and _is_ciphertext(view, lines, head)):
        _mark_key(page, start, lines, end, evident=False)
    return reached


_HEX = Pattern(r"[0-9A-Fa-f]+|[A-Z]+")


def _is_ciphertext(view: str, lines: list[tuple[int, int]], head: str) -> bool:
    """Whether wrapped base64 could be key material: not hashes, a certificate, an image or text."""
    first = view[slice(*lines[0])]
    if (
        _HEX.re.fullmatch(first)
        or head.startswith(("3082", "3081", "89504e47", "ffd8", "4749"))
        or len(lines) > 120
    ):
        return False
    return (
        decode(first[:64]) is None
        and lines[1][1] - lines[1][0] >= 16
        and '"' not in view[lines[0][1] : lines[1][0]]
    )


_PUTTY = Pattern(rf": \d+(?={NEWLINE})")


def _read_putty(page: Page, _: int, end: int) -> int | None:
    lines, _end = _key_lines(page.view, _PUTTY.end(page.view, end))
    return _mark_key(page, lines[0][0], lines, None, evident=False) if lines else None


_DASHES = "-" * 5

RULES = (
    Rule(
        ("secret",),
        _read_url,
        (
            "postgres://app:«p@ss1»@db.corp.test/app",
            "redis://:«abc»@cache",
            "https://u:${PASS}@host",
            "http://host:80/a@b",
        ),
        shape=r"://[^\s/:\"]*:[^\s\"/]*(?:/[^\s\"/]*)?@|://[\w-]{20}[\w-]*@",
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
        ("Cookie: theme=dark; sid=«abc123»",),
        words="cookie; cookies",
        fill=_fill_cookies,
    ),
    Rule(
        ("secret",),
        _read_session,
        ("JSESSIONID=«<H32>»",),
        words="jsessionid; phpsessid; connect sid; gitlab session",
    ),
    _command(
        "curl",
        r"""(?:-u|--user|-U|--proxy-user)[ =]{0,3}["']?[^\s:"']{0,80}:""",
        "curl -s -u admin:«hunter2» localhost",
    ),
    _command(
        "mysql; mysqldump; mysqladmin; mariadb", r"-p(?=\S)", "mysql -u root -p«hunter2» app", "mysql -p app"
    ),
    _command(
        "sshpass; docker login; podman login; az login; mongo; mongosh; mongodump",
        r"-p ?",
        "sshpass -p «abc» ssh h",
    ),
    _command("bundle config", r"[\w.-]+ \w+:", "bundle config gems.corp.test ann:«abc»"),
    _command("redis cli", r"-a ", "redis-cli -a «abc» ping"),
    _command("sqlcmd; mosquitto {pub,sub}; ipmitool", r"-P ", "sqlcmd -U sa -P '«a b»'"),
    _command("openssl", r"-pass(?:in|out|word)? pass:", "openssl rsa -passin pass:«abc»"),
    _command("identified", r"(?i:by) (?=['\"])", "CREATE USER a IDENTIFIED BY '«abc»';"),
    _command(
        "convertto securestring",
        r"(?<= )(?:-String )?(?=['\"])",
        "ConvertTo-SecureString '«abc»' -AsPlainText",
    ),
    _command("machine", r"login \S+ password ", "machine corp.test login ann password «abc»"),
    Rule(("secret",), _call, ('auth=("ann", "«abc»")',), shape=r"""(?:uth|ogin|ials?)(?: ?= ?)?\(["']"""),
    Rule(
        ("secret",),
        _read_pem,
        (
            f"«{_DASHES}BEGIN PRIVATE KEY{_DASHES}\n<A64>\n<A64>»\nwas cut off",
            f"a {_DASHES}BEGIN PRIVATE KEY{_DASHES} line",
        ),
        shape=r"-{4,5} ?BEGIN ",
    ),
    Rule(
        ("secret",),
        _read_headless,
        ("    12\t«<A64>\n    13\t<A64>»\n", "<H64>\n<H64>\n"),
        shape=r"(?:^|\n *|\d[\t:|] ?)[A-Za-z0-9+/]{64}|\b(?:MI[IG]|MHcC|MC4C|b3BlbnNz)[A-Za-z0-9+/]{8}",
    ),
    Rule(("secret",), _read_putty, ("Private-Lines: 1\n«<A44>»\nPrivate-MAC: 1",), words="private lines"),
)
