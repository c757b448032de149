"""The gate's stages, in order: denied tools, finding tokens, the guard, and restoring.

Restoring edits the model's own text in place, so that everything but the tokens keeps its spelling.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from coatcheck.formats.tight import COLUMNS, ROWS, ROWS_KEY
from coatcheck.gate import placeholders
from coatcheck.gate.destinations.calls import Destinations
from coatcheck.gate.destinations.guard import Guard
from coatcheck.gate.find import Finder, Found, readable
from coatcheck.gate.placeholders import PLACEHOLDER
from coatcheck.gate.quoting import declared, escapes, spelling
from coatcheck.gate.quoting.layers import Layer, Layers, layers_around
from coatcheck.gate.syntax import arguments, languages, script
from coatcheck.gate.syntax.arguments import Argument, Invocation
from coatcheck.gate.syntax.roles import Roles
from coatcheck.gate.verdict import CallRefused, Context, Refusal, Release, Restored, unreadable
from coatcheck.meter import tick
from coatcheck.policy import Policy
from coatcheck.wire.call import Call

_REDACTION = re.compile(r"\[redacted (\w+)\](?: #\d+)?")
_OPENING_QUOTE = re.compile(r'\\{0,15}"\Z')


@dataclass(slots=True)
class _Occurrence:
    """One token in a call."""

    string: Argument  # as the model wrote it
    found: Found
    argument: str = ""
    layers: Layers = ()


def judge(call: Call, policy: Policy, context: Context) -> Release | Refusal:
    try:
        if policy.tools and not call.structured:
            _check_tools(call, policy)
        if "[redacted " in call.arguments:
            _check_redactions(call, policy)
        if ROWS_KEY.search(call.arguments) and context.tightened():
            reason = (
                f"{COLUMNS} and {ROWS} only shorten a result for you. The real data is a list of objects, "
                "one for each row, with the columns as keys. Write it, or refer to it, in that form."
            )
            raise CallRefused("handle", reason)
        finder = Finder(policy, context)
        if not finder.suspects(readable(call.arguments)):
            return Release(call.arguments)
        return _restore(call, policy, context, finder)
    except CallRefused as refused:
        return refused.refusal
    except RecursionError:
        return CallRefused(
            "limit", "Its arguments are nested too deeply to be checked. Simplify them."
        ).refusal


def _check_tools(call: Call, policy: Policy) -> None:
    inner = sorted(script.named_tools(call.arguments)) if script.is_script(call) else []
    for name in (call.name, *inner):
        if policy.tool(name).deny:
            raise CallRefused(
                "denied", f"Policy forbids the tool {name}. Do not work around this: tell the user."
            )
    if script.is_script(call) and any(tool.deny or tool.once for tool in policy.tools.values()):
        parsed = script.Script(call.arguments)
        if parsed.dynamic:
            raise CallRefused(
                "denied", "Policy limits some tools, so a script must call each one as tools.NAME(…)."
            )
        if not parsed.plain and (once := [name for name in inner if policy.tool(name).once]):
            reason = f"{once[0]} may run only once. Call it with constant arguments, in a script of its own."
            raise CallRefused("denied", reason)


def _check_redactions(call: Call, policy: Policy) -> None:
    """A redaction has no way back, so writing one over the value that it hid would lose that value."""
    roles = Roles(policy.restore, call.name)
    writes = roles.is_local or "shell" in roles.tool
    for match in _REDACTION.finditer(call.arguments):
        kind = policy.kinds.get(match[1])
        before = call.arguments[max(match.start() - 24, 0) : match.start()]
        after = call.arguments[match.end() : match.end() + 1]
        hid_a_value = (kind and kind.action in ("redact", "block")) or "COATCHECK_KEY" in before
        if hid_a_value and (writes or script.is_script(call) or before[-1:] == after == '"'):
            reason = (
                f"{match[0]} stands for a value that cannot be restored. Leave that line or argument alone."
            )
            raise CallRefused("redacted", reason)


def _restore(call: Call, policy: Policy, context: Context, finder: Finder) -> Release:
    occurrences: dict[str, _Occurrence] = {}
    templates = [_with_placeholders(string, finder, occurrences) for string in _strings(call, finder)]
    if not occurrences:
        return Release(call.arguments)
    tool = "response" if call.structured else call.name
    guard = Guard(
        policy, context, call.arguments, (occurrence.found.value for occurrence in occurrences.values())
    )
    real = {placeholder: occurrence.found.value.text for placeholder, occurrence in occurrences.items()}
    for name, group in _groups(call, tool, templates, policy):
        to = Destinations(policy, real, context.schema)
        read = []
        for invocation in group:
            roles = Roles(policy.restore, invocation.tool)
            read.append((invocation, pieces := languages.of_arguments(invocation, roles)))
            to.add(invocation, roles, pieces)
        for invocation, pieces in read:
            for placeholder, argument, layers in _placeholders_in(pieces):
                tick()
                occurrence = occurrences[placeholder]
                occurrence.layers = layers
                occurrence.argument = argument.name if name == invocation.tool else ""
                guard.check(occurrence.found.value, name, occurrence.argument, to, placeholder)
                if name != tool:
                    occurrence.argument = f"{name}.{occurrence.argument}".rstrip(".")
    restored = dict.fromkeys(
        Restored(occurrence.found.value, occurrence.argument) for occurrence in occurrences.values()
    )
    return Release(
        _splice(call.arguments, _edits(call, tool, list(occurrences.values()), context)), list(restored)
    )


def _strings(call: Call, finder: Finder) -> list[Argument]:
    if call.free_text:
        return [Argument((), call.arguments)]
    try:
        return arguments.strings(call.arguments)
    except ValueError:
        if found := finder.find(readable(call.arguments)):
            reason = (
                "Its arguments are cut off or not valid JSON. Send it again, with each token inside a string."
            )
            raise CallRefused("json", reason, *dict.fromkeys(each.value.token for each in found)) from None
        return []


def _with_placeholders(string: Argument, finder: Finder, occurrences: dict[str, _Occurrence]) -> Argument:
    text, edits = placeholders.without_placeholders(string.text), []
    for found in finder.find(text):
        tick()
        if len(occurrences) == placeholders.LIMIT:
            raise CallRefused(
                "limit", f"It holds more than {placeholders.LIMIT} tokens. Split it into several calls."
            )
        placeholder = placeholders.placeholder(len(occurrences))
        occurrences[placeholder] = _Occurrence(string, found)
        edits.append((found.start, found.end, placeholder))
    if not edits and text is string.text:
        return string
    return Argument(string.path, _splice(text, edits), is_key=string.is_key)


def _groups(
    call: Call, tool: str, templates: list[Argument], policy: Policy
) -> list[tuple[str, list[Invocation]]]:
    """Sets of invocations among which a value can travel, each with the tool's name that rules must match."""
    if not script.is_script(call):
        return [(tool, [Invocation(tool, templates)])]
    text = templates[0].text
    parsed = script.Script(text)
    if not parsed.readable:
        raise unreadable("script")
    named = sorted(script.named_tools(text))
    # A literal that is not written inside a call may reach any tool that the script names.
    runner = next(
        (name for name in named if "shell" in Roles(policy.restore, name).tool), named[0] if named else tool
    )
    loose = [a if a.key in ("url", "to") else replace(a, path=()) for a in parsed.loose]
    quoted = "".join(a.text for each in (*parsed.invocations, Invocation("", loose)) for a in each.arguments)
    bare = [
        Argument(("code",), f"{placeholder} ")
        for placeholder in sorted({*PLACEHOLDER.findall(text)} - {*PLACEHOLDER.findall(quoted)})
    ]
    patches = [a for a in loose if "apply_patch" in named and a.text.lstrip().startswith(languages.PATCH)]
    rest = [a for a in loose if a not in patches]
    outside = [Invocation("apply_patch", patches), Invocation(runner, rest), Invocation("", bare)]
    if parsed.plain:
        return [*((each.tool, [each]) for each in parsed.invocations), (tool, outside)]
    return [(tool, [*parsed.invocations, *outside, *(Invocation(name, []) for name in named)])]


def _placeholders_in(pieces: languages.Pieces) -> Iterator[tuple[str, Argument, Layers]]:
    for argument, piece in pieces:
        if piece.text.isascii():  # so it holds no placeholder
            continue
        around = (Layer(escapes.literal(argument.quote)),) if argument.quote else ()
        for placeholder, layers in layers_around(piece, around).items():
            yield placeholder, argument, layers


def _edits(
    call: Call, tool: str, occurrences: list[_Occurrence], context: Context
) -> Iterator[tuple[int, int, str]]:
    by_string: dict[int, list[_Occurrence]] = {}
    for occurrence in occurrences:
        by_string.setdefault(occurrence.string.start, []).append(occurrence)
    for group in by_string.values():
        string, first = group[0].string, group[0]
        whole = first.found.end - first.found.start == len(string.text)
        if whole and not (call.free_text or string.is_key or first.layers):
            value = first.found.value
            yield string.start, string.end, declared.literal(value, context.schema(tool), string.path)
            continue
        edits = [_edit(occurrence, context) for occurrence in group]
        if call.free_text:
            yield from edits
        else:
            at = arguments.positions(call.arguments, string, [edge for edit in edits for edge in edit[:2]])
            yield from ((next(at), next(at), escapes.json_escape(text)) for _, _, text in edits)


def _edit(occurrence: _Occurrence, context: Context) -> tuple[int, int, str]:
    text, start, end, value = (
        occurrence.string.text,
        occurrence.found.start,
        occurrence.found.end,
        occurrence.found.value,
    )
    if spelling.was_number(value, occurrence.layers, context):
        quote = _OPENING_QUOTE.search(text, max(start - 16, 0), start)
        if quote and text.startswith(quote[0], end):
            return quote.start(), end + len(quote[0]), value.text
    return start, end, spelling.spell(value, occurrence.layers, context)


def _splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    parts, at = list[str](), 0
    for start, end, replacement in edits:
        parts += text[at:start], replacement
        at = end
    return "".join([*parts, text[at:]])
