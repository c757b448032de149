"""What the relay relies on in a Chat reply. Any other field may hold anything."""

from msgspec import Struct

from coatcheck.wire.json import Json


class _Call(Struct):
    index: int | str | None = None
    function: dict[str, Json] | None = None
    custom: dict[str, Json] | None = None


class Message(Struct):
    content: str | list[Json] | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: Message


class Completion(Struct):
    choices: list[_Choice]
    usage: dict[str, Json] | None = None


class _Step(Struct):
    index: int | str | None = None
    delta: Message | None = None


class Chunk(Struct):
    choices: list[_Step] | None = None
    usage: dict[str, Json] | None = None
