"""Chat Completions requests."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from coatcheck.wire.api import in_call_order, object_list, take_messages, tool_list
from coatcheck.wire.call import Call
from coatcheck.wire.chat import layout
from coatcheck.wire.chat.calls import LEGACY_ID, calls_of
from coatcheck.wire.chat.reply import ChatRelay
from coatcheck.wire.json import Json, dig, objects
from coatcheck.wire.model import Messages, Request, Slot, Turn, without
from coatcheck.wire.openai import FREE_CHOICES, JSON_FORMATS, MAX_TOOLS, OpenAI
from coatcheck.wire.relay import Prose, Relay, count
from coatcheck.wire.walk import Layout

_RESULT_ROLES = ("tool", "function")
_MODEL_FIELDS = ("content", "tool_calls", "function_call")


class Chat(OpenAI):
    name = "chat"
    field = "messages"
    formats = (("response_format", "json_schema"),)
    params_layout = layout.PARAMS
    always_takes_system = False  # Gemma on Gemini does not, nor do some chat templates

    def take_apart(self, body: dict[str, Json], request: Request) -> None:
        messages = take_messages(body)
        request.choices = count(body, "n") or 1
        if dig(body, "response_format", "type") in JSON_FORMATS:
            request.structured = dig(body, "response_format", "json_schema", "schema") or {}
        self.note_other_formats(body, request)
        request.forced = (body.get("tool_choice") or body.get("function_call")) not in FREE_CHOICES
        if tools := object_list(body, "tools"):
            request.head.append(tool_list("tools", tools, _tool_name))
            request.hosted = not any("function" in tool or "custom" in tool for tool in tools)
        elif tools := object_list(body, "functions"):
            request.head.append(tool_list("functions", tools, lambda function: str(function.get("name"))))
            body["functions"] = []  # tells `forbid_calls` which form to use
        request.full = len(tools) == MAX_TOOLS
        self._group(messages, request)

    def _group(self, messages: Messages, request: Request) -> None:
        turns, last_role = request.turns, None
        for message in messages:
            role = message.get("role")
            if role == "assistant":
                turns.append(Turn("assistant", "messages", [message]))
            elif role in ("system", "developer"):
                (turns or request.head).append(Turn("system", "messages", [message]))
            elif role == last_role == "tool":
                turns[-1].messages.append(message)
            else:
                turns.append(Turn("user", "messages", [message]))
            last_role = role
        for before, turn in pairwise(turns):
            if len(turn.messages) > 1:
                calls = self.calls(before.messages)
                turn.reorder(turn.messages, in_call_order(turn.messages, "tool_call_id", calls))

    def layout(self, field: str) -> Layout:
        return (
            layout.message if field == self.field else layout.TOOL if field == "tools" else layout.DEFINITION
        )

    def relay(self, request: Request, prose: Prose | None) -> Relay:
        return ChatRelay(request, prose)

    def calls(self, messages: Messages) -> list[Call]:
        return calls_of(messages[0]) if messages else []

    def results(self, messages: Messages) -> list[Slot]:
        return [
            Slot(message, "content", str(message.get("tool_call_id", LEGACY_ID)))
            for message in messages
            if message.get("role") in _RESULT_ROLES and "content" in message
        ]

    def texts(self, messages: Messages) -> list[Slot]:
        return [Slot(m, "content") for m in messages if m.get("role") not in _RESULT_ROLES and "content" in m]

    def append(self, messages: Messages, text: str) -> None:
        messages[-1].setdefault("content", "")
        super().append(messages, text)

    def schemas(self, messages: Messages) -> list[Slot]:
        functions = objects([tool.get("function") or tool.get("custom") or tool for tool in messages])
        return [Slot(function, "parameters", str(function.get("name"))) for function in functions]

    def declare(self, messages: Messages, name: str, description: str, schema: Json) -> None:
        function = {"name": name, "description": description, "parameters": schema}
        legacy = bool(messages) and "name" in messages[0] and "type" not in messages[0]
        messages.append(function if legacy else {"type": "function", "function": function})

    def system_turn(self, text: str) -> Turn:
        return Turn("system", self.field, [{"role": "system", "content": text}])

    def answer(self, messages: Messages, results: Mapping[str, str], calls: Sequence[Call]) -> Messages:
        ours = [
            {"role": "function", "name": call.name, "content": results[call.id]}
            if call.id == LEGACY_ID
            else {"role": "tool", "tool_call_id": call.id, "content": results[call.id]}
            for call in calls
            if call.id in results
        ]
        return in_call_order([*ours, *messages], "tool_call_id", calls)

    def forbid_calls(self, params: dict[str, Json]) -> dict[str, Json]:
        return params | {"function_call" if "functions" in params else "tool_choice": "none"}

    def thoughts(self, messages: Messages) -> Messages:
        return [
            entry
            for message in messages
            for key in layout.THOUGHT_FIELDS
            for entry in objects(message.get(key))
            if layout.is_signed(entry)
        ]

    def unsigned(self, messages: Messages) -> Messages:
        return [without(message, *layout.THOUGHT_FIELDS) for message in messages]

    def adopt(self, ours: Messages, theirs: Messages) -> Messages:
        """Providers disagree on which fields of a reply may come back, so the client decides."""
        (own,), (given,) = ours, theirs
        message: dict[str, Json] = {"role": "assistant", "content": None}
        message |= {key: value for key, value in given.items() if value not in (None, [])}
        message |= {key: own[key] for key in _MODEL_FIELDS if own.get(key)}
        if not own.get("content") and message["content"]:
            message["content"] = None  # what the client holds was said in a hidden turn
        # Signed reasoning passes unread, so it is only ever the model's own.
        for key in layout.THOUGHT_FIELDS:
            if (message.pop(key, None) or self.signed(ours)) and own.get(key):
                message[key] = own[key]
        extras = {call.get("id"): call for call in objects(given.get("tool_calls"))}
        if calls := objects(message.get("tool_calls")):
            message["tool_calls"] = [extras.get(call.get("id"), {}) | call for call in calls]
        return [message]


def _tool_name(tool: dict[str, Json]) -> str:
    return str(dig(tool, str(tool.get("type", "function")), "name"))
