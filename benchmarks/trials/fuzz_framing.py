"""Any bytes as a stream, a compressed body, a form, a batch, or a file that a command reads.

An input is a byte that chooses the reader, a byte for the size of its chunks, and the bytes.
"""

import asyncio
import gzip
import io
import json
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import zstandard

from coatcheck.audit.export_check import read_checkpoints, verify_export
from coatcheck.cli.replay import recordings
from coatcheck.errors import CoatcheckError, Refused
from coatcheck.masking.inspector import Inspector
from coatcheck.policy import load_policy
from coatcheck.server import body, uploads
from coatcheck.wire import eventstream
from coatcheck.wire.batches import AnthropicBatches, Batches, OpenAIBatches
from coatcheck.wire.sse import EventReader

LIMIT = 1 << 20
_folder, _loop = tempfile.TemporaryDirectory(dir="/dev/shm"), asyncio.new_event_loop()


def _events(reader: Callable, chunks: list[bytes]) -> object:
    feed = reader(LIMIT).feed
    return [event for chunk in chunks for event in feed(chunk)]


def _framed(chunks: list[bytes]) -> object:
    """With right checksums, which no mutation would find."""
    headers, _, payload = b"".join(chunks).partition(b"|")
    frames, size = eventstream.frame(headers, payload) * 2, len(chunks[0])
    events = _events(eventstream.FrameReader, [frames[at : at + size] for at in range(0, len(frames), size)])
    assert len(events) == 2, "lost an event"
    return events


def _batch(api: Batches, chunks: list[bytes]) -> object:
    lines = [api.line(text) for text in list(api.split(chunks)) if text.strip()]
    if isinstance(api, AnthropicBatches):
        assert len(lines) == len(body.parse(b"".join(chunks))["requests"]), "lost a line"
    return lines


def _form(chunks: list[bytes]) -> object:
    async def receive() -> dict:
        return {"type": "http.request", "body": chunks.pop(0), "more_body": bool(chunks)}

    headers, content = {"content-type": "multipart/form-data; boundary=b"}, io.BytesIO()
    upload = _loop.run_until_complete(uploads.read(receive, headers, content, is_form=True))
    return upload.fields, upload.name, upload.media_type, content.getvalue()


def _body(encoding: str, chunks: list[bytes]) -> None:
    body.parse(body.decompress(b"".join(chunks), encoding) if encoding else b"".join(chunks))


def _saved(chunks: list[bytes]) -> Path:
    (file := Path(_folder.name, "file")).write_bytes(b"".join(chunks))
    return file


def _policy(chunks: list[bytes]) -> None:
    if len(chunks) == 1:  # it is read whole, so once is enough
        Inspector(load_policy(str(_saved(chunks)))).scan("Order AB-1234 of Falcon, for ops@corp.test")


def _recordings(chunks: list[bytes]) -> None:
    for recording in recordings.read(_saved(chunks)):
        for added, reply in recording.steps():
            recording.request(added)
            recordings.wording(reply)


def _export(chunks: list[bytes]) -> None:
    lines = b"".join(chunks).splitlines()
    assert not verify_export(lines, "ab" * 32, []).ok, "forged"
    verify_export(lines, "ab" * 32, read_checkpoints(lines, "file"))


_JSON = b'{"a": [1.10, 1e999, "\\ud83e]\\""]}'
_LINE = b'{"custom_id": "a", "method": "POST", "url": "/v1/responses", "body": %b, "params": {}}' % _JSON
_HEADERS = b"\x01a\x08" + bytes(8) + eventstream.headers({":message-type": "event", ":event-type": "chunk"})
_PART = b'--b\r\nContent-Disposition: form-data; name="%b\r\n\r\n%b\r\n'
_FORM = _PART % (b'purpose"', b"batch") + _PART % (b'file"; filename="a"\r\nContent-Type: text/csv', b"a\r\n")
_CALL = {"id": "a", "function": {"name": "f", "arguments": "{}"}}
_MESSAGES = [{"role": "user", "content": [{"text": "a"}]}, {"role": "assistant", "tool_calls": [_CALL]}]
_POLICY = rb"""extends: [default]
kinds:
  order: {pattern: '\b[A-Z]{2}-\d+', action: redact}
  project: &a {words: [Falcon, "a b"]}
  other: *a
tools: {"send_*": {deny: true}}
handles: {above_tokens: 3000}
prefix: {volatile: ['^Time: (.*)']}
upstreams: [{url: "http://127.0.0.1:1/v1"}]
"""
_EXPORT = b"""{"event": "request", "time": "", "id": "a", "client": "", "tokens": [], %b, "entry": {}}
{"event": "checkpoint", %b, "signature": "ab", "public_key": "ab"}
{"event": "seal", "since": null, "until": null, "signature": "ab"}
""" % ((b'"chain": "a", "seq": 1, "hash": "ab"',) * 2)
# Each reader, and what to start from.
READERS = [
    (partial(_events, EventReader), b"\xef\xbb\xbfevent: a\r\ndata: \xc5\xbc\rdata:b\n\n: c\n\ndata\n\n"),
    (partial(_events, eventstream.FrameReader), eventstream.frame(_HEADERS, _JSON) * 2),
    (_framed, _HEADERS + b"|" + _JSON),
    (partial(_batch, OpenAIBatches()), b"\xef\xbb\xbf%b\r\n\n%b" % (_LINE, _LINE)),
    (partial(_batch, AnthropicBatches()), b'{"requests": [%b, %b]}' % (_LINE, _LINE)),
    (_form, _FORM + b"--b--\r\n"),
    (partial(_body, ""), _JSON),
    (partial(_body, "gzip"), gzip.compress(_JSON)),
    (partial(_body, "deflate"), zlib.compress(_JSON)),
    (partial(_body, "zstd"), zstandard.compress(_JSON)),
    (_policy, _POLICY),
    (_recordings, json.dumps({"messages": _MESSAGES, "tools": [{"type": "function"}]}).encode()),
    (_export, _EXPORT),
]


def seeds() -> list[bytes]:
    return [bytes([number, 2]) + data for number, (_, data) in enumerate(READERS)]


def run(data: bytes) -> None:
    if len(data) > 2:
        number, size, data = data[0] % len(READERS), data[1] + 1, data[2:]
        read, _ = READERS[number]
        whole = cut = "refused"
        with suppress(Refused, CoatcheckError):
            whole = read([data])
        with suppress(Refused, CoatcheckError):
            cut = read([data[at : at + size] for at in range(0, len(data), size)])
        assert whole in (None, "refused") or whole == cut, f"reader {number} depends on the chunks"
