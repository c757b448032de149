"""Where Gemini keeps text, and what it keeps opaque. `spelling` has put the keys in camelCase."""

import re
from dataclasses import replace
from functools import partial

from coatcheck.wire.files import attached
from coatcheck.wire.gemini.parts import CALL, RESULT, SIGNATURE, Part
from coatcheck.wire.json import Json, dig, objects
from coatcheck.wire.model import without
from coatcheck.wire.walk import ID, NAME, SEED, TEXT, VERBATIM, WORD, Fields, Layout, Media, texts, verbatim

_FILES = ("inlineData", "fileData")
_KINDS = {"image": "an image", "audio": "audio", "video": "a video"}
_FILE: Fields = {**verbatim("data", "fileUri"), **texts("mimeType", "displayName")}
_MEDIA: Fields = dict.fromkeys(_FILES, _FILE)
_FUNCTION: Fields = {"id": ID, "name": NAME}
_RESULT: Fields = {**_FUNCTION, "response": TEXT, "parts": _MEDIA}
_PART: Fields = {**texts("text", "thought"), CALL: {**_FUNCTION, "args": TEXT}, RESULT: _RESULT, **_MEDIA}
_REPLY_PART: Fields = {**_PART, SIGNATURE: ID}
_BASE64 = re.compile(r"[\w+/=-]*", re.ASCII)
_STANDARD = str.maketrans("-_", "+/")


def standardise_files(part: Part) -> None:
    """Python's SDK writes bytes in URL-safe base64. The provider takes either alphabet."""
    if type(data := dig(part, "inlineData", "data")) is str:
        part["inlineData"]["data"] = data.translate(_STANDARD) + "=" * (-len(data) % 4)
    for inner in objects(dig(part, RESULT, "parts")):
        standardise_files(inner)


def _media(part: Part, allowed: Layout, in_result: bool) -> Media:
    file = part.get("inlineData") or part.get("fileData")
    what = _KINDS.get(str(dig(file, "mimeType")).partition("/")[0], "a file")
    data, link = dig(part, "inlineData", "data"), dig(part, "fileData", "fileUri")
    return attached(what, "", allowed, in_result, data, dig(file, "displayName") or "", "", link)


def _part(fields: Fields, in_result: bool, part: Part) -> Layout:
    if len(part) == 1 and "text" in part:
        return fields
    if SIGNATURE in part and not _BASE64.fullmatch(str(part[SIGNATURE])):
        fields = _PART
    inner = objects(dig(part, RESULT, "parts"))
    if "inlineData" in part or "fileData" in part:
        return replace(_media(part, fields, in_result), without=partial(_as_text, part))
    if inner:  # no text part can stand among these, so what replaces them goes into the result
        media = _media(inner[0], fields, True) if len(inner) == 1 else Media("several files", "", fields)
        return replace(media, in_result=True, without=partial(_in_response, part))
    return fields


def _as_text(part: Part, text: str) -> Part:
    return {"text": text} | ({SIGNATURE: part[SIGNATURE]} if SIGNATURE in part else {})


def _in_response(part: Part, text: str) -> Part:
    response = part[RESULT].get("response")
    response = response if type(response) is dict else {"output": response}
    return part | {RESULT: without(part[RESULT], "parts") | {"response": response | {"attachment": text}}}


CONTENT: Fields = {"role": WORD, "parts": partial(_part, _PART, False)}
_RESULTS: Fields = {"role": WORD, "parts": partial(_part, _PART, True)}
_REPLY: Fields = {"role": WORD, "parts": partial(_part, _REPLY_PART, False)}


def content(node: dict[str, Json]) -> Layout:
    """Clients put what a tool shows beside its result."""
    if node.get("role") == "model":
        return _REPLY
    return _RESULTS if [part for part in node.get("parts") or () if RESULT in part] else CONTENT


_SCHEMAS = texts("parameters", "parametersJsonSchema", "response", "responseJsonSchema")
TOOL: Fields = {"functionDeclarations": {"name": NAME, "description": TEXT, **_SCHEMAS}}
PARAMS: Fields = {
    "model": NAME,
    "cachedContent": VERBATIM,  # its form is checked as the request is taken apart
    "continuationToken": ID,
    "generationConfig": {
        **texts("responseMimeType", "responseSchema", "responseJsonSchema", "stopSequences"),
        **texts("temperature", "topP", "topK", "maxOutputTokens", "candidateCount", "thinkingConfig"),
        "seed": SEED,
    },
    "toolConfig": {"functionCallingConfig": {"mode": TEXT, "allowedFunctionNames": NAME}},
    "safetySettings": texts("category", "threshold"),
    **texts("labels", "displayName", "ttl", "expireTime"),
}
