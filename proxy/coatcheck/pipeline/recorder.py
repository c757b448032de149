"""The audit entries of one exchange: one before each round leaves, and one for how it ended."""

import time
from collections.abc import Iterable, Sequence
from hashlib import sha256

from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.errors import Refused
from coatcheck.history import doctor
from coatcheck.history.model import Conversation
from coatcheck.masking.findings import Findings
from coatcheck.pipeline.ports import Incoming
from coatcheck.pipeline.prepared import Prepared, Report, Writes
from coatcheck.pipeline.session import Session
from coatcheck.store import clock
from coatcheck.store.database import Write
from coatcheck.store.entries import Cache, Ended, Entry, Restore, Restored, Sent
from coatcheck.store.manifest import Manifest
from coatcheck.store.turn import size_of
from coatcheck.wire.json import Json
from coatcheck.wire.model import Usage


class Recorder:
    def __init__(self, session: Session, incoming: Incoming, provider: str) -> None:
        self._session = session
        self._original_bytes = len(incoming.body)
        self._api, self._path = incoming.api, incoming.request.path
        self._provider = provider
        self._user = incoming.request.user
        self.owner = session.owner  # of the values that it sends
        self._alone = incoming.alone
        self._began = time.monotonic()
        self._first_prompt = 0
        self.usage = Usage()  # of all rounds
        monitor = session.policy.mode == "monitor"
        self.ended = Ended(
            id=session.id, client=session.client, route=incoming.route, outcome="ok", monitor=monitor
        )
        self.closed = False

    async def round(self, prepared: Prepared, conversation_id: str, more: Sequence[Write] = ()) -> None:
        """Commit a round's entry, with all that the round depends on."""
        entry = self._sent(prepared.body, prepared.manifest, prepared.conversation.params, prepared.report)
        entry.conversation = conversation_id
        await self._compare_with_previous(entry, prepared.conversation)
        self._first_prompt = self._first_prompt or self.usage.prompt
        if not self._first_prompt:  # the first round; it cannot spare more than the body shrank by
            self.ended.spared_tokens = min(entry.spared, (entry.original_bytes - entry.bytes) // 4)
        await self._commit(entry, prepared.writes, prepared.manifest, more)

    async def single(self, body: bytes, params: dict[str, Json], report: Report, writes: Writes) -> None:
        """The same for a request that has no dialogue."""
        manifest = Manifest([body], [], b"", 0, {})
        await self._commit(self._sent(body, manifest, params, report), writes, manifest)

    async def empty(self) -> None:
        """The same for one that has no body to keep."""
        await self.single(b"", {}, Report(), Writes())

    async def restoring(self, restored: list[Restore], write: Write) -> None:
        entry = Restored(id=self.ended.id, client=self.ended.client, restored=restored)
        await self._commit(entry, Writes(), more=[write])

    async def reading(self, restored: list[Restore], writes: Writes) -> None:
        """The same for a reply that is fetched."""
        await self._commit(Restored(id=self.ended.id, client=self.ended.client, restored=restored), writes)

    async def close_durably(self, writes: Writes) -> None:
        await self._commit(self._stamped(), writes)
        self.closed = True

    def close(self, writes: Sequence[Write] = ()) -> None:
        """Record the end without waiting for the disk: nothing real reaches the client with it."""
        self._session.store.journal.post(self._stamped(), writes)
        self.closed = True

    def give_up(self, outcome: str, why: Refused, writes: Sequence[Write]) -> None:
        if not self.closed:
            fields = {"outcome": outcome, "status": why.status, "code": why.code, "message": str(why)}
            self.ended = replace(self.ended, restored=[], **fields)
            self.close(writes)

    async def _commit(
        self, entry: Entry, writes: Writes, manifest: Manifest | None = None, more: Sequence[Write] = ()
    ) -> None:
        store = self._session.store
        await store.journal.commit([*writes.statements, *more], entry, manifest, self._alone())
        store.turns.remember(writes.turns)

    def _stamped(self) -> Ended:
        ended, usage = self.ended, self.usage
        ended.time, ended.ms = clock.now(), round(1000 * (time.monotonic() - self._began))
        ended.prompt_tokens, ended.cached_tokens = usage.prompt, usage.cached
        ended.written_tokens, ended.output_tokens = usage.written, usage.output
        ended.hidden_tokens = usage.prompt - (self._first_prompt or usage.prompt)
        return ended

    def _sent(self, body: bytes, manifest: Manifest, params: dict[str, Json], report: Report) -> Sent:
        session, ended = self._session, self.ended
        ended.model = self._api.model(params, self._path)[:200]
        ended.rounds += 1
        literal = b"".join(part for part in manifest.template if isinstance(part, bytes)).decode()
        found = [
            f
            for f in report.findings
            if f.values or f.packed or f.redacted or f.clear or f.withheld or f.uninspected
        ]
        return Sent(
            id=ended.id,
            client=ended.client,
            round=ended.rounds - 1,
            route=ended.route,
            model=ended.model,
            provider=self._provider,
            policy=session.policy.fingerprint,
            monitor=ended.monitor,
            no_allow=not session.policy.allow,
            sha256=sha256(body).hexdigest(),
            bytes=len(body),
            original_bytes=self._original_bytes,
            head_tokens=tokens.find(literal, session.inspector.prefixes),
            masked=_by_place((each, each.masked()) for each in found),
            redacted=_by_place((each, each.redacted) for each in found),
            clear=_by_place((each, each.clear) for each in found),
            withheld=_by_place((each, each.withheld) for each in found),
            uninspected=_by_place((each, each.uninspected) for each in found),
            folded=[*report.folded],
            spared=report.tightened + sum(fold.tokens - fold.kept for fold in report.folded),
            moved=report.moved,
            rewritten=report.rewritten,
            users=tuple(map(session.store.keys.user, self._user.split("\0"))) if self._user else (),
            owner=self.owner.hex() if self.owner != session.account else "",
        )

    async def _compare_with_previous(self, entry: Sent, conversation: Conversation) -> None:
        """Fill in what the round reuses of the one before. An entry lists only its new tokens, so that
        the log grows linearly."""
        head = [turn for _, turn in conversation.head.sent]
        turns = conversation.history.turns[conversation.first_sent :]
        entry.head_tokens += (token for turn in head for token in turn.mentions.tokens)
        resent = 0
        if previous := await self._previous(entry):
            earlier, manifest = previous
            if 0 < manifest.length <= len(turns) and turns[manifest.length - 1].id == manifest.tail:
                entry.follows, resent = (earlier.id, earlier.round), manifest.length
                entry.spared += earlier.spared
            old = [*head, *turns[:resent]]
            if not (resent and manifest.head == [turn.id for turn in head]):
                old = await self._session.store.turns.of_request(manifest) or []
            if earlier.model != entry.model:
                entry.cache = Cache(previous=size_of(old), place="model", cause="changed between turns")
            elif not conversation.request.resumes:
                entry.cache = doctor.examine(
                    conversation.api, old, [*head, *turns], len(head), entry.rewritten
                )
        elif entry.conversation and any(turn.role == "assistant" for turn in conversation.request.turns):
            entry.cache = Cache(place="turn 1", cause=doctor.NO_EARLIER_REQUEST)
        entry.tokens = list(dict.fromkeys(token for turn in turns[resent:] for token in turn.mentions.tokens))

    async def _previous(self, entry: Sent) -> tuple[Sent, Manifest] | None:
        if not entry.conversation or (entry.conversation == entry.id and not entry.round):
            return None
        logged = await self._session.store.audit.last_request(entry.conversation)
        if logged and isinstance(logged.entry, Sent) and logged.manifest:
            return logged.entry, logged.manifest
        return None


def _by_place(lists: Iterable[tuple[Findings, Iterable[str]]]) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for found, words in lists:
        if words:
            table.setdefault(found.place, []).extend(words)
    return table
