"""Store the packs of new turns, search with those of earlier ones, and unpack what the model reads."""

from collections.abc import Iterable, Sequence

from coatcheck import tokens
from coatcheck.detect import Known
from coatcheck.masking.findings import Findings
from coatcheck.masking.packs import search_for
from coatcheck.pipeline.session import Session
from coatcheck.store.database import Write
from coatcheck.store.turn import StoredTurn

_WORK = 4  # a pack's byte takes about as long to index as this many take to scan


def named_by(turns: Iterable[StoredTurn]) -> list[str]:
    return list({name: None for turn in turns for name in turn.mentions.packs})


def store(
    session: Session, conversation: str, turns: Sequence[StoredTurn], found: Sequence[Findings]
) -> list[Write]:
    """Of the packed values, only those that a turn lists or that also stood elsewhere get a row."""
    if not (packs := session.masker.packs).new:
        return []
    listed = set[str]().union(*[turn.mentions.arrived for turn in turns])
    packs.spare_rows(listed.union(*[each.values for each in found if not each.pack]))
    new = {name: packs.new[name] for name in named_by(turns) if name in packs.new}
    for name, each in new.items():
        session.caches.packs.put((session.owner, session.policy.fingerprint, conversation, name), each.search)
    return [session.store.vault.put(session.owner, {name: each.pack for name, each in new.items()})]


async def searches(session: Session, conversation: str, names: Iterable[str]) -> list[Known]:
    found = []
    for name in names:
        key = session.owner, session.policy.fingerprint, conversation, name
        if (search := session.caches.packs.get(key)) is None:
            if not (pack := await session.store.vault.pack(session.owner, name)):
                continue
            search = await session.compute(_WORK * pack.size(), search_for, session.inspector, pack, pack)
            session.caches.packs.put(key, search)
        found.append(search)
    return found


async def unpack_read(session: Session, names: Iterable[str], answer: str) -> None:
    """Take the values whose tokens stand in an answer to the model out of these packs."""
    tickets = tokens.tickets(answer)
    for name in names if tickets else ():
        if pack := await session.store.vault.pack(session.owner, name):
            values = await session.compute(pack.size(), pack.with_tickets, tickets)
            session.masker.packs.note_read(name, values.values())
