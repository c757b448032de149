"""One pass over the requests and one over the stored turns, keeping only what links them to a person."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec

from coatcheck.audit.matchers import TextMatcher
from coatcheck.audit.scans import Meter
from coatcheck.store.chain import open_manifest
from coatcheck.store.entries import Ended, Operated
from coatcheck.store.store import Store
from coatcheck.wire.json import loads
from coatcheck.wire.registry import APIS, ERRAND_ROUTES


class Request(msgspec.Struct, gc=False):
    """One round. The fields up to `owner` are read from its entry."""

    id: str
    route: str
    client: str = ""
    conversation: str = ""  # for a request that has none, its own id
    users: tuple[str, ...] = ()
    owner: str = ""
    sent_user: str = ""  # the end user in its stored body, if the entry names none. It may hold tokens.
    position: tuple[str, int] = ("", 0)
    stored: bool = False  # it still has a body
    head: tuple[bytes, ...] = ()
    tail: bytes = b""
    holds: bool = False  # its parameters hold the value, unmasked


@dataclass(slots=True)
class Index:
    requests: dict[str, list[Request]] = field(default_factory=lambda: defaultdict(list))  # by conversation
    turns: dict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))  # likewise
    heads: Counter[tuple[bytes, ...]] = field(default_factory=Counter)  # how many turns were sent with each
    holding: dict[bytes, str] = field(default_factory=dict)  # turns with the value unmasked: conversation
    erasures: list[Operated] = field(default_factory=list)
    # By the provider's id for a file or a conversation: the exchanges that filled it for no end user,
    # and the turns of all others that name it.
    errands: dict[bytes, set[str]] = field(default_factory=lambda: defaultdict(set))
    using: dict[bytes, set[bytes]] = field(default_factory=lambda: defaultdict(set))


async def read(store: Store, meter: Meter, value: TextMatcher | None = None) -> Index:
    index = Index(erasures=await store.audit.erasures())
    await meter.expect(store.audit.count, store.turns.count)
    await _requests(store, index, meter, value)
    await _errands(store, index)
    await _turns(store, index, meter, value)
    meter.finish()
    return index


async def _requests(store: Store, index: Index, meter: Meter, value: TextMatcher | None) -> None:
    decode, end_user = msgspec.json.Decoder(Request).decode, lru_cache(256)(_end_user)
    async for rows in meter.track(store.audit.request_pages()):
        by_parameters = defaultdict(list)
        for chain, seq, text, sealed in rows:
            request = decode(text)
            request.position, request.conversation = (chain, seq), request.conversation or request.id
            index.requests[request.conversation].append(request)
            if sealed:
                manifest = open_manifest(store.keys, request.id, sealed)
                request.stored, request.head, request.tail = True, tuple(manifest.head), manifest.tail
                by_parameters[parameters := manifest.parameters()].append(request)
                request.sent_user = "" if request.users else end_user(request.route, parameters)
        for parameters in value.holders((each, each.decode()) for each in by_parameters) if value else ():
            for request in by_parameters[parameters]:
                request.holds = True


def _end_user(route: str, parameters: bytes) -> str:
    """Entries that 0.1.0 wrote name no end user, but the body that it sent does."""
    return APIS[route].user(loads(parameters)) if parameters.startswith(b"{") and route in APIS else ""


async def _errands(store: Store, index: Index) -> None:
    first = (requests[0] for requests in index.requests.values())
    for entry in await store.audit.of_exchanges(
        [r.id for r in first if r.route in ERRAND_ROUTES and not r.owner]
    ):
        if isinstance(entry, Ended) and entry.kept_as:
            index.errands[entry.kept_as.encode()].add(entry.id)


async def _turns(store: Store, index: Index, meter: Meter, value: TextMatcher | None) -> None:
    async for rows in meter.track(store.turns.pages()):
        turns = [(turn_id, store.turns.skim(turn_id, body)) for turn_id, _, body in rows]
        for turn_id, turn in turns:
            index.turns[turn.conversation].append(turn_id)
            for name in index.errands.keys() & turn.body.split(b'"') if index.errands else ():
                if turn.conversation not in index.errands[name]:
                    index.using[name].add(turn_id)
        index.heads.update([turn.head for _, turn in turns])
        if value:
            index.holding.update(value.holders(((i, t.conversation), t.body.decode()) for i, t in turns))
