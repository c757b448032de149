"""Restores an argument to what the client's own schema declares, undoing `schemas.widen`."""

import json
import re
from typing import Any

from coatcheck.inbound.gate import spelling
from coatcheck.inbound.gate.arguments import Path
from coatcheck.inbound.gate.verdict import Stop
from coatcheck.inbound.schemas import resolve, types
from coatcheck.tokens import Value

Schema = dict[str, Any]


def literal(value: Value, schema: Any, path: Path) -> str:
    """The JSON for an argument that is one token and nothing else."""
    text = spelling.alone(value)
    options = [option for option in _at(schema, path) if types(option)]
    strings = [option for option in options if "string" in types(option)]
    numeric = any(types(option) & {"integer", "number"} for option in options)
    digits = re.sub(r"^\+|[\s()-]", "", text)
    if not re.fullmatch("[0-9]+", digits):
        digits = value.canonical.removeprefix("+")
    if (numeric and not strings) or (value.quote and (numeric or not options)):
        if not re.fullmatch("[0-9]+", digits):
            raise Stop(
                "type", f"This argument is a number, and {value.token} does not stand for one.", value.token
            )
        return digits.lstrip("0") or "0"
    # The same value without its spaces or country code may be the one that fits a pattern or a length.
    spellings = (
        (text, value.canonical, re.sub(r"[\s()-]", "", text), digits) if value.kind != "secret" else ()
    )
    fitting = (each for each in spellings if any(_fits(each, option) for option in strings))
    return json.dumps(next(fitting, text), ensure_ascii=False)


def _at(root: Any, path: Path) -> list[Schema]:
    options = _alternatives([root], root)
    for key in path:
        options = _alternatives([_child(option, key) for option in options], root)
    return options


def _child(schema: Schema, key: str | int) -> Any:
    if isinstance(key, int):
        first = schema.get("prefixItems", schema.get("items"))
        return first[key] if isinstance(first, list) and key < len(first) else schema.get("items")
    properties = schema.get("properties")
    return (
        properties[key]
        if isinstance(properties, dict) and key in properties
        else schema.get("additionalProperties")
    )


def _alternatives(pending: list[Any], root: Any) -> list[Schema]:
    found: dict[int, Schema] = {}
    while pending:
        schema = pending.pop()
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            pending.append(resolve(schema, root))
            for keyword in ("anyOf", "oneOf", "allOf"):
                pending += schema[keyword] if isinstance(schema.get(keyword), list) else []
    return list(found.values())


def _fits(text: str, schema: Schema) -> bool:
    shortest, longest, pattern = schema.get("minLength"), schema.get("maxLength"), schema.get("pattern")
    if (isinstance(shortest, int) and len(text) < shortest) or (
        isinstance(longest, int) and len(text) > longest
    ):
        return False
    if not isinstance(pattern, str):
        return True
    import re2  # the pattern is the client's, and `re` can take exponential time

    options = re2.Options()
    options.log_errors = False
    try:
        return bool(re2.search(pattern, text, options))
    except (re2.error, UnicodeError):
        return True
