"""Restores values into text that a person will read, as it streams.

A value inside a URL leaves as soon as a client renders an image or a reader follows a link, so
there the token stays. That is decided from the text before a token alone, and by a scanner that
sees the same words however the stream is cut. The exception is a link that came with its values
in it, and that the model has only copied: its host has them already.
"""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from coatcheck import tokens
from coatcheck.gate.placeholders import unescape
from coatcheck.masking import parts
from coatcheck.tokens import Value

# Places where a value could become part of a request: how each opens, and what ends it.
_OPENS = re.compile(
    r"(?P<target>\]\()|(?P<definition>\]:)|(?P<tag><[a-zA-Z/!?])|(?P<css>(?i:url)\()"
    r"|(?P<url>//|:[/\\]|(?i:www\.|mailto:|javascript:|https?:)|tel:|sms:|data:"
    r"|\.[a-zA-Z]{2,24}(?::\d{1,5})?[/?#]|[?&][\w.-]{1,24}=)"
)
_NESTED = re.compile(r"\][(:]|<[a-zA-Z]")
_SUBSCRIPT = re.compile(r"\w\[[\w ,.:'\"-]{0,24}\]:\Z")  # as in `-> list[str]:`, which defines no link
_LONGEST_OPENING = 32
_WINDOW = 512
_LONGEST_TOKEN = 320  # with its hint
_HOST_AFTER = re.compile(r"\.[a-zA-Z0-9]|@")
# A link holds none of the signs that part fields, or a stranger's field could run on into its neighbour.
_LINK = re.compile(r"""https?://[\w.:-]+[/?#][\w.~:/?#@!$&+=%-]*[\w/=-](?=[.,;:!?)\]>*`'"]*(?:\s|\Z)|\]\()""")
_UNFINISHED_LINK = re.compile(r"h(?:t(?:t(?:p\S*+)?)?)?\Z")
_LONGEST_LINK = 2048


@dataclass(slots=True)
class _Lane:
    """One stream of text, and whether its end lies inside a link, a tag or a URL."""

    held: str = ""  # not yet sent, since it may be the start of a token
    recent: str = ""  # the end of the plain text so far, in which an opening may have begun
    inside: str = ""  # the name of a group in `_OPENS`, or `lost` from when the end cannot be told
    quote: str = ""  # what closes the quoted stretch in hand; a backslash quotes one character
    depth: int = 0  # of brackets, in a link's target
    filled: bool = False  # a definition has its target, or a tag has an attribute
    tentative: bool = False  # after `a<b `, which can send nothing until an `=` gives it an attribute

    def advance(self, text: str) -> None:
        at = 0
        while at < len(text):
            if self.tentative:
                self._in_tentative_tag(text[at])
                at += 1
            else:
                at = self._step(text, at)

    @property
    def takes_a_link(self) -> bool:
        """Whether one that began here would be a whole address, and not part of another."""
        return not self.inside or (self.inside == "target" and not self.recent)

    def _step(self, text: str, at: int) -> int:
        return self._close(text, at) if self.inside else self._open(text, at)

    def _enter(self, place: str | None) -> None:
        self.inside, self.recent, self.quote, self.depth, self.filled = place or "", "", "", 0, False

    def _in_tentative_tag(self, char: str) -> None:
        self.tentative = char not in "=>"
        if char == "=":
            self._enter("lost" if self.inside else "tag")
            self.filled = True
        else:
            self._step(char, 0)

    def _open(self, text: str, at: int) -> int:
        window = self.recent + text[at : at + _WINDOW]
        match = _OPENS.search(window)
        if match is None:
            self.recent = window[-_LONGEST_OPENING:]
            return at + _WINDOW
        at += match.end() - len(self.recent)
        if match.lastgroup == "definition" and _SUBSCRIPT.search(window, 0, match.end()):
            self.recent = ":"
        else:
            self._enter(match.lastgroup)
        return at

    def _close(self, text: str, at: int) -> int:
        if self.inside == "url":
            return self._in_url(text, at)
        char = text[at]
        self.recent = self.recent[-1:] + char
        if self.inside == "lost" or _NESTED.match(self.recent):
            # One place opens inside another. Renderers disagree on where such text ends, so it never does.
            self.inside = "lost"
            return len(text)
        if self.quote == "\\":
            self.quote = ""
        elif self.quote:
            self.quote = "" if char == self.quote else self.quote
        elif self.inside == "definition":  # its target may follow on the next line
            self.filled |= not char.isspace()
            self.inside = "" if self.filled and char == "\n" else self.inside
        elif self.inside == "tag":
            self.quote = char if char in "\"'" else ""
            self.filled |= char in "=\"'"
            if char == ">":
                self.inside = ""
            elif char.isspace() and not self.filled:
                self.inside, self.tentative = "", True
        else:
            self.quote = {"\\": "\\", "<": ">"}.get(char, "")
            self.depth += (char == "(") - (char == ")")
            self.inside = "url" if self.depth < 0 else self.inside
        return at + 1

    def _in_url(self, text: str, at: int) -> int:
        # A link's target or a tag can start with no space before it, and may then hold spaces.
        self.recent = self.recent[-3:] + text[at]
        match = _OPENS.search(self.recent)
        if text[at] in " \t\r\n":
            self.inside = self.recent = ""
        elif match and match.lastgroup != "url":
            self._enter(match.lastgroup)
        return at + 1


@dataclass(frozen=True, slots=True)
class Links:
    """The values that may be restored in a copied link."""

    values: Mapping[str, Value]
    first_text: Callable[[Sequence[Value], str], str]  # given a link's values and host: where it may stand

    def restore(self, link: str) -> tuple[str, list[Value]] | None:
        values = [value for _, value in tokens.located(link, self.values)]
        for value in sorted(values, key=lambda value: -len(value.token)):
            link = link.replace(value.token, value.text)
        text = self.first_text(values, re.split("[/?#]", link)[2]) if values else ""
        return (link, values) if link in text or link in unescape(text).replace("&amp;", "&") else None


class Prose:
    def __init__(
        self,
        values: Mapping[str, Value],
        *,
        hints: bool,
        stood: Callable[[Value, str], bool] = lambda *_: False,
        links: Links | None = None,
    ) -> None:
        """`stood` tells whether a value arrived with some text after it, which is then no selector."""
        self.restored: list[Value] = []
        self._hints = hints
        self._lanes: dict[Hashable, _Lane] = {}
        self.use(values, stood, links)

    def use(
        self, values: Mapping[str, Value], stood: Callable[[Value, str], bool], links: Links | None
    ) -> None:
        """Restore these from now on."""
        self._shown, self._stood, self._links = values, stood, links
        self._values = values = {**values, **links.values} if links else values
        prefixes = {value.token.rpartition("-")[0] for value in values.values()}
        starts = {prefix[:length] for prefix in prefixes for length in range(1, len(prefix) + 1)}
        whole = "|".join(map(re.escape, sorted(prefixes)))
        rest = r"(?:[2-7][a-z2-7]{0,11}(?:_[a-z2-7]{0,4})?(?:\[[^\]\s]{0,255}\]?)?(?:\.[a-z0-9]{0,8}\.?)?)?"
        self._unfinished = re.compile(rf"(?:(?:{whole})-{rest}|{'|'.join(map(re.escape, sorted(starts)))})\Z")

    def feed(self, lane: Hashable, text: str) -> str:
        """The text that is ready to send. A tail that may be part of a token waits for more."""
        if not self._values:
            return text
        state = self._lanes.setdefault(lane, _Lane())
        return self._restore(state, state.held + text, final=False)

    def flush(self, lane: Hashable) -> str:
        state = self._lanes.pop(lane, None)
        return self._restore(state, state.held, final=True) if state else ""

    def whole(self, text: str) -> str:
        return self._restore(_Lane(), text, final=True) if self._values else text

    def preview(self, text: str) -> str:
        """What `whole` gives, with nothing counted as restored."""
        count = len(self.restored)
        text = self.whole(text)
        del self.restored[count:]
        return text

    def _copied_link(self, text: str, at: int, token: int) -> tuple[re.Match[str], str, list[Value]] | None:
        """The link around the token at this position, if it starts after `at` and may have its values."""
        start = text.rfind("http", max(at, token - _LONGEST_LINK), token)
        link = _LINK.match(text, start) if self._links and start >= 0 else None
        restored = self._links and link and link.end() > token and self._links.restore(link[0])
        return (link, *restored) if link and restored else None

    def _restore(self, lane: _Lane, text: str, final: bool) -> str:
        tail = None if final else self._unfinished.search(text, max(len(text) - _LONGEST_TOKEN, 0))
        cut = tail.start() if tail else len(text)
        if self._links and not final and (tail := _UNFINISHED_LINK.search(text, len(text) - _LONGEST_LINK)):
            cut = min(cut, tail.start())
        pieces, at = list[str](), 0
        for start, value in tokens.located(text, self._values):
            if not at <= start < cut:
                continue
            if copied := self._copied_link(text, at, start):
                link, real, values = copied
                lane.advance(text[at : link.start()])
                pieces.append(text[at : link.start()])
                at = link.start()
                if lane.takes_a_link:
                    lane.advance(real)
                    pieces.append(real)
                    self.restored += values
                    at = link.end()
                    continue
            end, listed = start + len(value.token), tokens.ticket(value.token) in self._shown
            if self._hints and text.startswith(hint := tokens.hint(value), end):
                end += len(hint)
            selector = parts.selector_at(value.kind, text, end)
            if selector and not self._stood(value, f".{selector}") and (part := parts.part(value, selector)):
                value, end = part, end + 1 + len(selector)
            if end >= cut and not final and end == len(text):
                cut = start
                break
            lane.advance(text[at:start])
            # `<TOKEN>` is how mail writes an address; `TOKEN.example.com` would be a host.
            safe = listed and not lane.inside and not _HOST_AFTER.match(text, end)
            safe &= not lane.recent.endswith("<") or (value.kind == "email" and text.startswith(">", end))
            shown = value.text if safe else text[start:end]
            lane.advance(shown)
            pieces += text[at:start], shown
            if safe:
                self.restored.append(value)
            at = end
        cut = max(cut, at)
        lane.advance(text[at:cut])
        lane.held = text[cut:]
        return "".join([*pieces, text[at:cut]])
