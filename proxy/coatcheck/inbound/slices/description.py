"""What the model reads in place of a result."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from coatcheck.estimate import estimate_tokens
from coatcheck.inbound.slices.cutting import clip, shorten
from coatcheck.inbound.slices.query import spell
from coatcheck.inbound.slices.reading import read
from coatcheck.inbound.slices.table import compact


def _summary(values: Sequence[Any]) -> str:
    present = [value for value in values if value is not None]
    if present and all(type(value) in (int, float) for value in present):
        return f" {min(present)}..{max(present)}"
    if present and all(type(value) is str for value in present) and len(counts := Counter(present)) < 5:
        return " " + ", ".join(f"{clip(compact(value), 30)}×{n}" for value, n in counts.most_common())
    return ""


def describe(handle: str, text: str, tool: str) -> str:
    document = read(text)
    table = document.tables["data"]()
    fields = "; ".join(spell(name) + _summary(table.column(name)) for name in table.fields[:40])
    return (
        f"[Handle {handle}: {len(document)} {document.unit}s, about {estimate_tokens(text)} tokens. "
        f"Read with {tool}: start/end, search, or sql on table data.]\n"
        f"Columns: {shorten(fields, 90)}\nFirst: {shorten(document.item(0).strip(), 60)}"
    )
