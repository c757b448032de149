"""Decrypting the vault, the turns and the manifests, to find where a value stands unmasked."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field

from coatcheck import tokens
from coatcheck.audit.matchers import Key, TextMatcher, TokenMatcher
from coatcheck.audit.scans import Meter
from coatcheck.store import packs
from coatcheck.store.chain import open_manifest
from coatcheck.store.entries import Sent
from coatcheck.store.packs import Pack
from coatcheck.store.store import Store
from coatcheck.store.turn import StoredTurn
from coatcheck.tokens import Value
from coatcheck.wire.registry import MEDIA

_Row = tuple[str, bytes]  # of the vault: a name and its owner


@dataclass(slots=True)
class Holders:
    """The rows that hold the value."""

    values: dict[tuple[str, bytes], str] = field(default_factory=dict)  # ticket and owner: token
    originals: list[tuple[str, bytes]] = field(default_factory=list)  # handle and owner
    turns: list[bytes] = field(default_factory=list)
    requests: list[tuple[str, int]] = field(default_factory=list)  # chain and seq
    replies: list[StoredTurn] = field(default_factory=list)  # those of the turns that gave the client calls

    def add(self, other: "Holders") -> None:
        self.values |= other.values
        self.originals = list({*self.originals, *other.originals})
        self.turns = list({*self.turns, *other.turns})
        self.requests = list({*self.requests, *other.requests})

    def covers(self, other: "Holders") -> bool:
        return other._rows() <= self._rows()

    def _rows(self) -> set[object]:
        return {*self.values, *self.originals, *self.turns, *self.requests}


@dataclass(slots=True)
class Scan:
    holders: list[Holders]  # for each matcher
    gone: int = 0  # requests whose bodies cannot be searched
    expired: int = 0  # values that the vault no longer has
    uninspected: int = 0  # requests that carried media


class _Media:
    """Matches media as a TextMatcher matches a value, to count the requests that cannot be searched."""

    def holders(self, texts: Iterable[tuple[Key, str]]) -> list[Key]:
        return [key for key, text in texts if MEDIA.search(text)]


_Searches = list[tuple[TextMatcher | _Media, Holders]]


async def scan(store: Store, matchers: Sequence[TokenMatcher], meter: Meter) -> Scan:
    """Everything is decrypted once, however many values are searched for."""
    await meter.expect(store.vault.count, store.turns.count, store.audit.count)
    found, media = Scan([Holders() for _ in matchers]), Holders()
    searches: _Searches = [
        (r.text_matcher, h) for r, h in zip(matchers, found.holders, strict=True) if r.text_matcher
    ]
    searches.append((_Media(), media))
    await _vault(store, matchers, found, meter)
    children = await _turns(store, searches, meter)
    found.gone = await _requests(store, searches, children, meter)
    found.uninspected = len(media.requests)
    return found


async def in_vault(store: Store, matcher: TokenMatcher) -> Holders:
    """The values that are or hold this one, and the handles that hold it in the clear or as a token."""
    found = Scan([Holders()])
    await _vault(store, [matcher], found, Meter(None), masked_too=True)
    return found.holders[0]


async def _vault(
    store: Store, matchers: Sequence[TokenMatcher], found: Scan, meter: Meter, masked_too: bool = False
) -> None:
    async for values, originals in _contents(store, found, meter):
        for matcher, holders in zip(matchers, found.holders, strict=True):
            if text_matcher := matcher.text_matcher:
                holders.originals += text_matcher.holders(originals.items())
                if masked_too:
                    tickets = matcher.tickets
                    holders.originals += (
                        k for k, text in originals.items() if any(t in text for t in tickets)
                    )
                larger = text_matcher.holders((key, value.source) for key, value in values.items())
                own = matcher.among(value.token for value in values.values())
                holders.values |= {k: v.token for k, v in values.items() if k in larger or v.token in own}


async def _contents(
    store: Store, found: Scan, meter: Meter
) -> AsyncIterator[tuple[dict[_Row, Value], dict[_Row, str]]]:
    """The vault's values and the originals of its handles, a few hundred at a time."""
    async for rows in meter.track(store.vault.pages()):
        values, originals = {}, {}
        for name, owner, body in rows:
            if not body:  # a tombstone
                found.expired += 1
            elif name.startswith(tokens.HANDLE_PREFIX + "-"):
                originals[name, owner] = store.vault.open_original(owner, name, body).text
            elif name.startswith(packs.PREFIX):
                for block in store.vault.open_pack(owner, name, body).blocks():
                    yield {(tokens.ticket(value.token), owner): value for value in Pack(blocks=[block])}, {}
            else:
                values[name, owner] = store.vault.open(owner, name, body)
        yield values, originals


async def _turns(store: Store, searches: _Searches, meter: Meter) -> dict[bytes, list[bytes]]:
    """Returns the children of each turn."""
    children: dict[bytes, list[bytes]] = defaultdict(list)
    async for rows in meter.track(store.turns.pages()):
        turns, texts = {}, []
        for turn_id, parent, body in rows:
            children[parent].append(turn_id)
            turn = turns[turn_id] = store.turns.unpack(turn_id, body)
            texts.append((turn_id, turn.body.decode()))
            if turn.reply.pending:
                texts += ((turn_id, answer) for answer in turn.reply.pending.values())
        for text_matcher, holders in searches:
            holders.turns += (found := text_matcher.holders(texts))
            holders.replies += (
                r for r in map(turns.__getitem__, found) if r.reply.calls and r.reply.delivered is not None
            )
    return children


def _distances(turns: list[bytes], children: dict[bytes, list[bytes]]) -> dict[bytes, int]:
    """How far back, from each turn that has one, the nearest of `turns` is."""
    distances = dict.fromkeys(turns, 0)
    queue = list(turns)
    for turn_id in queue:
        for child in children.get(turn_id, ()):
            if child not in distances:
                distances[child] = distances[turn_id] + 1
                queue.append(child)
    return distances


async def _requests(
    store: Store, searches: _Searches, children: dict[bytes, list[bytes]], meter: Meter
) -> int:
    """Returns how many have no body."""
    gone = 0
    reach = [(set(holders.turns), _distances(holders.turns, children)) for _, holders in searches]
    async for rows in meter.track(store.audit.manifest_pages()):
        manifests = {}
        by_literal = defaultdict(list)  # a client's requests mostly have the same parameters
        for chain, seq, entry_id, event, sealed in rows:
            if sealed is None:
                gone += event == "request"
                continue
            manifest = manifests[chain, seq] = open_manifest(store.keys, entry_id, sealed)
            if manifest.template == [b""]:  # monitor mode keeps nothing of a request that it would refuse
                logged = await store.audit.at(chain, seq)
                gone += isinstance(logged.entry, Sent) and bool(logged.entry.original_bytes)
            by_literal[b"".join([p for p in manifest.template if type(p) is bytes])].append((chain, seq))
        for (text_matcher, holders), (turns, distances) in zip(searches, reach, strict=True):
            literals = text_matcher.holders((literal, literal.decode()) for literal in by_literal)
            found = {position for literal in literals for position in by_literal[literal]}
            for position, m in manifests.items() if turns else ():
                if distances.get(m.tail, m.length) < m.length or not turns.isdisjoint(m.head):
                    found.add(position)
            holders.requests += sorted(found)
    return gone
