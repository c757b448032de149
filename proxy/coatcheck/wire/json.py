"""JSON that keeps each number's spelling, so that `1.10` crosses the proxy as `1.10`."""

from decimal import Decimal
from typing import Any

import msgspec

Json = Any

loads = msgspec.json.Decoder(float_hook=Decimal).decode
dumps = msgspec.json.Encoder(decimal_format="number").encode
dumps_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


def objects(node: Json) -> list[dict[str, Json]]:
    """The objects in a list, and nothing for any other node."""
    return [item for item in node if type(item) is dict] if type(node) is list else []


def dig(node: Json, *keys: str) -> Json:
    for key in keys:
        node = node.get(key) if type(node) is dict else None
    return node
