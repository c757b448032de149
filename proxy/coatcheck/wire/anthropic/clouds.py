"""Messages on Vertex and on Bedrock. Both name the model in the path, and Bedrock has its own stream."""

import binascii
import re
from base64 import b64encode
from collections import deque
from collections.abc import Mapping

import msgspec

from coatcheck.errors import Refused
from coatcheck.wire import eventstream
from coatcheck.wire.anthropic.reply import AnthropicRelay
from coatcheck.wire.anthropic.request import Anthropic
from coatcheck.wire.api import malformed
from coatcheck.wire.framing import Event, Framing
from coatcheck.wire.json import Json, dig, dumps, load_body
from coatcheck.wire.model import Messages, Request, Usage, Verdict
from coatcheck.wire.relay import Prose, Relay, UpstreamError, invalid, read

_STREAM = "application/vnd.amazon.eventstream"
_JSON = {":content-type": "application/json"}
_CHUNK = eventstream.headers({":event-type": "chunk", **_JSON, ":message-type": "event"})
# AWS's SDKs skip an event of a type that they do not know. A `ping` chunk would reach the caller's code.
_PADDING = eventstream.frame(
    eventstream.headers({":event-type": "ping", **_JSON, ":message-type": "event"}), b"{}"
)
_ERROR_TYPES = {
    401: "AccessDeniedException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    503: "ServiceUnavailableException",
}
_DATA = re.compile(rb"\ndata: (.*)")  # each event is named, on the line before
_METRICS = "amazon-bedrock-invocationMetrics"


class _Chunk(msgspec.Struct, gc=False):
    bytes: bytes  # which JSON holds in base64


_read_chunk = msgspec.json.Decoder(_Chunk).decode


def _unwrapped(data: str) -> str:
    return _read_chunk(data).bytes.decode(errors="replace")


def signing_name(host: str) -> str:
    """The AWS service at a host, as a signature names it."""
    return next((name for name in ("bedrock-mantle", "aws-external-anthropic") if name in host), "bedrock")


class OnVertex(Anthropic):
    def model(self, params: dict[str, Json], path: Mapping[str, str]) -> str:
        named = path.get("model", "")
        return named if named and named != "count-tokens" else super().model(params, path)

    def routed_model(self, request: Request) -> str:
        return self.model(request.params, request.path)


class OnBedrock(OnVertex):
    def __init__(self, stream: bool = False) -> None:
        self._stream = stream  # the route says so

    def take_apart(self, body: dict[str, Json], request: Request) -> None:
        request.stream = self._stream
        super().take_apart(body, request)

    def relay(self, request: Request, prose: Prose | None) -> Relay:
        return _BinaryRelay(request, prose) if self._stream else AnthropicRelay(request, prose)

    def error(self, refused: Refused) -> Json:
        """Anthropic's clients read `error`, and AWS's `message`."""
        body: Json = super().error(refused)
        return body | {"message": str(refused)}

    def error_headers(self, refused: Refused) -> list[tuple[bytes, bytes]]:
        other = "InternalServerException" if refused.status >= 500 else "ValidationException"
        kind = _ERROR_TYPES.get(refused.status, other)
        return [*super().error_headers(refused), (b"x-amzn-errortype", kind.encode())]

    def provider_error(self, reply: bytes) -> Json:
        try:
            body = load_body(reply)
        except ValueError:
            return None
        return body if dig(body, "message") or dig(body, "error") else None


class CountOnBedrock(OnBedrock):
    """The request to count is inside this one, in base64."""

    def parse(self, body: dict[str, Json], path: Mapping[str, str] | None = None) -> Request:
        try:
            inner = load_body(binascii.a2b_base64(dig(body, "input", "invokeModel", "body")))
        except (TypeError, ValueError, RecursionError):
            inner = None
        if type(inner) is not dict:
            raise malformed("`input.invokeModel.body` must be a Messages request in base64")
        return super().parse(inner, path)

    def envelope(self, body: bytes, request: Request) -> bytes:
        return b'{"input":{"invokeModel":{"body":"%b"}}}' % b64encode(body)


class _BinaryRelay(AnthropicRelay):
    """Each frame holds one ordinary Messages event, in base64."""

    framing = Framing(_STREAM, _STREAM.encode(), eventstream.FrameReader, _PADDING)
    _metrics: Json = None  # they come in the last event, and some clients read their usage there

    def pass_words(self, events: deque[Event]) -> bytes:
        lines = self._take_words(events, _unwrapped)
        return b"".join([eventstream.frame(_CHUNK, line.encode()) for line in lines])

    def feed(self, event: str, data: str) -> bytes:
        if event.startswith(eventstream.FAILURE):
            raise UpstreamError(_exception(event[1:], data.encode()))
        if event != "chunk":
            return b""
        try:
            data = _unwrapped(data)
        except (ValueError, RecursionError):
            raise invalid() from None
        if _METRICS in data:
            self._metrics = read(data).get(_METRICS) or self._metrics
        try:
            return _chunks(super().feed("event", data))
        except UpstreamError as error:
            raise UpstreamError(_chunks(error.frames)) from None

    def finish(self, verdicts: list[Verdict], total: Usage, extra: Json) -> tuple[bytes, list[Messages]]:
        events, delivered = super().finish(verdicts, total, extra)
        if type(self._metrics) is dict:
            metrics = dumps(self._metrics | {"outputTokenCount": total.output})
            events = b'%b,"%b":%b}\n\n' % (events.removesuffix(b"}\n\n"), _METRICS.encode(), metrics)
        return _chunks(events), delivered

    def fail(self, refused: Refused, body: Json) -> bytes:
        kind = "internalServerException" if refused.status >= 500 else "validationException"
        message = dig(body, "message") or dig(body, "error", "message") or str(refused)
        return _exception(kind, dumps({"message": message}))

    def keepalive(self) -> bytes:
        return self.framing.padding


def _chunks(events: bytes) -> bytes:
    """Frames for server-sent events, as the Messages relay writes them: each with one line of data."""
    lines = _DATA.findall(events)
    return b"".join([eventstream.frame(_CHUNK, b'{"bytes":"%b"}' % b64encode(line)) for line in lines])


def _exception(kind: str, payload: bytes) -> bytes:
    fields = {":exception-type": kind, **_JSON, ":message-type": "exception"}
    return eventstream.frame(eventstream.headers(fields), payload)
