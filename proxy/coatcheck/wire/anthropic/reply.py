"""Messages replies, whole and streamed."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from coatcheck.errors import Refused
from coatcheck.wire.anthropic import shapes
from coatcheck.wire.anthropic.citations import Documents
from coatcheck.wire.call import Call
from coatcheck.wire.framing import Event
from coatcheck.wire.json import Json, dig, dumps, loads, objects, without_constants, without_halves
from coatcheck.wire.model import Choice, Messages, Reply, Usage, Verdict, without
from coatcheck.wire.relay import (
    Relay,
    UpstreamError,
    as_they_came,
    conform,
    count,
    cut_off,
    frame,
    invalid,
    leading,
    read,
)

# By a delta's type: the field whose text it adds to. Any other delta replaces its fields.
_PIECES = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


class _Text(msgspec.Struct, tag="text_delta", forbid_unknown_fields=True, gc=False):
    text: str


class _Thinking(msgspec.Struct, tag="thinking_delta", forbid_unknown_fields=True, gc=False):
    text: str = msgspec.field(name="thinking")


class _Words(msgspec.Struct, gc=False):
    """An event that only adds words, as nearly all do."""

    type: Literal["content_block_delta"]
    index: int
    delta: _Text | _Thinking


_read_words = msgspec.json.Decoder(_Words).decode


def calls_of(blocks: list[dict[str, Json]]) -> list[Call]:
    return [_call(block) for block in blocks if block.get("type") == "tool_use"]


def _call(block: dict[str, Json], streamed: str = "") -> Call:
    arguments = streamed or dumps(block.get("input")).decode()
    by_code = "caller" in block and dig(block, "caller", "type") not in (None, "direct")
    toolset = str(block.get("toolset_name") or "")
    return Call(str(block.get("id")), str(block.get("name")), arguments, programmatic=by_code, form=toolset)


@dataclass(slots=True)
class _Block:
    start: dict[str, Json]
    index: int | None = None  # the client's index for it; None while it is held
    pieces: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        shapes.check_block(self.start)

    def add(self, delta: dict[str, Json]) -> None:
        if key := _PIECES.get(delta["type"]):
            self.pieces[key].append(delta.get(key) or "")
        elif delta["type"] == "citations_delta":
            self.start["citations"] = [*(self.start.get("citations") or ()), delta.get("citation")]
        else:
            self.start |= without(delta, "type")
            shapes.check_block(self.start)

    def whole(self) -> dict[str, Json]:
        block = dict(self.start)
        for key in ("text", "thinking"):
            if key in self.pieces:
                block[key] = (block.get(key) or "") + "".join(self.pieces[key])
        if partial := self.arguments:
            block["input"] = _input(partial)
        return block

    @property
    def arguments(self) -> str:
        return "".join(self.pieces["partial_json"])


def _input(arguments: str) -> Json:
    try:
        return loads(without_constants(arguments))
    except ValueError:  # cut off by `max_tokens`
        return {}


class AnthropicRelay(Relay):
    def begin(self, sent: bytes) -> None:
        super().begin(sent)
        self._documents: Documents | None = None
        self._blocks: dict[int, _Block] = {}
        self._body: dict[str, Json] = {}  # the whole reply, or its `message_delta`
        self._usage: dict[str, Json] = {}
        self._late: list[bytes] = []  # unknown events that came after a call

    def _load(self, body: dict[str, Json]) -> None:
        conform(body, shapes.Message)
        self._body, self._usage, self.done = body, body.get("usage") or {}, True
        self._blocks = dict(enumerate(map(_Block, body["content"])))

    def pass_words(self, events: deque[Event]) -> bytes:
        return as_they_came(self._take_words(events, str), "content_block_delta")

    def _take_words(self, events: deque[Event], unwrap: Callable[[str], str]) -> list[str]:
        def take(data: str) -> None:
            words = _read_words(unwrap(data))
            if (block := self._blocks.get(words.index)) is None or block.index != words.index:
                raise msgspec.DecodeError  # it is held, or has another index for the client
            block.pieces["text" if type(words.delta) is _Text else "thinking"].append(words.delta.text)

        return [] if self.prose else leading(events, take)[1]

    def _feed(self, event: str, data: str) -> bytes:
        payload = read(data)
        kind = payload.get("type")
        if kind in ("content_block_delta", "content_block_start", "content_block_stop"):
            return self._feed_block(kind, payload, data)
        if kind == "error":
            raise UpstreamError(frame(payload, "error"))
        if kind == "message_start":
            conform(payload, shapes.MessageStart)
            self._open(payload["message"])
            if self.round:
                return b""
        elif kind == "message_delta":
            conform(payload, shapes.MessageDelta)
            self._body = payload
            self._usage |= {k: v for k, v in (payload.get("usage") or {}).items() if v is not None}
            return b""
        elif kind == "message_stop":
            self.done = True
            return b""
        elif self._holding and kind != "ping":
            self.hold(data)
            self._late.append(frame(payload, event))
            return b""
        return frame(payload, event)

    def _open(self, message: dict[str, Json]) -> None:
        """A call made by the provider's code can arrive whole in the first event, with the ending."""
        self._usage = dict(message.get("usage") or {})
        if blocks := objects(message.get("content")):
            self._blocks = dict(enumerate(map(_Block, blocks)))
            ending = {key: message.get(key) for key in ("stop_reason", "stop_sequence", "container")}
            self._body = {"type": "message_delta", "delta": ending, "usage": self._usage}
            message |= {"content": [], "stop_reason": None}

    def _feed_block(self, kind: str, payload: dict[str, Json], data: str) -> bytes:
        """From the first call on everything is held, so that blocks keep their order."""
        conform(payload, shapes.BlockEvent)
        index = payload["index"]
        if kind == "content_block_start":
            block = _Block(start := payload.get("content_block", {}))
            is_call = start["type"] == "tool_use" or (self.structured and start["type"] == "text")
            if not (is_call or self._holding):
                block.index = len(self.given)
                self.given.append(start)
                payload["content_block"] = self._cited(start)
            self._blocks[index] = block
        elif index not in self._blocks:
            raise invalid("adds to a block that it never began")
        # An incomplete block is no part of the reply, and the next one takes its index.
        block = self._blocks.pop(index) if payload.get("incomplete") else self._blocks[index]
        if delta := payload.get("delta"):
            block.add(delta)
        if block.index is None:
            self.hold(data)
            return b""
        if delta and "citation" in delta:
            payload["delta"] = delta | {"citation": self._citation(delta["citation"])}
        elif kind == "content_block_delta" and block.index == index and not self.prose:
            return as_they_came([data], kind)
        payload["index"] = block.index
        if kind == "content_block_stop":
            return self._close(block, block.index, payload) + frame(payload, kind)
        if self.prose and delta and delta["type"] == "text_delta":
            delta["text"] = self.prose.feed(block.index, delta.get("text") or "")
        return frame(payload, kind)

    def _close(self, block: _Block, index: int, stop: dict[str, Json]) -> bytes:
        """Record a streamed block as the client has it, and send any text that was held back."""
        if index >= len(self.given):
            raise invalid("ends its blocks out of order")
        if stop.get("incomplete"):
            del self.given[index]
        else:
            self.given[index] = self._restored(block.whole())
        if tail := self.prose and self.prose.flush(index):
            return _event("content_block_delta", index=index, delta={"type": "text_delta", "text": tail})
        return b""

    @property
    def _holding(self) -> bool:
        return bool(self._blocks) and next(reversed(self._blocks.values())).index is None

    @property
    def _ending(self) -> dict[str, Json]:
        """The object that holds `stop_reason`."""
        ending: dict[str, Json] = self._body.setdefault("delta", {}) if self.request.stream else self._body
        return ending

    def _restored(self, block: dict[str, Json]) -> dict[str, Json]:
        if self.prose and block["type"] == "text" and not self.structured:
            block = block | {"text": self.prose.whole(block["text"])}
        return self._cited(block)

    def _cited(self, block: dict[str, Json]) -> dict[str, Json]:
        citations = block.get("citations")
        return block | {"citations": list(map(self._citation, citations))} if citations else block

    def _citation(self, citation: Json) -> Json:
        self._documents = self._documents or Documents(self.request, self.sent)
        moved = self._documents.moved(citation)
        self.recited |= moved != citation
        return moved

    def reply(self) -> Reply:
        if not self.done:
            raise cut_off()
        self._drop_void_calls()
        blocks = [block.whole() for block in self._blocks.values()]
        calls = [_call(b.start, b.arguments) for b in self._blocks.values() if b.start["type"] == "tool_use"]
        calls = self.or_answer(calls, (block["text"] for block in blocks if block["type"] == "text"))
        kept = [b for b in blocks if b["type"] != "text" or b["text"]]  # the provider rejects empty text
        choice = Choice([{"role": "assistant", "content": kept}], calls)
        if (container := dig(self._ending, "container", "id")) and "container" not in self.request.params:
            choice.params["container"] = container  # code in it may be waiting for the result
        return Reply([choice], _usage(self._usage))

    def _drop_void_calls(self) -> None:
        """Nobody may run the calls of a model that went on to refuse, whether or not another took over."""
        void = self._ending.get("stop_reason") == "refusal"
        for index, block in reversed(list(self._blocks.items())):
            void |= block.start["type"] == "fallback"
            if void and block.start["type"] == "tool_use":
                del self._blocks[index]

    def finish(self, verdicts: list[Verdict], total: Usage, extra: Json) -> tuple[bytes, list[Messages]]:
        (verdict,) = verdicts
        frames, position, refusing = [], 0, self.refuses(verdict)
        for held in (block for block in self._blocks.values() if block.index is None):
            block, arguments = self._restored(held.whole()), held.arguments
            if refusing and block["type"] == "text":
                continue
            if block["type"] == ("text" if self.answering else "tool_use"):
                position += 1
                if position - 1 not in verdict.arguments:
                    continue
                arguments = verdict.arguments[position - 1]
                block |= {"text": arguments} if self.answering else {"input": _input(arguments)}
            frames.append(self._give(block, arguments))
        if verdict.text:
            frames.append(self._give({"type": "text", "text": verdict.text}, ""))

        body, ending = self._body, self._ending
        released = {str(block["id"]) for block in self.given if block["type"] == "tool_use"}
        if refusing:
            ending["stop_reason"] = "refusal"
            ending["stop_details"] = {"type": "refusal", "category": None, "explanation": verdict.text}
        elif not released and ending.get("stop_reason") == "tool_use":
            ending["stop_reason"] = "end_turn"
        for result in objects(ending.get("safeguard_results")):  # Claude Code's auto mode, by call
            if type(by_call := dig(result, "status", "tool_uses")) is dict:
                result["status"]["tool_uses"] = {call: by_call[call] for call in by_call if call in released}
        if extra:
            body["usage"] = self._usage | {"output_tokens": total.output, "coatcheck": extra}
        given = [[{"role": "assistant", "content": self.given}]]
        if not self.request.stream:
            return dumps(body | {"content": self.given}), given
        frames += *self._late, frame(body, "message_delta"), _event("message_stop")
        return b"".join(frames), given

    def _give(self, block: dict[str, Json], arguments: str) -> bytes:
        """Hand over a block that was held, as the events that build it."""
        index = len(self.given)
        self.given.append(block)
        streamed = [key for key in ("text", "thinking", "signature") if block.get(key)]
        start = block | dict.fromkeys(streamed, "")
        deltas = [{"type": f"{key}_delta", key: block[key]} for key in streamed]
        if "input" in block:
            start["input"] = {}
            # The SDK's parser, like the API, takes no half of a surrogate pair.
            arguments = (without_halves(arguments.encode()) or dumps(block["input"])).decode()
            deltas.append({"type": "input_json_delta", "partial_json": arguments})
        return (
            _event("content_block_start", index=index, content_block=start)
            + b"".join(_event("content_block_delta", index=index, delta=delta) for delta in deltas)
            + _event("content_block_stop", index=index)
        )

    def fail(self, refused: Refused, body: Json) -> bytes:
        return frame(body, "error")

    def keepalive(self) -> bytes:
        return _event("ping")


def _event(kind: str, **fields: Json) -> bytes:
    return frame({"type": kind, **fields}, kind)


def _usage(usage: Json) -> Usage:
    cached, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    prompt = count(usage, "input_tokens") + cached + written
    return Usage(prompt, cached, written, count(usage, "output_tokens"))
