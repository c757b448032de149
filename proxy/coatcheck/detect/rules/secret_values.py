"""Whether the value under a secret's name is the secret, or a message, a type or a variable."""

from coatcheck.detect.rule import MASKED, Haystack, Pattern, vocabulary
from coatcheck.detect.rules.literals import is_code, is_placeholder, is_random
from coatcheck.detect.rules.names import Strength, strength
from coatcheck.detect.values import Value

_IDENTIFIER = Pattern(
    r"[*&:@]?[A-Za-z_]+[)\]}:;?!.]*|-?\d{1,2}[)\]}:;.]*|\w*[a-z]_\w*(?:key|token|password|secret)"
)
_SPEAKS_OF_SECRETS = Pattern(r"(?i)pass|pwd|secret|token|key|cred|auth|hasl")
_DESCRIPTION = Pattern(
    r"^(?:The|An?|Use|Enter|Must)\b|\b(?:to|for|of|if|or|is|be|used|must|not|from|in)\b|[.:? ]\Z|%s|[{<]"
)
_NO_KEY = Pattern(  # a URL, a path, a version or a time
    r"[a-z][a-z+]*://.*|(?:~|\.{0,2})/[a-z][\w.-]*/[\w./-]*|/(?:home|root|tmp|app)|.*\.(?:pem|json|txt"
    r"|key|py|js|html|ya?ml|png|crt)|[~^]?\d{1,3}\.\d{1,3}\.\d{1,3}|\d{4}-\d\d-\d\dT[\d:.+-]+Z?"
)
_LINE_ENDS = Pattern(r"[ \t]*(?:\r?\n|\Z|#|\")")
# What a program that handles passwords names after them: a route, a selector, a constant.
_PART_OF_A_PROGRAM = Pattern(
    r"/[a-z]+(?:/[a-z][\w.@-]*)+/?|[#./][a-z_-]*pass[a-z_/-]*|[A-Z]{2,}_\w+,\d+L?"
    r"|[\w./-]+\.[a-z]{1,5}[:-]\d+[:-].*"
    r"|(?:_[a-z]+){3,}|(?:[a-z]+\.){3,}(?:password|secret|key|token)"
    r"|\d+ [+-]+"  # a file's changes, as git counts them
)
_SYMBOLS = Pattern(r"(?=(?:[\w ]*+[^\w ]){10})(?!.*[a-z]{5})(?=.* ).{64}")  # as WordPress makes its salts
_SYMBOL = Pattern(r"(?:[a-z]{3,}_){3}\w{1,80}")
_MIXED = Pattern(r"(?!0x|.*_.*_|[*&@][a-z_]+\W*\Z|.*%s)(?=.*[A-Za-z]).*[\d!@#$%^&*+].*|\d{4,}")
_SETTING = Pattern(r"[a-z]+(?:[-_][a-z\d]{1,8})+|(?!\d{6}\Z)[\d.]+")
_LOG_START = Pattern(r"(?: *L?\d{1,6}(?:\t|: ?| ?\| ?))?+(?![+>-]?\s)(?:[^()]|\([^()]*\))*+")
_LOG_REST = Pattern(r", [\w.-]+=(?:[^()\r\n]|\([^()\n]*\))*+(?<![,\\])(?:[\r\n]|\Z)")
_LOGGED_OBJECT = Pattern(r"\b(?:TRACE|DEBUG|INFO|WARN|ERROR)[ \]][^\"'(]*\b[A-Z]\w*\((?:\w+=|\Z)")
DESCRIPTIVE = vocabulary("""wrong incorrect invalid valid correct expired missing weak strong long short
    set reset changed used needed encrypted stored provided given specified ignored supplied safe secure
    blank bad good ok fine here there it that mandatory disabled enabled present available known lost saved
    sent accepted rejected compromised confidential nieprawidlowe bledne wymagane poprawne niepoprawne
    podstawa tajemnica option options flag argument arguments separately instead and or is to""")
PLAIN_WORDS = DESCRIPTIVE | vocabulary("""bytes int bool boolean any text char varchar object self this await
    new lambda function not if the a an number bytearray callable list dict type value var let const return
    async typeof""")


def is_mixed(text: str) -> bool:
    return bool(_MIXED.re.fullmatch(text[:99])) or is_random(text)


def is_literal(text: str, name: str, level: Strength) -> bool:
    """Whether a string that is certainly data, not code, is a secret under this name."""
    if _SYMBOL.re.fullmatch(text) and level < Strength.KEY:
        return False
    if level and _SYMBOLS.re.fullmatch(text) and is_random(text):
        return True
    if not level or (level == Strength.WEAK and (len(text) < 10 or " " in text or not is_random(text))):
        return False
    if _PART_OF_A_PROGRAM.re.fullmatch(text[:100]) and not is_random(text):
        return False
    if is_placeholder(text.replace(MASKED, "")) or (
        level < Strength.PASSWORD and _NO_KEY.re.fullmatch(text[:300])
    ):
        return False
    if " " in text:  # a message or a description, unless it is a passphrase
        worded = _SPEAKS_OF_SECRETS.re.search(text) or _DESCRIPTION.re.search(text)
        return text.count(" ") < 24 and not (
            worded and (level < Strength.PASSWORD or not is_mixed(text) or text.count(" ") > 3)
        )
    if level == Strength.NEAR:
        return len(text) > 5 and is_mixed(text) and not _SETTING.re.fullmatch(text)
    if level == Strength.KEY and len(text) < 3:
        return False
    # Constants that hold the names of settings: ACCESS_KEY = "aws_access_key_id"
    if (
        len(text) < 64
        and not text.startswith(("my", "super"))
        and text.replace("_", "").replace("-", "").isalpha()
        and strength(text)
    ):
        return text.islower() and (text.isalpha() or level == Strength.PASSWORD) and text != name.lower()
    return True


def _is_logged(page: Haystack, name_start: int, value: Value) -> bool:
    """A call's arguments stand in brackets or on an indented line. A log's `a=1, b=2` does neither,
    unless it is an object that was printed after the line's level."""
    line = page.before(name_start, 400).rpartition("\n")[2]
    listed = _LOG_REST.re.match(page.view, value.end, value.end + 400) and _LOG_START.re.fullmatch(line)
    return bool(listed or _LOGGED_OBJECT.re.search(line)) and not _SPEAKS_OF_SECRETS.re.search(
        page.view, value.start, value.end
    )


def is_bare_secret(page: Haystack, value: Value, name_start: int, name: str, level: Strength) -> bool:
    """Without quotes, a value may be a variable, a type or the first word of a sentence."""
    view = page.view
    text = view[value.start : value.end]
    glued = view[value.start - 1] != " " and view[value.start - 2] != " "
    after, before = view[value.end : value.end + 1], page.before(name_start, 1)
    argument = after == "," or text.endswith((")", "):")) or before == "("
    if name.isupper() and text.rstrip(")").isalpha() and not _SPEAKS_OF_SECRETS.re.search(text):
        argument = False  # a setting in a sentence: keyword arguments are seldom in capitals
    if argument and glued and value.sign == "=" and _is_logged(page, name_start, value):
        argument = False
    setting = glued and (value.sign == ":-" or (value.sign == "=" and not argument))
    if setting and level >= Strength.KEY and (name.isupper() or before in "?&;-" or after in ("&", ";")):
        text = text.removesuffix("}") if value.sign == ":-" else text
        is_directory = name in ("PWD", "OLDPWD") and text[:1] == "/"
        return not (
            is_placeholder(text) or is_directory or text[0] in "(`" or (text[-1] in ")]" and is_code(text))
        )
    if is_code(text) or not is_literal(text, name, level):
        return False
    if is_random(text):
        return not (text.count("_") > 1 and text.isidentifier() and _SPEAKS_OF_SECRETS.re.search(text))
    if not _IDENTIFIER.re.fullmatch(text):
        return value.sign in ("=", ":", ":=") and not (
            argument and text.rstrip("):").isidentifier() and "_" in text and not text.istitle()
        )
    if argument or after == ";" or text.lower() in PLAIN_WORDS or not text[0].isalpha():
        return False
    if glued:
        own_line = before in "\n" and text.isalpha() and text.lower() != name.lower()
        return (
            value.sign == "=" and (own_line or not _SPEAKS_OF_SECRETS.re.search(text) or text == "secret")
        ) or (value.sign == ":" and before not in "\"':" and level == Strength.PASSWORD and text.isalpha())
    if not text.replace("_", "").isalpha() or not _LINE_ENDS.re.match(view, value.end):
        return False
    if value.sign == ":":  # YAML, unless it reads as a class in an annotation
        return text.isalpha() and (text[1:].islower() or text.isupper())
    return value.sign == "=" and before in '\n"' and not _SPEAKS_OF_SECRETS.re.search(text)


def trimmed_end(page: Haystack, value: Value, prose: bool) -> int:
    """Leaves out the closing brackets and the full stop that belong to the text around a bare value."""
    text = page.view[value.start : value.end]
    kept = text.removesuffix(".") if prose else text
    for closer, opener in (")(", "][", "}{", ")("):
        if opener not in kept:
            kept = kept.removesuffix(closer)
    return value.start + len(kept)
