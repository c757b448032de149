"""Cache marks. Clients move them on every turn, so they are no part of a turn's identity.

They are lifted out of the client's turn, and set again on the turn that the provider gets. That
turn may differ in shape, so a mark remembers each step down to its block by id, else by position.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from coatcheck.wire.json import Json, objects

KEYS = ("cache_control", "prompt_cache_breakpoint")
LAST = 1 << 30
CACHEABLE_BYTES = 4096  # providers cache no less than about a thousand tokens
_NESTS = ("content", "output")
_DEPTH = 3  # a message, its block, and a block of a result
_IDS = ("tool_use_id", "tool_call_id", "call_id", "id", "name")
_UNMARKABLE = ("thinking", "redacted_thinking", "reasoning", "fallback", "mcp_tool_listing")
_SETTING = re.compile(r"[a-z_]{1,16}|\d{1,2}[mh]|None")

Step = tuple[str | None, int]


@dataclass(slots=True)
class Mark:
    path: tuple[Step, ...]
    fields: dict[str, Json]


def lift(nodes: list[Json], path: tuple[Step, ...] = ()) -> list[Mark]:
    found: list[Mark] = []
    for node, step in _steps(nodes):
        here = (*path, step)
        if fields := {key: node.pop(key) for key in KEYS if key in node and _is_plain(node[key])}:
            found.append(Mark(here, fields))
        for nest in _NESTS:
            if type(node.get(nest)) is list and len(here) < _DEPTH:
                found += lift(node[nest], here)
    return found


def keep_places(marks: list[Mark], depth: int, before: list[Json], after: list[Json]) -> None:
    """The nodes at `depth` were reordered. A mark says where a prefix ends, so it stays in its position."""
    old, new = ([step for node, step in _steps(nodes) if takes_mark(node)] for nodes in (before, after))
    heirs = {step: heir for step, heir in zip(old, new, strict=True) if step != heir}
    for mark in marks:
        if len(mark.path) > depth and (heir := heirs.get(mark.path[depth])):
            mark.path = (*mark.path[:depth], heir, *[(None, LAST) for _ in mark.path[depth + 1 :]])


def takes_mark(node: dict[str, Json]) -> bool:
    return not (node.get("type") in _UNMARKABLE or node.get("defer_loading") or node.get("text") == "")


def held(nodes: list[Json], depth: int = _DEPTH) -> bool:
    """Whether there is a mark to lift. Few turns have one, and this is quicker than naming every block."""
    for node in nodes:
        if type(node) is dict:
            if not node.keys().isdisjoint(KEYS):
                return True
            inner = node.get("content") or node.get("output")
            if type(inner) is list and depth > 1 and held(inner, depth - 1):
                return True
    return False


def place(nodes: list[Json], mark: Mark, part_type: str) -> None:
    node: dict[str, Json] = {}
    for depth, (name, index) in enumerate(mark.path):
        if depth:
            nest = next((nest for nest in _NESTS if node.get(nest)), None)
            if nest is None:
                break
            if isinstance(node[nest], str):
                node[nest] = [{"type": part_type, "text": node[nest]}]
            if type(nodes := node[nest]) is not list:
                return
        if isinstance(nodes[0], str):
            nodes[0] = {"type": part_type, "text": nodes[0]}
        markable = [node for node in objects(nodes) if node.get("type") not in _UNMARKABLE]
        if index == LAST:  # a mark that the proxy added
            markable = list(filter(takes_mark, markable))
        named = [node for node in markable if _id(node) == name and index != LAST]
        if not markable:
            return
        node = named[0 if name else min(index, len(named) - 1)] if named else markable[-1]
    node.update(mark.fields)


def _steps(nodes: list[Json]) -> Iterator[tuple[dict[str, Json], Step]]:
    unnamed = 0
    for node in objects(nodes):
        name = _id(node)
        yield node, (name, unnamed)
        unnamed += name is None and node.get("type") not in _UNMARKABLE


def _is_plain(mark: Json) -> bool:
    """A mark that is taken out of its turn is not masked, so one that could hold a value stays in."""
    words = (str(word) for pair in mark.items() for word in pair) if type(mark) is dict else [str(mark)]
    return all(map(_SETTING.fullmatch, words))


def _id(node: dict[str, Json]) -> str | None:
    for key in _IDS:
        if key in node:
            return str(node[key])
    function = node.get("function")
    return str(function.get("name")) if type(function) is dict else None
