"""Where Chat Completions keeps text, and what it keeps opaque."""

from coatcheck.wire.files import attached_text
from coatcheck.wire.json import Json, dig
from coatcheck.wire.walk import ID, OPAQUE, TEXT, WORD, Fields, Media, Rule, by_type, ids, texts, words

_TYPED = words("type")
_SIGNATURE: Rule = {vendor: {"thought_signature": ID} for vendor in ("google", "vertex")}


def _file(part: dict[str, Json]) -> Rule:
    text = attached_text(dig(part, "file", "file_data"), dig(part, "file", "filename"))
    return Media("a file", "text", {**_TYPED, "file": ids("file_data", "file_id")}, text)


def _media(what: str, key: str, data: str) -> Rule:
    return lambda part: Media(what, "text", {**_TYPED, key: ID if type(part.get(key)) is str else ids(data)})


PART = by_type(
    {
        "image_url": _media("an image", "image_url", "url"),
        "input_audio": _media("audio", "input_audio", "data"),
        "audio_url": _media("audio", "audio_url", "url"),
        "video_url": _media("a video", "video_url", "url"),
        "file": _file,
    },
    {**_TYPED, **texts("text", "refusal")},
)
_FUNCTION: Rule = {"name": ID, "arguments": TEXT, "input": TEXT}
_CALL: Rule = {**_TYPED, "id": ID, "function": _FUNCTION, "custom": _FUNCTION, "extra_content": _SIGNATURE}
_ANY_MESSAGE: dict[str, Rule] = {"role": WORD, "content": PART, "name": TEXT, "tool_call_id": ID}
_ASSISTANT: Rule = {
    **_ANY_MESSAGE,
    "refusal": TEXT,
    "tool_calls": _CALL,
    "function_call": _FUNCTION,
    "audio": ids("id"),
    "extra_content": _SIGNATURE,
    "reasoning_details": OPAQUE,
}
_DEFINITION: Rule = {"name": ID, **texts("description", "parameters", "schema", "format", "strict")}

TOOL: Rule = {**_TYPED, "function": _DEFINITION, "custom": _DEFINITION}
PARAMS: Fields = {
    **texts("model", "stream", "stream_options", "temperature", "top_p", "n", "seed", "stop", "user"),
    **texts("max_tokens", "max_completion_tokens", "safety_identifier", "prompt_cache_key", "logit_bias"),
    "functions": _DEFINITION,
    "function_call": _DEFINITION,
    "tool_choice": TOOL,
    "response_format": {**_TYPED, "json_schema": _DEFINITION},
    "prediction": {**_TYPED, "content": PART},
}


def message(node: dict[str, Json]) -> Rule:
    return _ASSISTANT if node.get("role") == "assistant" else _ANY_MESSAGE
