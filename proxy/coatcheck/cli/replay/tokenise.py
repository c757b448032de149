"""A recorded reply as a model behind the proxy would have written it: with tokens for values."""

import json
import re
from collections.abc import Iterable

from coatcheck.cli.replay.recordings import wording
from coatcheck.tokens import Value
from coatcheck.wire.json import Json, objects

_JSON_LEAF = re.compile(r'"(?:[^"\\]|\\.)*+"|-?\d[\d.eE+-]*')


def tokenise(reply: Json, values: Iterable[Value], seen: str) -> Json:
    """`seen` is the request. A value that also stands there in the clear needs no token."""
    calls = objects(reply.get("tool_calls"))
    text = wording({"content": reply.get("content")})
    leaves = (leaf for call in calls for leaf in _JSON_LEAF.findall(call["function"]["arguments"]))
    said = "\n".join([text, *map(_decoded, leaves)])
    known = {v.text: v.token for v in values if v.text in said and v.text not in seen}
    spellings = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))

    def replace(text: str) -> str:
        return re.sub(rf"(?<!\w)(?:{spellings})(?!\w)", lambda m: known[m[0]], text) if known else text

    def replace_leaf(leaf: re.Match[str]) -> str:
        new = replace(old := _decoded(leaf[0]))
        return leaf[0] if new == old else json.dumps(new, ensure_ascii=leaf[0].isascii())

    def rewrite(call: Json) -> Json:
        arguments = _JSON_LEAF.sub(replace_leaf, call["function"]["arguments"])
        return call | {"function": call["function"] | {"arguments": arguments}}

    written = {"role": "assistant", "content": replace(text) or None}
    return written | {"tool_calls": list(map(rewrite, calls))} if calls else written


def _decoded(leaf: str) -> str:
    try:
        return str(json.loads(leaf, strict=False)) if leaf[0] == '"' else leaf
    except ValueError:  # models do write broken JSON
        return leaf
