"""Tells a secret from the placeholders, references and code that stand where one could."""

from coatcheck.detect.rule import Pattern, vocabulary

_LONGEST = 300  # longer text is judged by its start, or is no placeholder
_FILLER = Pattern(
    r"(?i)([\W_])\1*|.{0,16}(?:x{8}|\*{3}|\.\.\.).*|(?:.{0,8}[_-])?x+\d?|(?:.{0,20}[_.-])?(.)\2{19,}=*"
    r"|[a-z]{2,4}[_-]\W?|\W{1,3}|[a-z-]{2,8}-\w{0,4}\."
    r"|(?:.*[\W_])?(?:your|placeholder|redacted).*|.*[_-]here"
)
_TEMPLATE = (
    r"""[$#]?\{[\w.:?\[\]'"()!-]*\}|\$?\{\{[\w\s.$|'"()/:-]*\}\}|<[\w .-]+>|%s|(?<![A-Za-z\d])\$[A-Z_]{3,}"""
)
_REFERENCE = Pattern(
    rf"(?:[\w ./:@=-]*+(?:{_TEMPLATE}))+[\w ./:@=-]*"
    r"|['\"]?\$[A-Z_][A-Z\d_]*['\"]?"
    r"|\.\$\w.*|\$\(\$.*|\+ ?(?:new )?[\w.]+(?:\(.*| ?\+)"
    r"|\$[A-Za-z_]+|\$\d|\$[{(][\w{].*|\$?\{\{|\{\{[ .].*|\{[\w.]+[(\[]?"
    r"|<[A-Za-z%=?][\w=-]*|<.*>"
    r"|\[[\w -]*\]+|%\(?\w*\)?[sdrv]|%\w+%|@\w+@|__\w+__|\$env:.*|![A-Z][A-Za-z]+|!(?:vault|secret|env)"
    r"|(?:env|os\.environ|vault|op|arn|file|secretref|ssm)[:/].*|ENC[\[(].*"
)
_NOTHING = vocabulary("""none null nil true false undefined empty unset todo tbd n/a na yes no on off
    required optional string str hidden masked removed omitted unknown nan""")
_MEMBERS = r"[A-Za-z_$][\w$]*+(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*+)"
_CODE = Pattern(
    rf"[*&!@-]{{0,2}}\)?{_MEMBERS}*(?:[(\[].*|<[A-Z].*|\.\".*)|&?[(\[|>~].*|\{{[\w\"'.]*(?:[:,}}]|\(.*)?"
    rf"|\.{{1,2}}/.*|\*\w+\)+"
    r"|:?\w+:`.*|:\w+:.*|\d+<<\d+|0x[\dA-Fa-f]{1,8}|(?:Get|Read|New|Convert(?:To|From))-[A-Z][A-Za-z]+|\\"
)
_ATTRIBUTE = Pattern(rf"[*&]?{_MEMBERS}+[)\]}}:;!]*")
_OPERATOR = Pattern(
    r"\}\)|\)\{|\}=|=>|\?\?|\|\||&&|=null|=void|\(\)|\]\(|\A![01]|\A[\w.]+\}[,;}]|\Areturn\b"
    r"|\A\w{1,2}[=}?]|\A\{\w+:"
)
_NAMES_A_SECRET = Pattern(r"Key\d*\b|(?i:_key|token|passw|secret)")
_SEGMENT = Pattern(r"[A-Za-z0-9]+")
_PIECE = Pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SAYABLE = Pattern(r"(?i)(?=...)[^aeiouy\d]{0,3}+(?:[aeiouy]{1,3}+[^aeiouy]{0,5}+)++")
AFTER_HASH_NAME = Pattern(r"(?:sha\d{1,3}|\bh1)[=:-][\w+/-]{0,80}\Z")
_UUID = Pattern(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_filler(text: str) -> bool:
    return len(text) < _LONGEST and bool(_FILLER.re.fullmatch(text))


def is_placeholder(text: str) -> bool:
    if not text or text.lower() in _NOTHING:
        return True
    return is_filler(text) or (len(text) < _LONGEST and bool(_REFERENCE.re.fullmatch(text)))


def is_code(text: str) -> bool:
    """Whether unquoted text reads as a call, an attribute or another expression."""
    text = text[:_LONGEST]
    if _OPERATOR.re.search(text):
        return True
    if _ATTRIBUTE.re.fullmatch(text):
        member = text.rpartition(".")[2]
        named = _NAMES_A_SECRET.re.search(member) is not None
        return named or not (is_random(text) or member[-3:].isdigit())
    return bool(_CODE.re.fullmatch(text))


def is_random(text: str) -> bool:
    """Whether a text looks generated, as opposed to being made of words and numbers."""
    text = text[:200]
    if _UUID.re.search(text):
        return True
    length = worded = 0
    jumbled = False
    for segment in _SEGMENT.re.findall(text):
        pieces = _PIECE.re.findall(segment)
        in_words = sum(map(len, filter(_SAYABLE.re.fullmatch, pieces)))
        numbers = sum(map(str.isdigit, pieces))
        if numbers > 3 or (len(segment) >= 16 and in_words < 0.55 * len(segment)):
            return True
        if len(segment) >= 20 and len(segment) < (3 if len(segment) < 36 else 3.6) * len(pieces):
            return True
        if len(segment) >= 20 and numbers and in_words < 0.75 * len(segment) and not segment[-1].isdigit():
            return True
        if len(segment) >= 28 and sum(map(str.isdigit, segment)) > 5:
            return True
        if len(segment) >= 10 and numbers > 1 and (segment.islower() or numbers > 2):
            return True
        jumbled |= len(pieces) > 3 and len(segment) >= 6
        length += len(segment)
        worded += in_words
    return jumbled and worded < 0.55 * length
