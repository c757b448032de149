"""Chat Completions replies, whole and streamed."""

from collections import defaultdict, deque
from operator import methodcaller
from typing import Literal

import msgspec

from coatcheck.errors import Refused
from coatcheck.wire.chat import shapes
from coatcheck.wire.chat.calls import call_slots, calls_of
from coatcheck.wire.chat.deltas import ChoiceBuffer, is_text, texts_of, with_texts
from coatcheck.wire.framing import Event
from coatcheck.wire.json import Json, dumps, loads, objects
from coatcheck.wire.model import Choice, Messages, Reply, Request, Slot, Usage, Verdict, without
from coatcheck.wire.offsets import Alignment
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

_COUNTS = ("prompt_tokens", "completion_tokens")
_CALL_KEYS = ("tool_calls", "function_call")


class _OnlyChoice(msgspec.Struct, gc=False):
    delta: dict[str, str | None]  # a delta with a tool call fails this type
    index: Literal[0] = 0
    finish_reason: None = None


class _Words(msgspec.Struct, gc=False):
    """A chunk that only adds text or reasoning, as nearly all do."""

    choices: tuple[_OnlyChoice]
    usage: None = None
    error: None = None


_content = methodcaller("get", "content")
_read_words = msgspec.json.Decoder(_Words).decode


class ChatRelay(Relay):
    def __init__(self, request: Request, prose: Prose | None) -> None:
        super().__init__(request, prose)
        self._said: dict[int, list[str]] = defaultdict(list)  # all rounds' text so far, before restoring
        self._held_keys = (*_CALL_KEYS, "content", "annotations") if self.structured else _CALL_KEYS

    def begin(self, sent: bytes) -> None:
        super().begin(sent)
        self._flowing = False  # chunks can pass unchanged: a first round, with nothing held so far
        self._gap = "\n\n" if self._said[0] else ""  # separates this round's text from the last one's
        self._start = sum(map(len, self._said[0])) + len(self._gap)  # where this round's text starts
        self._buffers: dict[int, ChoiceBuffer] = defaultdict(ChoiceBuffer)
        self._body: dict[str, Json] = {}  # the whole reply, or the chunk that the last frames copy
        self._usage: dict[str, Json] | None = None
        self._usage_chunk: dict[str, Json] | None = None

    def _load(self, body: dict[str, Json]) -> None:
        if body.get("error") and not body.get("choices"):
            raise UpstreamError(dumps(body))
        conform(body, shapes.Completion)
        self._body, self._usage = body, body.get("usage")
        for index, choice in enumerate(body["choices"]):
            self._buffers[index] = ChoiceBuffer(ending=choice, message=choice["message"])

    def pass_words(self, events: deque[Event]) -> bytes:
        if not self._flowing:
            return b""
        chunks, lines = leading(events, _read_words)
        deltas = [chunk.choices[0].delta for chunk in chunks]
        if text := "".join(filter(None, map(_content, deltas))):
            self._said[0].append(text)
        only_text = text and len(set().union(*deltas)) == 1
        self._buffers[0].deltas += [{"content": text}] if only_text else deltas
        return as_they_came(lines)

    def _feed(self, event: str, data: str) -> bytes:
        if data == "[DONE]":
            self.done = True
            return b""
        chunk = read(data)
        if chunk.get("error"):
            raise UpstreamError(frame(chunk))
        conform(chunk, shapes.Chunk)
        if self.round and self.id:
            chunk["id"] = self.id
        elif not self.id:
            self.id = chunk.get("id", "")
        choices = chunk.get("choices")
        if chunk.get("usage"):
            self._usage = chunk["usage"]
            if not choices:
                self._usage_chunk = chunk
                return b""
            chunk["usage"] = None
        if not choices:
            return b"" if self.round else frame(chunk)
        if not self._body:
            self._body = chunk
            self._flowing = not (self.round or self.prose or self.structured)
        chunk["choices"] = [live for choice in choices if (live := self._take(choice, chunk, data))]
        return frame(chunk) if chunk["choices"] else b""

    def _take(self, choice: dict[str, Json], chunk: dict[str, Json], data: str) -> dict[str, Json] | None:
        """Record one choice of a chunk, and return what of it may pass now."""
        index = choice.get("index") or 0
        buffer = self._buffers[index]
        delta = live = choice.get("delta") or {}
        buffer.deltas.append(delta)
        if any(map(delta.get, self._held_keys)):
            self._flowing = False
            self.hold(data)
            for call in delta.pop("tool_calls", None) or ():
                buffer.add_call(call)
            if not (delta or choice.get("finish_reason")):
                return None
            live = without(delta, *self._held_keys)
        if self.round and "role" in live:
            live = without(live, "role")
        if content := live.get("content"):
            shown = with_texts(content, [self._say(index, text) for text in texts_of(content)])
            if shown != content:
                live = live | {"content": shown}
        if live.get("annotations"):
            alignment = self.alignment("".join(self._said[index]))
            live = live | {"annotations": alignment.moved(live["annotations"], shift=self._start)}
        if choice.get("finish_reason"):
            buffer.ending, self._body = choice, chunk
            choice = {"index": index, "finish_reason": None, "logprobs": choice.pop("logprobs", None)}
        elif live is delta:
            return choice
        return choice | {"delta": live} if any(live.values()) else None

    def _say(self, index: int, text: str) -> str:
        if text:
            text, self._gap = self._gap + text, ""
            self._said[index].append(text)
        return self.prose.feed(index, text) if self.prose else text

    def reply(self) -> Reply:
        if not self._buffers or not (self.done or all(buffer.ending for buffer in self._buffers.values())):
            raise cut_off()
        choices = []
        for buffer in self._buffers.values():
            buffer.add_up()
            # Some providers reject empty fields, but DeepSeek wants its reasoning back even then.
            said = {k: v for k, v in buffer.message.items() if v or (k == "reasoning_content" and v == "")}
            if buffer.deltas:  # `pass_words` takes a string under any key
                conform(said, shapes.Message)
            message = {"role": "assistant", "content": None} | said
            text = "".join(texts_of(message["content"]))
            choices.append(Choice([message], self.or_answer(calls_of(message), [text] if text else [])))
        return Reply(choices, read_usage(self._usage, *_COUNTS))

    def finish(self, verdicts: list[Verdict], total: Usage, extra: Json) -> tuple[bytes, list[Messages]]:
        if self._usage and extra:
            self._usage |= joined_usage(self._usage, *_COUNTS, total, extra)
        frames, given = [], []
        for (index, buffer), verdict in zip(self._buffers.items(), verdicts, strict=True):
            message = self._release(buffer, verdict)
            if self.request.stream:
                frames += self._last_frames(index, buffer, message, verdict)
            elif buffer.ending:
                self._complete(index, message, verdict)
                buffer.ending["message"] = message
            given.append([message])
        if not self.request.stream:
            return dumps(self._body), given
        if self._usage_chunk:
            frames.append(frame(self._usage_chunk))
        return b"".join(frames) + b"data: [DONE]\n\n", given

    def _release(self, buffer: ChoiceBuffer, verdict: Verdict) -> dict[str, Json]:
        """A copy of the model's message with only the released calls, restored."""
        message: dict[str, Json] = loads(dumps(buffer.message))
        slots = call_slots(message)
        if self.refuses(verdict):
            message = without(message, "annotations") | {"content": None, "refusal": verdict.text}
        elif not slots and verdict.arguments:
            _answer(message, verdict.arguments[0])
        if not slots:
            return message
        for position, arguments in verdict.arguments.items():
            slots[position][1].value = arguments
        calls = objects(message.get("tool_calls"))
        message["tool_calls"] = [call for position, call in enumerate(calls) if position in verdict.arguments]
        if not message["tool_calls"]:
            del message["tool_calls"]
        if not verdict.arguments:
            message.pop("function_call", None)
            if buffer.ending and buffer.ending.get("finish_reason") in _CALL_KEYS:
                buffer.ending["finish_reason"] = "stop"
        return message

    def _complete(self, index: int, message: dict[str, Json], verdict: Verdict) -> None:
        """Turn the text of an unstreamed message into what the client gets."""
        if self.prose and not self.structured and (texts := texts_of(message.get("content"))):
            shown = [self._say(index, text) for text in texts]
            shown[-1] += self.prose.flush(index)
            message["content"] = with_texts(message["content"], shown)
            if message.get("annotations"):
                message["annotations"] = self.alignment("".join(texts)).moved(message["annotations"])
        if verdict.text and not self.refuses(verdict):
            message.setdefault("content", None)
            Slot(message, "content").append(verdict.text, "text")

    def _last_frames(
        self, index: int, buffer: ChoiceBuffer, message: dict[str, Json], verdict: Verdict
    ) -> list[bytes]:
        said = "".join(self._said[index])
        text = self.prose.flush(index) if self.prose else ""
        deltas: list[Json] = []
        held = ""
        if self.structured:
            if thoughts := [part for part in objects(message.get("content")) if not is_text(part)]:
                deltas.append({"content": thoughts})
            held = "".join(texts_of(message.get("content")))
        if self.refuses(verdict):
            deltas.append({"refusal": verdict.text})
        elif verdict.text:
            held += f"\n\n{verdict.text}" if said or held else verdict.text
        message["content"] = (self.prose.preview(said) if self.prose else said) + held
        if text or held:
            deltas.append({"content": text + held})
        if self.structured and message.get("annotations"):
            deltas.append({"annotations": message["annotations"]})
        deltas += [
            {"tool_calls": [{"index": n} | call]} for n, call in enumerate(message.get("tool_calls") or ())
        ]
        if message.get("function_call"):
            deltas.append({"function_call": message["function_call"]})
        choices = [{"index": index, "delta": delta, "finish_reason": None} for delta in deltas]
        frames = [frame(self._body | {"choices": [choice]}) for choice in choices]
        usage = {"usage": self._usage} if self._usage and not self._usage_chunk else {}
        if buffer.ending or usage:
            ending: Json = (buffer.ending or {"index": index, "finish_reason": None}) | {"delta": {}}
            frames.append(frame(self._body | {"choices": [ending]} | usage))
        return frames

    def fail(self, refused: Refused, body: Json) -> bytes:
        return frame(body)


def _answer(message: dict[str, Json], restored: str) -> None:
    """Put a structured reply's restored text in its first text part."""
    texts = texts_of(message["content"])
    message["content"] = with_texts(message["content"], [restored, *[""] * len(texts)])
    if message.get("annotations"):
        message["annotations"] = Alignment("".join(texts), restored).moved(message["annotations"])
