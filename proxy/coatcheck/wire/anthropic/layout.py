"""Where Messages keeps text, and what it keeps opaque."""

import re

from coatcheck.wire.api import THOUGHT
from coatcheck.wire.files import attached, other_media
from coatcheck.wire.json import Json, dig, objects
from coatcheck.wire.walk import ID, NAME, OPAQUE, TEXT, WORD, Fields, Layout, ids, texts, verbatim, words

_PROVIDERS_OWN = ("fallback", "server_tool_use", "mcp_tool_use", "mcp_tool_listing")
_TEXTS = ("text", "document", "tool_addition")
_NO_SIGNATURE = re.compile(r"|[0-9a-f-]{36}")  # what other providers put in a signature's place
_TYPED = words("type")
_SOURCE: Layout = {**_TYPED, "source": {**_TYPED, **verbatim("data", "url"), **ids("file_id", "media_type")}}
_CITATION: Layout = {**_TYPED, **ids("encrypted_index", "file_id")}
_CALL: Layout = {**_TYPED, "id": ID, "caller": {**_TYPED, "tool_id": ID}, "name": NAME, "input": TEXT}
TOOL: Fields = {**_TYPED, "name": NAME, **texts("description", "input_schema")}


def is_signed(block: dict[str, Json]) -> bool:
    if block.get("type") == "thinking":
        return not _NO_SIGNATURE.fullmatch(str(block.get("signature") or ""))
    return block.get("type") == "redacted_thinking"


def _block(block: dict[str, Json], in_result: bool) -> Layout:
    kind = str(block.get("type"))
    if kind == "compaction" and not in_result and (block.get("signature") or block.get("encrypted_content")):
        return OPAQUE
    if kind == "tool_result":
        return {**_TYPED, "tool_use_id": ID, "content": _result_block}
    if kind == "image" or (kind == "document" and dig(block, "source", "type") not in ("text", "content")):
        data, url, upload = (dig(block, "source", key) for key in ("data", "url", "file_id"))
        name = ", ".join(str(block[key]) for key in ("title", "context") if block.get(key))
        what = "an image" if kind == "image" else "a document"
        return attached(what, "text", _SOURCE, in_result, data, name, upload, url)
    linked = dig(block, "source", "type") in ("url", "file")  # elsewhere a URL only says where text is from
    if kind not in _TEXTS and (media := other_media(block, "text", in_result, linked)):
        return media
    inner = _result_block if in_result else _any_block
    source: Layout = {**_TYPED, **texts("data", "media_type"), "content": inner}
    return {
        **_TYPED,
        "text": TEXT,
        "citations": _CITATION,
        "source": source,
        "content": inner,
        "tool": {**TOOL, "definition": TOOL},
        "tool_name": NAME,
        "file_id": ID,
    }


def _any_block(block: dict[str, Json]) -> Layout:
    return _block(block, False)


def _reply_block(block: dict[str, Json]) -> Layout:
    """Only a reply can hold what the provider signed, ran or encrypted."""
    kind = str(block.get("type"))
    if kind == "tool_use":
        return _CALL
    if is_signed(block) or kind in _PROVIDERS_OWN or kind.endswith("_tool_result"):
        return OPAQUE
    return THOUGHT if kind == "thinking" else _block(block, False)


def _result_block(block: dict[str, Json]) -> Layout:
    return _block(block, True)


SYSTEM: Layout = _any_block
_MESSAGE: Layout = {"role": WORD, "content": _any_block}
_REPLY: Layout = {"role": WORD, "content": _reply_block}
PARAMS: Fields = {
    "model": NAME,
    **texts("stream", "max_tokens", "temperature", "top_p", "top_k", "stop_sequences"),
    "fallback_credit_token": ID,
    "resumption": {**_TYPED, "token": ID},
    "container": ID,
    "diagnostics": ids("previous_message_id"),
    "thinking": {**_TYPED, **texts("budget_tokens")},
    "metadata": texts("user_id"),
    "mcp_servers": {**_TYPED, **verbatim("authorization_token", "url"), "name": TEXT},
    "tool_choice": TOOL,
    "system": TEXT,
}


def message(node: dict[str, Json]) -> Layout:
    content = node.get("content")
    return _REPLY if node.get("role") == "assistant" and objects(content) == content else _MESSAGE
