"""A slip is what the proxy keeps under a provider's id, so that what the id names can be fetched later.

A fetch names no end user, so a slip is found by the caller's account, and says who the owner is. It is a
turn beside its conversation, and is erased and expires with it. It holds no value but a `custom_id`.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from coatcheck.history import bodies
from coatcheck.history.extend import linked
from coatcheck.history.model import Conversation
from coatcheck.masking.findings import Place
from coatcheck.pipeline.judge import Decision
from coatcheck.pipeline.session import Session
from coatcheck.store.turn import Mentions, Origin, StoredTurn
from coatcheck.wire.json import Json, dumps
from coatcheck.wire.lists import id_of
from coatcheck.wire.model import Choice, Messages
from coatcheck.wire.walk import TEXT

ROLE = "slip"
_NO_ORIGIN, _NO_MENTIONS = Origin(), Mentions()
_SCHEMA = Place("a schema", sealing=False)


class Slip(msgspec.Struct, frozen=True, omit_defaults=True):
    owner: bytes
    route: str = ""  # of the request that it stands for
    exchange: str = ""  # that sent the request
    custom_id: str = ""
    size: int = 0  # of a batch's request
    # What the gate and the relay need of the request:
    tail: bytes = b""  # its last turn
    fields: list[str] = []  # of the turns of its head
    kept_head: list[bytes] = []
    slice_tool: str = ""
    params: dict[str, Json] = {}  # those that a reply repeats
    structured: Json = None
    choices: int = 1
    kept: bool = False
    appends_to: str = ""
    # Once the client has had the reply:
    charged: bool = False  # its output, to the budgets
    refused: dict[str, str] | None = None  # why, by call id
    rounds: list[str] = []  # the provider's ids, if there were several
    shown: list[str] = []  # and then the ids of the items that the client got
    # Of items that a client added to a conversation:
    texts: list[str] = []  # those in which values were masked
    calls: list[str] = []


class Found(NamedTuple):
    slip: Slip
    turn: StoredTurn


_decode = msgspec.json.Decoder(Slip, float_hook=Decimal).decode


def _key(session: Session, name: str) -> bytes:
    return session.store.keys.digest(b"%bslip %b" % (session.account, name.encode()))


def turn_for(
    session: Session,
    name: str,
    slip: Slip,
    parent: bytes = b"",
    origin: Origin = _NO_ORIGIN,
    mentions: Mentions = _NO_MENTIONS,
) -> StoredTurn:
    turn = StoredTurn(_key(session, name), ROLE, dumps(slip), mentions=mentions, hidden=True)
    return linked(turn, parent, origin)


def opened(turn: StoredTurn) -> Found:
    return Found(_decode(turn.body), turn)


async def find(session: Session, name: str) -> Found | None:
    """The newest under that name."""
    ids = await session.store.turns.ids([_key(session, name)])
    return opened(turn) if ids and (turn := await session.store.turns.get(ids[0])) else None


async def every(session: Session, name: str) -> list[Found]:
    """All under that name, oldest first."""
    turns = await session.store.turns.many(await session.store.turns.ids([_key(session, name)], 1 << 30))
    return [opened(turn) for turn in sorted(turns, key=lambda turn: turn.id)]


async def of_request(
    session: Session, conversation: Conversation, route: str
) -> tuple[Slip, list[StoredTurn]]:
    """Also returns turns to store with it."""
    request, history, structured = conversation.request, conversation.history, conversation.request.structured
    # The id that a request resumes from may have been changed for that of a last round.
    params = {
        key: given if (given := request.params[key]) == request.resumes else conversation.params[key]
        for key in conversation.api.echoed
        if key in request.params
    }
    slip = Slip(
        session.owner,
        route,
        session.id,
        tail=last.id if (last := history.last()) else b"",
        fields=[turn.field for turn in request.head],
        kept_head=[turn.id for turn in history.kept_head],
        slice_tool=conversation.slice_tool,
        params=params,
        structured=structured and session.masker.mask(structured, TEXT, _SCHEMA)[0],
        choices=request.choices,
        kept=request.kept,
        appends_to=request.resumes if request.appends else "",
    )
    return slip, await _declared_tools(session, conversation)


def declared_id(session: Session, tools: StoredTurn) -> bytes:
    """The id of a tool list as its client declared it: masked, but with no schema widened."""
    return session.store.keys.digest(b"declared" + tools.id)


async def _declared_tools(session: Session, conversation: Conversation) -> list[StoredTurn]:
    turns, stored = [], session.store.turns
    for given, sent in zip(conversation.request.head, conversation.head.turns, strict=True):
        if given.role == "tools":
            if turn := await stored.get(turn_id := declared_id(session, sent)):
                turns += stored.unused_today([turn])
                continue
            layout = conversation.api.layout(given.field)
            masked, _ = await session.work.compute(
                len(sent.body), session.masker.mask, given.messages, layout, _SCHEMA
            )
            body, origin = bodies.encode(masked), conversation.origin
            turns.append(StoredTurn(turn_id, ROLE, body, hidden=True, origin=origin, id=turn_id))
    return turns


def answered(slip: Slip, choices: Sequence[Choice], decisions: Sequence[Decision]) -> Slip:
    """The slip, once the client has had the reply."""
    refused = {
        call.id: decision.answers[call.id]
        for choice, decision in zip(choices, decisions, strict=True)
        for call in choice.calls
        if call.id in decision.answers and call.name != slip.slice_tool
    }
    return replace(slip, refused=refused, charged=True)


def filed(
    session: Session, names: Iterable[str], slip: Slip, parent: bytes, origin: Origin
) -> list[StoredTurn]:
    """The slip under each of these names, and under that of the conversation that it adds to."""
    return [turn_for(session, name, slip, parent, origin) for name in {*names, slip.appends_to} - {""}]


async def of_reply(
    session: Session,
    conversation: Conversation,
    route: str,
    choice: Choice,
    decision: Decision,
    delivered: Messages,
    ids: Sequence[str],
    last: StoredTurn,
) -> list[StoredTurn]:
    """For a reply that the client has just had and the provider keeps. `ids` are the client's name for it,
    and then the provider's for each round."""
    slip, turns = await of_request(session, conversation, route)
    slip, (name, *rounds) = answered(slip, [choice], [decision]), ids
    if len(rounds) > 1:
        slip = replace(slip, rounds=rounds, shown=list(map(id_of, delivered)))
    return turns + filed(session, [name, rounds[-1]], slip, last.id, conversation.origin)


def of_calls(session: Session, conversation: Conversation, choice: Choice) -> list[StoredTurn]:
    """A client may add calls, with the values that they received, to a conversation. That request names no
    end user, and only the owner's known values can mask them."""
    if session.owner == session.account:
        return []
    slip = Slip(session.owner)
    return [turn_for(session, f"call {call.id}", slip, origin=conversation.origin) for call in choice.calls]
