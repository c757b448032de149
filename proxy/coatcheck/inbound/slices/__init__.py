"""Describes a result that became a handle, and answers the model's calls to read it.

Everything here is a pure function of masked text, so no query can spell out a real value.
"""

import re
from typing import Any

from coatcheck.inbound.slices import description
from coatcheck.inbound.slices.paging import page, search
from coatcheck.inbound.slices.query import select
from coatcheck.inbound.slices.reading import read

__all__ = ["DESCRIPTION", "NAME", "PARAMETERS", "answer", "describe", "is_source"]

NAME = "fetch_slice"
DESCRIPTION = (
    "Read a result shown as [Handle w-…]. Give start/end (from 0, end excluded), "
    "search (plain text) or sql (SQLite SELECT on table data)."
)
PARAMETERS: dict[str, Any] = {
    "type": "object",
    "properties": {
        "handle": {"type": "string"},
        "start": {"type": "integer"},
        "end": {"type": "integer"},
        "search": {"type": "string"},
        "sql": {"type": "string"},
    },
    "required": ["handle"],
}


def is_source(text: str) -> bool:
    return len(re.findall(r"(?m)^ *\d+[\t→]", text[:4000])) > 20


def describe(handle: str, text: str, tool: str = NAME) -> str:
    return description.describe(handle, text, tool)


def answer(text: str, arguments: dict[str, Any]) -> str:
    try:
        start, end = (int(arguments[key]) if arguments.get(key) else None for key in ("start", "end"))
    except (TypeError, ValueError, OverflowError):
        return "[start and end must be whole numbers, such as start=0, end=20.]"
    document = read(text)
    if sql := arguments.get("sql"):
        return select(document, str(sql), start, end)
    if needle := arguments.get("search"):
        return search(document, str(needle), start, end)
    return page(document, start, end)
