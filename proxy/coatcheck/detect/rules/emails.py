"""E-mail addresses, apart from those of machines and the many things that only look like one."""

from coatcheck.detect.reading import undisguise
from coatcheck.detect.rule import Haystack, Pattern, Rule

AT_DOMAIN = r"@[A-Za-z\d][A-Za-z\d-]*\.[A-Za-z\d]"
_LOCAL_REVERSED = Pattern(r"[\w+-](?:[\w.%+-]++|'(?=[A-Za-z]{1,12}\b(?!['\"]))(?<=[A-Za-z]'))*+")
_DOMAIN = Pattern(
    r"(?:[A-Za-z\d][A-Za-z\d-]{0,62}\.){1,8}(?:xn--[a-z\d-]{2,59}|[A-Z]?[a-z]{2,24}|[A-Z]{2,24})(?![a-z\d])"
)
_MACHINE = Pattern(
    r"(?i)(?:.*[._+-])?(?:no[._-]?reply|do[._-]?not[._-]?reply)(?:[._+-].*)?|git|hg|mailer-daemon"
)
_NOT_A_DOMAIN = Pattern(
    r"(?i).*\.(?:png|jpe?g|gif|svg|webp|js|mjs|ts|css|json|txt|html|yaml|yml|patch|tgz|service|socket"
    r"|timer|target|slice)"
    r"|(?:openssh\.com|libssh\.org|(?:self|np|torch)\..*)"
)
# A file may be named after an address.
_DOMAIN_IN_FILE_NAME = Pattern(r"(?i)[a-z][a-z\d.-]*\.(?:com|org|net|edu|gov|info|test|[a-z]{2})(?=\.\w+\Z)")
_URL_USER = Pattern(r"://[^\s/@\"',;|?]*:[^\s/\"',|]*\Z")
_REMOTE_PATH = Pattern(r":[~/]|:[\w.-]+/[\w./-]*\.git|\(\)")
_PREFIXED_STRING = Pattern(r"[NEbfru]'[\w.+-]+@[\w.-]+'")  # in SQL or Python; O'Neil has no closing quote
_ID_HEADERS = "messageid|message-id|in-reply-to|references|content-id"
_MESSAGE_ID_REVERSED = Pattern(rf"(?i)(?:<\s+>[^\s<>]+){{0,20}}\W{{1,20}}(?:{_ID_HEADERS[::-1]})")
_SPELLED = Pattern(
    r"(?i) ?[\[({](?:at|malpa)[\])}] ?((?:[a-z\d-]{1,63}(?:\.| ?[\[({](?:dot"
    r"|kropka)[\])}] ?)){1,5}[a-z]{2,24})\b"
)
_SPELLED_DOT = Pattern(r"(?i) ?[\[({]\w+[\])}] ?")


def _local_start(page: Haystack, at: int) -> int:
    local = _LOCAL_REVERSED.re.match(page.before(at, 128)[::-1])
    start = at - len(local[0].split("..")[0].rstrip(".%+-'")) if local else at
    return start + 2 * bool(_PREFIXED_STRING.re.match(page.view, start))


def _read(page: Haystack, cue: int, _: int) -> int | None:
    view = page.view
    start, end = _local_start(page, cue), _DOMAIN.end(view, cue + 1)
    if start == cue or end == cue + 1 or _MACHINE.re.fullmatch(view, start, cue):
        return None
    if _NOT_A_DOMAIN.re.fullmatch(view, cue + 1, end):
        domain = _DOMAIN_IN_FILE_NAME.re.match(view, cue + 1, end)
        if not domain or _NOT_A_DOMAIN.re.fullmatch(domain[0]):
            return None
        end = domain.end()
    if _REMOTE_PATH.re.match(view, end):
        return None
    if (
        view[start - 1] == "<"
        and view[end : end + 1] == ">"
        and _MESSAGE_ID_REVERSED.re.match(page.before(start, 1000)[::-1])
    ):
        return None
    if "://" in page.before(start, 80) and (
        _URL_USER.behind(view, start, 80) or _URL_USER.behind(page.text, page.source(start), 80)
    ):
        return None  # the password and the host of a URL
    return page.add(start, end, "email", undisguise(page.plain[start:end]).lower(), by_shape=True)


def _read_spelled(page: Haystack, cue: int, _: int) -> None:
    cue -= page.before(cue, 1) == " "
    start = _local_start(page, cue)
    if start < cue and (rest := _SPELLED.re.match(page.view, cue)):
        address = f"{page.plain[start:cue]}@{_SPELLED_DOT.re.sub('.', rest[1])}"
        page.add(start, rest.end(), "email", address.lower(), by_shape=True)


_COMMON_DOMAIN = Pattern(r"[a-z\d.-]{3,80}\.(?:com|org|net|pl|eu|de|fr|uk)\b(?![.(]\w)")


def _read_spaced(page: Haystack, cue: int, _: int) -> None:
    start, end = _local_start(page, cue), _COMMON_DOMAIN.end(page.view, cue + 3)
    if start < cue and end > cue + 3:
        page.add(start, end, "email", page.plain[start:end].replace(" ", "").lower(), by_shape=True)


RULES = (
    Rule(
        ("email",),
        _read,
        (
            "<«o'neil+news@mail.corp.test»>.",
            "«żaneta@łódź.test»",
            "noreply@corp.test",
            "git@corp.test:a/b.git",
            "logo@2x.png, lib@next.min.js",
            "«ola@corp.test».txt, «jan@corp.co.uk».json",
            "VALUES (1, N'«olga@corp.test»')",
            "Message-ID: <51AC07E2.40108@mail.corp.test>\nReferences: <1@corp.test>\n <2@corp.test>",
        ),
        shape=AT_DOMAIN,
    ),
    Rule(("email",), _read_spaced, ("«jan.nowak @ corp.pl»", "a @ b.T"), shape=r" @ [a-z\d-]+\.[a-z]"),
    Rule(("email",), _read_spelled, ("«jan [at] corp [dot] test»",), shape=r"[\[({](?:at|AT|malpa)[\])}]"),
)
