"""The three forms of call in a Chat message: function, custom and the legacy `function_call`."""

from coatcheck.wire.call import Call
from coatcheck.wire.json import Json, dumps, objects
from coatcheck.wire.model import Slot

LEGACY_ID = "function_call"


def call_slots(message: dict[str, Json]) -> list[tuple[str, Slot]]:
    """Each call's id, and the slot of its arguments, named by its tool."""
    found = []
    for call in objects(message.get("tool_calls")):
        kind, key = ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")
        body = call[kind] if type(call.get(kind)) is dict else {}
        found.append((str(call.get("id", "")), Slot(body, key, str(body.get("name", "")))))
    if type(legacy := message.get("function_call")) is dict:
        found.append((LEGACY_ID, Slot(legacy, "arguments", str(legacy.get("name", "")))))
    return found


def calls_of(message: dict[str, Json]) -> list[Call]:
    calls = []
    for call_id, slot in call_slots(message):
        arguments = slot.holder.get(slot.key) or ""
        text = arguments if type(arguments) is str else dumps(arguments).decode()
        calls.append(Call(call_id, slot.name, text, free_text=slot.key == "input"))
    return calls
