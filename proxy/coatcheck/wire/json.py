"""JSON that keeps each number's spelling, so that `1.10` crosses the proxy as `1.10`."""

import re
from decimal import Decimal
from typing import Any

import msgspec

Json = Any

loads = msgspec.json.Decoder(float_hook=Decimal).decode
dumps = msgspec.json.Encoder(decimal_format="number").encode
dumps_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode

# Matching escaped backslashes and whole pairs keeps them from being read as halves.
_SURROGATES = re.compile(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}")
_FIRST_HALF = re.compile(r'(?i)(?<!\\)((?:\\\\)*)(\\ud[89ab]..)"')
_SECOND_HALF = re.compile(r'(?i)(?<=")(?<!\\")(?=\\ud[c-f])')


def load_body(body: bytes) -> Json:
    """A client that cuts text by UTF-16 length leaves half an emoji, which becomes U+FFFD."""
    try:
        return loads(body)
    except msgspec.DecodeError:
        body = body.removeprefix(b"\xef\xbb\xbf")
        return loads(_SURROGATES.sub(lambda match: match[1] or rb"\ufffd", body))


class Halves:
    """Rejoins the surrogate pairs that a stream cuts between two events."""

    def __init__(self) -> None:
        self._waiting: list[str] = []

    def join(self, data: str) -> str:
        data = _SECOND_HALF.sub(lambda _: self._waiting.pop(0) if self._waiting else "", data)
        self._waiting += (half for _, half in _FIRST_HALF.findall(data))
        return _FIRST_HALF.sub(r'\1"', data)


def objects(node: Json) -> list[dict[str, Json]]:
    """The objects in a list, and nothing for any other node."""
    return [item for item in node if type(item) is dict] if type(node) is list else []


def dig(node: Json, *keys: str) -> Json:
    for key in keys:
        node = node.get(key) if type(node) is dict else None
    return node
