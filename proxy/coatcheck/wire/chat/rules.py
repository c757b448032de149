"""Where Chat Completions keeps text, and what it keeps opaque."""

from coatcheck.wire.files import attached_text, other_media
from coatcheck.wire.json import Json, dig
from coatcheck.wire.walk import ID, OPAQUE, SEED, TEXT, WORD, Fields, Media, Rule, ids, texts, words

_TYPED = words("type")
_SIGNATURE: Rule = {vendor: {"thought_signature": ID} for vendor in ("google", "vertex")}


_TEXT_PART: Rule = {**_TYPED, **texts("text", "refusal")}


def _part(in_result: bool) -> Rule:
    def rule(part: dict[str, Json]) -> Rule:
        if part.get("type") == "text":
            return _TEXT_PART
        if part.get("type") == "file":
            text = attached_text(dig(part, "file", "file_data"), dig(part, "file", "filename"))
            return Media("a file", "text", {**_TYPED, "file": ids("file_data", "file_id")}, text, in_result)
        return other_media(part, "text", in_result) or _TEXT_PART

    return rule


PART = _part(False)
_FUNCTION: Rule = {"name": ID, "arguments": TEXT, "input": TEXT}
_CALL: Rule = {**_TYPED, "id": ID, "function": _FUNCTION, "custom": _FUNCTION, "extra_content": _SIGNATURE}
_ANY_MESSAGE: dict[str, Rule] = {"role": WORD, "content": PART, "name": TEXT, "tool_call_id": ID}
_RESULT: Rule = {**_ANY_MESSAGE, "content": _part(True)}
_ASSISTANT: Rule = {
    **_ANY_MESSAGE,
    "refusal": TEXT,
    "tool_calls": _CALL,
    "function_call": _FUNCTION,
    "audio": ids("id"),
    "extra_content": _SIGNATURE,
    "reasoning_details": OPAQUE,
}
DEFINITION: Rule = {"name": ID, **texts("description", "parameters", "schema", "format", "strict")}

TOOL: Rule = {**_TYPED, "function": DEFINITION, "custom": DEFINITION}
PARAMS: Fields = {
    **texts("model", "stream", "stream_options", "temperature", "top_p", "n", "stop", "user"),
    **texts("max_tokens", "max_completion_tokens", "safety_identifier", "prompt_cache_key", "logit_bias"),
    "seed": SEED,
    "functions": DEFINITION,
    "function_call": DEFINITION,
    "tool_choice": TOOL,
    "response_format": {**_TYPED, "json_schema": DEFINITION},
    "prediction": {**_TYPED, "content": PART},
}


def message(node: dict[str, Json]) -> Rule:
    role = node.get("role")
    return _ASSISTANT if role == "assistant" else _RESULT if role == "tool" else _ANY_MESSAGE
