"""Puts new values into real text, and leaves its form as it was: JSON gains fields, and lines gain words."""

import json
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from string import ascii_lowercase

from benchmarks.speed.bodies import Json

_PHRASES = {
    "card": ("Paid with card {}.", "(Visa {})", "card_number={};"),
    "email": ("Write to {} today.", "<{}>", "(from: {})"),
    "phone": ("Call me on {}, please.", "(phone: {})", "Tel. {};"),
    "ref": ("(ref {})",),
}
_LINE_END = re.compile(r"(?<=\S)(?=\r?\n)|\Z")


def _objects(node: object) -> Iterator[Json]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _objects(child)


def _word() -> str:
    return "".join(random.choices(ascii_lowercase, k=6))


def renew_lines(text: str) -> str:
    """A random word ends each line."""
    return _LINE_END.sub(lambda _: f" {_word()}", text)


def renew_strings(arguments: str) -> str:
    """A random word ends each string that is a field's value."""
    root = json.loads(arguments)
    for node in _objects(root):
        node |= {key: f"{value} {_word()}" for key, value in node.items() if isinstance(value, str)}
    return json.dumps(root, ensure_ascii=False)


def plant(text: str, *fields: tuple[str, str], note: str = "") -> str:
    """`text` with each kind's value somewhere in it, and a random word, so that no two texts are equal.
    A `note` has a field or the last line to itself, so no proxy drops it with a line of noise."""
    fields = ("ref", _word()), *fields
    with suppress(ValueError):
        if objects := list(_objects(root := json.loads(text))):
            for number, (kind, value) in enumerate([*fields, *[("note", note)] * bool(note)]):
                chosen = random.choice(objects)
                chosen[f"{kind}_{number}" if kind in chosen else kind] = value
            return json.dumps(root, ensure_ascii=False, indent=2 if "\n" in text else None)
    pieces = _LINE_END.split(text)
    for kind, value in fields:
        pieces[random.randrange(len(pieces) - 1)] += " " + random.choice(_PHRASES[kind]).format(value)
    return "".join(pieces) + (note and f"\n{note}")
