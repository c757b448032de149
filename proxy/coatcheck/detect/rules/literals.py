"""Tells a secret from the placeholders, references and names that stand where one could."""

from coatcheck.detect.rule import Pattern, vocabulary

_FILLER = Pattern(
    r"(?i)[\W_]*|.{0,16}(?:x{8}|\*{3}|\.\.\.|\x1a).*|x+|.*(?:your|_here\b|-here\b|placeholder|redacted).*"
)
_REFERENCE = Pattern(
    r"""(?x)
    \$[A-Za-z_]+[A-Z\d_]* | \$\d | \$[{(].* | .*\$\{.* | .*\{\{.* | \{[\w.\[\]'"()!: ]*\}? | \#\{.*
    | <.*> | <[A-Za-z%=?].*
    | \[[\w -]*\] | %\(?\w*\)?[sdrv] | %\w+% | @\w+@ | __\w+__ | .*\{[A-Za-z_][\w.]*\}.*
    | \$env:.* | ![A-Z]\w+ | !(?:vault|secret|env)
    | (?:env|os\.environ|vault|op|arn|file|secretref|ssm)[:/].* | ENC[\[(].*
    """
)
_NOTHING = vocabulary("""none null nil true false undefined empty unset todo tbd n/a na yes no on off
    required optional string str hidden masked removed omitted unknown nan""")
_SEGMENT = Pattern(r"[A-Za-z0-9]{6,}")
_PIECE = Pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNSAYABLE = Pattern(r"(?i)[^aeiouy]{6}|^[^aeiouy]{5}|q[^ul].*q")
_UUID = Pattern(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_filler(text: str) -> bool:
    return len(text) < 300 and bool(_FILLER.re.fullmatch(text))


def is_placeholder(text: str) -> bool:
    return (
        text.lower() in _NOTHING
        or is_filler(text)
        or (len(text) < 300 and bool(_REFERENCE.re.fullmatch(text)))
    )


def is_random(text: str) -> bool:
    """Whether a text looks generated, as opposed to being made of words and numbers."""
    text = text[:200]
    if _UUID.re.search(text):
        return True
    for segment in _SEGMENT.re.findall(text):
        pieces = _PIECE.re.findall(segment)
        worded = sum(
            len(piece)
            for piece in pieces
            if len(piece) > 2 and piece.isalpha() and not _UNSAYABLE.re.search(piece)
        )
        numbers = sum(map(str.isdigit, pieces))
        if len(pieces) > 3 and (
            worded < 0.65 * len(segment) or numbers > 2 or len(segment) < 3.2 * len(pieces)
        ):
            return True
        if len(segment) >= 16 and worded < 0.5 * len(segment):
            return True
    return False
