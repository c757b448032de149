"""Text as lines, or as parts when its lines are too long to be of use."""

from collections.abc import Iterator
from itertools import accumulate

from coatcheck.inbound.slices.cutting import cut
from coatcheck.inbound.slices.document import Document
from coatcheck.inbound.slices.table import Table

_BLOCK = 1 << 18
_PART = 2000


def blocks(text: str) -> Iterator[tuple[int, str]]:
    """Runs of whole lines with their offsets, short enough that other threads get their turn."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK) + 1 or len(text)
        yield start, text[start:end]
        start = end


def split_lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for _, block in blocks(text) for line in _split(block)]


def _split(block: str) -> list[str]:
    return block.removesuffix("\n").split("\n")


def line_table(text: str) -> Table:
    lines = split_lines(text)
    return Table(len(lines), {"n": lambda: range(len(lines)), "line": lambda: lines}, {"text": lambda: lines})


def read_lines(text: str) -> Document:
    starts: list[int] = []
    for offset, block in blocks(text):
        starts += accumulate([len(line) + 1 for line in _split(block)[:-1]], initial=offset)
    document = Document(text, "line", starts or [0], tables={"data": lambda: line_table(text)})
    if len(text) > 2 * _PART * len(document):
        document.unit = "part"
        document.starts = [cut(text, position) if position else 0 for position in range(0, len(text), _PART)]
        parts = range(len(document))
        table = Table(len(parts), {"n": lambda: parts, "line": lambda: [document.item(n) for n in parts]})
        document.tables["data"] = lambda: table
    return document
