"""The characters to write for a value, given the layers around its token."""

import html
import re
from collections.abc import Iterator
from urllib.parse import unquote

from coatcheck.inbound.gate import quoting
from coatcheck.inbound.gate.landing import Layers
from coatcheck.inbound.gate.marks import unescape
from coatcheck.inbound.gate.verdict import Context, Stop
from coatcheck.tokens import Value

_GUTTER = re.compile(r"^ *(\d+)(?:\t|→)", re.M)


def spell(value: Value, layers: Layers, context: Context) -> str:
    spellings = _spellings(value)
    if len(spellings) > 1 or any(
        layer.quoting and layer.quoting.special.search(value.text) for layer in layers
    ):
        for depth, layer in enumerate(layers):
            if layer.lead and (found := _as_found(value, spellings, layer.lead, context)) is not None:
                return _escape(value, _without_line_numbers(found), layers[:depth])
    quoted = [layer for layer in layers if layer.quoting]
    if len(spellings) > 1 and quoted and quoted[-1].quoting is quoting.JSON:
        return _escape(value, spellings[-2], tuple(quoted[:-1]))
    return _escape(value, _without_line_numbers(value.text), layers)


def alone(value: Value) -> str:
    """The value for an argument that is nothing else, out of any URL or HTML encoding that it arrived in."""
    if value.canonical in (unquote(value.text), html.unescape(value.text)):
        return value.canonical
    return _without_line_numbers(value.text)


def was_number(value: Value, layers: Layers, context: Context) -> bool:
    """Whether the quotes around this token are those that masking added to keep JSON valid."""
    if not value.quote:
        return False
    if layers and layers[-1].json_string:
        return True
    leads = (layer.lead[:-1] for layer in layers if layer.lead and layer.lead.endswith('"'))
    return any(_as_found(value, [value.source], lead, context) for lead in leads)


def _escape(value: Value, text: str, layers: Layers) -> str:
    for layer in reversed(layers):
        how = layer.quoting
        if how and how.special.search(text):
            if how.advice and not layer.in_file:
                advice = how.advice(text).replace("TOKEN", value.token)
                reason = f"Where {value.token} stands, its characters would change the meaning of {advice}."
                raise Stop("unsafe", reason, value.token)
            text = how.escape(text)
    return text


def _spellings(value: Value) -> list[str]:
    """The source, then the same with one level of JSON escapes fewer each time, down to the text."""
    found = [value.source]
    while found[-1] != value.text:
        plainer = _joined(unescape(found[-1]))
        if plainer == found[-1]:
            return [value.text]
        found.append(plainer)
    return found


def _joined(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _as_found(value: Value, spellings: list[str], lead: str, context: Context) -> str | None:
    """The spelling with which the value followed `lead` when it arrived. A result may wrap a file in JSON."""
    for before in _befores(value, context):
        for depth in range(3):
            if before.endswith(lead):
                return spellings[min(depth, len(spellings) - 1)]
            before = unescape(before)
    return None


def _befores(value: Value, context: Context) -> Iterator[str]:
    for text in (context.supplier(value), context.trusted()):
        at = -1
        for _ in range(50):
            if (at := text.find(value.source, at + 1)) < 0:
                break
            yield text[max(at - 300, 0) : at]


def _without_line_numbers(text: str) -> str:
    """A value of several lines that was read with `cat -n` holds the numbers, which the file does not."""
    if "\n" not in text:
        return text
    numbers = [int(number) for number in _GUTTER.findall(text) if len(number) < 10]
    lines = text.rstrip("\n").count("\n")
    if len(numbers) >= max(lines, 2) and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
        return _GUTTER.sub("", text)
    return text
