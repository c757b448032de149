"""Reading a request's body, within a limit that also holds after decompression."""

import asyncio
import gzip
import io
import zlib

import msgspec
import zstandard
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from coatcheck.errors import Refused
from coatcheck.wire.json import Json, loads

MAX_BYTES = 64 << 20


def _too_large() -> Refused:
    return Refused("request_too_large", f"The request body is larger than {MAX_BYTES >> 20} MB.", 413)


async def read(receive: Receive, headers: dict[str, str]) -> bytes:
    if int(headers.get("content-length") or 0) > MAX_BYTES:
        raise _too_large()
    chunks, size, more = [], 0, True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if size > MAX_BYTES:
            raise _too_large()
        more = message.get("more_body", False)
    encoding = headers.get("content-encoding", "identity").strip().lower()
    body = b"".join(chunks)
    return body if encoding == "identity" else await asyncio.to_thread(decompress, body, encoding)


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
        parsed = loads(body.removeprefix(b"\xef\xbb\xbf"))
    except msgspec.DecodeError as error:  # it names a byte offset, and quotes nothing
        raise Refused("invalid_json", f"The request body is not valid JSON. {error}.") from None
    except UnicodeDecodeError:
        raise Refused("invalid_json", "The request body is not valid UTF-8.") from None
    except RecursionError:
        raise Refused("too_deep", "The request is nested too deeply.") from None
    if not isinstance(parsed, dict):
        raise Refused("invalid_json", "The request body must be a JSON object.")
    return parsed
