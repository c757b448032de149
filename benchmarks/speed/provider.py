"""A provider that answers at once, repeating whatever stands in place of the request's values."""

import asyncio
import json
import re

import msgspec
from aiohttp import web

from benchmarks.speed.text import Values
from benchmarks.speed.workloads import MODEL, PIECE, UNSPELLED, Request
from tests.support.fake_chat import FakeChat
from tests.support.fake_clouds import FakeBedrock
from tests.support.fake_gemini import FakeGemini
from tests.support.fake_messages import FakeMessages
from tests.support.fake_responses import FakeResponses
from tests.support.script import Say, Seen

_APIS = {"chat/completions": FakeChat(), "messages": FakeMessages(), "responses": FakeResponses()}
_APIS |= {"gemini": FakeGemini(), "vertex": FakeMessages(), "bedrock": FakeBedrock()}
_MARK = b"my ticket is "
_LINE = re.compile(_MARK + rb"([a-j]+), for card (.*?), mail (.*?), phone (.*?), thanks")
_HANDLE = re.compile(rb"\bw-[2-7][a-z2-7]{11}")
_VECTOR = msgspec.Raw(json.dumps([round(n / 1537, 9) for n in range(1536)]))


def _line(body: bytes) -> re.Match[bytes] | None:
    return _LINE.match(body, body.rfind(_MARK))


def scripted(request: Request, body: bytes) -> Say:
    if request.hidden and len(request.seen) == 1 and (handle := _HANDLE.search(body)):
        query = {
            "handle": handle[0].decode(),
            "sql": "SELECT id, amount FROM data ORDER BY amount DESC LIMIT 3",
        }
        return Say(calls=[("fetch_slice", query)], ids=[f"slice_{request.ticket}"])
    values = Values(*(json.loads(b'"%b"' % part) for part in _line(body).groups()[1:]))
    says, call_id, tool, arguments, _ = request.answer(values)
    return Say(says, [(tool, arguments)] if tool else [], ids=[call_id], piece=PIECE)


def _frame(name: str, data: object) -> bytes:
    payload = data.encode() if isinstance(data, str) else msgspec.json.encode(data)
    return (f"event: {name}\n".encode() if name else b"") + b"data: %b\n\n" % payload


def _json(data: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(data), content_type="application/json")


class Provider:
    def __init__(self) -> None:
        self.expected: dict[int, Request] = {}

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        body = await incoming.content.read()
        line = _line(body)
        if not line or (ticket := int(line[1].translate(UNSPELLED))) not in self.expected:
            return web.Response(status=400, text=f"No ticket in {body[-150:]!r}")
        request = self.expected[ticket]
        request.seen.append(body)
        if request.api == "embeddings":
            rows = [{"index": n, "embedding": _VECTOR} for n in range(body.count(_MARK))]
            return _json({"object": "list", "data": rows, "usage": {"prompt_tokens": 1, "total_tokens": 1}})
        if request.api == "rerank":
            return _json({"results": [{"index": n, "relevance_score": 0.5} for n in range(5)]})
        unparsed = Seen(incoming.path, "", {}, body, {"model": MODEL, "store": False})
        script = unparsed, [scripted(request, body)], 2 * request.ticket + len(request.seen)
        if not request.chunks:
            return _json(_APIS[request.api].whole(*script))
        events = [each for each in _APIS[request.api].stream(*script) if isinstance(each, tuple | bytes)]
        frames = [_frame(*event) if isinstance(event, tuple) else event for event in events]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(incoming)
        for frame in frames:
            await response.write(frame)
            if request.pause:
                await asyncio.sleep(request.pause)
        return response
