"""Widens a client's JSON schema, so that the model may write a token where a sensitive value goes.

A schema does not say which fields are sensitive, so their names decide. A string is widened unless
its name rules that out, because an organisation's own kinds can look like anything. A number is
widened only on evidence: most numbers are counts and amounts.
"""

import re
from collections.abc import Callable
from typing import Any

from coatcheck.detect.lexicon import spaced, spaced_labels
from coatcheck.meter import tick

Schema = dict[str, Any]
IsLabel = Callable[[str], bool]  # whether a number under this key would be masked

_SHORTEST_TOKEN, _LONGEST_TOKEN = 14, 100  # the longest with a suffix and a hint
# The lexicon's topics that call for a token wherever they stand in a name or a description.
_TELLING = (
    "sensitive field",
    "card number",
    "security code",
    "pin",
    "account number",
    "password",
    "pesel",
    "nip",
    "regon",
)
_DATE_OR_CODE = re.compile(  # matches a schema's own `pattern`
    r"\^?(?:\\d|\[0-9\])(?:\{4\}-(?:\\d|\[0-9\])\{2\}|\{2\}:).*|\^\[(?:A-Z|a-z|A-Za-z)\]\{[23]\}\$"
)
_FORMATS_OF_VALUES = ("email", "idn-email", "phone", "tel", "iban", "password", "hostname", "ipv4", "ipv6")
_TEXT_LIMITS = ("pattern", "format", "minLength", "maxLength")
_DATA = ("enum", "const", "default", "examples")
_NUMBER_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
ALTERNATIVES = ("anyOf", "oneOf", "allOf")
_SAME_FIELD = (*ALTERNATIVES, "items", "prefixItems", "additionalProperties", "propertyNames", "then", "else")
_NAMED_FIELDS = ("properties", "$defs", "definitions", "patternProperties")


def widen(schema: Any, is_label: IsLabel = lambda name: False) -> Any:
    """A copy that forbids no token, or `schema` itself if it forbids none already."""
    return _widen(schema, "", schema, (), is_label)


def widen_dates(schema: Any) -> Any:
    """Where birth dates are masked, any date may be one. A description takes the place of `format`."""
    if isinstance(schema, list):
        return [widen_dates(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("format") != "date":
        return {key: value if key in _DATA else widen_dates(value) for key, value in schema.items()}
    kept = {key: value for key, value in schema.items() if key not in _TEXT_LIMITS}
    return kept | {"description": f"{schema.get('description', '')} (YYYY-MM-DD)".lstrip()}


def types(schema: Schema) -> set[str]:
    declared = schema.get("type")
    listed = declared if isinstance(declared, list) else [declared]
    return {name.lower() for name in listed if isinstance(name, str)}


def resolve(schema: Schema, root: Any) -> Any:
    """What a local `$ref` points to, or None."""
    reference = schema.get("$ref")
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    for key in reference.split("/")[1:]:
        root = root.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(root, dict) else None
    return root


def _widen(schema: Any, name: str, root: Any, following: tuple[str, ...], is_label: IsLabel) -> Any:
    if isinstance(schema, list):
        items = [_widen(item, name, root, following, is_label) for item in schema]
        return schema if all(new is old for new, old in zip(items, schema, strict=True)) else items
    if not isinstance(schema, dict):
        return schema
    tick()
    result = dict(_loosen(schema, name, is_label))
    for keyword in schema.keys() & _SAME_FIELD:
        result[keyword] = _widen(schema[keyword], name, root, following, is_label)
    for keyword in schema.keys() & _NAMED_FIELDS:
        if isinstance(fields := schema[keyword], dict):
            widened = {
                key: _widen(field, _name(key, name), root, following, is_label)
                for key, field in fields.items()
            }
            if any(widened[key] is not field for key, field in fields.items()):
                result[keyword] = widened
    for keyword in ("anyOf", "oneOf"):
        if keyword in schema and result[keyword] is not schema[keyword]:
            flat = _flattened(result[keyword])
            result[keyword] = schema[keyword] if flat == schema[keyword] else flat
    # A token may now fit several of the alternatives.
    if result.get("oneOf") is not schema.get("oneOf") and "anyOf" not in result:
        result = {"anyOf" if key == "oneOf" else key: value for key, value in result.items()}
    target = resolve(schema, root)
    if isinstance(target, dict) and "properties" not in target and len(following) < 3:
        # A shared definition may also serve a count, so this field gets a widened copy of its own.
        copy = _widen(target, name, root, (*following, schema["$ref"]), is_label)
        if copy is not target:
            return copy | {key: value for key, value in result.items() if key != "$ref"}
    same = len(result) == len(schema) and all(key in schema and schema[key] is result[key] for key in result)
    return schema if same else result


def _flattened(options: Any) -> list[Any]:
    """Alternatives, each once, with those of an option that is nothing but alternatives."""
    flat: list[Any] = []
    for option in options if isinstance(options, list) else [options]:
        nested = isinstance(option, dict) and option.keys() == {"anyOf"} and isinstance(option["anyOf"], list)
        flat += [each for each in (option["anyOf"] if nested else [option]) if each not in flat]
    return flat


def _name(key: str, parent: str) -> str:
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", key)).lower()
    generic = not words or spaced(words) in spaced_labels("generic field")
    return f"{parent} {words}".strip() if generic else words


def _mentions(text: str, *topics: str) -> bool:
    return any(map(spaced(text).__contains__, spaced_labels(*topics)))


def _is_harmless(name: str) -> bool:
    words = spaced(name)
    counted = " " in name and words.startswith(spaced_labels("harmless start"))
    return (counted or words.endswith(spaced_labels("harmless end"))) and not _mentions(
        name, "sensitive date"
    )


def _loosen(schema: Schema, name: str, is_label: IsLabel) -> Schema:
    declared = types(schema)
    numeric = bool(declared & {"integer", "number"})
    limits = {key for key in _TEXT_LIMITS if _forbids(key, schema.get(key))}
    if not (numeric or limits) or "enum" in schema or "const" in schema:
        return schema
    singular = re.sub(r"(?<=[^s])s$", "", name)
    labelled = is_label(name)
    if not labelled and _is_harmless(name):
        return schema
    about = (singular, str(schema.get("title", "")), str(schema.get("description", ""))[:80])
    sensitive = (
        labelled
        or any(_mentions(text, "sensitive date", *_TELLING) for text in about if text)
        or spaced((name if numeric else singular).removesuffix(" number")).endswith(
            spaced_labels("sensitive end")
        )
    )
    if numeric:
        least = schema.get("minimum")
        if not sensitive and not (isinstance(least, int) and least >= 10**8):
            return schema
        widened = {key: value for key, value in schema.items() if key not in {*limits, *_NUMBER_LIMITS}}
        as_list = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        if "string" in declared:
            return widened
        del widened["type"]
        # Gemini takes no list of types. Alternatives that are there already have types of their own.
        string = "STRING" if str(as_list[0]).isupper() else "string"  # as its own schemas spell types
        either = {"anyOf": [{"type": kind} for kind in (as_list[0], string, *as_list[1:])]}
        return widened if widened.keys() & ALTERNATIVES else either | widened
    if not sensitive and _holds_no_value(schema):
        return schema
    return {key: value for key, value in schema.items() if key not in limits}


def _forbids(keyword: str, limit: Any) -> bool:
    if keyword == "minLength":
        return isinstance(limit, int) and limit > _SHORTEST_TOKEN
    if keyword == "maxLength":
        return isinstance(limit, int) and limit < _LONGEST_TOKEN
    return limit is not None


def _holds_no_value(schema: Schema) -> bool:
    longest = schema.get("maxLength")
    if "format" in schema:
        return schema["format"] not in _FORMATS_OF_VALUES
    return (isinstance(longest, int) and longest < 6) or bool(
        _DATE_OR_CODE.fullmatch(str(schema.get("pattern")))
    )
