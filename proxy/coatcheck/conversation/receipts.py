"""Which values a call received, kept apart from the chain.

A client that trims or edits its history sends calls back in a chain that has no record of them.
Their arguments hold real values with no label, some too short to be looked for everywhere.
"""

from collections.abc import Iterable, Mapping, Sequence

from coatcheck import tokens
from coatcheck.conversation.scope import Scope
from coatcheck.outbound.mask import CODE
from coatcheck.store.record import PLACE_SIZE, Record, new_id
from coatcheck.tokens import Value
from coatcheck.wire.call import Call


def _place(scope: Scope, call: Call) -> bytes:
    """Where a provider reuses ids, a call also gets its namesakes' values, which only masks more."""
    return scope.store.keys.digest(scope.owner + f"receipt {call.name} {call.id}".encode())


def receipts(scope: Scope, calls: Sequence[Call], restored: Iterable[Value]) -> list[Record]:
    faint = {value.token for value in restored if not value.evident and value.kind != CODE}
    records = []
    for call in calls:
        if held := tuple(token for token in faint if token in call.arguments):
            place = _place(scope, call)
            records.append(Record(place, b"", "assistant", "", new_id(place), hidden=True, restored=held))
    return records


async def received(scope: Scope, calls: Mapping[int, Sequence[Call]]) -> dict[int, set[str]]:
    """For each turn with these calls, the tickets of the values that they received."""
    places = {turn: [_place(scope, call) for call in own] for turn, own in calls.items()}
    tickets: dict[bytes, set[str]] = {place: set() for own in places.values() for place in own}
    for record_id in await scope.store.items.at(list(tickets)):
        if record := await scope.store.items.get(record_id):
            tickets[record_id[:PLACE_SIZE]].update(map(tokens.ticket, record.restored))
    return {turn: {ticket for place in own for ticket in tickets[place]} for turn, own in places.items()}
