"""A refusal never ends a conversation.

Clients keep a refused turn in their history and send it again with whatever the user says next. So
content that cannot be sent refuses only the request that brings it. Once the conversation has gone
on past it, a note stands in its place.
"""

from collections.abc import Sequence
from hashlib import sha256

from coatcheck.masking.findings import Findings
from coatcheck.pipeline.session import Session
from coatcheck.store.turn import ReplyInfo, StoredTurn, new_id
from coatcheck.wire.api import Dialogue
from coatcheck.wire.model import Turn, text_of


async def refuse_once(
    session: Session, api: Dialogue, newest: Sequence[tuple[Turn, Findings]], digests: list[bytes]
) -> None:
    """Raise the first objection to the `newest` turns, unless the same content was refused before and
    more text follows it now. `digests` are those of all the request's turns."""
    objections = [objection for _, found in newest for objection in found.objections]
    if not objections:
        return
    lines = 0
    for turn, found in newest:
        text = text_of([*api.results(turn.messages), *api.texts(turn.messages)])
        lines = found.lines_after if found.objections else lines + text.count("\n") + 1
    store, content = session.store, sha256(b"".join({each.content: None for each in objections})).digest()
    key = store.keys.digest(session.owner + b"refused" + content)
    request = store.keys.digest(b"".join(digests[-len(newest) :]))
    # Each refusal is kept as a turn with no body, in no chain, so that retention clears it away.
    earlier = {turn.reply.digest: int(turn.state) for turn in await store.turns.find([key])}
    if request not in earlier:
        if any(then < lines for then in earlier.values()):
            return
        kept = StoredTurn(
            key, "user", b"", reply=ReplyInfo(request), state=b"%d" % lines, hidden=True, id=new_id(key)
        )
        await store.journal.commit([store.turns.put([kept])])
    raise objections[0].refusal
