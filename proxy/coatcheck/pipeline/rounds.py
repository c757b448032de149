"""The way back: one or more rounds with the provider become the one reply that the client gets."""

import asyncio
from collections import deque
from contextlib import aclosing, suppress

from coatcheck.estimate import estimate_tokens
from coatcheck.history.model import Conversation
from coatcheck.pipeline import hidden_ids, refused_calls, slips
from coatcheck.pipeline.budget import Budget, estimated_usage
from coatcheck.pipeline.evidence import Evidence
from coatcheck.pipeline.failures import Rejected
from coatcheck.pipeline.judge import Decision, Judge
from coatcheck.pipeline.ports import Answer, Client, Headers, Provider
from coatcheck.pipeline.prepared import Prepared, writes_with_turns
from coatcheck.pipeline.prose import ProseValues
from coatcheck.pipeline.recorder import Recorder
from coatcheck.pipeline.replies import add_hidden_turn, must_store, turns_for_reply
from coatcheck.pipeline.session import Session
from coatcheck.pipeline.text_calls import text_calls_of
from coatcheck.store.database import Write
from coatcheck.store.turn import StoredTurn
from coatcheck.wire.framing import Event
from coatcheck.wire.json import Json
from coatcheck.wire.model import Reply, Usage

_LINGER_SECONDS = 0.05


class Rounds:
    def __init__(
        self,
        session: Session,
        recorder: Recorder,
        provider: Provider,
        client: Client,
        evidence: Evidence,
        in_prose: ProseValues,
    ) -> None:
        """One `relay` lasts through all rounds: it joins their text into one reply, and holds their calls."""
        conversation = evidence.conversation
        self._session = session
        self._recorder = recorder
        self._provider = provider
        self._client = client
        self._in_prose = in_prose
        self._budget = Budget(session, conversation.id)
        self._ids: list[str] = []  # the provider's, for each round
        self._headers: Headers = []  # of the last
        self.judge = Judge(session)
        self._in_text = in_text = text_calls_of(evidence, in_prose.prose)
        self.relay = conversation.api.relay(
            conversation.request, in_text.filter if in_text else in_prose.prose
        )

    async def run(self, prepared: Prepared, client_body: bytes) -> None:
        """Ask until a reply is one for the client. Only a request for one choice can have hidden turns."""
        while True:
            reply = await self._ask(prepared)
            decisions = await self._decide(prepared.conversation, reply)
            if not decisions[0].hidden:
                break
            if self._in_text:
                await self._write(self._in_text.catch_up(self.relay))
            choice, decision = reply.choices[0], decisions[0]
            adding = add_hidden_turn(self._session, prepared.conversation, choice, decision)
            prepared = await self._session.work.run(adding)
            await self._in_prose.renew(Evidence(self._session, prepared.conversation))
        last_bytes = await self._finish_and_record(prepared.conversation, reply, decisions, client_body)
        await self.end(200, last_bytes)

    async def end(self, status: int, last_bytes: bytes) -> None:
        client = self._client
        await (
            client.end(last_bytes) if client.streaming else client.respond(status, self._headers, last_bytes)
        )

    async def _ask(self, prepared: Prepared) -> Reply:
        """Record one round and send it. Its text passes to the client at once, and its calls are held."""
        counted = await self._budget.start_round()
        await self._session.work.run(self._recorder.round(prepared, prepared.conversation.id, counted))
        usage = estimated_usage(prepared.body)  # stands if the round ends early
        try:
            reply = await self._send(prepared.body)
            usage = reply.usage if reply.usage.prompt else estimated_usage(prepared.body, reply)
        except Rejected:
            usage = Usage()
            raise
        finally:
            self._recorder.usage += usage
            await self._budget.charge(usage)
        self._ids.append(reply.id)
        return reply

    async def _send(self, body: bytes) -> Reply:
        relay, in_text = self.relay, self._in_text
        relay.begin(body)
        if in_text:
            in_text.begin(body)
        async with self._provider.send(body) as answer:
            if answer.status != 200:
                raise Rejected(answer, await answer.read())
            self._headers = answer.headers
            if relay.request.stream:
                await self._stream(answer)
            else:
                relay.load(await answer.read())
            return (in_text.leading(relay) if in_text else relay).reply()

    async def _stream(self, answer: Answer) -> None:
        client, relay = self._client, self.relay
        if not client.streaming:
            await client.start(200, answer.headers, relay)
        async with aclosing(answer.events(relay.framing)) as arrivals:
            async for events in arrivals:
                if await self._relay(deque(events)):
                    break
        await client.drain()  # a slow client may take longer than the limit below
        # Reading to the end keeps the connection for reuse, but some providers never end it, or not cleanly.
        with suppress(Exception):
            async with asyncio.timeout(_LINGER_SECONDS):
                await answer.read()

    async def _relay(self, events: deque[Event]) -> bool:
        """Whether the round's last event has come."""
        relay, in_text = self.relay, self._in_text
        while events:
            if frames := relay.pass_words(events):
                self._client.write(frames)
                continue
            event = events.popleft()
            passes = not in_text or in_text.lets_pass(event.event, event.data)
            if passes and (frames := relay.feed(event.event, event.data)):
                await self._write(frames)
            if (in_text.leading(relay) if in_text else relay).done:
                return True
        return False

    async def _write(self, frames: bytes) -> None:
        """A real value in these frames must be on record before they go."""
        if restored := self._in_prose.take():
            self._client.hush()
            await self._recorder.restoring(restored, self._in_prose.keep_known(self._session))
        if frames:
            self._client.write(frames)

    async def _decide(self, conversation: Conversation, reply: Reply) -> list[Decision]:
        evidence, ended = Evidence(self._session, conversation), self._recorder.ended
        decisions, in_text = [], self._in_text
        for written in reply.choices:
            choice = in_text.with_calls(written) if in_text else written
            decisions.append(decision := await self.judge.decide(evidence, choice))
            if in_text:
                in_text.settle(choice, decision)
            ended.denied += decision.denied
            ended.slices += decision.slices
        return decisions

    async def _finish_and_record(
        self, conversation: Conversation, reply: Reply, decisions: list[Decision], client_body: bytes
    ) -> bytes:
        """The body, or the last frames of a stream, with the calls as the gate restored them. They are
        returned only once those restores are on record."""
        session, recorder, relay = self._session, self._recorder, self.relay
        self._client.hush()
        verdicts = [decision.verdict for decision in decisions]
        waited = self._in_text.catch_up(relay) if self._in_text else b""
        last_bytes, delivered = relay.finish(
            verdicts, recorder.usage, self._usage_details(conversation, client_body)
        )
        recorder.ended.restored = self._in_prose.take()

        turns: list[StoredTurn] = []
        writes: list[Write] = [write for decision in decisions for write in decision.writes]
        if recorder.ended.restored:
            writes.append(self._in_prose.keep_known(session))
        for choice, messages, decision in zip(reply.choices, delivered, decisions, strict=True):
            values = [*decision.values, *self._in_prose.restored.values()]
            if relay.recited or must_store(session, conversation, choice, messages, values):
                ids = str(relay.id), reply.id
                new, more = await turns_for_reply(
                    session, conversation, choice, messages, values, decision, ids
                )
                turns += new
                if conversation.api.echoed:
                    turns += slips.of_calls(session, conversation, choice) if decision.values else ()
                    if conversation.request.kept:
                        names, route = (str(relay.id), *self._ids), recorder.ended.route
                        turns += await slips.of_reply(
                            session, conversation, route, choice, decision, messages, names, new[-1]
                        )
                writes += more
                recorder.ended.restored += decision.restored
            if decision.denied:
                turns.append(await refused_calls.keep(session, conversation, choice, decision))
        if conversation.request.kept and len(self._ids) > 1:
            writes.append(hidden_ids.remember(session.store, session.client, relay.id, self._ids))
        if turns:
            await recorder.close_durably(await writes_with_turns(session, turns, writes))
        else:
            recorder.close()
        return waited + last_bytes

    def _usage_details(self, conversation: Conversation, client_body: bytes) -> Json:
        """What the API's own usage hides, once rounds were hidden or results folded."""
        rounds, usage = self._recorder.ended.rounds, self._recorder.usage
        if rounds == 1 and not [turn for turn in conversation.history.turns if turn.mentions.handles]:
            return None
        return {
            "rounds": rounds,
            "prompt_tokens": usage.prompt,
            "cached_tokens": usage.cached,
            "completion_tokens": usage.output,
            "estimated_original_prompt_tokens": estimate_tokens(client_body.decode()),
        }
