"""The lines of a batch. On the way out each is an exchange of its own, and on the way back a late reply.

The provider gets a line's exchange id as its `custom_id`, which a client may have made from an e-mail
address. The result comes back under that id, and so finds its slip.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, closing, nullcontext
from functools import partial
from hashlib import sha256
from typing import TypeVar

from msgspec.structs import replace

from coatcheck.errors import Refused
from coatcheck.pipeline import late, slips
from coatcheck.pipeline.budget import Budget, estimated_usage
from coatcheck.pipeline.errand import Errand, not_found
from coatcheck.pipeline.failures import Rejected, as_refusal
from coatcheck.pipeline.ports import Incoming
from coatcheck.pipeline.recorder import Recorder
from coatcheck.pipeline.session import Session
from coatcheck.pipeline.single import SingleRound
from coatcheck.pipeline.spool import Spool
from coatcheck.scheduler import Work
from coatcheck.store import entries
from coatcheck.store.entries import Denial, Ended
from coatcheck.store.turn import Origin
from coatcheck.wire.api import Dialogue, malformed
from coatcheck.wire.batches import Batches, Line, LineSplitter
from coatcheck.wire.json import Json, dumps
from coatcheck.wire.registry import APIS, DIALOGUES
from coatcheck.wire.relay import read

T = TypeVar("T")
# Lines are worked on in groups, so that they share their commits.
_GROUP_LINES = 20
_GROUP_BYTES = 128 << 10
_ENDS_A_COMMIT = 250  # other requests wait for each commit
_LARGE_BYTES = 64 << 10


@asynccontextmanager
async def masked_lines(errand: Errand, api: Batches, upload: Spool) -> AsyncIterator[Spool]:
    """All of a batch, masked and on record. Its lines' exchanges end as the block does, which sends it."""
    outgoing, journal = _Outgoing(errand, api), errand.session.store.journal
    try:
        with closing(Spool(errand.session.store.keys)) as masked:
            opening, between, ending = api.around
            for group in _groups(api.split(upload)):
                for line in await _together(errand, (partial(outgoing.mask, *each) for each in group)):
                    masked.write((between if masked.size else opening) + line)
            if not masked.size:
                raise malformed("the batch holds no request")
            masked.write(ending)
            yield upload if errand.monitoring else masked
    except BaseException as error:
        status = error.status if isinstance(error, Refused | Rejected) else 500
        for ended in outgoing.ends:
            ended.outcome, ended.status, ended.code = "refused", status, "batch_not_sent"
        raise
    else:
        while len(outgoing.ends) > _ENDS_A_COMMIT:
            for _ in range(_ENDS_A_COMMIT):
                journal.post(outgoing.ends.popleft())
            await journal.commit(())
    finally:
        for ended in outgoing.ends:
            journal.post(ended)


class _Outgoing:
    def __init__(self, errand: Errand, api: Batches) -> None:
        self._errand = errand
        self._api = api
        self._seen: set[bytes] = set()  # digests of custom ids
        self.ends = deque[Ended]()

    async def mask(self, number: int, text: bytes) -> bytes:
        work = self._errand.incoming.caller.work(self._errand.session.work.limit)
        try:
            line = await work.compute(len(text), self._api.line, text)
            if (digest := sha256(line.custom_id.encode()).digest()[:16]) in self._seen:
                raise malformed("an earlier request has the same `custom_id`")
            self._seen.add(digest)
            if len(self._seen) > self._api.most_lines:
                raise malformed(f"a batch holds at most {self._api.most_lines:,} requests")
            return await self._exchange(line, text, work)
        except Refused as refused:
            if self._errand.monitoring:
                self._errand.recorder.ended.denied.append(Denial(code=refused.code))
                return text
            message = f"Nothing was sent, because of line {number:,} of the batch. {refused}"
            raise Refused(refused.code, message, refused.status) from None

    async def _exchange(self, line: Line, text: bytes, work: Work) -> bytes:
        errand, api, name = self._errand, APIS[line.route], entries.new_id()
        caller, provider = errand.incoming.caller, errand.provider
        request = await work.compute(len(text), api.parse, line.body)
        request.user = request.user or errand.incoming.request.user
        if not provider.serves(api, api.routed_model(request)):
            raise Refused("no_upstream", "The policy sends its model to another upstream than the batch.")
        own = errand.session
        session = await Session.start(name, own.store, own.caches, caller, request.user, work=work)
        incoming = Incoming(name, line.route, api, caller, text, request, billed=True)
        recorder = Recorder(session, incoming, provider.name)
        if isinstance(api, Dialogue):
            prepared = await late.prepare_for_later(session, recorder, api, request, provider.name)
            body, origin = prepared.body, prepared.conversation.origin
            slip, turns = await slips.of_request(session, prepared.conversation, line.route)
        else:
            body, *_ = await SingleRound(
                session, recorder, incoming, provider, errand.client
            ).mask_and_record()
            origin, slip, turns = Origin(name), slips.Slip(session.owner, line.route, name), []
        self.ends.append(recorder.ended)
        await Budget(session, origin.conversation).charge(estimated_usage(body))
        if not errand.monitoring:
            slip = replace(slip, custom_id=line.custom_id, size=len(body))
            await late.keep(session, [*turns, slips.turn_for(session, name, slip, slip.tail, origin)])
        return self._api.write(line, name, body)


async def relay_results(errand: Errand, api: Batches) -> None:
    client, splitter, large = errand.client, LineSplitter(), asyncio.Lock()

    async def relay(lines: list[bytes]) -> None:
        for group in _groups(lines):
            results = (partial(_result, errand, api, text, large) for _, text in group)
            client.write(b"".join(await _together(errand, results)))

    async with errand.provider.send(b"") as answer:
        await errand.check(answer)
        await client.start(200, answer.headers, None)
        async for chunk in answer.chunks():
            await relay(splitter.feed(chunk))
    await relay(splitter.feed(b"\n"))
    errand.recorder.close()
    await client.end(b"")


async def _result(errand: Errand, api: Batches, text: bytes, large: asyncio.Lock) -> bytes:
    """Judging a result loads its request, so the results of `large` requests take turns."""
    result: Json = read(text.decode(errors="replace"))
    name = api.custom_id(result)
    if not (found := await slips.find(errand.session, name)):
        return (text if errand.monitoring else dumps(api.failed(result, not_found("request")))) + b"\n"
    result = api.renamed(result, found.slip.custom_id)
    if not (place := api.reply_holder(result)):
        return dumps(result) + b"\n"
    holder, key = place
    found = await late.charge_output(errand.session, name, found, holder[key])
    if found.slip.route in DIALOGUES:
        try:
            session = await errand.session_of(found.slip.owner)
            async with large if found.slip.size > _LARGE_BYTES else nullcontext():
                holder[key] = await late.deliver(
                    session, errand.recorder, name, found, holder[key], all_or_nothing=True
                )
        except Exception as error:
            if (refused := as_refusal(error)).code == "store_unavailable":  # a later download may succeed
                raise
            result = api.failed(result, refused)
    return dumps(result) + b"\n"


def _groups(lines: Iterable[bytes]) -> Iterator[list[tuple[int, bytes]]]:
    """Each line that is not blank, with its number."""
    group, size = [], 0
    for number, line in enumerate(lines, 1):
        if line.strip():
            group.append((number, line))
            size += len(line)
        if len(group) == _GROUP_LINES or size > _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


async def _together(errand: Errand, work: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """All of it ends before the first failure is raised."""
    own = errand.session.work

    async def staggered(line: Callable[[], Awaitable[T]]) -> T:
        await own.stagger()
        return await line()

    async with own.at_most(1, "group of lines"):
        outcomes = await asyncio.gather(*map(staggered, work), return_exceptions=True)
    done = []
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
        done.append(outcome)
    return done
