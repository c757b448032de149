"""`generateContent` replies. Each event of a stream has the shape of a whole reply, with the next parts."""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec
from msgspec import Struct

from coatcheck.errors import Refused
from coatcheck.wire.framing import Event
from coatcheck.wire.gemini.parts import (
    CALL,
    NO_SIGNATURE,
    SIGNATURE,
    Part,
    calls_of,
    is_call,
    is_prose,
    joined,
)
from coatcheck.wire.json import Json, dig, dumps, loads
from coatcheck.wire.model import Choice, Messages, Reply, Request, Usage, Verdict, without
from coatcheck.wire.relay import (
    Prose,
    Relay,
    UpstreamError,
    as_they_came,
    conform,
    count,
    cut_off,
    frame,
    leading,
    read,
)
from coatcheck.wire.sse import SERVER_SENT_EVENTS


class _Call(Struct, rename="camel"):
    name: str
    args: dict[str, Json] | None = None
    partial_args: None = None
    will_continue: Literal[False] | None = None


class _Part(Struct, rename="camel"):
    text: str | None = None
    function_call: _Call | None = None
    respelled: None = msgspec.field(default=None, name="function_call")  # an SDK might run it, unjudged


class _Content(Struct):
    parts: list[_Part] | None = None


class _Candidate(Struct):
    content: _Content | None = None
    index: int = 0


class _Reply(Struct, rename="camel"):
    """What the relay relies on. Any other field may hold anything."""

    candidates: list[_Candidate] | None = None
    usage_metadata: dict[str, Json] | None = None


class _Text(Struct, forbid_unknown_fields=True, gc=False):
    text: str


class _OnlyText(Struct, gc=False):
    parts: tuple[_Text]


class _OnlyCandidate(Struct, rename="camel", gc=False):
    content: _OnlyText
    index: Literal[0] = 0
    finish_reason: None = None


class _Words(Struct, gc=False):
    """An event that only adds text, as nearly all do."""

    candidates: tuple[_OnlyCandidate]
    error: None = None


_read_words = msgspec.json.Decoder(_Words).decode


@dataclass(slots=True)
class _Buffer:
    """One candidate, in one round."""

    parts: list[Part] = field(default_factory=list)
    passed: int = 0  # how many of them the client has
    ending: dict[str, Json] = field(default_factory=dict)  # the fields of its events that were held


class GeminiRelay(Relay):
    # Google's SDKs take a comment for the start of an error, and skip an empty line.
    framing = replace(SERVER_SENT_EVENTS, padding=b"\n")

    def __init__(self, request: Request, prose: Prose | None) -> None:
        super().__init__(request, prose)
        self._given: dict[int, list[Part]] = defaultdict(list)  # by candidate, from all rounds

    def begin(self, sent: bytes) -> None:
        super().begin(sent)
        self._buffers: dict[int, _Buffer] = defaultdict(_Buffer)
        self._body: dict[str, Json] = {}  # the reply, or all its events, without the candidates
        self._flowing = False  # events can pass unchanged: a first round, with nothing held so far
        self._gap = "\n\n" if any(map(is_prose, self._given[0])) else ""  # after the last round's text

    def _load(self, body: dict[str, Json]) -> None:
        if body.get("error"):
            raise UpstreamError(dumps(body))
        self._take(body)

    def pass_words(self, events: deque[Event]) -> bytes:
        if not self._flowing:
            return b""
        chunks, lines = leading(events, _read_words)
        if text := "".join([chunk.candidates[0].content.parts[0].text for chunk in chunks]):
            self._buffers[0].parts.append({"text": text})
            self._buffers[0].passed += 1
            self._given[0].append({"text": text})
        return as_they_came(lines)

    def _feed(self, event: str, data: str) -> bytes:
        chunk = read(data)
        if chunk.get("error"):
            raise UpstreamError(_error(chunk))
        live = self._take(chunk)
        if holding := any(each.passed < len(each.parts) or each.ending for each in self._buffers.values()):
            self.hold(data)
        self._flowing = not (holding or self.round or self.prose or self.structured)
        if not live:
            return b""
        return frame(self._named(chunk) | {"candidates": live})

    def _take(self, chunk: dict[str, Json]) -> list[dict[str, Json]]:
        """Record an event or a whole reply, and return what of its candidates may pass now."""
        conform(chunk, _Reply)
        self.id = self.id or str(chunk.get("responseId") or "")
        self._body |= without(chunk, "candidates")
        live = []
        for position, candidate in enumerate(chunk.get("candidates") or ()):
            index = candidate.get("index", position)
            buffer, parts = self._buffers[index], dig(candidate, "content", "parts") or []
            # From the first call on everything is held, so that parts keep their order. The last event is
            # held whole, since SDKs take one with no parts for an invalid reply.
            flows = self.request.stream and buffer.passed == len(buffer.parts) and not buffer.ending
            passing = self._until_held(parts) if flows and not candidate.get("finishReason") else []
            buffer.parts += parts
            buffer.passed += len(passing)
            if passing:
                shown = [self._shown(index, part) for part in passing]
                self._given[index] += shown
                live.append(candidate | {"content": candidate["content"] | {"parts": shown}})
            elif candidate.keys() - {"content", "index"} and (not flows or candidate.get("finishReason")):
                buffer.ending |= candidate
            elif flows and not parts and candidate.keys() - {"content", "index"}:
                live.append(candidate)  # sources or ratings, in an event of their own
        return live

    def _until_held(self, parts: list[Part]) -> list[Part]:
        held = (n for n, part in enumerate(parts) if is_call(part) or (self.structured and is_prose(part)))
        return parts[: next(held, len(parts))]

    def _shown(self, index: int, part: Part) -> Part:
        if not is_prose(part) or self.structured:
            return part
        text, self._gap = self._gap + part["text"], ""
        if self.prose:
            text = self.prose.feed(index, text)
        return part | {"text": text}

    def _named(self, body: dict[str, Json]) -> dict[str, Json]:
        return body | {"responseId": self.id} if self.id else body

    def reply(self) -> Reply:
        ended = [buffer.ending.get("finishReason") for buffer in self._buffers.values()]
        blocked = dig(self._body, "promptFeedback", "blockReason")
        if not blocked and not (ended and (all(ended) or not self.request.stream)):
            raise cut_off()
        choices = []
        for _, buffer in sorted(self._buffers.items()) or [(0, _Buffer())]:
            parts = joined(buffer.parts)
            answer = "".join(part["text"] for part in parts if is_prose(part))
            calls = self.or_answer(calls_of(parts), [answer] if answer else [])
            choices.append(Choice([{"role": "model", "parts": parts or [{"text": ""}]}], calls))
        return Reply(choices, _usage(self._body.get("usageMetadata")))

    def finish(self, verdicts: list[Verdict], total: Usage, extra: Json) -> tuple[bytes, list[Messages]]:
        candidates, delivered = [], []
        for (index, buffer), verdict in zip(sorted(self._buffers.items()), verdicts, strict=False):
            parts, candidate = self._released(index, buffer, verdict), dict(buffer.ending)
            if self.structured and verdict.text and not verdict.arguments:
                candidate |= {"finishReason": "OTHER", "finishMessage": verdict.text}
                parts = [part for part in parts if not is_prose(part)]
            elif verdict.text:
                said = any(map(is_prose, (*self._given[index], *parts)))
                parts.append({"text": "\n\n" * said + verdict.text})
            if parts or "content" in candidate:
                candidate["content"] = {"role": "model", "parts": parts}
            candidates.append(candidate | ({"index": index} if index else {}))
            delivered.append([{"role": "model", "parts": joined([*self._given[index], *parts])}])
        body = self._named({"candidates": candidates} | self._body if candidates else self._body)
        if extra:
            body["usageMetadata"] = _with_hidden_output(body.get("usageMetadata") or {}, total, extra)
        last = frame(body) if self.request.stream else dumps(body)
        return last, delivered or [[{"role": "model", "parts": []}]]

    def _released(self, index: int, buffer: _Buffer, verdict: Verdict) -> list[Part]:
        """The held parts, as the client gets them."""
        held, parts, position = buffer.parts[buffer.passed :], list[Part](), -1
        answering = self.structured and not any(map(is_call, held))
        signed = any(is_call(part) and SIGNATURE in part for part in held)
        for part in held:
            if is_call(part):
                if (position := position + 1) in verdict.arguments:
                    arguments = loads(verdict.arguments[position])
                    part = part | {CALL: part[CALL] | {"args": arguments}}
                    # The first call must come back with a signature, and that may have been withheld.
                    parts.append({SIGNATURE: NO_SIGNATURE} | part if signed else part)
                    signed = False
            elif not (answering and is_prose(part)):
                parts.append(self._shown(index, part))
        if answering and 0 in verdict.arguments:
            parts.append([*filter(is_prose, held)][-1] | {"text": verdict.arguments[0]})
        if tail := self.prose and not self.structured and self.prose.flush(index):
            last = max((n for n, part in enumerate(parts) if is_prose(part)), default=None)
            if last is None:
                parts.insert(0, {"text": tail})
            else:
                parts[last] = parts[last] | {"text": parts[last]["text"] + tail}
        return parts

    def fail(self, refused: Refused, body: Json) -> bytes:
        return _error(body)


def _error(body: Json) -> bytes:
    """The provider ends a failed stream with bare JSON, and its JavaScript SDK sees no other error."""
    error = body["error"] if type(body["error"]) is dict else {"message": str(body["error"])}
    code = count(error, "code") or 502  # a gateway may give none, and SDKs need one
    return dumps({"error": error | {"code": code}}) + b"\n"


def _usage(usage: Json) -> Usage:
    prompt = count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount")
    output = count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount")
    return Usage(prompt, count(usage, "cachedContentTokenCount"), 0, output)


def _with_hidden_output(usage: dict[str, Json], total: Usage, extra: Json) -> dict[str, Json]:
    hidden = max(0, total.output - _usage(usage).output)
    counts = {key: count(usage, key) + hidden for key in ("candidatesTokenCount", "totalTokenCount")}
    return usage | counts | {"coatcheck": extra}
