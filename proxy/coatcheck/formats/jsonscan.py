"""JSON read one member at a time.

A whole-document parser would give no positions, fail on a result that the tool cut off, and hold
the interpreter for as long as it ran. Here the standard scanner sees one window at a time, and a
member that does not fit in a window is entered.
"""

import json
import re
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Any

from coatcheck.meter import tick

_WINDOW = 1 << 18
_MAX_DEPTH = 24
_GAP = re.compile(r"\s*,?\s*")
_COLON = re.compile(r"\s*:\s*")
_PLAIN_KEY = re.compile(r'"([^"\\]*+)"\s*:\s*')
_JOINT = re.compile(r'\}\s*+,?\s*+(\{\s*+"\w[^"\\]{0,50}")')
_DECODER = json.JSONDecoder(strict=False)
_scan = _DECODER.raw_decode
_BROKEN = (ValueError, RecursionError)


@dataclass
class Node:
    """An array or object. Members that were read whole are listed; `rest` is one that broke off."""

    start: int
    end: int = 0
    keys: list[str] | None = None  # None in an array
    starts: list[int] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    entered: dict[int, "Node"] = field(default_factory=dict)
    rest: "Node | None" = None
    closed: bool = False

    def value(self) -> Any:
        values = [*self.values, self.rest.value()] if self.rest else self.values
        return values if self.keys is None else dict(zip(self.keys, values, strict=False))

    def child(self, text: str, index: int) -> "Node":
        if index in self.entered:
            return self.entered[index]
        position = self.starts[index]
        if self.keys is not None:
            position = _key(text, position)[1]
        return scan(text, position)


def _key(text: str, position: int) -> tuple[str, int]:
    if plain := _PLAIN_KEY.match(text, position):
        return plain[1], plain.end()
    key, position = _scan(text, position)
    colon = _COLON.match(text, position)
    if not colon or not isinstance(key, str):
        raise ValueError
    return key, colon.end()


def _run(text: str, position: int, joint: re.Match[str]) -> tuple[list[int], list[Any]]:
    """Many objects in one call, by guessing that `joint` is what stands between them.

    A marker goes in at each guess. The guesses were right if every second value is a marker.
    The last start returned is that of the next object, which was not read.
    """
    *pieces, _ = text[position : position + _WINDOW].split(joint[0])
    try:
        values = _DECODER.decode("[" + f"}},0,{joint[1]}".join(pieces) + "}]")
    except _BROKEN:
        return [], []
    if len(values) != 2 * len(pieces) - 1 or any(marker != 0 for marker in values[1::2]):
        return [], []
    starts = accumulate([len(piece) + len(joint[0]) for piece in pieces], initial=position - len(joint[1]))
    return [position, *islice(starts, 1, None)], values[::2]


def scan(text: str, start: int, depth: int = 0, *, bare: bool = False) -> Node:
    """The container that opens at `start`. With `bare`, a run of values as in JSON Lines."""
    keys: list[str] | None = [] if text[start] == "{" and not bare else None
    node = Node(start, keys=keys)
    closer = "" if bare else "]" if keys is None else "}"
    gap: Any = _GAP.match
    position: int = gap(text, start + (not bare)).end()
    size, base, window, refill, retry = len(text), 0, "", 0, start + 2000
    while text[position : position + 1] != closer:
        tick()
        member = position
        try:
            if keys is not None:
                key, position = _key(text, position)
                keys.append(key)
            if position >= refill:
                base, window = position, text[position : position + _WINDOW]
                refill = base + _WINDOW // 2 if base + _WINDOW < size else size + 1
            try:
                value, end = _scan(window, position - base)
                end += base
            except _BROKEN:
                if text[position : position + 1] not in ("[", "{") or depth == _MAX_DEPTH:
                    value, end = _scan(text if text[position : position + 1] == '"' else "", position)
                else:
                    inner = node.entered[len(node.values)] = scan(text, position, depth + 1)
                    if not inner.closed:
                        node.rest, node.end = inner, inner.end
                        return node
                    value, end = inner.value(), inner.end
            if end == size and not bare and text[-1].isdigit():
                raise ValueError  # a number that the cut may have shortened
        except _BROKEN:
            node.end = member
            return node
        node.starts.append(member)
        node.values.append(value)
        position = gap(text, end).end()
        if keys is None and position > retry and (joint := _JOINT.match(text, end - 1)):
            while (run := _run(text, position, joint))[1]:
                tick()
                *starts, position = run[0]
                node.starts += starts
                node.values += run[1]
            retry = position + _WINDOW
    node.end, node.closed = position + len(closer), True
    return node
