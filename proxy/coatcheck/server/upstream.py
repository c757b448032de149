"""The provider's end of an exchange. aiohttp carries it, at a third of httpx's CPU."""

import asyncio
import errno
import socket
import ssl
import sys
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Protocol
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import msgspec
from yarl import URL

from coatcheck.errors import CoatcheckError, Refused
from coatcheck.server.body import MAX_BYTES
from coatcheck.server.settings import Settings
from coatcheck.wire.framing import Event, Framing
from coatcheck.wire.registry import RESPONSE_HEADERS
from coatcheck.wire.relay import cut_off, invalid

Body = bytes | AsyncIterable[bytes]
Idle = Callable[[], Awaitable[None]]
Read = Callable[[], Awaitable[bytes]]  # the next piece of a body, and at its end nothing

_CONNECT_SECONDS = 10.0
_WATCH_SECONDS = 0.5
# A NAT or load balancer forgets a connection that is silent for minutes, as in a long unstreamed call.
_PROBES = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}


class Answer:
    def __init__(
        self, status: int, headers: Iterable[tuple[bytes, bytes]], media_type: str, more: Read, idle: Idle
    ) -> None:
        self._media_type = media_type
        self._more = more
        self._idle = idle
        self.status = status
        self.headers = [pair for pair in headers if pair[0].lower().startswith(RESPONSE_HEADERS)]

    async def read(self) -> bytes:
        chunks, size = [], 0
        while chunk := await self._more():
            if (size := size + len(chunk)) > MAX_BYTES:
                raise invalid(f"is larger than {MAX_BYTES >> 20} MB")
            chunks.append(chunk)
        return b"".join(chunks)

    async def chunks(self) -> AsyncIterator[bytes]:
        while chunk := await self._more():
            yield chunk
            await self._idle()

    async def events(self, framing: Framing) -> AsyncGenerator[list[Event]]:
        """A stream is known by its events, since some providers give it no Content-Type, or a wrong one."""
        reader, is_stream = framing.reader(MAX_BYTES), self._media_type == framing.media_type
        while chunk := await self._more():
            if events := reader.feed(chunk):
                is_stream = True
                yield events
            await self._idle()
        if not is_stream:
            raise invalid("is not an event stream")


class Carrier(Protocol):
    """What takes a round to its provider: the network, or what a transport puts in its place."""

    def send(self, provider: "Provider", body: Body) -> AbstractAsyncContextManager[Answer]: ...


class Network:
    """Connections to providers, directly or through the proxy that HTTPS_PROXY and NO_PROXY name."""

    def __init__(self, settings: Settings) -> None:
        self._ca_file = settings.ca_file
        self._silent_ms = round(min(1000 * settings.timeout, 2**31 - 1))
        self._timeout = aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=settings.timeout)
        self._sessions: dict[tuple[str, str], aiohttp.ClientSession] = {}
        self._reading: set[aiohttp.ClientResponse] = set()  # whose bodies are being read
        self._watcher: asyncio.Task[None] | None = None
        if settings.ca_file:
            self._trust()

    def _trust(self) -> ssl.SSLContext:
        context = httpx2.create_ssl_context()
        try:
            if self._ca_file:
                context.load_verify_locations(self._ca_file)
        except OSError as error:
            raise CoatcheckError(
                f"Cannot read certificates from {self._ca_file}: {error.strerror}."
            ) from None
        return context

    def session(self, scheme: str, host: str) -> aiohttp.ClientSession:
        if (scheme, host) not in self._sessions:
            local = host in (
                "127.0.0.1",
                "::1",
                "localhost",
            )  # to a forward proxy, these would name its own host
            proxy = None if local or proxy_bypass(host) else getproxies().get(scheme)
            secure = scheme == "https" or (proxy or "").startswith("https")
            self._sessions[scheme, host] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    ssl=self._trust() if secure else True,
                    limit=0,
                    keepalive_timeout=30,
                    socket_factory=self._socket,
                ),
                proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
                timeout=self._timeout,
                cookie_jar=aiohttp.DummyCookieJar(),  # or clients would share a provider's cookies
            )
            self._watcher = self._watcher or asyncio.create_task(self._watch())
        return self._sessions[scheme, host]

    @asynccontextmanager
    async def send(
        self, provider: "Provider", body: Body, limits: aiohttp.ClientTimeout | None = None
    ) -> AsyncIterator[Answer]:
        url, response = provider.url, None
        try:
            async with self.session(url.scheme, url.host or "").request(
                provider.method,
                url,
                headers=provider.headers,
                data=body or None,
                allow_redirects=False,
                timeout=limits or self._timeout,
            ) as response:
                self._reading.add(response)
                more = response.content.readany
                yield Answer(
                    response.status, response.raw_headers, response.content_type, more, provider.idle
                )
        except (TimeoutError, aiohttp.ClientError) as error:
            raise provider.refusal(error, answered=response is not None) from None
        finally:
            self._reading.discard(response)

    def _socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        made = socket.socket(*address[:3])
        made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        for name, value in _PROBES.items():
            if hasattr(socket, name):  # the option names differ between systems
                made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        if sys.platform == "linux":  # aiohttp's read timeout starts only after the whole request is sent
            made.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, self._silent_ms)
        return made

    async def _watch(self) -> None:
        """On a malformed chunk, aiohttp closes the connection and stops its timeout, but never wakes
        the reader. Closing the response does. An orderly end looks the same for an instant, so a
        response must be seen that way twice."""
        suspects: set[aiohttp.ClientResponse] = set()
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            stranded = set(filter(_is_stranded, self._reading))
            for response in stranded & suspects:
                response.close()
            suspects = stranded

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        for session in self._sessions.values():
            await session.close()


def _is_stranded(response: aiohttp.ClientResponse) -> bool:
    return response.connection is not None and response.connection.closed and not response.content.is_eof()


class Provider(msgspec.Struct):
    """Where one exchange's rounds go."""

    carrier: Carrier
    name: str
    tools: bool
    method: str
    url: URL
    headers: dict[str, str]
    idle: Idle  # runs before each wait for more of a streamed answer

    def send(self, body: bytes) -> AbstractAsyncContextManager[Answer]:
        return self.carrier.send(self, body)

    def refusal(self, error: Exception, answered: bool) -> Refused:
        if isinstance(error, TimeoutError) or (isinstance(error, OSError) and error.errno == errno.ETIMEDOUT):
            return Refused("upstream_timeout", f"The provider at {self.name} took too long.", 504)
        if answered:
            return cut_off()
        reason = "its certificate is not trusted" if isinstance(error, ssl.SSLError) else type(error).__name__
        if isinstance(error, OSError) and error.errno == errno.ECONNREFUSED:
            reason = "the connection was refused"
        return Refused("upstream_unreachable", f"Cannot reach the provider at {self.name}: {reason}.", 502)
