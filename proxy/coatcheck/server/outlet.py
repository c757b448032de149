"""The client's end of an exchange, over ASGI."""

import asyncio
from collections.abc import Callable

from starlette.types import Send

from coatcheck.conversation.ports import Headers

_HIGH_WATER = 64 << 10


class Outlet:
    """Frames that are ready together leave in one write, and none waits for a later one."""

    def __init__(self, send: Send, exchange_id: str, keepalive_seconds: float) -> None:
        self._send = send
        self.headers = [(b"x-coatcheck-id", exchange_id.encode())]
        self._keepalive_seconds = keepalive_seconds
        self._frames: list[bytes] = []
        self._size = 0
        self._quiet = True
        self._pump: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.streaming = False

    async def respond(self, status: int, headers: Headers, body: bytes) -> None:
        await self._open(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self._send({"type": "http.response.body", "body": body})

    async def start(self, status: int, headers: Headers, keepalive: Callable[[], bytes] | None) -> None:
        self.streaming = True
        await self._open(status, [*headers, (b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")])
        if keepalive:
            self._tick(keepalive, first=True)

    async def _open(self, status: int, headers: Headers) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": headers + self.headers})

    def _tick(self, keepalive: Callable[[], bytes], first: bool = False) -> None:
        if self._quiet and not first:
            self.write(keepalive())
        self._quiet = True
        self._timer = asyncio.get_running_loop().call_later(self._keepalive_seconds, self._tick, keepalive)

    def write(self, frames: bytes) -> bool:
        self._frames.append(frames)
        self._size += len(frames)
        self._quiet = False
        if self._pump is None:
            self._pump = asyncio.create_task(self._flush())
        return self._size > _HIGH_WATER

    async def _flush(self) -> None:
        while self._frames:
            body, self._frames, self._size = b"".join(self._frames), [], 0
            await self._send({"type": "http.response.body", "body": body, "more_body": True})
        self._pump = None

    async def drain(self) -> None:
        if self._pump:
            await self._pump

    def hush(self) -> None:
        if self._timer:
            self._timer.cancel()

    async def end(self, frames: bytes) -> None:
        self.hush()
        await self.drain()
        await self._send({"type": "http.response.body", "body": frames})

    def close(self) -> None:
        self.hush()
        if self._pump:
            self._pump.cancel()
