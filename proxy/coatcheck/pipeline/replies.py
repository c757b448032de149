"""Add the model's replies to a conversation: those that stay hidden, and the one that the client gets."""

from collections.abc import Sequence

from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.history import bodies, replies
from coatcheck.history.extend import link, linked
from coatcheck.history.model import Conversation
from coatcheck.masking.findings import Place, becomes_known
from coatcheck.pipeline.judge import Decision
from coatcheck.pipeline.prepared import Prepared, Report, render_round
from coatcheck.pipeline.receipts import receipts
from coatcheck.pipeline.session import Session
from coatcheck.store.database import Write
from coatcheck.store.turn import Mentions, ReplyInfo, StoredTurn
from coatcheck.tokens import Value
from coatcheck.wire.model import Choice, Messages

_REPLY = Place("the model's reply", sealing=False)


async def add_hidden_turn(
    session: Session, conversation: Conversation, choice: Choice, decision: Decision
) -> Prepared:
    """The next round: a reply that the client will not see, and the proxy's answer to each of its calls."""
    api, history = conversation.api, conversation.history
    reply = await _masked(session, conversation, choice)
    if reply.reply.calls:
        messages = api.answer([], decision.answers, choice.calls)
    else:  # a structured reply is judged like a call, but has no id, and only a user can answer it
        messages = api.user_turn(decision.answers[""])
    answers = session.extender(api).hidden_answers(messages)
    reply = replace(reply, prefix_hash=answers.prefix_hash, hidden=True)
    history, unstored = link(history.with_turns([*history.turns, reply, answers]), conversation.origin)

    params = api.forbid_calls(conversation.params) if decision.must_answer else conversation.params
    first_sent = len(history.turns) - 1 if conversation.request.appends else 0
    conversation = replace(
        conversation, history=history, params=api.next_round(params) | choice.params, first_sent=first_sent
    )
    return await render_round(session, conversation, unstored, decision.writes, Report())


def must_store(
    session: Session,
    conversation: Conversation,
    choice: Choice,
    delivered: Messages,
    restored: Sequence[Value],
) -> bool:
    """A plain answer need not be stored: the client's copy, masked, gives the same turn next time."""
    if choice.calls or restored or conversation.request.kept or conversation.api.signed(delivered):
        return True
    budget, after_hidden = session.policy.budget, any(turn.hidden for turn in conversation.history.turns[-1:])
    # In the rest of the cases, the reply is what tells this conversation from others with the same words.
    return bool(
        after_hidden or conversation.ending.state or conversation.contested or budget.steps or budget.tokens
    )


async def turns_for_reply(
    session: Session,
    conversation: Conversation,
    choice: Choice,
    delivered: Messages,
    restored: Sequence[Value],
    decision: Decision,
    ids: tuple[str, str],
) -> tuple[list[StoredTurn], list[Write]]:
    """The turns and writes that store a reply where the client's copy, `delivered`, will look for it.

    `ids` are the client's name for the history that ends with it, and the provider's.
    """
    api, request = conversation.api, conversation.request
    hashes, origin = conversation.hashes, conversation.origin
    turn = await _masked(session, conversation, choice)
    codes = [value.source for value in restored if value.kind == tokens.CARD_CODE]
    known = {tokens.ticket(tokens.whole(value.token)): value for value in restored if becomes_known(value)}
    info = replace(
        turn.reply,
        signed=api.signed(delivered),
        delivered=replies.digests(api, session.store.keys, delivered, codes),
        restored=tuple(dict.fromkeys(value.token for value in restored)),
        pending=decision.answers if turn.reply.calls and decision.answers else None,
        operations=decision.operations or None,
    )
    turn = replace(
        turn, reply=info, mentions=turn.mentions | Mentions(known=tuple(known)) if known else turn.mentions
    )

    parent = last.id if (last := conversation.history.last()) else b""
    turns = [
        linked(replace(turn, prefix_hash=hashes.of_reply(identity)), parent, origin)
        for identity in api.identities(delivered, request.kept)
    ]
    if request.kept:
        # A later request may send only a name for this history. It finds it through a turn with no body.
        name = hashes.root.resumed(request.resumes if request.appends else ids[0])
        pointer = replace(turn, prefix_hash=name, body=b"", hidden=True, reply=replace(info, resumes=ids[1]))
        turns.append(linked(pointer, turns[-1].id, origin))

    vault, owner = session.store.vault, session.owner
    writes = [
        vault.touch(owner, {tokens.ticket(tokens.whole(token)) for token in info.restored}),
        vault.note_restored(owner, (ticket for ticket, value in known.items() if not value.by_shape)),
    ]
    return receipts(session, choice.calls, restored) + turns, writes


async def _masked(session: Session, conversation: Conversation, choice: Choice) -> StoredTurn:
    """The model can write a sensitive value too, and what it wrote is about to be sent again."""
    layout = conversation.api.layout(conversation.api.field)
    size = sum(len(call.arguments) for call in choice.calls)
    messages, found = await session.work.compute(size, session.masker.mask, choice.messages, layout, _REPLY)
    mentions = found.value_mentions()
    if found.typed:
        mentions |= Mentions(tokens=tuple(found.typed))
    if read := session.masker.packs.read:
        mentions |= Mentions(read=tuple(read))
    info, policy = ReplyInfo(calls=bodies.outline(choice.calls)), session.policy.fingerprint
    return StoredTurn(
        b"", "assistant", bodies.encode(messages), policy, mentions, info, conversation.ending.state
    )
