"""Where Responses keeps text, and what it keeps opaque."""

import re
from dataclasses import replace

from coatcheck.wire.files import attached, other_media
from coatcheck.wire.json import Json, dig, objects
from coatcheck.wire.model import without
from coatcheck.wire.responses.calls import BLANK_SCREEN
from coatcheck.wire.walk import (
    ID,
    NAME,
    TEXT,
    VERBATIM,
    WORD,
    Fields,
    Layout,
    Media,
    by_type,
    ids,
    texts,
    verbatim,
    words,
)

_TYPED = words("type")
_MEDIA_DATA: Layout = {
    **_TYPED,
    **ids("file_id", "video_id"),
    **verbatim("image_url", "file_data", "file_url", "audio_url"),
    "input_audio": verbatim("data"),
    "audio": verbatim("audio_url"),
    "frames": verbatim("image_url"),
}
_TEXT_PART: Layout = {
    **_TYPED,
    **texts("text", "refusal", "stdout", "stderr"),
    "annotations": {**_TYPED, **ids("file_id", "container_id")},
}
_MCP: Fields = {**verbatim("authorization", "server_url"), "headers": lambda headers: verbatim(*headers)}
_CIPHERTEXT = re.compile(r"gAAAA[\w-]{90,}=*", re.ASCII)
_WITHHELD_SCREEN = (  # a picture of the words "Coatcheck withheld this screen"
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAL4AAAAQAQAAAACAGfiuAAAAv0lEQVR42mP8z4AV/GViwAHIkvj134FhAsPf55YMR078mnABJvGI"
    "gYGRgcGBgZmRhcFAgcHBACbxot885bzlr1+Oty5YMiz4XsKv8Ki383EAA8N5lZknVSY5/415rjKpWP3nyTP1x9WUPNX/MDEwNbAx"
    "NLb8P8DA8I+BgYGBaYGUhN8PBgamX/8arBju1zAx/GNgbmBgaGAsEH/B3MfAwCKVURx1WG0DwxQfBlbfGGYGQ3mjtDXvGBgY6RMk"
    "2AEAovY9O5lUNdMAAAAASUVORK5CYII="
)


def _part(in_result: bool) -> Layout:
    def layout(part: dict[str, Json]) -> Layout:
        kind = part.get("type")
        if kind in ("input_text", "output_text"):
            return _TEXT_PART
        if kind == "input_file":
            file = map(part.get, ("file_data", "filename", "file_id", "file_url"))
            return attached("a file", "input_text", _MEDIA_DATA, in_result, *file)
        if kind == "encrypted_content":  # Codex puts a subagent's task here, encrypted or not
            return {**_TYPED, kind: ID if _CIPHERTEXT.fullmatch(str(part.get(kind))) else TEXT}
        # The provider takes no text in place of a screenshot or a video, so a new one is refused.
        if kind == "computer_screenshot":
            withheld = {"type": kind, "image_url": _WITHHELD_SCREEN}
            if part in (withheld, withheld | {"image_url": BLANK_SCREEN}):
                return _MEDIA_DATA
            screen = attached(
                "a screenshot", "", _MEDIA_DATA, False, part.get("image_url"), "", part.get("file_id")
            )
            return replace(screen, without=lambda _: withheld)
        if kind is None and part.keys() & {"frames", "audio"}:
            return Media("a video", "input_text", _MEDIA_DATA)
        printed = kind is None and "stdout" in part  # what a shell wrote
        return (not printed and other_media(part, "input_text", in_result)) or _TEXT_PART

    return layout


def _tool(tool: dict[str, Json]) -> Layout:
    credentials = _MCP if tool.get("type") == "mcp" else {}
    named = {"name": NAME, **ids("vector_store_ids", "connector_id"), "tools": _tool}
    sandbox = {"container": ID if type(tool.get("container")) is str else _sandbox, "environment": _sandbox}
    return {**_TYPED, **named, **sandbox, **texts("description", "parameters", "format"), **credentials}


def _sandbox(sandbox: dict[str, Json]) -> Layout:
    """An inline skill is a zip."""
    if any(dig(skill, "source", "data") for skill in objects(sandbox.get("skills"))):
        allowed = _SANDBOX | {"skills": {"source": verbatim("data")}}
        return Media(
            "an inline skill", "", allowed, needed=True, without=lambda _: without(sandbox, "skills")
        )
    return _SANDBOX


def _variables(variables: dict[str, Json]) -> Layout:
    return {
        name: _MESSAGE["content"]
        for name, value in variables.items()
        if type(value) is dict and name.replace("_", "").isalpha()
    }


_TEXT_FORMAT: Layout = {"format": {"type": WORD, "name": NAME, **texts("schema", "description")}}
_SANDBOX: Fields = {
    **ids("container_id", "file_ids"),
    "network_policy": {"domain_secrets": verbatim("value")},
}
_MESSAGE: Fields = {**words("type", "role", "status", "phase"), "id": ID, "content": _part(False)}
_ANY_ITEM: Fields = {
    **_MESSAGE,
    **ids("call_id", "encrypted_content", "container_id", "approval_request_id"),
    "name": NAME,
    "namespace": NAME,
    **texts("arguments", "input", "action", "actions", "operation"),
    "execution": WORD,
    "caller": {"type": WORD, "caller_id": ID},
    "output": _part(True),
    "tools": _tool,
}
TOOL: Layout = _tool
ITEM: Layout = by_type(
    {
        **dict.fromkeys(("message", "None"), _MESSAGE),  # a message may have no type
        "configuration_update": {
            **_ANY_ITEM,
            "text": _TEXT_FORMAT,
            "tools": dict.fromkeys(("replace", "add", "remove"), _tool),
        },
        "program": {**_ANY_ITEM, "code": VERBATIM, "fingerprint": ID},
        "image_generation_call": {**_ANY_ITEM, "result": ID},
        "reasoning": {**_ANY_ITEM, "summary": {**_TYPED, "text": TEXT}},
    },
    _ANY_ITEM,
)
PARAMS: Fields = {
    "model": NAME,
    **texts("stream", "store", "include", "temperature", "top_p", "max_output_tokens", "user"),
    **texts("safety_identifier", "prompt_cache_key", "instructions"),
    "previous_response_id": ID,
    "conversation": ids("id"),
    "tool_choice": _tool,
    "text": _TEXT_FORMAT,
    "prompt": {"id": ID, "variables": _variables},
}
