"""Messages requests."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from coatcheck.errors import Refused
from coatcheck.wire.anthropic import layout
from coatcheck.wire.anthropic.reply import AnthropicRelay, calls_of
from coatcheck.wire.api import Dialogue, in_call_order, object_list, take_messages, tool_list
from coatcheck.wire.call import Call
from coatcheck.wire.json import Json, dig, loads, objects
from coatcheck.wire.marks import LAST, Mark, takes_mark
from coatcheck.wire.model import Messages, Request, Slot, Turn, without
from coatcheck.wire.relay import Prose, Relay
from coatcheck.wire.walk import Layout

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
}
# Refusals that hold on any model. After other 400s, Claude Code retries on older models.
_FINAL = ("media", "blocked_kind", "too_deep", "too_costly", "value_in_name", "budget_exhausted")
_EPHEMERAL = {"cache_control": {"type": "ephemeral"}}


class Anthropic(Dialogue):
    name = "messages"
    field = "messages"
    formats = (("output_config", "format"), ("output_format",))
    params_layout = layout.PARAMS

    def user(self, body: dict[str, Json]) -> str:
        return _end_user(body)

    def take_apart(self, body: dict[str, Json], request: Request) -> None:
        messages = take_messages(body)
        if body.get("thread"):
            raise Refused("unsupported", "Coatcheck cannot follow a `thread`. Send the whole conversation.")
        request.structured = slot.value if (slot := self.reply_schema(body)) else None
        request.forced = dig(body, "tool_choice", "type") in ("tool", "none")
        if tools := object_list(body, "tools"):
            request.head.append(tool_list("tools", tools, lambda tool: str(tool.get("name"))))
        if body.get("system"):
            blocks = [body.pop("system")] if isinstance(body["system"], str) else object_list(body, "system")
            request.head += (Turn("system", "system", [block]) for block in blocks)
        turns = request.turns
        for message in messages:
            role, content = message.get("role"), message.get("content")
            turn = Turn(role if role in ("assistant", "system") else "user", "messages", [message])
            turn.closed = role == "system" and (not content or message.get("clear_at") not in (None, "never"))
            if type(content) is list and len(content) > 1 and turns and turns[-1].role == "assistant":
                calls = self.calls(turns[-1].messages)
                turn.reorder(content, in_call_order(objects(content), "tool_use_id", calls))
            turns.append(turn)

    def error(self, refused: Refused) -> Json:
        kind = _ERROR_TYPES.get(
            refused.status, "api_error" if refused.status >= 500 else "invalid_request_error"
        )
        details = {"details": {"error_code": "dlp_request_denied"}} if refused.code in _FINAL else {}
        return {"type": "error", "error": {"type": kind, "message": str(refused), **details}}

    def layout(self, field: str) -> Layout:
        return {"tools": layout.TOOL, "system": layout.SYSTEM}.get(field, layout.message)

    def relay(self, request: Request, prose: Prose | None) -> Relay:
        return AnthropicRelay(request, prose)

    def calls(self, messages: Messages) -> list[Call]:
        return calls_of(_blocks(messages))

    def results(self, messages: Messages) -> list[Slot]:
        return [
            Slot(block, "content", str(block.get("tool_use_id")))
            for block in _blocks(messages)
            if block.get("type") == "tool_result" and "content" in block
        ]

    def texts(self, messages: Messages) -> list[Slot]:
        if isinstance(messages[0], str):
            return [Slot(messages, 0)]
        return [Slot(messages[0], key) for key in ("content", "text") if key in messages[0]]

    def append(self, messages: Messages, text: str) -> None:
        """Always a block of its own: the provider discards text that is merged into some blocks."""
        if isinstance(messages[0], dict) and "role" in messages[0]:
            messages[0]["content"] = [*_as_blocks(messages[0].get("content")), *_as_blocks(text)]
        else:
            messages[:] = [block for item in (*messages, text) for block in _as_blocks(item)]

    def schemas(self, messages: Messages) -> list[Slot]:
        return [Slot(tool, "input_schema", str(tool.get("name"))) for tool in messages]

    def added_schemas(self, messages: Messages) -> list[Slot]:
        added = (block for block in _blocks(messages) if block.get("type") == "tool_addition")
        return self.schemas(objects([dig(block, "tool", "definition") for block in added]))

    def declare(self, messages: Messages, name: str, description: str, schema: Json) -> None:
        messages.append({"name": name, "description": description, "input_schema": schema})

    def system_turn(self, text: str) -> Turn:
        return Turn("system", "system", [text])

    def answer(self, messages: Messages, results: Mapping[str, str], calls: Sequence[Call]) -> Messages:
        ours = [
            {"type": "tool_result", "tool_use_id": call.id, "content": results[call.id]}
            | ({"toolset_name": call.form} if call.form else {})
            for call in calls
            if call.id in results
        ]
        if not messages or messages[0].get("role") != "user":
            return [{"role": "user", "content": ours}, *messages] if ours else messages
        blocks = [*ours, *_as_blocks(messages[0].get("content"))]
        return [messages[0] | {"content": in_call_order(blocks, "tool_use_id", calls)}]

    def forbid_calls(self, params: dict[str, Json]) -> dict[str, Json]:
        return params | {"tool_choice": {"type": "none"}}

    def thoughts(self, messages: Messages) -> Messages:
        return list(filter(layout.is_signed, _blocks(messages)))

    def unsigned(self, messages: Messages) -> Messages:
        blocks = [block for block in _blocks(messages) if not layout.is_signed(block)]
        return [messages[0] | {"content": blocks or _as_blocks("(no text)")}]

    def mark_for_cache(self, request: Request, host: str, head: Sequence[bytes]) -> dict[str, Json]:
        """Writing to the cache costs extra, so a request that none will extend gets no mark."""
        if request.goes_on and not (request.params.get("cache_control") or request.marked):
            for turn in request.head[-1:]:
                turn.marks = [Mark(((None, LAST),), _EPHEMERAL)]
            for turn in reversed(request.turns):
                if not turn.closed and any(map(takes_mark, _as_blocks(turn.messages[0].get("content")))):
                    turn.marks = [Mark(((None, LAST), (None, LAST)), _EPHEMERAL)]
                    break
        return {}

    def next_round(self, params: dict[str, Json]) -> dict[str, Json]:
        params = without(params, "fallback_credit_token")
        if dig(params, "resumption", "token"):
            params["resumption"] = without(params["resumption"], "token")
        return params


def _end_user(body: dict[str, Json]) -> str:
    """Claude Code names its session here too, but a forked session must read what its parent could."""
    user = str(dig(body, "metadata", "user_id") or "")
    if user.startswith("{"):
        with suppress(ValueError, KeyError):
            named = loads(user)
            return f"{named['device_id']}\0{named['account_uuid']}"
    return user


def _blocks(messages: Messages) -> list[dict[str, Json]]:
    """A turn is one message."""
    return objects(messages[0].get("content")) if messages and type(messages[0]) is dict else []


def _as_blocks(content: Json) -> list[dict[str, Json]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return [content] if isinstance(content, dict) else objects(content)
