"""What the proxy of one run answers: `/SECRET/ROUTE/…`, as the program would have sent it to its provider."""

import asyncio
import hmac
import logging
import socket
from copy import copy
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import uvicorn
from msgspec.structs import replace
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from coatcheck.cli.run.launch import SECRET_HEADER, Launch, Route
from coatcheck.cli.run.summary import summary
from coatcheck.masking.inspector import Inspector
from coatcheck.pipeline.session import LOCAL, Caller
from coatcheck.policy.schema import Upstream
from coatcheck.server.gateway import Gateway, headers_of
from coatcheck.server.policies import Policies
from coatcheck.server.settings import Settings
from coatcheck.server.upkeep import upkeep
from coatcheck.store.entries import Ended
from coatcheck.store.store import Store
from coatcheck.transport.routes import resolve
from coatcheck.wire import registry
from coatcheck.wire.service import Endpoint

_STRANGER = PlainTextResponse("This proxy serves only the program that `coatcheck run` started.\n", 401)


@lru_cache(16)
def _passing(inspector: Inspector, url: str, headers: tuple[str, ...]) -> Inspector:
    """As if the policy listed the user's gateway, with the headers that they set up for it."""
    other = copy(inspector)
    other.policy = replace(inspector.policy, upstreams=(Upstream(url=url, pass_headers=headers),))
    return other


class App:
    def __init__(self, settings: Settings, store: Store, launch: Launch) -> None:
        logging.disable()  # the terminal is the program's, and `tail` shows the same events
        self._launch = launch
        self._gateway = Gateway(settings, store, Policies())
        self._gateway.policies.get(settings.policy)
        self._ended: list[Ended] = []
        self._gateway.observers.append(self._ended.append)
        self._config = uvicorn.Config(
            self,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
        )
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()

    def serve(self, listener: socket.socket) -> list[str]:
        """Until `stop`. Returns the summary."""
        return self._loop.run_until_complete(self._serve(listener))

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)

    async def _serve(self, listener: socket.socket) -> list[str]:
        gateway, store = self._gateway, self._gateway.store
        async with upkeep(gateway.settings, store, gateway.policies, sets_retention=False):
            serving = asyncio.create_task(uvicorn.Server(self._config).serve([listener]))
            await self._stopping.wait()
            serving.cancel()
        for _ in range(100):  # the program's connections have closed, and their exchanges record that
            if gateway.in_flight:
                await asyncio.sleep(0.01)
        await gateway.network.close()
        await store.journal.finish()
        lines = await summary(store, [ended for ended in self._ended if ended.route in registry.APIS])
        await store.close()
        return lines

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _, secret, number, path = [*scope["raw_path"].decode("latin-1").split("/", 3), "", "", ""][:4]
        headers, routes = headers_of(scope), self._launch.routes
        proved = hmac.compare_digest(
            headers.get(SECRET_HEADER, secret).encode(), self._launch.secret.encode()
        )
        if not (proved and number in map(str, range(len(routes)))):
            return await _STRANGER(scope, receive, send)
        endpoint, resolved = self._resolve(routes[int(number)], scope["method"], f"/{path}", headers)
        scope = {**scope, **resolved}
        if endpoint is None:
            return await self._gateway.refuse_unserved(scope, receive, send)
        settings = self._gateway.settings
        inspector = await self._gateway.policies.for_request(settings.policy)
        if self._launch.headers and not inspector.policy.upstreams:
            inspector = _passing(inspector, scope["upstream"] or settings.upstream, self._launch.headers)
        scope["caller"] = Caller("", LOCAL, inspector)
        return await self._gateway.handle(endpoint, scope, receive, send)

    def _resolve(
        self, route: Route, method: str, path: str, headers: dict[str, str]
    ) -> tuple[Endpoint | None, dict[str, Any]]:
        url, chosen = route.base + path, route.chosen
        if route.instead and route.instead[0] in headers:
            url, chosen = route.instead[1] + path.removeprefix("/v1"), True
        endpoint, found = resolve(httpx2.Request(method, url, headers=dict.fromkeys(headers, "")))
        # The user's own URL may hold a login. With no upstream, the policy chooses one, as for `serve`.
        upstream = urlsplit(found["upstream"])._replace(netloc=urlsplit(url).netloc).geturl()
        settings = self._gateway.settings
        by_policy = not chosen and self._gateway.policies.get(settings.policy).policy.upstreams
        upstream = "" if settings.upstream or by_policy else upstream
        return endpoint, {"path": found["path"], "path_params": found["path_params"], "upstream": upstream}
