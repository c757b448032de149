"""Operators' entries. Each also names how far the other chains have got, which ties the chains
together: one that is removed or cut, checkpoint and all, is still named in a later one."""

import getpass
from collections.abc import Sequence

import msgspec

from coatcheck.store.database import Write
from coatcheck.store.entries import Operated, new_id
from coatcheck.store.store import Store

WITNESS = "witness"  # the action of an entry that does nothing else
_REMEMBER = "INSERT INTO meta VALUES ('witnessed', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"


def operator() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


async def record(
    store: Store, action: str, *, tokens: Sequence[str] = (), detail: str = "", writes: Sequence[Write] = ()
) -> None:
    """Commit the entry, together with `writes`."""
    rows = await store.journal.read("SELECT value FROM meta WHERE name = 'witnessed'")
    named = msgspec.msgpack.decode(rows[0][0], type=dict[str, int]) if rows else {}
    points = await store.journal.read("SELECT chain, seq, hash FROM checkpoints")
    heads = {name: (seq, digest.hex()) for name, seq, digest in points if named.get(name) != seq}
    if heads or action != WITNESS:
        entry = Operated(
            id=new_id(), action=action, actor=operator(), tokens=list(tokens), detail=detail, heads=heads
        )
        remembered = msgspec.msgpack.encode({name: seq for name, seq, _ in points})
        await store.journal.commit([*writes, (_REMEMBER, [(remembered,)])], entry)
