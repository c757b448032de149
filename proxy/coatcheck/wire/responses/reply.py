"""Responses replies, whole and streamed.

Rounds are joined under the first round's id, with items and events numbered afresh, and every
event that repeats the output agrees with the deltas before it.
"""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Literal

import msgspec

from coatcheck.errors import Refused
from coatcheck.wire.framing import Event
from coatcheck.wire.json import Json, dig, dumps, objects
from coatcheck.wire.model import Choice, Messages, Reply, Request, Usage, Verdict, without
from coatcheck.wire.openai import joined_usage, read_usage
from coatcheck.wire.relay import (
    Prose,
    Relay,
    UpstreamError,
    as_they_came,
    conform,
    cut_off,
    frame,
    leading,
    read,
)
from coatcheck.wire.responses import events, shapes
from coatcheck.wire.responses.calls import arguments_key, calls_of, id_of, with_arguments

_ARGUMENTS = ("response.function_call_arguments", "response.custom_tool_call_input")
_COUNTS = ("input_tokens", "output_tokens")
_ENDINGS = ("response.completed", "response.incomplete")


class _Words(msgspec.Struct, gc=False):
    type: Literal[
        "response.output_text.delta", "response.reasoning_text.delta", "response.reasoning_summary_text.delta"
    ]
    delta: str
    output_index: int
    sequence_number: int
    error: None = None


_read_words = msgspec.json.Decoder(_Words).decode


@dataclass(slots=True)
class _Item:
    body: dict[str, Json]
    index: int | None = None  # the client's index for it; None while it is held
    finished: bool = True


class ResponsesRelay(Relay):
    def __init__(self, request: Request, prose: Prose | None) -> None:
        super().__init__(request, prose)
        self._sequence = 0
        self._opening: dict[str, Json] = {}

    def begin(self, sent: bytes) -> None:
        super().begin(sent)
        self._written: dict[Json, list[str]] = defaultdict(list)  # each part's prose, before restoring
        self._items: list[_Item] = []
        self._at: dict[Json, _Item] = {}  # by the provider's index, and by (index, type)
        self._ending: dict[str, Json] = {}

    def _load(self, body: dict[str, Json]) -> None:
        conform(body, shapes.Response)
        self.id = body.get("id", "")
        self._ending = {"response": body}
        self._items = list(map(_Item, body["output"]))

    def pass_words(self, events: deque[Event]) -> bytes:
        kind = ""

        def take(data: str) -> None:
            nonlocal kind
            words = _read_words(data)
            item = self._at.get(words.output_index)
            in_place = item and item.index == words.output_index and words.sequence_number == self._sequence
            if not in_place or kind not in ("", words.type):
                raise msgspec.DecodeError  # it is held, needs new numbers, or starts another run
            kind, self._sequence = words.type, self._sequence + 1

        lines = [] if self.prose else leading(events, take)[1]
        return as_they_came(lines, kind)

    def _feed(self, event: str, data: str) -> bytes:
        if data == "[DONE]":
            return b""
        payload = read(data)
        kind = payload["type"] = str(payload.get("type") or event)
        shapes.check_event(kind, payload)
        if kind in _ENDINGS:
            self._ending, self.done = payload, True
            return b""
        if "response" in payload:
            if kind != "response.failed" and self.round:
                return b""
            self.id = self.id or payload["response"].get("id", "")
            payload["response"] = self._opening = self._echo(payload["response"])
        if kind == "response.failed":
            payload["response"]["output"] = self.given
            raise UpstreamError(self._frames([payload]))
        if kind == "error" or payload.get("error"):  # Codex reads the cause only from `response.failed`
            cause = payload["error"] if type(payload.get("error")) is dict else payload
            failure = self._failure(cause.get("code"), cause.get("message") or str(payload.get("error")))
            raise UpstreamError(self._frames([*failure[:-1], payload | {"type": "error"}, failure[-1]]))
        place = payload.get("output_index")
        if place is None:  # some servers send none
            place = payload.get("item_id") or dig(payload, "item", "id") or dig(payload, "item", "call_id")
            place = None if place is None else str(place)
        return self._frames([payload]) if place is None else self._feed_item(kind, payload, place, data)

    def _feed_item(self, kind: str, payload: dict[str, Json], place: Json, data: str) -> bytes:
        if body := payload.get("item"):
            shapes.check_item(body)
            item = self._at[place] = self._at[place, body.get("type")] = self._item(place, body)
            item.body, item.finished = body, kind == "response.output_item.done"
        live = self._at[place].index if place in self._at else None
        if live is None or kind.startswith(_ARGUMENTS):
            self.hold(data)
            return b""
        payload["output_index"] = live
        if self.prose:
            written = self._written[live, payload.get("content_index")]
            if kind == "response.output_text.delta":
                written.append(payload["delta"])
            elif payload.get("annotation"):
                payload["annotation"] = self.alignment("".join(written)).moved(payload["annotation"])
        sent = events.restored(kind, payload, self.prose) if self.prose else [payload]
        if body:
            self.given[live] = sent[-1]["item"]
        return self._frames(sent)

    def _item(self, place: Json, body: dict[str, Json]) -> _Item:
        """The type counts too: some servers reuse an index, and a call must not pass as text."""
        item = self._at.get((place, body.get("type")))
        if item and (not item.finished or id_of(item.body) == id_of(body)):
            return item
        # From the first call on everything is held, so that items keep their order.
        is_call = arguments_key(body) or (self.structured and body.get("type") == "message")
        held = bool(is_call or (self._items and self._items[-1].index is None))
        self._items.append(_Item(body, None if held else len(self.given)))
        if not held:
            self.given.append(body)
        return self._items[-1]

    def _frames(self, payloads: list[dict[str, Json]]) -> bytes:
        frames = []
        for payload in payloads:
            payload["sequence_number"] = self._sequence
            self._sequence += 1
            frames.append(frame(payload, payload["type"]))
        return b"".join(frames)

    def _echo(self, response: dict[str, Json]) -> dict[str, Json]:
        """A response repeats its request. Show the client its own, without what the proxy added."""
        request = self.request
        own = {turn.field: turn.messages for turn in request.head if turn.field != "input"}
        echo = {"instructions": own.get("instructions", [None])[0], "tools": own.get("tools", [])}
        echo |= {k: request.params[k] for k in ("previous_response_id", "tool_choice") if k in request.params}
        return response | {key: value for key, value in echo.items() if key in response} | {"id": self.id}

    def reply(self) -> Reply:
        if not self._ending:
            raise cut_off()
        response = self._ending["response"]
        final = objects(response.get("output"))
        for body in final:
            shapes.check_item(body)
        for item, body in zip(self._items, final, strict=False):
            if not item.finished and body.get("type") == item.body.get("type"):
                item.body = body  # cut off, so only the last event holds what there is of it
                if item.index is not None:
                    self.given[item.index] = self._restored(body)
        if not any(arguments_key(item.body) for item in self._items):  # some show calls only at the end
            self._items += map(_Item, filter(arguments_key, final) if self._items else final)
        items = [item.body for item in self._items]
        texts = (part["text"] for item in items for part in events.text_parts(item))
        choice = Choice(self._resendable(items), self.or_answer(calls_of(items), texts))
        return Reply([choice], read_usage(response.get("usage"), *_COUNTS), str(response.get("id")))

    def _resendable(self, items: Messages) -> Messages:
        """Leave out reasoning that the provider neither stored nor returned: it cannot be sent back."""
        items = [without(item, "created_by") for item in items]  # a field of output only
        items = [{key: value for key, value in item.items() if value is not None} for item in items]
        reasoning = (item for item in items if item.get("type") == "reasoning" and not self.request.kept)
        return dropping(items, [r for r in reasoning if not (r.get("encrypted_content") or r.get("content"))])

    def finish(self, verdicts: list[Verdict], total: Usage, extra: Json) -> tuple[bytes, list[Messages]]:
        (verdict,) = verdicts
        released = self._release(verdict)
        if verdict.text:
            released.append(events.message(f"msg_{self.id}", verdict.text, self.refuses(verdict)))
        payloads = [
            event for n, item in enumerate(released, len(self.given)) for event in events.building(item, n)
        ]
        self.given += released
        response: dict[str, Json] = self._echo(self._ending["response"]) | {"output": self.given}
        if extra and (usage := response.get("usage")):
            response["usage"] = usage | joined_usage(usage, *_COUNTS, total, extra)
        if "output_text" in response:
            response["output_text"] = "".join(
                part["text"] for item in self.given for part in events.text_parts(item)
            )
        if not self.request.stream:
            return dumps(response), [self.given]
        return self._frames([*payloads, self._ending | {"response": response}]), [self.given]

    def _release(self, verdict: Verdict) -> Messages:
        released, position = [], 0
        for item in (item.body for item in self._items if item.index is None):
            if self.refuses(verdict) and events.text_parts(item):
                continue
            if self.answering and (parts := events.text_parts(item)):
                texts = [verdict.arguments.get(n, "") for n in range(position, position + len(parts))]
                position += len(parts)
                if any(texts):
                    released.append(events.with_texts(item, iter(texts)))
            elif arguments_key(item):
                if position in verdict.arguments:
                    released.append(with_arguments(item, verdict.arguments[position]))
                position += 1
            else:
                released.append(self._restored(item))
        return released

    def _restored(self, item: dict[str, Json]) -> dict[str, Json]:
        return events.restored_item(item, self.prose) if self.prose else item

    def fail(self, refused: Refused, body: Json) -> bytes:
        """Clients retry a failure whose code they do not know, so a refusal gets one that they know."""
        code = "invalid_prompt" if refused.status < 500 else dig(body, "error", "code") or "server_error"
        return self._frames(self._failure(code, dig(body, "error", "message") or str(refused)))

    def _failure(self, code: Json, message: str) -> list[events.Event]:
        error = {"code": code if type(code) is str else "server_error", "message": message}
        response = self._opening | {"status": "failed", "error": error, "output": self.given}
        opening = [] if self._opening else [{"type": "response.created", "response": response}]
        return [*opening, {"type": "response.failed", "response": response}]

    def keepalive(self) -> bytes:
        """Codex counts only events as signs of life, and no event may precede `response.created`."""
        if not self._opening:
            return super().keepalive()
        return self._frames([{"type": "keepalive"}])


def dropping(items: Messages, reasoning: Messages) -> Messages:
    """An item's id makes the provider look for the reasoning before it, so the ids go too."""
    return [without(item, "id") for item in items if item not in reasoning] if reasoning else items
