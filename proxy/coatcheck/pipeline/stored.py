"""The errands of stored responses and conversations."""

from functools import partial

from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.masking import parts
from coatcheck.pipeline import late, receipts, slips
from coatcheck.pipeline.budget import Budget, estimated_usage
from coatcheck.pipeline.errand import Errand, not_found
from coatcheck.pipeline.items import Reader, additions
from coatcheck.pipeline.session import Session
from coatcheck.store.turn import Mentions, Origin
from coatcheck.tokens import Value
from coatcheck.wire import lists
from coatcheck.wire.api import Dialogue
from coatcheck.wire.lists import Entry
from coatcheck.wire.model import Messages
from coatcheck.wire.responses import stored
from coatcheck.wire.responses.calls import calls_of


async def start(errand: Errand) -> None:
    """A `background` response, whose output is fetched later."""
    session, incoming, api = errand.session, errand.incoming, errand.incoming.api
    assert isinstance(api, Dialogue)
    prepared = await late.prepare_for_later(
        session, errand.recorder, api, incoming.request, errand.provider.name
    )
    conversation, response = prepared.conversation, await errand.ask(body=prepared.body)
    await Budget(session, conversation.id).charge(estimated_usage(prepared.body))
    slip, turns = await slips.of_request(session, conversation, incoming.route)
    filed = slips.filed(session, [name := lists.id_of(response)], slip, slip.tail, conversation.origin)
    await late.keep(session, turns + filed)
    await _respond(errand, name, slips.opened(filed[0]), response)


async def response(errand: Errand) -> None:
    """Retrieve or cancel one."""
    found = await _slip(errand, "response")
    body, *_ = await errand.record()
    last = await errand.ask(body=body)
    if not found:
        return await errand.respond(last)
    shown: Messages = []
    if errand.name in found.slip.rounds[:-1]:  # a stream joined its rounds under the first one's id
        for name in found.slip.rounds[1:]:
            shown += [item for item in stored.output(last) if lists.id_of(item) in found.slip.shown]
            last = await errand.ask(errand.provider.instead(errand.name, name))
    joined = stored.with_output(last, errand.name, [*shown, *stored.output(last)])
    return await _respond(errand, errand.name, found, joined)


async def _respond(errand: Errand, name: str, found: slips.Found, response: Entry) -> None:
    final, session = stored.has_ended(response), await errand.session_of(found.slip.owner)
    if final:
        found = await late.charge_output(session, name, found, response)
    else:
        response = stored.with_output(response, name, [])
    await errand.respond(await late.deliver(session, errand.recorder, name, found, response, final=final))


async def _slip(errand: Errand, what: str) -> slips.Found | None:
    if not (found := await slips.find(errand.session, errand.name)) and not errand.monitoring:
        raise not_found(what)
    return found


async def _reader(errand: Errand) -> Reader | None:
    found = await slips.every(errand.session, errand.name)
    added = await additions(errand.session, (found and found[-1].slip.appends_to) or errand.name)
    if not (found or added or errand.monitoring):
        raise not_found("conversation or response")
    return await Reader.of(errand, found, added) if found or added else None


async def items(errand: Errand) -> None:
    """Those of a conversation, or those that a response was given."""
    reader = await _reader(errand)
    await errand.record()
    await errand.respond(
        await (errand.page(stored.CURSOR, reader.show, fill=True) if reader else errand.ask())
    )


async def item(errand: Errand) -> None:
    reader = await _reader(errand)
    await errand.record()
    found = [await errand.ask()]
    if not (shown := await reader.show(found) if reader else found):
        raise not_found("item")
    await errand.respond(shown[0])


async def add(errand: Errand) -> None:
    """Create a conversation, or add items to one."""
    given = stored.added_items(errand.incoming.request.params)
    before = set(stored.strings(given))
    session = await errand.session_of(await _owner_of(errand, given))
    errand.recorder.owner = session.owner
    body, params, found = await errand.record(session, await _received(session, given))
    reply, masked = await errand.ask(body=body), stored.added_items(params)
    name = errand.recorder.ended.kept_as = errand.name or lists.id_of(reply)
    if errand.monitoring:
        return await errand.respond(reply)

    slip = slips.Slip(session.owner, appends_to=name, texts=sorted(set(stored.strings(masked)) - before))
    slip = replace(slip, calls=sorted(set(map(stored.call_id, masked)) - {""}))
    arrived = Mentions(tuple(found.values), tuple(found.values))
    turn = slips.turn_for(session, f"items {name}", slip, origin=Origin(session.id), mentions=arrived)
    await late.keep(session, [turn])
    if new := lists.entries(reply):
        reader = await Reader.of(errand, [], [slips.opened(turn)])
        reply = lists.with_entries(reply, await reader.show(new), False)
    return await errand.respond(reply)


async def _owner_of(errand: Errand, given: Messages) -> bytes:
    """The request names no end user. Its items are those of the owner who has been using the conversation,
    or who received a call among them."""
    find = partial(slips.find, errand.session)
    for name in (errand.name, *(f"call {name}" for name in map(stored.call_id, given) if name)):
        if name and (found := await find(name)):
            return found.slip.owner
    added = await find(f"items {errand.name}") if errand.name else None
    return added.slip.owner if added else errand.session.owner


async def _received(session: Session, given: Messages) -> list[Value]:
    """The values that were restored into the calls among these items, which hold them with no label."""
    tickets = (await receipts.received(session, {0: calls}))[0] if (calls := calls_of(given)) else set()
    found = await session.store.vault.get(session.owner, set(map(tokens.whole, tickets)))
    values = (
        parts.part(found[whole], selector) if selector else found[whole]
        for whole, _, selector in (ticket.partition(".") for ticket in tickets)
        if whole in found
    )
    return list(filter(None, values))


async def adopt(session: Session, name: str) -> None:
    """Values that were added to a conversation for no end user become those of the first one who uses it."""
    if await slips.find(session, name):
        return
    added = [each.turn for each in await additions(session, name) if each.slip.owner == session.account]
    tickets = {tokens.ticket(token) for turn in added for token in turn.mentions.arrived}
    if values := await session.store.vault.get(session.account, tickets):
        await session.store.journal.commit([session.store.vault.put(session.owner, values)])
