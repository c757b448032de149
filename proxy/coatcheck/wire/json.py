"""JSON that keeps each number's spelling, so that `1.10` crosses the proxy as `1.10`."""

import re
from codecs import BOM_UTF8
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

from coatcheck.errors import Refused
from coatcheck.meter import tick

Json = Any
MAX_ITEMS = 2_000_000
_WINDOW = 1 << 17


class Fractional(Decimal):
    """Decimals are slow to read and write. msgspec would do a million in one call, which stops every thread.
    It does not know this class, so it calls the hooks below, and Python can switch threads there."""

    __slots__ = ()


def _read(text: str) -> Fractional:
    return Fractional(text)


def _write(number: Fractional) -> msgspec.Raw:
    return msgspec.Raw(Decimal.__str__(number))  # unlike `str`, it refuses any other unknown type


_decode = msgspec.json.Decoder(float_hook=_read).decode
dumps = msgspec.json.Encoder(decimal_format="number", enc_hook=_write).encode
dumps_sorted = msgspec.json.Encoder(decimal_format="number", enc_hook=_write, order="sorted").encode

# Matching escaped backslashes and whole pairs keeps them from being read as halves.
_SURROGATES = re.compile(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}")
_CONSTANTS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|Infinity|-?NaN')
_AS_JSON = {"Infinity": "1e999", "NaN": "null", "-NaN": "null"}  # parsers read 1e999 as infinity
_FIRST_HALF = re.compile(r'(?i)(?<!\\)((?:\\\\)*)(\\ud[89ab]..)"')
_SECOND_HALF = re.compile(r'(?i)(?<=")(?<!\\")(?=\\ud[c-f])')


def loads(text: bytes | str) -> Json:
    """Raises DecodeError, a ValueError. Text cut by UTF-16 length ends in half an emoji, which UTF-8
    cannot hold, so that becomes U+FFFD."""
    try:
        try:
            return _decode(text)
        except msgspec.DecodeError:
            return _decode(without_halves(text.encode() if isinstance(text, str) else text))
    except InvalidOperation:
        raise msgspec.DecodeError("A number's exponent is out of range") from None


def load_body(body: bytes) -> Json:
    if len(body) > MAX_ITEMS and _has_too_many_items(body):
        raise Refused("request_too_large", f"The JSON holds more than {MAX_ITEMS:,} items. Send less.", 413)
    return loads(body.removeprefix(BOM_UTF8))


def _has_too_many_items(body: bytes) -> bool:
    """Parsing cannot be paused, and an item of two bytes can take a hundred. So they are counted first,
    by the commas and opening brackets outside strings."""
    items, in_string, rest = 0, 0, b""
    for start in range(0, len(body), _WINDOW):
        tick()
        text = (rest + body[start : start + _WINDOW]).replace(b"\\\\", b"").replace(b'\\"', b"")
        pieces, rest = text.split(b'"'), b"\\" * text.endswith(b"\\")
        items += sum(map(b"".join(pieces[in_string::2]).count, b",[{"))
        in_string = (in_string + len(pieces) - 1) % 2
        if items > MAX_ITEMS:
            return True
    return False


def without_halves(text: bytes) -> bytes:
    return _SURROGATES.sub(lambda match: match[1] or rb"\ufffd", text)


def without_constants(text: str) -> str:
    """Servers written in Python spell a log probability `-Infinity` or `NaN`, which is not JSON."""
    if "Infinity" not in text and "NaN" not in text:
        return text
    return _CONSTANTS.sub(lambda match: _AS_JSON.get(match[0], match[0]), text)


class Halves:
    """Rejoins the surrogate pairs that a stream cuts between two events. Other halves become U+FFFD."""

    def __init__(self) -> None:
        self._waiting: list[str] = []

    def join(self, data: str) -> str:
        data = _SECOND_HALF.sub(lambda _: self._waiting.pop(0) if self._waiting else "", data)
        self._waiting += (half for _, half in _FIRST_HALF.findall(data))
        return without_halves(_FIRST_HALF.sub(r'\1"', data).encode()).decode()


def objects(node: Json) -> list[dict[str, Json]]:
    """The objects in a list, and nothing for any other node."""
    return [item for item in node if type(item) is dict] if type(node) is list else []


def dig(node: Json, *keys: str) -> Json:
    for key in keys:
        node = node.get(key) if type(node) is dict else None
    return node
