"""The client's end of an exchange, over ASGI."""

import asyncio
import time

from starlette.types import Send

from coatcheck.pipeline.ports import EventStream, Headers

_EARLY = 0.9  # a timer fires late, and no gap may be longer than the setting


class Downstream:
    """Frames wait for `drain`, so that those which arrived together leave in one write."""

    def __init__(self, send: Send, exchange_id: str, keepalive_seconds: float) -> None:
        self._send = send
        self.headers = [(b"x-coatcheck-id", exchange_id.encode())]
        self._interval = _EARLY * keepalive_seconds
        self._frames: list[bytes] = []
        self._sent_at = 0.0
        self._hushed = False
        self._sending = False
        self._ping: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.streaming = False

    async def respond(self, status: int, headers: Headers, body: bytes) -> None:
        await self._open(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self._send({"type": "http.response.body", "body": body})

    async def start(self, status: int, headers: Headers, stream: EventStream | None) -> None:
        self.streaming = True
        if stream:  # some providers give a stream the wrong Content-Type
            headers = [pair for pair in headers if pair[0].lower() != b"content-type"]
            headers.append((b"content-type", stream.framing.content_type))
        await self._open(status, [*headers, (b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")])
        if stream:
            self._sent_at = time.monotonic()
            self._tick(stream)

    async def _open(self, status: int, headers: Headers) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": headers + self.headers})

    def _tick(self, stream: EventStream) -> None:
        wait = self._sent_at + self._interval - time.monotonic()
        if wait <= 0:
            wait = self._interval
            if not self._sending:  # if a send is under way, the silence is the client's own
                self._frames.append(stream.framing.padding if self._hushed else stream.keepalive())
                self._ping = asyncio.create_task(self._flush())
        self._timer = asyncio.get_running_loop().call_later(wait, self._tick, stream)

    def write(self, frames: bytes) -> None:
        self._frames.append(frames)
        self._hushed = False

    async def drain(self, more: bool = True) -> None:
        while self._ping and not self._ping.done():
            await self._ping
        if self._frames or not more:
            await self._flush(more)

    async def _flush(self, more: bool = True) -> None:
        body, self._frames, self._sending = b"".join(self._frames), [], True
        try:
            await self._send({"type": "http.response.body", "body": body, "more_body": more})
        finally:
            self._sending = False
        self._sent_at = time.monotonic()

    def hush(self) -> None:
        self._hushed = True

    async def end(self, frames: bytes) -> None:
        if self._timer:
            self._timer.cancel()
        self.write(frames)
        await self.drain(more=False)

    def close(self) -> None:
        for pending in (self._timer, self._ping):
            if pending:
                pending.cancel()
