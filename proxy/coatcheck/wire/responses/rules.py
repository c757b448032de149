"""Where Responses keeps text, and what it keeps opaque."""

from coatcheck.wire.files import attached_text
from coatcheck.wire.json import Json
from coatcheck.wire.walk import ID, OPAQUE, TEXT, WORD, Fields, Media, Rule, by_type, ids, texts, words

_TYPED = words("type")
_MEDIA_DATA: Rule = {
    **_TYPED,
    **ids("image_url", "file_id", "file_data", "file_url", "audio_url"),
    "input_audio": ids("data"),
}


def _part(in_result: bool) -> Rule:
    def file(part: dict[str, Json]) -> Rule:
        text = attached_text(part.get("file_data"), part.get("filename"))
        return Media("a file", "input_text", _MEDIA_DATA, text, in_result)

    image = Media("an image", "input_text", _MEDIA_DATA, in_result=in_result)
    audio = Media("audio", "input_text", _MEDIA_DATA, in_result=in_result)
    kinds: dict[str, Rule] = {
        "input_image": image,
        "computer_screenshot": image,
        "input_audio": audio,
        "input_file": file,
    }
    annotation = {**_TYPED, **ids("file_id", "container_id")}
    return by_type(
        kinds, {**_TYPED, **texts("text", "refusal", "stdout", "stderr"), "annotations": annotation}
    )


def _tool(tool: dict[str, Json]) -> Rule:
    credentials = (
        {"authorization": ID, "headers": OPAQUE, "server_url": ID} if tool.get("type") == "mcp" else {}
    )
    named = {**ids("name", "container", "vector_store_ids", "connector_id"), "tools": _tool}
    return {**_TYPED, **named, **texts("description", "parameters", "format"), **credentials}


_ANY_ITEM: dict[str, Rule] = {
    **words("type", "role", "status", "phase", "execution"),
    **ids("id", "call_id", "name", "namespace", "encrypted_content", "container_id", "approval_request_id"),
    **texts("arguments", "input", "action", "actions", "operation"),
    "caller": OPAQUE,
    "content": _part(False),
    "output": _part(True),
    "tools": _tool,
}
TOOL: Rule = _tool
ITEM: Rule = by_type(
    {
        "program": {**_ANY_ITEM, **ids("code", "fingerprint")},
        "image_generation_call": {**_ANY_ITEM, "result": ID},
        "reasoning": {**_ANY_ITEM, "summary": {**_TYPED, "text": TEXT}},
    },
    _ANY_ITEM,
)
PARAMS: Fields = {
    **texts("model", "stream", "store", "include", "temperature", "top_p", "max_output_tokens", "user"),
    **texts("safety_identifier", "prompt_cache_key", "instructions"),
    "previous_response_id": ID,
    "conversation": ids("id"),
    "tool_choice": _tool,
    "text": {"format": {"type": WORD, "name": ID, **texts("schema", "description")}},
    "prompt": {"id": ID},
}
