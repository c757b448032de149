"""Syntax trees, from tree-sitter. Most calls need none, so the grammars load on first use."""

import re
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from coatcheck.meter import tick

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# The bash grammar crashes on some characters beyond ASCII, and takes these controls for blanks.
_NOT_PLAIN = re.compile(r"[^\t\n -~]")
_SECONDS, _SECONDS_A_CHARACTER = 0.5, 2e-6  # some texts take quadratic time
_CHUNK = 4096


@cache
def _language(name: str) -> "Language":
    from tree_sitter import Language

    return Language(import_module(f"tree_sitter_{name}").language())


def parse(name: str, text: str) -> "Node | None":
    """The root, or None if parsing takes too long. The grammar sees a letter in the place of each
    unusual character, so a node's byte offsets are offsets into `text`."""
    from tree_sitter import Parser

    source = _NOT_PLAIN.sub("x", text).encode()
    deadline = time.thread_time() + _SECONDS + _SECONDS_A_CHARACTER * len(source)

    stops: list[BaseException] = []  # which must not be raised through the parser

    def should_stop(*_: object) -> bool:
        try:
            tick()
        except BaseException as stop:
            stops.append(stop)
        return bool(stops) or time.thread_time() > deadline

    with suppress(ValueError):
        tree = Parser(_language(name)).parse(
            lambda at, _: source[at : at + _CHUNK], progress_callback=should_stop
        )
        if not stops:
            return tree.root_node
    if stops:
        raise stops.pop()
    return None
