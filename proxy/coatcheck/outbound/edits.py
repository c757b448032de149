"""Reading and changing records. A changed record is a new one, with no id until it is stored."""

from collections.abc import Sequence

from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.store.record import Record
from coatcheck.wire.api import Dialogue
from coatcheck.wire.call import Call
from coatcheck.wire.json import dumps, loads
from coatcheck.wire.model import Messages


def encode(messages: Messages) -> bytes:
    return dumps(messages)[1:-1]


def decode(record: Record) -> Messages:
    messages: Messages = loads(b"[%b]" % record.body)
    return messages


def with_body(record: Record, body: bytes, prefixes: Sequence[str]) -> Record:
    if body == record.body:
        return record
    return replace(record, id=b"", body=body, tokens=tuple(tokens.find(body.decode(), prefixes)))


def unsign(api: Dialogue, records: list[Record], start: int, end: int, prefixes: Sequence[str]) -> None:
    """Drop signed reasoning, which the provider rejects once anything before it has changed."""
    for index, record in enumerate(records[start:end], start):
        if record.role == "assistant" and record.body and api.signed(messages := decode(record)):
            records[index] = with_body(record, encode(api.unsigned(messages)), prefixes)
            records[index].signed = False


def set_calls(record: Record, calls: Sequence[Call]) -> None:
    record.calls = tuple(
        (call.id, call.name, call.form, call.programmatic) for call in calls if not call.structured
    )


def calls(record: Record) -> list[Call]:
    """A record's calls, without their arguments."""
    return [
        Call(call_id, name, "", form=form, programmatic=by_code)
        for call_id, name, form, by_code in record.calls
    ]
