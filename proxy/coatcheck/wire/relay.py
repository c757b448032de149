"""The way back: one or more upstream rounds become the one reply that the client sees."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from operator import methodcaller
from typing import ClassVar, Protocol, TypeVar

import msgspec

from coatcheck.errors import Refused
from coatcheck.wire.call import Call
from coatcheck.wire.framing import Event, Framing
from coatcheck.wire.json import Halves, Json, dig, dumps, loads, without_constants
from coatcheck.wire.model import Messages, Reply, Request, Usage, Verdict
from coatcheck.wire.offsets import Alignment
from coatcheck.wire.sse import SERVER_SENT_EVENTS

T = TypeVar("T")
MAX_HELD = 16 << 20
_on_one_line = methodcaller("replace", "\n", " ")


class Prose(Protocol):
    """Restores values in text. `key` tells apart the texts that one reply streams side by side."""

    def feed(self, key: Hashable, text: str, /) -> str: ...

    def flush(self, key: Hashable, /) -> str: ...

    def whole(self, text: str) -> str: ...

    def preview(self, text: str) -> str:
        """What `whole` would return, without counting it as a restore."""


class UpstreamError(Exception):
    """The provider reported an error after status 200. `frames` pass it on in its own words."""

    def __init__(self, frames: bytes) -> None:
        super().__init__()
        self.frames = frames


class Relay(ABC):
    """Each round is `begin`, then `load` or any number of `feed`s, then `reply`. After the last
    round comes `finish`. Text and reasoning pass at once; calls and endings wait for `finish`.

    What the provider sends is checked against the adapter's shapes on its way in, and refused as
    `upstream_invalid`. So any other exception is the proxy's own fault.
    """

    framing: ClassVar[Framing] = SERVER_SENT_EVENTS

    def __init__(self, request: Request, prose: Prose | None) -> None:
        self.request = request
        self.prose = prose
        self.structured = request.structured is not None  # text is held, as a call is
        self.answering = False  # the round's text stands in for its calls
        self.given: Messages = []  # the blocks or items that the client has, from all rounds
        self.id = ""  # the first round's, which the client keeps
        self.round = -1
        self.held = 0
        self.done = False  # the round's last event has come
        self.recited = False  # the client's citations differ from those that the provider will accept back

    def begin(self, sent: bytes) -> None:
        self.round += 1
        self.sent = sent
        self.held, self.done = 0, False
        self._halves = Halves()

    def load(self, body: bytes) -> None:
        """Take a whole reply."""
        self._load(read(without_constants(body.decode("utf-8-sig", "replace"))))

    def feed(self, event: str, data: str) -> bytes:
        """Take one event, and return the frames that the client gets now."""
        if "\\u" in data:
            data = self._halves.join(data)
        return self._feed(event, without_constants(data)) if data else b""

    def pass_words(self, events: deque[Event]) -> bytes:
        """Take those at the front of `events` that only add words and need no change, as nearly all do.
        It does what `feed` would do for each of them, with far less work."""
        return b""

    @abstractmethod
    def _load(self, body: dict[str, Json]) -> None: ...

    @abstractmethod
    def _feed(self, event: str, data: str) -> bytes: ...

    @abstractmethod
    def reply(self) -> Reply: ...

    @abstractmethod
    def finish(self, verdicts: list[Verdict], total: Usage, extra: Json) -> tuple[bytes, list[Messages]]:
        """The body or last frames, and each choice as the client now holds it.

        Usage reports the last round's prompt and the `total` output, with `extra` beside them.
        """

    @abstractmethod
    def fail(self, refused: Refused, body: Json) -> bytes:
        """The frames that end a started stream with an error. `body` is its HTTP form."""

    def keepalive(self) -> bytes:
        """What the client gets when the stream has been silent for too long."""
        return self.framing.padding

    def or_answer(self, calls: list[Call], texts: Iterable[str]) -> list[Call]:
        """Structured output is read by code, not by a person, so it is judged as a tool call is."""
        self.answering = self.structured and not calls
        return [Call("", "response", text, structured=True) for text in texts] if self.answering else calls

    def refuses(self, verdict: Verdict) -> bool:
        """Whether to use the API's own refusal, since code that expects JSON cannot parse our text."""
        return self.structured and bool(verdict.text) and (self.answering or not verdict.arguments)

    def alignment(self, written: str) -> Alignment:
        """From offsets in the model's prose to offsets in the client's copy."""
        restore = self.prose.preview if self.prose else str
        return Alignment(written, restore(written), restore)

    def hold(self, data: str) -> None:
        self.held += len(data)
        if self.held > 8 * MAX_HELD:  # events are several times the size of what they carry
            raise too_large()


def read(text: str) -> dict[str, Json]:
    try:
        node = loads(text)
    except (msgspec.DecodeError, RecursionError):
        raise invalid("is not valid JSON") from None
    if type(node) is not dict:
        raise invalid()
    return node


def conform(node: Json, shape: type) -> None:
    try:
        msgspec.convert(node, shape)
    except msgspec.ValidationError as error:  # it names types and the shape's own fields, and no value
        raise invalid(f"is not in the API's form: {error}") from None


def invalid(how: str = "is not in the API's form") -> Refused:
    return Refused("upstream_invalid", f"The provider's reply {how}.", 502)


def too_large() -> Refused:
    return Refused("call_too_large", f"The model's tool calls are larger than {MAX_HELD >> 20} MB.")


def cut_off() -> Refused:
    return Refused("upstream_cut_off", "The provider's reply ended before it was complete.", 502)


def frame(data: Json, event: str = "") -> bytes:
    return (b"event: %b\n" % event.encode() if event else b"") + b"data: %b\n\n" % dumps(data)


def as_they_came(lines: list[str], event: str = "") -> bytes:
    """The frames of events that need no change. A line break in JSON is only white space."""
    opening = f"event: {event}\ndata: " if event else "data: "
    joined = f"\n\n{opening}".join(map(_on_one_line, lines))
    return f"{opening}{joined}\n\n".encode() if lines else b""


def leading(events: deque[Event], decode: Callable[[str], T]) -> tuple[list[T], list[str]]:
    """Take events from the front while they decode. Also returns their data, as it came."""
    decoded, taken = [], []
    try:
        while events:
            decoded.append(decode(events[0].data))
            taken.append(events.popleft().data)
    except (msgspec.DecodeError, RecursionError):
        pass
    return decoded, taken


def count(node: Json, key: str) -> int:
    number = dig(node, key)
    return number if type(number) is int else 0
