"""The value that follows a label, in prose or in any syntax: `name=v`, `"name": "v"`, `<name>v<`."""

from collections.abc import Iterator
from re import Match

import msgspec

from coatcheck.detect.lexicon import any_label
from coatcheck.detect.reading import FOREIGN, quote_depth
from coatcheck.detect.rule import MASKED, NEWLINE, Haystack, Pattern

_ASSIGNMENT = Pattern(
    r"""(?x)
    (?: ["']? (?:,|[ \t]|NEWLINE){1,3} \s{0,40} ["']? (?i:value|content) )?  # {"name": NAME, "value": …}
    (?: "[ ]\{ [^{}]{0,200}? \sdefault | >\s{0,40}<Value | [ ]\#?\d(?=:[ ]) )?  # Terraform, XML, "Key 2: …"
    (?: (?:[ ][\w:-]{1,30}="[^"<>\n]{0,80}"){1,4} (?=>) )?  # an element's attributes
    (?: [ ]\([A-Za-z ]{1,20}\)(?=:[ ]) )?  # a remark: "Password (new): …"
    (?P<closer> ["'`\]*)]{0,3} ) [ \t]{0,40}
    (?: :[ ]?[A-Za-z&][\w.\[\]|&' ]{1,24}[ ](?==[ ]) | (?:string|\[\d*\])[ ]*(?==) )?  # a declared type
    (?P<sign> :{1,3}= | => | (?:\?\??|[+.]|\|\|)= | [=!]?==?
    | :-(?=\w) | (?<=\w)::(?=[ ][A-Za-z\d+/]{6,}+=*+(?!\S)) | :(?!:|//) | <- | -> | >(?:<!\[CDATA\[)? )
    (?:\*\*)? [ \t]{0,40} (?: (?:Some|Optional)\((?=") )? (?: NEWLINE (?=["'][^\n:]*(?:\n|\Z)) )?
    """.replace("NEWLINE", NEWLINE)
)
_OPENER = Pattern(r"""(?:[bfruBRUNL@]{1,2}(?=["']))?("{3}(?!")|'{3}(?!')|["'`])""")
_CLOSERS = {quote: Pattern(rf'[{quote}"\r\n]') for quote in "\"'`"}
_BREAK = Pattern(r"""[\s"'`&;,<\x1a]""")
_NEXT_PAIR = Pattern(r"""[&;,](?:[\w .\[\]-]{1,40}=|[\s"'\x1a&;]|\Z|\w+:)""")
_NEXT_LINE = Pattern(r"""\s+(?:[\w.-]+ ?[=:]|["'#]|\Z)""")
_JSON_SCALAR = Pattern(r"[\w.+-]+(?=\s*(?:[,}\]]|\Z))|[\[{]")
_ITEM = Pattern(r'\s*(?:"([^"\n]*)"|(\d+))\s*[,\]]')
_TAG = Pattern(r"</|<br")
# From a label to a value that stands apart: a record's name or type to its number, or a question to the next
# speaker's answer, past a time, a name and "sure, it's".
ANSWER = Pattern(
    r"""\w{0,20}+"(?:,\s{0,40}|: ?\{(?:[^{}\d]|\d{1,3}[,"]){0,60}?)"(?:value|number)": ?"?"""
    r"|[A-Za-z ,'()-]{0,60}+(?:\?|\.(?=\s+[^a-z\s])) ?\r?\n\s{0,2}(?:[\[(]?\d\d?:[\d:]{2,5}[\])]? )?"
    r"[A-Za-z][A-Za-z .]{0,24}+\d?(?:\([\w:]{1,20}\))?: "
    r"(?:(?i:sure|yes|yeah|ok|okay|it'?s|it is|that's|jasne|tak|prosze|juz podaje|to|ja|oui|si)[,.:]? ){0,4}"
)
IS = any_label("is")


def link(*topics: str) -> str:
    """A pattern for what stands between a label and its value: signs and small words, as in "no. is"."""
    return rf"(?i:(?:[\W_]{{1,40}}+{any_label('is', 'link', *topics)}(?![a-z])){{0,5}})[\W_]{{0,40}}"


# Before a long number the label's word may go on, and before a colon so may the whole label.
TIGHT = Pattern(rf"""[A-Za-z]{{0,8}}{link("adjective")}|[A-Za-z ()/.'-]{{0,40}}[:|][\s"'*]*""")


def linked(haystack: Haystack, label_end: int, pattern: Pattern) -> Match[str] | None:
    """The match of a pattern that starts with a `link`, after a label or in the answer to its question."""
    view = haystack.view
    found = pattern.re.match(view, label_end)
    if not found and (answer := ANSWER.end(view, label_end)) > label_end:
        found = pattern.re.match(view, answer - 1)
    return found if found and MASKED not in found[0] else None


class Value(msgspec.Struct, frozen=True):
    start: int
    end: int
    quote: str  # the sign that encloses it, if any: `<` for an XML element
    sign: str = ""

    def items(self, haystack: Haystack) -> Iterator[tuple[int, int]]:
        """The strings and numbers of the JSON array that starts here."""
        at = self.start + 1
        while item := _ITEM.re.match(haystack.view, at):
            yield item.span(item.lastindex or 0)
            at = item.end()


def assigned(haystack: Haystack, name_end: int) -> Value | None:
    view = haystack.view
    if not (match := _ASSIGNMENT.re.match(view, name_end)):
        return None
    sign, at = match["sign"], match.end()
    if sign[0] == ">":
        end = view.find("]]>" if len(sign) > 1 else "</", at, at + 4096)
        inner = view[at:end]
        if end <= at or "<" in inner or '"' in inner or "\n" in inner.strip():
            return None
        return (
            Value(end - len(inner.lstrip()), at + len(inner.rstrip()), "<", sign) if inner.strip() else None
        )
    if match["closer"] == '"' and sign == ":" and (scalar := _JSON_SCALAR.re.match(view, at)):
        return Value(at, scalar.end(), "", sign)
    return value_at(haystack, at, sign, encoded=haystack.spelling(match.start("sign"))[0] in "%&")


def _closes(haystack: Haystack, at: int) -> bool:
    return haystack.view[at + 1 : at + 2] in ",:}])\n " and haystack.depth(
        haystack.source(at + 1)
    ) < haystack.depth(haystack.source(at))


def value_at(haystack: Haystack, at: int, sign: str = "", encoded: bool = False) -> Value | None:
    """The quoted string or the bare word that starts at `at`."""
    if opener := _OPENER.re.match(haystack.view, at):
        if opener[1] == '"' and _closes(haystack, opener.start(1)):  # as in `input("password: ")`
            return None
        if haystack.spelling(opener.start(1)) != haystack.spelling(
            opener.end() - 1
        ):  # three quotes by chance
            return None
        start, quote = opener.end(), opener[1][0]
        end = _quoted_end(haystack, start, quote)
    else:
        start, quote = at, ""
        end = _bare_end(haystack, start, encoded)
    return Value(start, end, quote, sign) if start < end else None


def _quoted_end(haystack: Haystack, start: int, quote: str) -> int:
    opener = haystack.spelling(start - 1)
    encoded, typographic = opener[0] in "%&", not haystack.plain[start - 1].isascii()
    at = start
    while stop := _CLOSERS[quote].re.search(haystack.view, at):
        at, char = stop.end(), stop[0]
        written = haystack.spelling(at - 1)
        if written[0] in "%&":
            ends = char == quote and opener[0] == written[0]
        elif not haystack.plain[at - 1].isascii():
            ends = char == quote and typographic
        elif char == "'":
            doubled = (
                haystack.view[at : at + 1] == "'" and haystack.view[at + 1 : at + 2].strip() not in ",)+'"
            )
            ends = haystack.view[at - 2] != "\\" and not (doubled or haystack.view[at : at + 1].isalnum())
            at += doubled
        elif char == "`":
            ends = True
        elif quote == '"' and not (encoded or typographic):
            ends = len(written) <= len(opener)
        else:
            ends = _is_syntax(haystack, start, char, written)
        if ends:
            return at - 1
    return len(haystack.view)


def _is_syntax(haystack: Haystack, start: int, char: str, written: str) -> bool:
    """Whether a quote or a line break belongs to the text around the value, as opposed to the value."""
    if char != '"' and len(written) == 1:
        return True
    depth = haystack.depth(haystack.source(start))
    if char == '"':
        return quote_depth(len(written) - 1) < depth
    return len(written) - len(written.lstrip("\\")) < 1 << depth


def _bare_end(haystack: Haystack, start: int, encoded: bool) -> int:
    view, at = haystack.view, start
    while stop := _BREAK.re.search(view, at):
        at, char = stop.end(), stop[0]
        written = haystack.spelling(at - 1)
        if len(written) > 1 and written[0] in "%&" and char != "&" and not encoded:
            continue
        if char in "&;,":
            ends = written[0] != "%" or encoded
            ends = ends and bool(_NEXT_PAIR.re.match(view, at - 1))
        elif char == FOREIGN:
            # A sign such as € is part of a word, but Chinese prose needs no space after one.
            ends = haystack.plain[at - 1] >= "\u3000"
        elif char == "<":
            ends = bool(_TAG.re.match(view, at - 1))
        elif char in "\"'`":
            ends = not view[at : at + 1].isalnum() or (
                char == '"' and _is_syntax(haystack, start, char, written)
            )
        else:
            ends = (
                written[0] != "\\"
                or bool(_NEXT_LINE.re.match(view, at - 1))
                or _is_syntax(haystack, start, char, written)
            )
        if ends:
            return at - 1
    return len(view)
