"""The calls that were refused in an exchange's last round, kept for the console to show.

An earlier round's are in the hidden turn that answers them. These are in no later request.
"""

from coatcheck.history import bodies
from coatcheck.history.extend import linked
from coatcheck.history.model import Conversation
from coatcheck.pipeline.judge import Decision
from coatcheck.pipeline.session import Session
from coatcheck.store.store import Store
from coatcheck.store.turn import Mentions, StoredTurn
from coatcheck.wire.model import Choice

_MOST_CHARACTERS = 20_000


def _key(store: Store, exchange_id: str) -> bytes:
    return store.keys.digest(f"refused calls {exchange_id}".encode())


async def keep(
    session: Session, conversation: Conversation, choice: Choice, decision: Decision
) -> StoredTurn:
    """A turn beside the reply, so that it is erased and expires with the conversation."""
    texts = []
    for position, call in enumerate(choice.calls):
        if position not in decision.verdict.arguments and call.name != conversation.slice_tool:
            mask = session.masker.mask_text
            arguments = await session.work.compute(len(call.arguments), mask, call.arguments, "a call")
            name, reason = session.masker.mask_name(call.name), decision.answers.get(call.id, "")
            texts.append(f"{name} {arguments[:_MOST_CHARACTERS]}\n{reason}")
    body = bodies.encode(conversation.api.user_turn("\n\n".join(texts)))
    mentions = Mentions(bodies.tokens_in(body, session.inspector.prefixes))
    turn = StoredTurn(_key(session.store, session.id), "refused", body, mentions=mentions, hidden=True)
    return linked(turn, last.id if (last := conversation.history.last()) else b"", conversation.origin)


async def of_exchange(store: Store, exchange_id: str) -> list[StoredTurn]:
    return await store.turns.find([_key(store, exchange_id)])
