"""Mask the parts of values that come back in a request's new turns."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.history import bodies
from coatcheck.masking.copies import ClientCopies
from coatcheck.masking.parts.returned import is_distinctive, mask_parts
from coatcheck.masking.request import Masked
from coatcheck.pipeline import values
from coatcheck.pipeline.session import Session
from coatcheck.store.turn import StoredTurn
from coatcheck.tokens import Value


def echoes(received: Mapping[int, list[Value]]) -> dict[int, list[Value]]:
    """Those of the values that replies received which the masker looks for itself. It takes a part of a
    card's expiry too, because that must also stay out of every hash."""
    return {index: [value for value in own if not _is_ours(value)] for index, own in received.items()}


def _is_ours(value: Value) -> bool:
    return "." in value.token and value.kind != tokens.CARD_CODE


async def with_parts_masked(
    session: Session, copies: ClientCopies, masked: Masked, received: Mapping[int, Sequence[Value]]
) -> Masked:
    history = masked.match.history
    near = {index: list(filter(_is_ours, own)) for index, own in received.items()}
    restored = [t for turn in (*history.kept, *history.turns) for t in turn.reply.restored if "." in t]
    if not (masked.turns and (restored or any(near.values()))):
        return masked
    tickets = {tokens.ticket(token) for token in restored if tokens.kind(token) != tokens.CARD_CODE}
    found = await values.resolve_with_parts(session, copies, tickets)
    earlier = [found[ticket] for ticket in sorted(found) if is_distinctive(found[ticket])]
    reply = bodies.decode(last) if (last := _last_reply(masked)) else []
    size = sum(len(turn.body) for turn in masked.turns) * (1 + len(earlier))
    issuer, texts = session.masker.issuer, {part.text for own in (earlier, *near.values()) for part in own}
    compute = session.work.compute
    await compute(size, session.masker.packs.issue_spelled, texts)  # a rule may have masked a part
    turns = await compute(size, mask_parts, issuer, copies.api, masked.turns, reply, near, earlier)
    return replace(masked, turns=turns)


def _last_reply(masked: Masked) -> StoredTurn | None:
    """Not the turn with no body, through which a kept history is found."""
    turns = (*masked.match.history.kept, *masked.match.history.turns)
    return next((turn for turn in reversed(turns) if turn.role == "assistant" and turn.body), None)
