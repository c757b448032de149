"""From an HTTP request to an exchange."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from coatcheck.errors import Refused
from coatcheck.masking.issuer import Issuer
from coatcheck.masking.masker import Masker
from coatcheck.pipeline import hidden_ids
from coatcheck.pipeline.exchange import Exchange
from coatcheck.pipeline.failures import as_refusal, respond_with
from coatcheck.pipeline.ports import Incoming, Upload
from coatcheck.pipeline.session import LOCAL, Caches, Caller, Session
from coatcheck.pipeline.spool import Spool
from coatcheck.scheduler import Work
from coatcheck.server import body, logs, routing
from coatcheck.server.callers import Callers
from coatcheck.server.downstream import Downstream
from coatcheck.server.headers import gateway_credentials
from coatcheck.server.keeper import Keeper
from coatcheck.server.policies import Policies
from coatcheck.server.quota import Quota
from coatcheck.server.settings import Settings
from coatcheck.server.upstream import Network, Provider
from coatcheck.store import entries
from coatcheck.store.entries import Ended
from coatcheck.store.store import Store
from coatcheck.wire import registry
from coatcheck.wire.api import Api
from coatcheck.wire.service import Endpoint

MAX_IN_FLIGHT = 4096
MAX_HEADER_BYTES = 64 << 10
_PARSED_FASTER = 8  # than text is masked


class Gateway:
    def __init__(self, settings: Settings, store: Store, policies: Policies) -> None:
        self.settings = settings
        self.store = store
        self.policies = policies
        self.network = Network(settings)
        self.observers: list[Callable[[Ended], None]] = [_log]
        self.in_flight = 0
        self._callers = Callers(store.clients, policies, settings.policy)
        self._caches = Caches()
        store.erasures.listeners += self._caches.clear, policies.drop_cached
        self._requests = Quota(MAX_IN_FLIGHT, f"{MAX_IN_FLIGHT} requests")
        self._memory = Quota(body.MAX_IN_FLIGHT_BYTES, f"{body.MAX_IN_FLIGHT_BYTES >> 20} MB of requests")

    async def handle(self, endpoint: Endpoint, scope: Scope, receive: Receive, send: Send) -> None:
        ended = Ended(id=entries.new_id(), route=endpoint.route, outcome="refused")
        downstream = Downstream(send, ended.id, self.settings.keepalive)
        spool = Spool(self.store.keys) if endpoint.upload else None
        self.in_flight += 1
        try:
            try:
                incoming, provider, work = await self._accept(
                    endpoint, ended, scope, receive, downstream, spool
                )
                caller, user = incoming.caller, incoming.request.user
                session = await Session.start(ended.id, self.store, self._caches, caller, user, work=work)
                hidden = await self._hidden_rounds(incoming, provider) if endpoint.deletes else []
            except ClientDisconnect:
                return None
            except Exception as error:
                api = endpoint.api.spoken(headers_of(scope))
                return await self.refuse(downstream, api, ended, as_refusal(error))
            if incoming.caller.inspector.policy.mode == "monitor":
                downstream.headers.append((b"x-coatcheck-mode", b"monitor"))
            exchange = Exchange(session, incoming, provider, downstream)
            try:
                await _while_connected(partial(exchange.run, hidden), receive)
            finally:
                self._observe(exchange.ended)
        finally:
            self.in_flight -= 1
            self._requests.free(ended.id)
            self._memory.free(ended.id)
            downstream.close()
            if spool:
                spool.close()

    async def _accept(
        self,
        endpoint: Endpoint,
        ended: Ended,
        scope: Scope,
        receive: Receive,
        downstream: Downstream,
        spool: Spool | None,
    ) -> tuple[Incoming, Provider | Keeper, Work]:
        headers = headers_of(scope)
        if sum(map(len, headers)) + sum(map(len, headers.values())) > MAX_HEADER_BYTES:
            message = f"The request's headers are larger than {MAX_HEADER_BYTES >> 10} KB."
            raise Refused("headers_too_large", message, 431)
        destination = registry.destination(endpoint, headers)
        headers |= destination.service.read_query(scope["path"], scope["query_string"])
        caller = scope.get("caller") or await self._callers.identify(headers)  # `run` knows its own
        ended.client = caller.client
        work = caller.work(self.settings.cpu_limit)
        self._requests.hold(ended.id, work.caller, 1)
        hold = partial(self._memory.hold, ended.id, work.caller)
        # Even an empty body is read, or its end would look like a hang-up.
        raw = b"" if spool else await body.read(receive, headers, hold, work)
        has_body = scope["method"] in ("POST", "PATCH") and bool(raw or not endpoint.errand)
        raw = raw if has_body else b""
        api = endpoint.api.spoken(headers) if endpoint.errand else endpoint.api
        path = scope["path_params"]
        if self.in_flight > 1:
            await work.stagger()
        request = await work.attempt(
            len(raw) // _PARSED_FASTER, lambda: api.parse(body.parse(raw) if has_body else {}, path)
        )
        if not request.user and (user := headers.get("x-coatcheck-user")):
            request.user = user.encode("latin-1").decode(errors="replace")
        upstreams = caller.inspector.policy.upstreams
        if caller.client and not upstreams:
            upstreams = self.policies.get(self.settings.policy).policy.upstreams
        anonymous = not caller.client and caller.credential != LOCAL
        if upstreams and anonymous and (more := gateway_credentials(upstreams, headers)):
            caller = replace(caller, credential=" ".join([caller.credential, *more]))
        folding = headers.get("x-coatcheck-handles", "").lower() != "off"
        incoming = Incoming(
            ended.id, endpoint.route, api, caller, raw, request, endpoint.rounds, folding, endpoint.billed
        )
        incoming.alone = lambda: self.in_flight == 1 and not endpoint.errand  # a batch is many at once

        # A transport's request brings its own upstream, and its own way there.
        if named := scope.get("upstream"):
            target = partial(destination.service.target, path=scope["path"])
            upstreams = tuple(each for each in upstreams if target(each.url) == target(named))
        default, carrier = named or self.settings.upstream, scope.get("carrier", self.network)
        upstream = routing.choose(upstreams, default, destination, api.routed_model(request))
        mask = partial(self._mask_header, caller)
        provider = await work.attempt(
            0,
            routing.provider,
            carrier,
            destination.service,
            upstream,
            caller,
            scope,
            headers,
            downstream.drain,
            mask,
        )
        background = request.deferred and endpoint.rounds and caller.inspector.policy.mode != "monitor"
        if not (endpoint.errand or background):
            return incoming, provider, work

        def serves(api: Api, model: str) -> bool:
            wanted = registry.Destination(destination.service, (api.name,))
            return routing.choose(upstreams, default, wanted, model) == upstream

        incoming.errand = endpoint.errand or "background"
        incoming.upload = await _read_upload(receive, headers, spool, endpoint) if spool else None
        return incoming, Keeper(provider, provider.name, provider.tools, serves), work

    def _mask_header(self, caller: Caller, value: str) -> str:
        """No model reads a header, so its values need not go into the vault."""
        if caller.inspector.policy.mode == "monitor":
            return value
        issuer = Issuer(caller.inspector, self.store.keys, caller.tokens_of, self.store.master_key)
        return Masker(issuer).mask_text(value, "a header")

    async def _hidden_rounds(self, incoming: Incoming, provider: Provider | Keeper) -> list[Provider]:
        """Where the provider keeps the hidden rounds of the reply that the client is deleting."""
        assert isinstance(provider, Provider)
        names = await hidden_ids.others(self.store, incoming.caller.client, provider.url.name)
        return [replace(provider, url=provider.url.with_name(name, keep_query=True)) for name in names]

    async def refuse_unserved(self, scope: Scope, receive: Receive, send: Send) -> None:
        api, refused = registry.unserved(scope["path"], headers_of(scope))
        ended = Ended(id=entries.new_id(), route="", outcome="refused")
        await self.refuse(Downstream(send, ended.id, 0), api, ended, refused)

    async def refuse(self, downstream: Downstream, api: Api, ended: Ended, refused: Refused) -> None:
        ended.status, ended.code, ended.message = refused.status, refused.code, str(refused)
        ended.outcome = refused.outcome
        self.store.journal.post(ended)
        self._observe(ended)
        await respond_with(downstream, api, refused)

    def _observe(self, ended: Ended) -> None:
        for observer in self.observers:
            observer(ended)


async def _read_upload(receive: Receive, headers: dict[str, str], spool: Spool, endpoint: Endpoint) -> Upload:
    from coatcheck.server import uploads  # its parser is loaded on first use

    return await uploads.read(receive, headers, spool, endpoint.upload == "form")


def headers_of(scope: Scope) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


async def _while_connected(run: Callable[[], Awaitable[None]], receive: Receive) -> None:
    """Run the exchange, and stop it if the client hangs up, so that the provider stops too."""

    async def watch() -> None:
        await receive()
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            watcher = asyncio.create_task(watch())
            try:
                await run()
            finally:
                watcher.cancel()
    except TimeoutError:
        return


def _log(ended: Ended) -> None:
    common = {"id": ended.id, "client": ended.client, "route": ended.route}
    for denial in ended.denied:
        logs.event(
            logging.WARNING,
            "would_refuse" if ended.monitor else "call_refused",
            **common,
            code=denial.code,
            tool=denial.tool,
            tokens=denial.tokens,
        )
    level = logging.DEBUG if ended.outcome == "ok" else logging.WARNING
    if logs.log.isEnabledFor(level):
        name = "request_refused" if ended.outcome == "refused" else f"request_{ended.outcome}"
        logs.event(
            level, name, **common, status=ended.status, code=ended.code, message=ended.message, ms=ended.ms
        )
