"""Store the packs of new turns, search with those of earlier ones, and unpack what the model reads."""

from collections.abc import Iterable, Sequence

from coatcheck import tokens
from coatcheck.detect import Known
from coatcheck.masking.copies import ClientCopies
from coatcheck.masking.packs import search_for
from coatcheck.pipeline.attachments import with_files
from coatcheck.pipeline.session import Session
from coatcheck.scheduler import LONG
from coatcheck.store.database import Write
from coatcheck.store.packs import Pack
from coatcheck.store.turn import StoredTurn

_WORK = 4  # a pack's byte takes about as long to index as this many take to scan


def named_by(turns: Iterable[StoredTurn]) -> list[str]:
    return list({name: None for turn in turns for name in turn.mentions.packs})


def store(
    session: Session, conversation: str, turns: Sequence[StoredTurn], new: Sequence[StoredTurn]
) -> list[Write]:
    """Store the packs that this request has made of any `turns`, of which some are `new`."""
    packs, writes = session.masker.packs, []
    for turn in turns if packs.new else ():
        for name in filter(packs.new.__contains__, turn.mentions.packs):
            pack, search = packs.new[name]
            if turn not in new:  # it was sent again, and the vault may have lost its values since
                packs.issue(name, turn.mentions.arrived)
            session.caches.packs.put((session.owner, session.policy.fingerprint, conversation, name), search)
            writes.append(session.store.vault.put(session.owner, {name: pack.blocks()}))
    return writes


async def searches(session: Session, conversation: str, copies: ClientCopies) -> list[Known]:
    found = []
    for name in named_by(copies.history.everything(())):
        key = session.owner, session.policy.fingerprint, conversation, name
        if (search := session.caches.packs.get(key)) is None:
            pack = await session.store.vault.pack(session.owner, name) or Pack()
            if session.masker.issuer.pack_name(pack) != name:  # retention or erasure has taken values
                pack = await with_files(session, LONG, copies.refilled, session.masker, name, pack)
            search = await session.work.compute(_WORK * pack.size(), search_for, session.inspector, pack)
            session.caches.packs.put(key, search)
        found.append(search)
    return found


async def unpack_read(session: Session, names: Iterable[str], answer: str) -> None:
    """Take the values whose tokens stand in an answer to the model out of these packs. A query may
    have damaged a token, and the gate refuses such a copy only if it knows the token."""
    tickets = set(tokens.bare_tickets(answer))
    for name in names if tickets else ():
        if pack := await session.store.vault.pack(session.owner, name):
            values = await session.work.compute(pack.size(), pack.in_any_spelling, tickets)
            session.masker.packs.note_read(name, values)
