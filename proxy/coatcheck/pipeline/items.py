"""The items that a provider keeps, as the client first saw them.

The provider's list says which items there are. The stored turns say which of them were hidden, and in
which texts a token took the place of a value that the client gave. A token that it merely typed stays one.
"""

from collections import defaultdict
from itertools import pairwise

from coatcheck import tokens
from coatcheck.handles.tighten import respelled_name
from coatcheck.history import bodies, volatile
from coatcheck.pipeline import late, slips
from coatcheck.pipeline.errand import Errand
from coatcheck.pipeline.prepared import Writes
from coatcheck.pipeline.session import Session
from coatcheck.store.turn import StoredTurn
from coatcheck.wire.lists import Entry, id_of
from coatcheck.wire.responses import stored

_NOTE = volatile.note("")


async def additions(session: Session, name: str) -> list[slips.Found]:
    """The slips of the items that were added to a conversation by themselves, oldest first."""
    return await slips.every(session, f"items {name}")


class Reader:
    def __init__(self, errand: Errand) -> None:
        self._errand = errand
        self._givers: dict[bytes, late.Given] = {}  # by owner
        self._arrived: dict[str, list[tuple[bytes, StoredTurn]]] = defaultdict(list)  # by text; with owners
        self._calls: set[str] = set()  # the ids of those that the client has
        self._hidden: set[str] = set()  # ids of items, and texts of the proxy's own
        self._replies: dict[str, str] = {}  # by an item's id, that of its response
        self._slice_tool = ""

    @classmethod
    async def of(cls, errand: Errand, replies: list[slips.Found], added: list[slips.Found]) -> "Reader":
        """The `replies` are on one chain, unless they were made side by side or for different owners."""
        reader, turns = cls(errand), errand.session.store.turns
        if idle := turns.unused_today(each.turn for each in added):  # retention counts from the last use
            await errand.session.store.journal.commit([turns.touch(idle)])
            turns.remember(idle)
        for slip, turn in added:
            reader._calls.update(slip.calls)
            for text in slip.texts:
                reader._arrived[reader._without_notes(text)].append((slip.owner, turn))
        learnt: set[bytes] = set()
        for slip, last in reversed(replies):
            if last.parent not in learnt:
                chain = await turns.chain(last.parent, whole=False)
                learnt.update(turn.id for turn in chain)
                ids = {turn_id for turn in (*chain[:1], last) for turn_id in turn.origin.head}
                reader._slice_tool = reader._slice_tool or slip.slice_tool
                await reader._learn(slip.owner, [*await turns.many(ids), *chain])
        return reader

    async def _learn(self, owner: bytes, chain: list[StoredTurn]) -> None:
        for turn, after in pairwise([*chain, None]):
            assert turn
            items = [item for item in bodies.decode(turn) if type(item) is dict]
            if turn.hidden:
                self._hidden.update(map(id_of if turn.role == "assistant" else stored.says, items))
                if turn.reply.resumes and (
                    found := await slips.find(self._errand.session, turn.reply.resumes)
                ):
                    self._hidden.difference_update(found.slip.shown)  # a stream had passed them on
                continue
            if turn.role == "assistant":
                self._calls.update(set(map(stored.call_id, items)) - set(turn.reply.pending or ()))
            if after and after.reply.resumes:
                self._replies |= dict.fromkeys(map(id_of, items), after.reply.resumes)
            elif turn.mentions.arrived or turn.mentions.handles:
                for text in map(self._without_notes, stored.strings(bodies.decode(turn))):
                    if tokens.TICKET.search(text) or self._handle_of(text, turn):
                        self._arrived[text].append((owner, turn))

    async def show(self, items: list[Entry]) -> list[Entry]:
        """Real values are on record before this returns them."""
        items, shown = list(filter(self._is_visible, items)), {}
        by_reply: dict[str, list[Entry]] = defaultdict(list)
        for item in items:
            if reply := self._replies.get(id_of(item)):
                by_reply[reply].append(item)
            else:
                texts = {text: await self._as_given(text) for text in stored.strings(item)}
                shown[id_of(item)] = stored.rewritten(item, texts.__getitem__, self._slice_tool)
        for name, own in by_reply.items():
            shown |= {id_of(item): item for item in await self._judged(name, own)}
        if restored := [each for given in self._givers.values() for each in given.restored.values()]:
            await self._errand.recorder.reading(restored, Writes())
            self._givers.clear()
        return [shown[id_of(item)] for item in items if id_of(item) in shown]

    def _is_visible(self, item: Entry) -> bool:
        """A call with no record may be one of a hidden round whose exchange failed."""
        if call := stored.call_id(item):
            return call in self._calls or not stored.is_clients(item)
        if stored.is_from_model(item):
            return id_of(item) not in self._hidden
        return not (stored.is_proxys_note(item) or ((text := stored.says(item)) and text in self._hidden))

    async def _judged(self, name: str, items: list[Entry]) -> list[Entry]:
        errand = self._errand
        if not (found := await slips.find(errand.session, name)):
            return [item for item in items if not stored.call_id(item)]
        session, response = await errand.session_of(found.slip.owner), stored.with_output({}, name, items)
        return stored.output(await late.deliver(session, errand.recorder, name, found, response, final=False))

    def _handle_of(self, text: str, turn: StoredTurn) -> str:
        """That of the result which was folded or tightened into this text, if there is one."""
        handles = turn.mentions.handles
        respelled = handles and respelled_name(self._errand.session.store.keys, text)
        return next((handle for handle in handles if handle in text or handle == respelled), "")

    def _without_notes(self, text: str) -> str:
        for added in (self._errand.session.inspector.notice, _NOTE):
            if (at := text.rfind(added)) == 0 or (at > 0 and text.endswith("\n\n", 0, at)):
                text = text[: max(0, at - 2)]
        return text

    async def _as_given(self, text: str) -> str:
        text = self._without_notes(text)
        for owner, turn in self._arrived.get(text, [])[-1:]:
            if owner not in self._givers:
                self._givers[owner] = late.Given(await self._errand.session_of(owner))
            given = self._givers[owner]
            handle = self._handle_of(text, turn)
            if original := handle and await given.session.store.vault.original(owner, handle):
                text = original.text
            arrived = await given.load(turn.mentions.arrived, turn.mentions.packs)
            text = given.text(text, arrived)
        return text
