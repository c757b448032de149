"""Text as a model would read it, and the way back to the source's offsets.

`plain` is the source with its escapes decoded. `view` is `plain` in ASCII, character for character,
so that one rule serves `hasło` and `haslo`, `４` and `4`. Rules match on `view`.
"""

import codecs
import html
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from functools import cache, lru_cache
from itertools import accumulate, compress
from urllib.parse import unquote

FOREIGN = "\x1a"  # in `view`, a character with no ASCII likeness

_HEX = "[0-9A-Fa-f]"
_ENTITY = rf"(?:amp;)*(?:#[0-9]{{1,7}}|#[xX]{_HEX}{{1,6}}|[A-Za-z]{{2,8}});"
_MORE = rf"(?:%[89ABab]{_HEX})"
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\u2061\u2062\u2063\ufe0f\ufeff"
# Python prints a no-break space and a soft hyphen as `\xa0` and `\xad`.
_BACKSLASHED = re.compile(rf"""\\\\*+(?:["/nrt]|xa[0d]|u0026{_ENTITY}|u{_HEX}{{4}}|)""")
_NAMED = re.compile(f"&{_ENTITY}")
_PERCENT = re.compile(  # a quoted `%4405…` is SQL's wildcard
    rf"%(?!(?<=['\"]%)[0-9]{{7}})(?:(?:25){{0,2}}[0-7]{_HEX}|[CDcd]{_HEX}{_MORE}|[Ee]{_HEX}{_MORE}{{2}})"
)
_LIKENESS = dict(
    zip(
        "łŁøØđĐßæÆœŒıħĦðþ‐‑‒–—−‘’‚“”„«»→№ºαβγδεζηθικλμνξοπρσςτυφχψωабвгдежзийклмнопрстуфхцчшщъьюяыэ",
        'lLoOdDsaAoOihHdt------\'\'\'"""""\t#oabgdezitiklmnxoprsstyfhpoabvgdezziiklmnoprstufhccssaiuaie',
        strict=True,
    )
)
_BOXES = dict.fromkeys("│┃║", "|") | dict.fromkeys("─━═", "-") | dict.fromkeys("├┼┤┡╇┩╞╪╡┌┬┐└┴┘┏┳┓", "+")


def _likeness(char: str) -> str:
    base = char if char in _LIKENESS else unicodedata.normalize("NFKD", char)[0]
    if base.isascii():
        return base
    if base.isdecimal():
        return str(int(base))
    if unicodedata.combining(base):
        return "e"  # keeps a decomposed word in one piece
    return _LIKENESS.get(base) or _LIKENESS.get(base.lower(), FOREIGN).upper()


@cache
def _likenesses() -> str:
    table = [FOREIGN] * 0x10000
    for first, last in ((0, 0x700), (0x1E00, 0x2200), (0x3000, 0x3001), (0xFF01, 0xFF5F)):
        table[first:last] = map(_likeness, map(chr, range(first, last)))
    for char, likeness in _BOXES.items():
        table[ord(char)] = likeness
    return "".join(table)


def _fold_run(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    run = error.object[error.start : error.end]
    return run.translate(_likenesses()).encode("ascii", "replace"), error.end


codecs.register_error("coatcheck.fold", _fold_run)


def fold(text: str) -> str:
    """`text` in ASCII, at the same length."""
    return text if text.isascii() else text.encode("ascii", "coatcheck.fold").decode()


def lower_words(text: str) -> str:
    return " ".join(text.lower().split())


def well_formed(text: str) -> str:
    """Lone surrogates, which JSON can spell, cannot be handed to a library that reads UTF-8."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def storable(text: str) -> str:
    """Decoded escapes can leave surrogates, which UTF-8 cannot hold. Pairs join, and halves become U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def quote_depth(backslashes: int) -> int:
    """How many JSON strings lie around a quote that follows this many backslashes."""
    return (~backslashes & (backslashes + 1)).bit_length() - 1


@lru_cache(4096)
def _decode(escape: str) -> str:
    if escape[0] == "%":
        return unquote(unquote(unquote(escape)))
    if escape[0] == "&":
        decoded = html.unescape(re.sub("^&(?:amp;)+(?=.)", "&", escape))
        return escape if len(decoded) != 1 else decoded.strip(_INVISIBLE)
    if escape[0] != "\\":
        return ""
    code = escape.lstrip("\\")
    count = len(escape) - len(code)
    if not code:
        return escape
    if code == '"':
        return "\\" * (count + 1 - (1 << quote_depth(count))) + code
    code = code.replace("x", "u00") if code[0] == "x" else code
    char = _decode("&" + code[5:]) if len(code) > 5 else json.loads(f'"\\{code}"')
    return "\\" * (count - (count & -count)) + char.strip(_INVISIBLE)


@cache
def _escapes(backslashed: bool, named: bool, percent: bool, invisible: bool) -> re.Pattern[str]:
    """`re` finds any one sign ten times as fast as it finds the first of several."""
    sorts = _BACKSLASHED.pattern, _NAMED.pattern, _PERCENT.pattern, "|".join(_INVISIBLE)
    return re.compile(f"({'|'.join(compress(sorts, (backslashed, named, percent, invisible)))})")


def undisguise(text: str) -> str:
    """`text` without percent-encoding, entities, invisible characters and full-width forms."""
    if "%" in text or "&" in text or not text.isascii():
        text = _escapes(True, True, True, True).sub(
            lambda m: m[0] if m[0][0] == "\\" else _decode(m[0]), text
        )
        return unicodedata.normalize("NFKC", text)
    return text


class Reading:
    def __init__(self, text: str) -> None:
        self.text = self.plain = text
        self._pieces: list[str] | None = None  # the source, split so that every second piece is an escape
        self._offsets: tuple[list[int], list[int]] | None = None  # of the pieces, in `plain` and the source
        self._depths: tuple[list[int], list[int]] | None = None
        self._closings: dict[int, list[int]] = {}  # by depth, where in `plain` strings close
        sorts = (
            "\\" in text,
            "&" in text and bool(_NAMED.search(text)),
            "%" in text and bool(_PERCENT.search(text)),
            not text.isascii() and any(map(text.__contains__, _INVISIBLE)),
        )
        if True in sorts:
            self._pieces = pieces = _escapes(*sorts).split(text)
            self._decoded = pieces.copy()
            self._decoded[1::2] = map(_decode, pieces[1::2])
            self.plain = "".join(self._decoded)
        self.view = fold(self.plain)

    def source(self, at: int) -> int:
        """Where the source spells the character `plain[at]`."""
        if self._pieces is None:
            return at
        read, written = self._offsets or self._measure()
        piece = bisect_right(read, at) - 1
        return written[piece] + at - read[piece]

    def read(self, offset: int) -> int:
        """Where in `plain` the source's character at `offset` went."""
        if self._pieces is None:
            return offset
        read, written = self._offsets or self._measure()
        piece = bisect_right(written, offset) - 1
        return read[piece] + (0 if piece % 2 else offset - written[piece])

    def _measure(self) -> tuple[list[int], list[int]]:
        read, written = (
            accumulate(map(len, each or ()), initial=0) for each in (self._decoded, self._pieces)
        )
        self._offsets = list(read), list(written)
        return self._offsets

    def spelling(self, at: int) -> str:
        return self.text[self.source(at) : self.source(at + 1)].rstrip(_INVISIBLE)

    def depth(self, offset: int) -> int:
        """How many double-quoted strings are open at this offset of the source."""
        ends, depths = self._depths or self._fathom()
        return depths[bisect_right(ends, offset) - 1]

    def _fathom(self) -> tuple[list[int], list[int]]:
        """Where each quote ends in the source, or a line that leaves a string open, and the depth there."""
        text, ends, depths = self.text, [0], [0]
        start = depth = 0
        while True:
            quote = text.find('"', start)
            if depth and (line_end := text.find("\n", start, quote if quote >= 0 else None)) >= 0:
                ends.append(line_end + 1)
                depths.append(depth := 0)
            if quote < 0:
                break
            escaped = text[quote - 1] == "\\"
            level = quote_depth(quote - start - len(text[start:quote].rstrip("\\"))) if escaped else 0
            ends.append(start := quote + 1)
            depths.append(depth := depth + 1 if level == depth else min(level, depth))
        self._depths = ends, depths
        return self._depths

    def unescaped(self, start: int, end: int) -> str:
        """A stretch of the source, without the escapes of the JSON strings around it."""
        text = self.text[start:end]
        if "\\" in text:
            for _ in range(self.depth(start)):
                try:
                    text = json.loads(f'"{text}"', strict=False)
                except ValueError:  # the quotes around it were not JSON's
                    break
            text = storable(text)
        return text

    def string_end(self, at: int) -> int:
        """Where in `plain` the JSON string around `at` closes. Outside any string, the text's end."""
        if not (depth := self.depth(self.source(at))):
            return len(self.plain)
        if depth not in self._closings:
            places = zip(*self._depths or self._fathom(), strict=True)
            closings = [self.read(end) - 1 for end, to in places if to < depth and self.text[end - 1] == '"']
            self._closings[depth] = [*closings, len(self.plain)]
        return self._closings[depth][bisect_left(self._closings[depth], at)]
