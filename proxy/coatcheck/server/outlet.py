"""The client's end of an exchange, over ASGI."""

import asyncio
from collections.abc import Callable

from starlette.types import Send

from coatcheck.conversation.ports import Headers


class Outlet:
    """Frames wait for `drain`, so that those which arrived together leave in one write."""

    def __init__(self, send: Send, exchange_id: str, keepalive_seconds: float) -> None:
        self._send = send
        self.headers = [(b"x-coatcheck-id", exchange_id.encode())]
        self._keepalive_seconds = keepalive_seconds
        self._frames: list[bytes] = []
        self._quiet = True
        self._ping: asyncio.Task[None] | None = None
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
        if self._quiet and not first and (self._ping is None or self._ping.done()):
            self.write(keepalive())
            self._ping = asyncio.create_task(self.drain())
        self._quiet = True
        self._timer = asyncio.get_running_loop().call_later(self._keepalive_seconds, self._tick, keepalive)

    def write(self, frames: bytes) -> None:
        self._frames.append(frames)
        self._quiet = False

    async def drain(self, more: bool = True) -> None:
        if self._frames or not more:
            body, self._frames = b"".join(self._frames), []
            await self._send({"type": "http.response.body", "body": body, "more_body": more})

    def hush(self) -> None:
        if self._timer:
            self._timer.cancel()

    async def end(self, frames: bytes) -> None:
        self.hush()
        self.write(frames)
        await self.drain(more=False)

    def close(self) -> None:
        self.hush()
        if self._ping:
            self._ping.cancel()
