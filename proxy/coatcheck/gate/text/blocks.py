"""Split a reply into prose and blocks, in the same way however its stream is cut."""

import re
from functools import lru_cache

import msgspec

from coatcheck.gate.text.forms import Forms

EDIT_START = re.compile(r"^[ \t]*[<-]{5,9} SEARCH>?[ \t]*\r?$", re.M)
_FILE_NAME = re.compile(r"[\s#*`]*([\w./\\@~+-]*[\w](?: [\w./-]+\.\w+)?)[\s*`:]*")
_LONGEST_OPENING = 200


class Block(msgspec.Struct, frozen=True):
    form: str  # edit, patch, action, tag, fence or json
    text: str
    name: str = ""  # of its tag, or its fence's language
    path: str = ""  # of the file that the lines before it name


@lru_cache(64)
def _openings(
    edits: bool, patches: bool, actions: bool, fences: bool, tools: frozenset[str]
) -> re.Pattern[str]:
    lines = [
        *[r"(?P<edit>[<-]{5,9} SEARCH>?[ \t]{0,12}\r?\n)"] * edits,
        *[r"(?P<patch>\*\*\* Begin Patch)"] * patches,
        *[r"(?P<action>Action ?\d{0,2}:)"] * actions,
        *[r"(?P<fence>(?P<ticks>`{3,20})(?P<language>[\w+-]{0,60})[ \t]{0,12}\r?\n)"] * fences,
    ]
    tags = "|".join(map(re.escape, sorted(tools))) or "(?!)"
    return re.compile(
        rf"^[ \t]{{0,100}}(?:{'|'.join(lines) or '(?!)'})|(?P<tag><(?P<name>{tags})[ =>])", re.M
    )


_ENDS = {
    "edit": re.compile(r"^[ \t]*[>+]{5,9} REPLACE[ \t]*\r?\n", re.M),
    "patch": re.compile(r"^\*\*\* End Patch", re.M),
    "action": re.compile(r"(?=\n(?:Observation|Thought|Final Answer):)"),
    "json": re.compile("(?!)"),
}
_JSON_START = re.compile(r"\s*(?:```(?:json)?\s*)?(?:\{|\[\s*[\"{\[])")
_MAYBE_JSON = re.compile(r"\s*(?:`{0,3}|```[json]{0,4}\s*)(?:\[\s*)?")
# The end of a text that may still turn out to open a block. No opening is longer than it allows.
_UNDECIDED = re.compile(
    r"(?:^[ \t]*(?:[<`*-].{0,30}|`{3,}[\w+-]*[ \t]*\r?|A[ction \d]{0,8})?|<[\w:.-]{0,64})\Z", re.M
)


class Splitter:
    """For one run of text."""

    def __init__(self, forms: Forms) -> None:
        self._forms = forms
        fenced = bool(forms.fences) or forms.listings
        self._opening = _openings(forms.edits, forms.patches, forms.actions, fenced, forms.tools)
        self._text = "\n"  # one character that has been given out, for `^`, and then all that has not
        self._pieces: list[str] = []  # of the open block, as far as they cannot hold its end
        self._open: tuple[Block, re.Pattern[str]] | None = None  # with the pattern of its end
        self._at_start = forms.json
        self._in_fence = False  # one that is prose
        self._recent = ""  # the prose just before
        self._path = ""

    def feed(self, text: str, final: bool = False) -> list[str | Block]:
        """The prose and the blocks that are now complete."""
        self._text += text
        parts: list[str | Block] = []
        while (part := self._block(final) if self._open else self._prose(final)) is not None:
            parts.append(part)
        return parts

    def _prose(self, final: bool) -> str | None:
        text = self._text
        if self._at_start:
            if not final and _MAYBE_JSON.fullmatch(text):
                return None
            self._at_start = False
            if _JSON_START.match(text):
                self._open = Block("json", ""), _ENDS["json"]
                return ""
        if not (found := self._opening.search(text, 1)):
            undecided = None if final else _UNDECIDED.search(text, max(1, len(text) - _LONGEST_OPENING))
            return self._say(undecided.start() if undecided else len(text)) or None
        if found.start() > 1:
            return self._say(found.start())
        form, forms = str(found.lastgroup), self._forms
        if form == "fence":
            language, path = found["language"].lower(), _file_name(self._recent, 1) if forms.listings else ""
            if self._in_fence or not (path or language in forms.fences):
                self._in_fence = not self._in_fence
                return self._say(found.end())
            end = re.compile(rf"^[ \t]*{found['ticks']}[ \t]*\r?\n", re.M)
            self._open = Block(form, "", language, path or _file_name(self._recent, 1)), end
        elif form == "tag":
            self._open = Block(form, "", found["name"]), re.compile(re.escape(f"</{found['name']}>"))
        else:
            self._path = _file_name(self._recent, 3) or self._path
            self._open = Block(form, "", "", self._path), _ENDS[form]
        self._pieces.append(self._take(found.end()))
        return ""

    def _block(self, final: bool) -> Block | None:
        assert self._open
        block, pattern = self._open
        if not ((end := pattern.search(self._text, 1)) or final):
            self._pieces.append(self._take(max(1, len(self._text) - _LONGEST_OPENING)))
            return None
        text = "".join([*self._pieces, self._take(end.end() if end else len(self._text))])
        self._open, self._pieces, self._recent = None, [], ""
        return msgspec.structs.replace(block, text=text)

    def _say(self, end: int) -> str:
        self._recent = (self._recent + (text := self._take(end)))[-1000:]
        return text

    def _take(self, end: int) -> str:
        taken, self._text = self._text[1:end], self._text[end - 1 :]
        return taken


def _file_name(before: str, lines: int) -> str:
    """The file that one of the last `lines` names."""
    for line in reversed(before.split("\n")[-lines - 1 : -1]):
        if not line.startswith("```") and (named := _FILE_NAME.fullmatch(line[:300])):
            return named[1]
    return ""
