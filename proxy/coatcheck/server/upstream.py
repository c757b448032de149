"""The provider's end of an exchange: httpx, on the aiohttp transport, which costs a third of the CPU."""

import ssl
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from httpx_aiohttp.httpx2 import AiohttpTransport

from coatcheck.conversation.ports import Event
from coatcheck.errors import CoatcheckError, Refused
from coatcheck.server.body import MAX_BYTES
from coatcheck.server.settings import Settings
from coatcheck.wire.relay import cut_off

_RETURNED = (
    *(b"content-type", b"retry-after", b"x-should-retry", b"x-ratelimit-", b"x-request-id", b"request-id"),
    *(b"anthropic-", b"openai-", b"x-codex-", b"x-ms-", b"apim-request-id"),
)
_CONNECT_SECONDS = 10.0
parse_url = lru_cache(256)(httpx2.URL)


class _Paced(httpx2.AsyncByteStream):
    """Calls `idle` each time that all the bytes at hand have been dealt with."""

    def __init__(self, stream: httpx2.AsyncByteStream, idle: Callable[[], Awaitable[None]]) -> None:
        self._stream = stream
        self._idle = idle

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            yield chunk
            await self._idle()

    async def aclose(self) -> None:
        await self._stream.aclose()


class Answer:
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self.status = response.status_code
        self.headers = [
            (name, value) for name, value in response.headers.raw if name.lower().startswith(_RETURNED)
        ]

    async def read(self) -> bytes:
        chunks, size = [], 0
        async for chunk in self._response.aiter_bytes():
            if (size := size + len(chunk)) > MAX_BYTES:
                message = f"The provider's reply is larger than {MAX_BYTES >> 20} MB."
                raise Refused("upstream_invalid", message, 502)
            chunks.append(chunk)
        return b"".join(chunks)

    def chunks(self) -> AsyncIterator[bytes]:
        return self._response.aiter_bytes()

    def events(self) -> AsyncIterable[Event]:
        return httpx2.EventSource(self._response, MAX_BYTES)


class Network:
    """Connections to providers, directly or through the proxy that HTTPS_PROXY and NO_PROXY name."""

    def __init__(self, settings: Settings) -> None:
        self._ca_file = settings.ca_file
        self.extensions = {"timeout": {"connect": _CONNECT_SECONDS, "read": settings.timeout}}
        self._transports: dict[tuple[str, str], AiohttpTransport] = {}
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

    def transport(self, url: httpx2.URL) -> AiohttpTransport:
        key = url.scheme, url.host
        if key not in self._transports:
            local = url.host in ("127.0.0.1", "::1", "localhost")  # a proxy would take these for itself
            proxy = None if local or proxy_bypass(url.host) else getproxies().get(url.scheme)
            secure = url.scheme == "https" or (proxy or "").startswith("https")
            self._transports[key] = AiohttpTransport(
                verify=self._trust() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                limits=httpx2.Limits(max_connections=None, keepalive_expiry=30),
                proxy=httpx2.Proxy(proxy if "://" in proxy else f"http://{proxy}") if proxy else None,
            )
        return self._transports[key]

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


@dataclass(slots=True)
class Provider:
    """Where one exchange's rounds go."""

    network: Network
    name: str
    tools: bool
    method: str
    url: httpx2.URL
    headers: dict[str, str]
    idle: Callable[[], Awaitable[None]] | None = None  # runs before each wait for more of an answer

    @asynccontextmanager
    async def send(self, body: bytes) -> AsyncIterator[Answer]:
        network = self.network
        request = httpx2.Request(
            self.method, self.url, headers=self.headers, content=body, extensions=network.extensions
        )
        response = None
        try:
            response = await network.transport(self.url).handle_async_request(request)
            response.request = request
            if self.idle and isinstance(response.stream, httpx2.AsyncByteStream):
                response.stream = _Paced(response.stream, self.idle)
            yield Answer(response)
        except (httpx2.TimeoutException, TimeoutError):
            raise Refused("upstream_timeout", f"The provider at {self.name} took too long.", 504) from None
        except httpx2.SSEError:
            raise Refused("upstream_invalid", "The provider's reply is not an event stream.", 502) from None
        except (httpx2.HTTPError, aiohttp.ClientError) as error:
            if response:
                raise cut_off() from None
            cause = error.__cause__ or error
            reason = (
                "its certificate is not trusted" if isinstance(cause, ssl.SSLError) else type(cause).__name__
            )
            raise Refused(
                "upstream_unreachable", f"Cannot reach the provider at {self.name}: {reason}.", 502
            ) from None
        finally:
            if response:
                await response.aclose()
