"""Reading a request's body, within a limit that also holds after decompression."""

import asyncio
import gzip
import io
import re
import zlib
from collections.abc import Callable

import msgspec
import zstandard
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from coatcheck.errors import Refused
from coatcheck.meter import tick
from coatcheck.scheduler import LONG, Work
from coatcheck.wire.json import Json, load_body
from coatcheck.wire.walk import MAX_DEPTH

MAX_BYTES = 64 << 20
MAX_IN_FLIGHT_BYTES = 512 << 20  # each body costs several times its size in memory
UPLOAD_SECONDS = 300
_NEXT_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])')
_MOST_BRACKETS = 200_000  # in a body that is too deep to parse


def _too_large() -> Refused:
    return Refused("request_too_large", f"The request body is larger than {MAX_BYTES >> 20} MB.", 413)


async def read(receive: Receive, headers: dict[str, str], hold: Callable[[int], None], work: Work) -> bytes:
    """`hold` is told the size so far, and may refuse it."""
    if int(headers.get("content-length") or 0) > MAX_BYTES:
        raise _too_large()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            body = await _receive(receive, hold)
    except TimeoutError:
        raise Refused("slow_request", f"The request body took over {UPLOAD_SECONDS} seconds.", 408) from None
    if (encoding := headers.get("content-encoding", "identity").strip().lower()) != "identity":
        body = await work.compute(LONG, decompress, body, encoding)
        hold(len(body))
    return body


async def _receive(receive: Receive, hold: Callable[[int], None]) -> bytes:
    chunks, size, more = [], 0, True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if size > MAX_BYTES:
            raise _too_large()
        hold(size)
        more = message.get("more_body", False)
    return b"".join(chunks)


def decompress(body: bytes, encoding: str) -> bytes:
    try:
        if encoding == "gzip":
            plain = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
        elif encoding == "deflate":
            plain = zlib.decompressobj().decompress(body, MAX_BYTES + 1)
        elif encoding == "zstd":
            plain = (
                zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True).read(MAX_BYTES + 1)
            )
        else:
            raise Refused("unknown_encoding", "The Content-Encoding must be gzip, deflate or zstd.", 415)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError):
        raise Refused("corrupt_body", f"The request body is not valid {encoding} data.") from None
    if len(plain) > MAX_BYTES:
        raise _too_large()
    return plain


def parse(body: bytes) -> dict[str, Json]:
    try:
        parsed = load_body(body)
    except msgspec.DecodeError as error:  # it names a byte offset, and quotes nothing
        raise Refused("invalid_json", f"The request body is not valid JSON. {error}.") from None
    except UnicodeDecodeError:
        raise Refused("invalid_json", "The request body is not valid UTF-8.") from None
    except RecursionError:
        return parse(_pruned(body))
    if not isinstance(parsed, dict):
        raise Refused("invalid_json", "The request body must be a JSON object.")
    return parsed


def _pruned(body: bytes) -> bytes:
    """`body` without what lies far past `MAX_DEPTH`, which the masker would withhold in any case."""
    kept, start, at, depth = [], 0, 0, 0
    for _ in range(_MOST_BRACKETS):
        tick()
        if not (bracket := _NEXT_BRACKET.match(body, at)):
            break
        at, opens = bracket.end(), bracket[1] in b"[{"
        depth += 1 if opens else -1
        if opens and depth == 2 * MAX_DEPTH:
            kept.append(body[start:at])
        elif not opens and depth == 2 * MAX_DEPTH - 1:
            start = at - 1
    if depth or not kept:
        raise Refused("too_deep", "The request is nested too deeply.")
    return b"".join([*kept, body[start:]])
