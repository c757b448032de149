"""A span is where a value stands in a text. Spans that overlap become one."""

import re

import msgspec

from coatcheck.detect.reading import Reading, storable, undisguise
from coatcheck.policy.schema import BUILT_IN_KINDS

KINDS = BUILT_IN_KINDS
_RANK = {kind: rank for rank, kind in enumerate(KINDS)}

_NUMERIC = re.compile(r"[-+.\deE]++")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_GAP = r"(?:\s|\\+[nrt])*"
_AFTER_NUMBER = re.compile(rf'{_GAP}(?:[\]}}]|\Z|,{_GAP}(?:[-\d"\\\[{{]|true|false|null|\Z))')
_MAY_END_NUMBER = re.compile(rf"[-+.\deE]|{_AFTER_NUMBER.pattern}")
# Matched on the reversed text: a key and its colon, or the start of an array or of its next item.
_BEFORE_NUMBER = re.compile(r'(?:\s|[nrt]\\+)*(?::\s*("\\*)|\[|,\s*[\d"\]}el])')
_IN_A_SETTING = re.compile(r"""(?:(?:\A|\n|export )[A-Z_\d]+=|[\w"'] ?(?::| =) |":)\\*["']?\Z""")


class Span(msgspec.Struct, frozen=True, array_like=True, gc=False):
    start: int
    end: int
    kind: str
    text: str  # the source, without the escapes of the JSON strings around it
    canonical: str  # the same for every spelling of one value
    quote: str = ""  # what a token needs around it to stand for a bare number in JSON text
    by_shape: bool = False  # would be found wherever it stood
    rule: str = ""  # the name of the rule that found it
    label: str = ""  # the word, key or header that led the rule to it, if any

    def __repr__(self) -> str:
        return f"Span({self.start}, {self.end}, {self.kind})"


def span_of(
    reading: Reading,
    start: int,
    end: int,
    kind: str,
    canonical: str,
    by_shape: bool,
    rule: str,
    label: str = "",
) -> Span:
    """The span of `reading.plain[start:end]`. With no canonical form, the decoded text is one."""
    doubled = _doubled_quote(reading, start, end) if reading.plain[start - 1] in "\"'" else ""
    start, end, quote = reading.source(start), reading.source(end), ""
    if _NUMERIC.fullmatch(reading.text, start, end):
        start, end, quote = _bare_number(reading, start, end)
    text = reading.unescaped(start, end)
    if doubled:
        text = text.replace(doubled * 2, doubled)
    if kind == "secret" and not canonical and _is_literal(reading.text, start, text):
        canonical = text
    return Span(start, end, kind, text, storable(canonical) or undisguise(text), quote, by_shape, rule, label)


def _doubled_quote(reading: Reading, start: int, end: int) -> str:
    """The quote around a string that spells that quote by doubling it, as CSV, SQL and YAML do."""
    plain, quote = reading.plain, reading.plain[start - 1]
    inner = plain.find(quote * 2, start, end)
    if inner < 0 or plain[end : end + 1] != quote or quote in plain[start:end].replace(quote * 2, ""):
        return ""
    return quote if reading.spelling(inner) == reading.spelling(start - 1) else ""


def _is_literal(source: str, start: int, text: str) -> bool:
    """In a setting or a JSON field, `%41` and `&amp;` are a password's own characters."""
    if not (text.isascii() and ("%" in text or "&" in text)):
        return False
    return bool(_IN_A_SETTING.search(source, max(0, start - 80), start))


def _bare_number(reading: Reading, start: int, end: int) -> tuple[int, int, str]:
    """Widens digits to the whole JSON number that holds them, if one does, and gives its quote."""
    text = reading.text
    if not _MAY_END_NUMBER.match(text, end):  # spares most the look behind
        return start, end, ""
    before = text[max(0, start - 1000) : start]
    lead = before.rstrip("-.0123456789")
    first = start - len(before) + len(lead)
    number = _NUMBER.match(text, first)
    if not number or number.end() < end or not _AFTER_NUMBER.match(text, number.end()):
        return start, end, ""
    place = _BEFORE_NUMBER.match(lead[::-1])
    if place and place[1]:
        return first, number.end(), place[1][::-1]
    if place:  # an item of an array, unless it is a cell of CSV
        depth = min(reading.depth(first), 8)
        if lead.rfind("[") > lead.rfind("]") or (not depth and text[:64].lstrip()[:1] in ("[", "{")):
            return first, number.end(), "\\" * ((1 << depth) - 1) + '"'
    return start, end, ""


def merge(text: str, spans: list[Span]) -> list[Span]:
    """Sorts spans, and joins those that overlap into one over their union."""
    if len(spans) < 2:
        return spans
    merged: list[Span] = []
    unions, reached = set(), -1
    for span in sorted(spans, key=lambda span: (span.start, -span.end, _RANK.get(span.kind, -1))):
        if span.start >= reached:
            merged.append(span)
        elif span.end > reached:
            kind = min(merged[-1].kind, span.kind, key=lambda kind: _RANK.get(kind, -1))
            merged[-1] = Span(
                merged[-1].start, span.end, kind, "", "", rule=merged[-1].rule, label=merged[-1].label
            )
            unions.add(len(merged) - 1)
        reached = merged[-1].end
    if unions:
        reading = Reading(text)
        for index in unions:
            union = reading.unescaped(merged[index].start, merged[index].end)
            merged[index] = msgspec.structs.replace(merged[index], text=union, canonical=undisguise(union))
    return merged
