"""A provider that answers at once, repeating whatever stands in place of the request's values."""

import asyncio
import json
import re
from collections.abc import Iterator
from typing import Any

from aiohttp import web

from benchmarks.speed.text import Values
from benchmarks.speed.workloads import MODEL, Request

_LINE = re.compile(rb"Ticket t(\d+): card (.*?) ; mail (.*?) ; phone (.*?) ; thanks")
_WORDS = [" I", " have", " checked", " the", " order", " and", " sent", " a", " refund", "."]


def _pieces(request: Request, values: Values) -> list[str]:
    """The answer's text, or its call's arguments, in the pieces in which it streams."""
    whole = request.arguments(values) if request.tool else f" Charged {values.card}, wrote to {values.email}."
    pieces = [whole[n : n + 4] for n in range(0, len(whole), 4)]
    return pieces if request.tool else (pieces + _WORDS * 30)[: request.chunks or 60]


def _event(data: dict[str, Any]) -> bytes:
    return f"data: {json.dumps(data, separators=(',', ':'))}\n\n".encode()


def _chat(request: Request, pieces: list[str]) -> Iterator[bytes]:
    head = {"id": f"chatcmpl-{request.ticket}", "object": "chat.completion", "created": 1, "model": MODEL}
    end = {"index": 0, "finish_reason": "tool_calls" if request.tool else "stop"}
    message: dict[str, Any] = {"role": "assistant", "content": "".join(pieces)}
    if request.tool:
        function = {"name": request.tool, "arguments": "".join(pieces)}
        call = {"id": f"call_{request.ticket}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    if not request.chunks:
        usage = {"prompt_tokens": 250, "completion_tokens": 60, "total_tokens": 310}
        yield json.dumps(head | {"choices": [end | {"message": message}], "usage": usage}).encode()
        return
    head["object"] = "chat.completion.chunk"

    def chunk(delta: dict[str, Any]) -> bytes:
        return _event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})

    yield chunk({"role": "assistant", "content": ""})
    chunks = {piece: chunk({"content": piece}) for piece in set(pieces)}
    yield from (chunks[piece] for piece in pieces)
    yield _event(head | {"choices": [end | {"delta": {}}]}) + b"data: [DONE]\n\n"


class Provider:
    def __init__(self) -> None:
        self.expected: dict[int, Request] = {}

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        body = await incoming.content.read()
        line = _LINE.match(body, body.rfind(b"Ticket t"))
        if not line or int(line[1]) not in self.expected:
            return web.Response(status=400, text="The request lost its last message.")
        request = self.expected[int(line[1])]
        request.seen.append(body)
        values = Values(*(json.loads(b'"%b"' % part) for part in line.groups()[1:]))
        parts = _chat(request, _pieces(request, values))
        if not request.chunks:
            return web.Response(body=next(parts), content_type="application/json")
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(incoming)
        for part in parts:
            await response.write(part)
            if request.pause:
                await asyncio.sleep(request.pause)
        return response
