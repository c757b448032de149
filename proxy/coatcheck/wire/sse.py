"""Reads server-sent events: bytes in, events out, and no I/O."""

from codecs import BOM_UTF8

from coatcheck.errors import Refused
from coatcheck.wire.framing import Event, Framing

COMMENT = b": ping\n\n"


class EventReader:
    """Follows the HTML standard: lines end in CR, LF or CRLF, and an event with no blank line after
    it never comes. `id` and `retry` are skipped, since the proxy does not reconnect."""

    def __init__(self, limit: int) -> None:
        self._limit = limit  # of the bytes that may wait for their event's end
        self._pending = bytearray()
        self._after_cr = False
        self._first = True

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that this chunk completes."""
        if chunk and (self._after_cr or b"\r" in chunk):
            rest = chunk.removeprefix(b"\n") if self._after_cr else chunk
            self._after_cr = chunk.endswith(b"\r")
            chunk = rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        pending = self._pending
        searched = len(pending) - 1 if pending else 0
        pending += chunk
        end = pending.rfind(b"\n\n", searched)
        if end < 0:
            if len(pending) > self._limit:
                message = f"The provider's reply holds an event larger than {self._limit >> 20} MB."
                raise Refused("upstream_invalid", message, 502)
            return []
        whole = pending[:end]
        del pending[: end + 2]
        if self._first:
            whole, self._first = whole.removeprefix(BOM_UTF8), False
        events = []
        for block in whole.decode(errors="replace").split("\n\n"):
            if block[:6] == "data: " and "\n" not in block:
                events.append(Event("message", block[6:]))
            elif event := _event(block):
                events.append(event)
        return events


def _event(block: str) -> Event | None:
    name, data = "", []
    for line in block.split("\n"):
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.removeprefix(" ")
    return Event(name or "message", "\n".join(data)) if data else None


SERVER_SENT_EVENTS = Framing("text/event-stream", b"text/event-stream; charset=utf-8", EventReader, COMMENT)
