"""What the trials share: a real proxy process between a client and a provider that can carry load."""

import asyncio
import json
import logging
import os
import re
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import aiohttp
import uvloop
from aiohttp import web

from benchmarks.trials.inputs import Input
from coatcheck.audit.verification import verify
from coatcheck.server.run import allow_more_sockets, listen
from coatcheck.store import master
from coatcheck.store.store import open_store
from tests.support.cluster import Cluster
from tests.support.fake_chat import FakeChat
from tests.support.process import Served
from tests.support.script import Say, Seen

ONCE = "tools: {pay: {once: true, key: [order]}}"
_ORDER = re.compile(rb"Please (\w+) order (\d+) with (k-\w+)")
_SCHEMA = {"type": "object", "properties": {"card": {"type": "string"}, "order": {"type": "integer"}}}
_UNREAD = "Bearer unread-"
_ANY_REPLY = {  # in the terms of every API at once
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "ok"}, "finish_reason": "stop"}],
    "candidates": [{"content": {"role": "model", "parts": [{"text": "ok"}]}, "finishReason": "STOP"}],
    "content": [{"type": "text", "text": "ok"}],
    "stop_reason": "end_turn",
    "output": [],
    "status": "completed",
    "name": "cachedContents/1",
}


class Failed(Exception):
    pass


def request(order: int, card: str, tool: str = "pay", before: list | tuple = (), **more: object) -> dict:
    return {
        "model": "m",
        "tools": [
            {"type": "function", "function": {"name": n, "parameters": _SCHEMA}} for n in ("pay", "show")
        ],
        "messages": [*before, {"role": "user", "content": f"Please {tool} order {order} with {card}"}],
    } | more


class Rig:
    """The provider makes the call that `request` asks for, and gives up if that call is refused."""

    def __init__(
        self, folder: Path, upstream: str, http: aiohttp.ClientSession, stack: AsyncExitStack
    ) -> None:
        self.folder, self.upstream, self.http, self.stack = folder, upstream, http, stack
        self.data_dir, self.database, self.cluster = folder / "data", None, None
        self.seen: list[str] = []  # the SHA-256 of each body
        self.tokens: dict[int, str] = {}  # by order
        self.text = ""
        self.says: dict[str, Say] = {}  # by key
        self.pace: Callable[[], Awaitable[object]] | None = None  # before each event
        self.data_dir.mkdir()
        master.create(self.data_dir / master.FILE, master.generate())

    def use_postgres(self) -> None:
        self.cluster = self.stack.enter_context(Cluster())
        self.database = self.cluster.url

    async def serve(self, policy: str = "extends: default", **options: object) -> Served:
        (self.folder / "policy.yaml").write_text(policy)
        usual = {"data_dir": self.data_dir, "database": self.database, "upstream": self.upstream}
        options = usual | {"policy": self.folder / "policy.yaml"} | options
        return self.stack.enter_context(await asyncio.to_thread(Served, **options))

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        if incoming.headers.get("authorization", "").startswith(_UNREAD):
            async for _ in incoming.content.iter_any():
                pass
            return web.json_response(_ANY_REPLY | {"id": os.urandom(8).hex()})
        raw = await incoming.content.read()
        self.seen.append(sha256(raw).hexdigest())
        tool, order, token = (part.decode() for part in _ORDER.match(raw, raw.rfind(b"Please ")).groups())
        self.tokens[int(order)] = token
        refused = b'"role":"tool"' in raw[raw.rfind(b"Please ") :]
        say = Say(self.text, [] if refused else [(tool, {"card": token, "order": int(order)})])
        if given := self.says.get(incoming.headers.get("authorization", "")):
            calls = [(name, json.dumps(each).replace("TOKEN", token)) for name, each in given.calls]
            say = replace(given, calls=calls)
        script = Seen("", "", {}, b"", {}), [say], len(self.seen)
        if b'"stream":true' not in raw:
            return web.json_response(FakeChat().whole(*script))
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(incoming)
        for event in FakeChat().stream(*script):
            if isinstance(event, tuple):
                if self.pace:
                    await self.pace()
                data = event[1] if isinstance(event[1], str) else json.dumps(event[1])
                await response.write(f"data: {data}\n\n".encode())
        return response

    async def ask(self, served: Served, body: dict | bytes) -> dict | None:
        """The arguments of the call that the client got, if it got one."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        async with self.http.post(f"{served.url}/chat/completions", data=_chunks(data)) as reply:
            text = await reply.text()
        if reply.status != 200 or '"error"' in text:
            raise Failed(f"{reply.status} {text[-300:]}")
        if reply.content_type == "application/json":
            parts = [json.loads(text)["choices"][0]["message"]]
        else:
            lines = (line for line in text.splitlines() if '"tool_calls":' in line)
            parts = [json.loads(line[6:])["choices"][0]["delta"] for line in lines]
        arguments = "".join(call["function"]["arguments"] for p in parts for call in p.get("tool_calls", ()))
        return json.loads(arguments) if arguments else None

    async def send(self, served: Served, made: Input, caller: str = "") -> int:
        """The status of a request on any route. Unless it names a reply, the provider does not read it."""
        key = f"Bearer {caller}-read" if made.say else _UNREAD + caller
        self.says[key], headers = made.say, {"authorization": key} | (made.headers or {})
        async with self.http.post(
            served.origin + made.path, data=_chunks(made.body), headers=headers
        ) as reply:
            await reply.read()
            return reply.status

    async def check_audit(self) -> str:
        """Every body that the provider saw can be rebuilt from the log, and the chains verify."""
        store = open_store(self.data_dir, self.database, create=False)
        rebuilt = set()
        for logged in await store.audit.every("request"):
            rebuilt.add(sha256(await store.turns.rebuild(logged.manifest)).hexdigest())
        verdict = await verify(store)
        await store.close()
        assert set(self.seen) <= rebuilt, f"{len(set(self.seen) - rebuilt)} requests were sent unrecorded"
        assert verdict.ok, verdict.faults
        return (
            f"all {len(self.seen):,} requests that the provider saw are in the log; "
            f"{verdict.entries:,} entries in {verdict.chains} chains verify"
        )


async def _chunks(data: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(data), 1 << 18):
        yield data[start : start + (1 << 18)]


@asynccontextmanager
async def rig() -> AsyncIterator[Rig]:
    """On SQLite, or on a PostgreSQL server of its own if the command line says `--postgres`."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        listener = listen("127.0.0.1", 0)
        http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        made = Rig(folder, f"http://127.0.0.1:{listener.getsockname()[1]}/v1", http, stack)
        runner = web.ServerRunner(web.Server(made.answer, handler_cancellation=True), shutdown_timeout=1)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        stack.push_async_callback(runner.cleanup)
        await stack.enter_async_context(http)
        if "--postgres" in sys.argv:
            made.use_postgres()
        yield made


def count(default: int) -> int:
    """The size of a trial, which a number on the command line changes."""
    return next((int(word) for word in sys.argv[1:] if word.isdigit()), default)


def chosen(names: Collection[str]) -> list[str]:
    """Those that hold a word of the command line, or else all."""
    return [name for name in names if any(word in name for word in sys.argv[1:] if not word.isdigit())] or [
        *names
    ]


def megabytes(served: Served, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{served.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def cpu_seconds(served: Served) -> float:
    threads = Path(f"/proc/{served.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def run(trial: Callable[[Rig], Awaitable[None]]) -> None:
    async def main() -> None:
        async with rig() as made:
            await trial(made)

    logging.getLogger("aiohttp.server").disabled = True  # it reports each connection that a trial breaks
    allow_more_sockets()
    uvloop.run(main())
