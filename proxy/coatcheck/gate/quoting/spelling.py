"""The characters to write for a value, given the layers around its token."""

import json
import re
from pathlib import PureWindowsPath

from coatcheck.detect.reading import storable
from coatcheck.gate.placeholders import unescape
from coatcheck.gate.quoting import escapes, forms
from coatcheck.gate.quoting.layers import Layer, Layers
from coatcheck.gate.syntax.languages import sniff
from coatcheck.gate.verdict import CallRefused, Context
from coatcheck.tokens import Value

_OCCURRENCES = 50
_GUTTER = re.compile(r"^ *L?(\d+)(?:[\t→:]| ?\|)", re.M)
_SPACED_GUTTER = re.compile(r"^(?:L?\d+:|\d+\|| *\d+ \|) ", re.M)


def spell(value: Value, layers: Layers, context: Context) -> str:
    place = next((layer for layer in reversed(layers) if layer.file), None)
    if place and not place.lead and "\\u" in value.source and _read_as_it_is(value, place, context):
        return _escape(value, value.source, layers[: layers.index(place)])
    if place and value.source != value.text and _spellings(value)[0] != value.source:
        copied = bool(place.lead) and _found_after(place.lead or "", value, context) is not None
        if (worn := forms.dressed(value, place, copied)) is not None:
            return _escape(value, worn, layers[: layers.index(place)])
    elif (
        place and (anew := forms.for_new_place(value, place)) != value.text and _moved(value, place, context)
    ):
        return _escape(value, anew, layers)
    spellings = _spellings(value)
    quoted = tuple(layer for layer in layers if layer.quoting)
    if len(spellings) > 1 or any(each.quoting and each.quoting.special.search(value.text) for each in quoted):
        for index, layer in enumerate(layers):
            if layer.lead and (wrapped := _found_after(layer.lead, value, context)) is not None:
                if '"' not in layer.lead:  # then the lead reads the same however often it is wrapped
                    strings = sum(inner.quoting is escapes.JSON for inner in layers[index:])
                    wrapped = max(len(spellings) - 1 - strings, 0)
                found = spellings[min(wrapped, len(spellings) - 1)]
                return _escape(value, _unnumbered(value, found), layers[:index])
    if len(spellings) > 1 and quoted and quoted[-1].quoting is escapes.JSON:
        return _escape(value, spellings[-2], quoted[:-1])
    return _escape(value, _unnumbered(value, value.text), layers)


def _read_as_it_is(value: Value, place: Layer, context: Context) -> bool:
    """Whether the value came from this very file, and with no JSON around it whose escapes it might have."""
    name = PureWindowsPath(place.path).name  # which takes either slash
    return bool(name) and name in context.source(value) and sniff(context.supplier(value)) != "json"


def _moved(value: Value, place: Layer, context: Context) -> bool:
    """Whether the value is known to have arrived in another place than this."""
    if place.lead:
        arrived = value.source in context.supplier(value) or value.source in context.trusted()
        return arrived and _found_after(place.lead, value, context) is None
    return any(_found_after(sign, value, context) is not None for sign in "=/>")


def was_number(value: Value, layers: Layers, context: Context) -> bool:
    """Whether the quotes around this token are those that masking added to keep JSON valid."""
    if not value.quote:
        return False
    if layers and layers[-1].json_string:
        return True
    leads = (layer.lead[:-1] for layer in layers if layer.lead and layer.lead.endswith('"'))
    return any(_found_after(lead, value, context) is not None for lead in leads)


def _found_after(lead: str, value: Value, context: Context) -> int | None:
    """If the value followed `lead` when it arrived, how many JSON strings were wrapped around the two."""
    least = None
    for text in (context.supplier(value), context.trusted()):
        at = -1
        for _ in range(_OCCURRENCES):
            if (at := text.find(value.source, at + 1)) < 0:
                break
            before = text[max(at - 300, 0) : at]
            for wrapped in range(3 if least is None else least):
                if before.endswith(lead):
                    least = wrapped
                    break
                before = unescape(before)
    return least


def alone(value: Value) -> str:
    """The value for an argument that is nothing else, out of any URL or HTML encoding that it arrived in."""
    return _unnumbered(value, forms.decoded(value))


def as_json(value: Value, text: str) -> str:
    """`text` as a JSON string. Half a surrogate pair is U+FFFD in a value, but JSON can spell it."""
    if "\ufffd" in text and text == value.text and len(spellings := _spellings(value)) > 1:
        return json.dumps(unescape(spellings[-2]))
    return f'"{escapes.json_escape(text)}"'


def _escape(value: Value, text: str, layers: Layers) -> str:
    for layer in reversed(layers):
        how = layer.quoting
        if how and how.special.search(text):
            if how.advice and not layer.in_file:
                advice = how.advice(text).replace("TOKEN", value.token)
                reason = f"Where {value.token} stands, its characters would change the meaning of {advice}."
                raise CallRefused("unsafe", reason, value.token)
            text = how.escape(text)
    return text


def _spellings(value: Value) -> list[str]:
    """The source, then the same with one level of JSON escapes fewer each time, down to the text."""
    found = [value.source]
    while found[-1] != value.text:
        plainer = storable(unescape(found[-1]))
        if plainer == found[-1]:
            return [value.text]
        found.append(plainer)
    return found


def _unnumbered(value: Value, text: str) -> str:
    """A value of several lines that was read with `cat -n` holds the numbers, which the file does not."""
    if "\n" not in text:
        return text
    numbers = [int(number) for number in _GUTTER.findall(text) if len(number) < 10]
    # A document can be a table whose own first column counts, from 1 or over a single row.
    least = max(text.rstrip("\n").count("\n"), 2 if value.kind == "confidential" else 1)
    if len(numbers) < least or (numbers[0] < 2 and not _GUTTER.match(text)):
        return text
    if numbers == list(range(numbers[0], numbers[0] + len(numbers))):
        bare, count = _SPACED_GUTTER.subn("", text)
        return bare if count == len(numbers) else _GUTTER.sub("", text)
    return text
