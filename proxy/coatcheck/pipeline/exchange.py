"""One exchange: choose its way through the pipeline, and turn any failure into the API's own error."""

import asyncio
from collections.abc import Sequence
from typing import cast

from coatcheck.errors import Refused
from coatcheck.pipeline.evidence import Evidence
from coatcheck.pipeline.failures import Rejected, as_refusal, respond_with
from coatcheck.pipeline.ports import Client, Incoming, Keeper, Provider
from coatcheck.pipeline.prepare import prepare
from coatcheck.pipeline.prepared import Prepared
from coatcheck.pipeline.prose import load_prose_values
from coatcheck.pipeline.recorder import Recorder
from coatcheck.pipeline.rounds import Rounds
from coatcheck.pipeline.session import Session
from coatcheck.pipeline.single import SingleRound
from coatcheck.store.entries import Ended
from coatcheck.wire.api import Dialogue
from coatcheck.wire.json import Json, load_body
from coatcheck.wire.model import Request
from coatcheck.wire.relay import UpstreamError


class Exchange:
    def __init__(self, session: Session, incoming: Incoming, provider: Provider, client: Client) -> None:
        self._incoming = incoming
        self._provider = provider
        self._client = client
        self._session = session
        self._recorder = Recorder(self._session, incoming, provider.name)
        self._rounds: Rounds | None = None
        self._only_our_tool = False  # the request had no tools until the proxy added its own

    @property
    def ended(self) -> Ended:
        return self._recorder.ended

    async def run(self, first: Sequence[Provider] = ()) -> None:
        """`first` are the addresses of hidden rounds, which a deletion of their reply must reach too."""
        session, incoming = self._session, self._incoming
        try:
            for provider in first:
                await self._delete(provider)
            monitoring = session.policy.mode == "monitor"
            if incoming.request.appends and session.owner != session.account and not monitoring:
                await self._adopt()
            if incoming.errand:
                await self._run_errand()
            elif isinstance(incoming.api, Dialogue) and incoming.rounds and not monitoring:
                await self._converse(incoming.api)
            else:
                single = SingleRound(session, self._recorder, incoming, self._provider, self._client)
                await (single.monitor() if monitoring else single.enforce())
        except asyncio.CancelledError:
            self._give_up("abandoned", Refused("", "", 499))
            raise
        except Rejected as rejected:
            await self._pass_error(rejected)
        except UpstreamError as error:
            assert self._rounds
            self._give_up(
                "upstream_error", Refused("upstream_error", "The provider's reply ended in an error.", 502)
            )
            await self._rounds.end(502, error.frames)
        except Exception as error:
            await self._refuse(as_refusal(error))

    async def _adopt(self) -> None:
        from coatcheck.pipeline.stored import adopt

        await adopt(self._session, self._incoming.request.resumes)

    async def _run_errand(self) -> None:
        from coatcheck.pipeline.errands import ERRANDS, Errand

        errand = Errand(
            self._session, self._recorder, self._incoming, cast(Keeper, self._provider), self._client
        )
        await ERRANDS[self._incoming.errand](errand)

    async def _converse(self, api: Dialogue) -> None:
        """A request with no tools may be for a model that takes none. If the provider rejects the slice
        tool, the model could read no handle, so the request goes again with its results whole."""
        request, toolless = self._incoming.request, self._session.caches.toolless
        model = (self._session.owner, self._provider.name, api.model(request.params, request.path)[:200])
        try:
            takes_none = not request.has_tools and (not self._provider.tools or model in toolless)
            await self._out_and_back(api, request, takes_none)
        except Rejected as rejected:
            objects = api.objects_to_tools(rejected.status, rejected.body)
            if not (self._only_our_tool and objects and self.ended.rounds == 1):
                raise
            await self._out_and_back(api, api.parse(load_body(self._incoming.body), request.path), True)
            if rejected.status < 500:  # llama.cpp objects with a 500, but so does any passing fault
                toolless.put(model, True)

    async def _out_and_back(self, api: Dialogue, request: Request, toolless: bool) -> None:
        prepared, self._rounds = await self._session.work.run(self._prepare(api, request, toolless))
        await self._rounds.run(prepared, self._incoming.body)

    async def _prepare(self, api: Dialogue, request: Request, toolless: bool) -> tuple[Prepared, Rounds]:
        session, host, folding = self._session, self._provider.name, self._incoming.folding
        prepared = await prepare(session, api, request, host, folding=folding, toolless=toolless)
        self._only_our_tool = bool(prepared.conversation.slice_tool) and not request.has_tools
        evidence = Evidence(session, prepared.conversation)
        in_prose = await load_prose_values(evidence)
        return prepared, Rounds(session, self._recorder, self._provider, self._client, evidence, in_prose)

    async def _delete(self, provider: Provider) -> None:
        await self._recorder.empty()
        async with provider.send(b"") as answer:
            body = await answer.read()
            if answer.status >= 300 and answer.status != 404:  # which an earlier attempt may have caused
                raise Rejected(answer, body)

    async def _pass_error(self, rejected: Rejected) -> None:
        """Clients recover by reading a provider's own words, so those pass unchanged."""
        why = Refused(
            "upstream_error", f"The provider answered with status {rejected.status}.", rejected.status
        )
        self._give_up("upstream_error", why)
        if self._client.streaming:
            error = self._incoming.api.provider_error(rejected.body)
            await self._fail_stream(Refused(why.code, str(why), 502), error)
        else:
            await self._client.respond(rejected.status, rejected.headers, rejected.body)

    async def _refuse(self, refused: Refused) -> None:
        self._give_up("upstream_error" if refused.code.startswith("upstream") else refused.outcome, refused)
        if self._client.streaming:
            await self._fail_stream(refused, None)
        else:
            await respond_with(self._client, self._incoming.api, refused)

    async def _fail_stream(self, refused: Refused, body: Json) -> None:
        if self._rounds is None:
            raise ConnectionAbortedError  # only a broken connection can say that this body is not whole
        await self._client.end(self._rounds.relay.fail(refused, body or self._incoming.api.error(refused)))

    def _give_up(self, outcome: str, why: Refused) -> None:
        unreleased = self._rounds.judge.claims.unreleased if self._rounds else []
        self._recorder.give_up(outcome, why, [self._session.store.ledger.withdraw(unreleased)])
