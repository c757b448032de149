"""Exchanges of one round, whose reply passes as it is: embeddings, token counts, and all of monitor mode."""

from collections.abc import Sequence

from coatcheck.errors import Refused
from coatcheck.masking.findings import Findings, Place
from coatcheck.pipeline import values
from coatcheck.pipeline.attachments import with_files
from coatcheck.pipeline.budget import Budget, relayed_usage
from coatcheck.pipeline.evidence import Evidence
from coatcheck.pipeline.failures import Rejected
from coatcheck.pipeline.judge import review
from coatcheck.pipeline.ports import Client, Incoming, Provider
from coatcheck.pipeline.prepare import prepare
from coatcheck.pipeline.prepared import Prepared, Report, Writes
from coatcheck.pipeline.recorder import Recorder
from coatcheck.pipeline.session import Session
from coatcheck.store.database import Write
from coatcheck.store.entries import Denial
from coatcheck.tokens import Value
from coatcheck.wire.api import Dialogue
from coatcheck.wire.json import Json, dumps

_INPUT = Place("the input", newest=True)


class SingleRound:
    def __init__(
        self, session: Session, recorder: Recorder, incoming: Incoming, provider: Provider, client: Client
    ) -> None:
        self._session = session
        self._recorder = recorder
        self._incoming = incoming
        self._provider = provider
        self._client = client
        self._budget: Budget | None = None  # on a route that is billed

    async def enforce(self) -> None:
        if isinstance(api := self._incoming.api, Dialogue):
            prepared = await self._prepare(api)
            await self._recorder.round(prepared, "", await self._start_round(prepared.conversation.id))
            await self._pass_on(api.envelope(prepared.body, self._incoming.request))
        else:
            await self._pass_on((await self.mask_and_record())[0])

    async def monitor(self) -> None:
        """Record what enforcing would have done, and send the client's own body."""
        ended = self._recorder.ended
        try:
            if isinstance(api := self._incoming.api, Dialogue):
                prepared = await self._prepare(api)
                await self._recorder.round(prepared, prepared.conversation.id)
                ended.denied += await review(Evidence(self._session, prepared.conversation))
            else:
                await self.mask_and_record()
        except Refused as refused:
            ended.denied.append(Denial(code=refused.code))
            await self._recorder.empty()
        await self._pass_on(self._incoming.body)

    async def _prepare(self, api: Dialogue) -> Prepared:
        request, folding, host = self._incoming.request, self._incoming.folding, self._provider.name
        preparing = prepare(self._session, api, request, host, folding=folding, toolless=False)
        return await self._session.work.run(preparing)

    async def _start_round(self, conversation: str) -> list[Write]:
        if not self._incoming.billed:
            return []
        self._budget = Budget(self._session, conversation)
        return await self._budget.start_round()

    async def mask_and_record(self, echoes: Sequence[Value] = ()) -> tuple[bytes, Json, Findings]:
        """The body of a request that has no dialogue, and the same parsed."""
        return await self._session.work.run(self._mask_and_record(echoes))

    async def _mask_and_record(self, echoes: Sequence[Value]) -> tuple[bytes, Json, Findings]:
        session, incoming, masker = self._session, self._incoming, self._session.masker
        api, size, vault = incoming.api, len(incoming.body), session.store.vault
        writes = await self._start_round("")
        scanned = await with_files(
            session, size, masker.scan, incoming.request.params, api.params_layout, _INPUT
        )
        typed = await vault.get(session.owner, scanned.findings.typed_tickets())
        await values.learn(session, typed, size)
        params, found = await with_files(session, size, masker.finish, scanned, echoes)
        if not api.seals and any(value.kind == "confidential" for value in found.values.values()):
            message = "The input is marked confidential, and a sealed text has no meaning to embed."
            raise Refused("confidential", message)
        body = dumps(params) if incoming.body else b""
        writes += vault.touch(session.owner, typed), *await values.new_values(session)
        await self._recorder.single(body, params, Report([found]), Writes(writes))
        return body, params, found

    async def _pass_on(self, body: bytes) -> None:
        client, budget = self._client, self._budget
        chunks: list[bytes] = []
        try:
            async with self._provider.send(body) as answer:
                if answer.status >= 300:
                    budget = None
                    raise Rejected(answer, await answer.read())
                await client.start(answer.status, answer.headers, None)
                async for chunk in answer.chunks():
                    client.write(chunk)
                    if budget and budget.counts:
                        chunks.append(chunk)
        finally:
            if budget:
                self._recorder.usage = relayed_usage(self._incoming.api, body, b"".join(chunks))
                await budget.charge(self._recorder.usage)
        self._recorder.close()
        await client.end(b"")
