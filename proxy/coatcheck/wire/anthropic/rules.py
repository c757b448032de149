"""Where Messages keeps text, and what it keeps opaque."""

from coatcheck.wire.files import attached_text
from coatcheck.wire.json import Json, dig
from coatcheck.wire.walk import ID, OPAQUE, TEXT, WORD, Fields, Media, Rule, ids, texts, words

SIGNED = ("thinking", "redacted_thinking")
_PROVIDERS_OWN = (*SIGNED, "compaction", "fallback", "server_tool_use", "mcp_tool_use")
_TYPED = words("type")
_SOURCE: Rule = {**_TYPED, "source": {**_TYPED, **ids("data", "url", "file_id", "media_type")}}
_CITATION: Rule = {**_TYPED, **ids("encrypted_index", "file_id")}
_CALL: Rule = {**_TYPED, **ids("id", "name"), "caller": OPAQUE, "input": TEXT}
TOOL: Fields = {**_TYPED, "name": ID, **texts("description", "input_schema")}


def _block(block: dict[str, Json], in_result: bool) -> Rule:
    kind = str(block.get("type"))
    if kind == "compaction" and not in_result:
        return OPAQUE
    if kind == "tool_result":
        return {**_TYPED, "tool_use_id": ID, "content": _result_block}
    if kind == "image":
        return Media("an image", "text", _SOURCE, in_result=in_result)
    if kind == "document" and dig(block, "source", "type") not in ("text", "content"):
        text = attached_text(dig(block, "source", "data"), block.get("title"))
        return Media("a document", "text", _SOURCE, text, in_result)
    inner = _result_block if in_result else _any_block
    source: Rule = {**_TYPED, **texts("data", "media_type"), "content": inner}
    return {
        **_TYPED,
        "text": TEXT,
        "citations": _CITATION,
        "source": source,
        "content": inner,
        "tool": {**TOOL, "definition": TOOL},
        **ids("tool_name", "file_id"),
    }


def _any_block(block: dict[str, Json]) -> Rule:
    return _block(block, False)


def _reply_block(block: dict[str, Json]) -> Rule:
    """Only a reply can hold what the provider signed, ran or encrypted."""
    kind = str(block.get("type"))
    if kind in _PROVIDERS_OWN or kind.endswith("_tool_result"):
        return OPAQUE
    return _CALL if kind == "tool_use" else _block(block, False)


def _result_block(block: dict[str, Json]) -> Rule:
    return _block(block, True)


SYSTEM: Rule = _any_block
_MESSAGE: Rule = {"role": WORD, "content": _any_block}
_REPLY: Rule = {"role": WORD, "content": _reply_block}
PARAMS: Fields = {
    **texts("model", "stream", "max_tokens", "temperature", "top_p", "top_k", "stop_sequences"),
    "fallback_credit_token": OPAQUE,
    "container": ID,
    "diagnostics": ids("previous_message_id"),
    "thinking": {**_TYPED, **texts("budget_tokens")},
    "metadata": texts("user_id"),
    "mcp_servers": {**_TYPED, **ids("authorization_token", "url", "name")},
    "tool_choice": TOOL,
    "system": TEXT,
}


def message(node: dict[str, Json]) -> Rule:
    return _REPLY if node.get("role") == "assistant" else _MESSAGE
