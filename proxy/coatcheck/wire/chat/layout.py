"""Where Chat Completions keeps text, and what it keeps opaque."""

from dataclasses import replace
from functools import partial

from coatcheck.wire.api import THOUGHT
from coatcheck.wire.files import attached, other_media
from coatcheck.wire.json import Json, dig, objects
from coatcheck.wire.model import Slot, without
from coatcheck.wire.walk import ID, NAME, OPAQUE, SEED, TEXT, VERBATIM, WORD, Fields, Layout, ids, texts

THOUGHT_FIELDS = ("reasoning_details", "thinking_blocks")  # OpenRouter's and LiteLLM's
_SIGNATURE: Layout = {vendor: {"thought_signature": ID} for vendor in ("google", "vertex")}
_TEXT_PART: Layout = {"type": WORD, **texts("text", "refusal")}
_FILE: Layout = {"type": WORD, "file": {"file_data": VERBATIM, "file_id": ID}}


def is_signed(detail: dict[str, Json]) -> bool:
    """Whether an entry of one of the `THOUGHT_FIELDS` is one of Claude's thinking blocks."""
    sealed = bool(detail.get("signature") or detail.get("data"))
    return sealed and str(detail.get("format") or "anthropic").startswith("anthropic")


def _part(in_result: bool) -> Layout:
    def layout(part: dict[str, Json]) -> Layout:
        if part.get("type") == "text":
            return _TEXT_PART
        if part.get("type") == "file":
            file = (dig(part, "file", key) for key in ("file_data", "filename", "file_id"))
            return attached("a file", "text", _FILE, in_result, *file)
        return other_media(part, "text", in_result) or _TEXT_PART

    return layout


PART = _part(False)
_FUNCTION: Layout = {"name": NAME, **texts("arguments", "input")}
_CALL: Layout = {
    "type": WORD,
    "id": ID,
    "function": _FUNCTION,
    "custom": _FUNCTION,
    "extra_content": _SIGNATURE,
}
_ANY_MESSAGE: Fields = {"role": WORD, "content": PART, "name": TEXT, "tool_call_id": ID}
_RESULT: Fields = {**_ANY_MESSAGE, "name": NAME, "content": _part(True)}
_ASSISTANT: Fields = {
    **_ANY_MESSAGE,
    "refusal": TEXT,
    "tool_calls": _CALL,
    "function_call": _FUNCTION,
    "audio": ids("id"),
    "extra_content": _SIGNATURE,
    **dict.fromkeys(THOUGHT_FIELDS, THOUGHT),
}
DEFINITION: Layout = {"name": NAME, **texts("description", "parameters", "schema", "format", "strict")}
TOOL: Layout = {"type": WORD, "function": DEFINITION, "custom": DEFINITION}
PARAMS: Fields = {
    "model": NAME,
    **texts("stream", "stream_options", "temperature", "top_p", "n", "stop", "user"),
    **texts("max_tokens", "max_completion_tokens", "safety_identifier", "prompt_cache_key", "logit_bias"),
    "seed": SEED,
    "functions": DEFINITION,
    "function_call": DEFINITION,
    "tool_choice": TOOL,
    "response_format": {"type": WORD, "json_schema": DEFINITION},
    "prediction": {"type": WORD, "content": PART},
}


def message(node: dict[str, Json]) -> Layout:
    role = node.get("role")
    layout = _ASSISTANT if role == "assistant" else _RESULT if role in ("tool", "function") else _ANY_MESSAGE
    for key in THOUGHT_FIELDS if role == "assistant" else ():
        if (entries := node.get(key)) and objects(entries) == entries:
            layout = layout | {key: lambda entry: OPAQUE if is_signed(entry) else THOUGHT}
    # OpenRouter and Ollama keep images beside the content, in a list that takes no text.
    if node.get("images") and (media := other_media({"images": node["images"]}, "", layout is _RESULT)):
        allowed = layout | {"images": dig(media.allowed, "images")}
        return replace(media, allowed=allowed, without=partial(_without_images, node))
    return layout


def _without_images(message: dict[str, Json], note: str) -> dict[str, Json]:
    message = {"content": None} | without(message, "images")
    Slot(message, "content").append(note, "text")
    return message
