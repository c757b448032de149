"""Find the records that a client's turns already have.

A turn's place is a keyed digest of the place before it and the turn. An assistant turn counts by
its call ids or its text alone, because clients tidy replies before they send them back.
"""

from dataclasses import dataclass, field
from hashlib import sha256

from coatcheck import tokens
from coatcheck.conversation.scope import Scope
from coatcheck.outbound import leaves
from coatcheck.outbound.mask import CODE
from coatcheck.store.record import PLACE_SIZE, Record
from coatcheck.wire.api import Dialogue
from coatcheck.wire.model import Messages, Turn

_USUAL_NEW_TURNS = 4


@dataclass(slots=True)
class History:
    records: list[Record] = field(default_factory=list)
    turns: int = 0  # how many of the client's turns they cover
    edited: Record | None = None  # the reply that the next turn would have been, had the client not edited it
    conversation: str = ""


@dataclass(frozen=True, slots=True)
class Ending:
    """What the last turn's record must agree on, since it depends on more than the turn."""

    index: int | None
    state: bytes
    readable: bool


class Recall:
    def __init__(self, scope: Scope, api: Dialogue, turns: list[Turn]) -> None:
        self._scope = scope
        self._api = api
        self._turns = turns
        self._keys = scope.store.keys
        self.sizes: list[int] = []
        self._hashes: list[bytes] = []
        for turn in turns:
            canonical = api.canonical(turn.messages)
            self.sizes.append(len(canonical))
            self._hashes.append(sha256(canonical).digest())
        codeless = scope.memory.codeless
        self._digests = [codeless.get(raw, raw) for raw in self._hashes] if codeless else list(self._hashes)
        self.places: list[bytes] = []

    def digest(self, index: int) -> bytes:
        return self._keys.digest(self._digests[index])

    def drop_codes(self, index: int, codeless: Messages) -> bool:
        """Know a turn by its text without card codes. True if that is news."""
        digest = sha256(self._api.canonical(codeless)).digest()
        news = digest != self._digests[index]
        self._digests[index] = self._scope.memory.codeless[self._hashes[index]] = digest
        return news

    def reply_place(self, before: bytes, identity: str) -> bytes:
        return self._keys.digest(b"%breply %b" % (before, identity.encode()))

    async def find(self, root: bytes, past: int, ending: Ending) -> History:
        """The longest stored history that fits. `past` records lead up to `root`."""
        self.places = places = []
        for turn, digest, raw in zip(self._turns, self._digests, self._hashes, strict=True):
            if turn.role == "assistant" and (digest == raw or self._api.calls(turn.messages)):
                root = self.reply_place(root, self._api.identity(turn.messages))
            else:
                root = self._keys.digest(root + digest)
            places.append(root)
        items = self._scope.store.items
        depth = {place: index + 1 for index, place in enumerate(places)}
        ids = await items.at(places[:1] + places[1:][-_USUAL_NEW_TURNS:])
        if ids and len(places) > _USUAL_NEW_TURNS + 1 and all(depth[i[:PLACE_SIZE]] == 1 for i in ids):
            ids = await items.at(places)
        best = History()
        for record_id in sorted(ids, key=lambda record_id: -depth[record_id[:PLACE_SIZE]]):
            if depth[record_id[:PLACE_SIZE]] <= best.turns:
                break
            history = self._fit((await items.line(record_id))[past:], ending)
            if history.turns > best.turns or not best.conversation:
                best = history
        return best

    def _fit(self, line: list[Record], ending: Ending) -> History:
        history = History(conversation=line[-1].conversation if line else "")
        length = 0
        for position, record in enumerate(line):
            if record.hidden:
                continue
            index = history.turns
            if index == ending.index and (record.state, record.readable) != (ending.state, ending.readable):
                break
            edited = record.role == "assistant" and not self._is_same_reply(record, index)
            # Reasoning that was signed later on binds the reply as it was sent, edited or not.
            if edited and not any(later.signed for later in line[position + 1 :]):
                history.edited = record
                break
            history.turns += 1
            length = position + 1
        history.records = line[:length]
        return history

    def _is_same_reply(self, record: Record, index: int) -> bool:
        if record.digest == self.digest(index):
            return True
        if record.leaves is None:
            return False
        same = leaves.alike(record.leaves, leaves.leaves(self._api, self._keys, self._turns[index].messages))
        if same and CODE not in map(tokens.kind, record.restored):
            record.digest = self.digest(index)  # spares the next request the comparison
        return same
