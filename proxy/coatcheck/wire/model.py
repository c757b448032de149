"""The conversation model: all that the rest of the proxy knows about any API.

Messages stay in their API's own JSON, so unknown fields survive. An adapter groups them into
turns and points at the places in them that matter.
"""

from collections.abc import Iterable
from operator import add
from typing import Literal

import msgspec
from msgspec.structs import astuple

from coatcheck.wire.call import Call
from coatcheck.wire.json import Json, objects
from coatcheck.wire.marks import Mark, held, keep_places, lift

Messages = list[Json]
Role = Literal["tools", "system", "user", "assistant"]


class Turn(msgspec.Struct):
    """Messages that move as one: a tool list, a reply, a user message, the results of a reply."""

    role: Role
    field: str  # the top-level field that holds it
    messages: Messages
    marks: list[Mark] | None = None  # cache marks, lifted out because clients move them
    closed: bool = False  # the proxy adds nothing to it: it is a setting, or is shown only once

    def reorder(self, nodes: Messages, ordered: Messages) -> None:
        """Put `nodes`, which are the turn's messages or the blocks of one, in another order."""
        if ordered != nodes and held(self.messages):
            self.marks = lift(self.messages)
            keep_places(self.marks, int(nodes is not self.messages), nodes, ordered)
        nodes[:] = ordered


class Request(msgspec.Struct):
    params: dict[str, Json]  # the body without its turns
    path: dict[str, str] = {}  # the parameters of its route, such as a model
    head: list[Turn] = []  # tools, then the system prompt
    turns: list[Turn] = []
    user: str = ""  # the end user whom the client names
    stream: bool = False
    structured: Json = None  # the JSON schema that binds the reply
    forced: bool = False  # the client has fixed which tool is called, or that none is
    hosted: bool = False  # the provider runs all its tools, and some of those allow no function beside them
    full: bool = False  # it has as many tools as the API allows
    replaces_tools: bool = False  # a turn of its dialogue may replace the tool list
    keeps_json: bool | None = None  # whether replies are JSON from now on, if a turn of its dialogue says
    choices: int = 1
    resumes: str = ""  # names history that the provider keeps
    kept: bool = False  # the provider keeps the reply, and a later request may resume from it
    fixed_head: bool = False  # that history has its tools and system prompt, and no others may be sent
    deferred: bool = False  # the reply is fetched later
    appends: bool = False  # the provider adds every round to the history named by `resumes`

    @property
    def has_tools(self) -> bool:
        return any(turn.role == "tools" for turn in self.head)

    @property
    def goes_on(self) -> bool:
        """Whether a later request is likely to extend this one: an agent's, or a chat's from its second."""
        answered = any(turn.role == "assistant" for turn in self.turns[:-1])
        return answered or (self.has_tools and not (self.forced or self.hosted))

    @property
    def marked(self) -> bool:
        return any(any(m.fields.values()) for turn in (*self.head, *self.turns) for m in turn.marks or ())


class Slot(msgspec.Struct, gc=False):
    """A writable reference to `holder[key]`, which is usually content: a string, or a list of parts."""

    holder: Json
    key: str | int
    name: str = ""  # the call that a result answers, or the tool that a schema describes

    @property
    def value(self) -> Json:
        return self.holder[self.key]

    @value.setter
    def value(self, value: Json) -> None:
        self.holder[self.key] = value

    def pieces(self) -> list["Slot"]:
        """The slot of each string of text in the content."""
        if isinstance(self.value, str):
            return [self]
        return [Slot(part, "text") for part in objects(self.value) if isinstance(part.get("text"), str)]

    @property
    def text(self) -> str:
        return "\n".join(piece.value for piece in self.pieces())

    @text.setter
    def text(self, text: str) -> None:
        """Put `text` in the first text part and drop the other text parts."""
        first, *rest = self.pieces()
        first.value = text
        if dropped := {id(piece.holder) for piece in rest}:
            self.value = [part for part in self.value if id(part) not in dropped]

    def prepend(self, text: str, part_type: str) -> None:
        if isinstance(self.value, list):
            self.value = [{"type": part_type, "text": text}, *self.value]
        else:
            self.value = f"{text}\n\n{self.value}" if self.value else text

    def append(self, text: str, part_type: str) -> None:
        if isinstance(self.value, list):
            self.value = [*self.value, {"type": part_type, "text": text}]
        else:
            self.value = f"{self.value}\n\n{text}" if self.value else text


def without(node: dict[str, Json], *keys: str) -> dict[str, Json]:
    return {key: value for key, value in node.items() if key not in keys}


def text_of(slots: Iterable[Slot]) -> str:
    return "\n".join(slot.text for slot in slots)


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    prompt: int = 0  # all input, cached or not
    cached: int = 0
    written: int = 0  # to the cache
    output: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, astuple(self), astuple(other)))


class Choice(msgspec.Struct):
    """One answer of the model."""

    messages: Messages  # as they would be sent back to the provider
    calls: list[Call]  # those that the client or the proxy runs
    params: dict[str, Json] = {}  # parameters that the next round needs, if it answers the calls


class Reply(msgspec.Struct):
    choices: list[Choice]
    usage: Usage
    id: str = ""


class Verdict(msgspec.Struct):
    """What the client gets of one choice."""

    arguments: dict[int, str]  # by position among the choice's calls; the others are withheld
    text: str = ""  # said in place of withheld calls
