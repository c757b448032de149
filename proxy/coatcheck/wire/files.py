"""Attachments: which parts are media, and where their files are."""

import binascii
import re
from contextlib import suppress
from dataclasses import replace

from coatcheck.formats.attachments import heading
from coatcheck.wire.json import Fractional, Json
from coatcheck.wire.walk import DOCUMENT_STARTS, OPAQUE, VERBATIM, WORD, Fields, File, Layout, Media

_NAMES = {"image": "an image", "audio": "audio", "video": "a video", "document": "a document"}
_WORDS = ("text", "refusal", "thinking", "content", "input")  # keys that hold what somebody said
_DATA_KEY = re.compile(r"(?i).*(?:data|bytes|blob|base64|b64|url)")
_LINK_KEY = re.compile(r"(?i).*(?:url|uri)s?|(?:file|image|audio|video|document)_?ids?")
_LINK = re.compile(r"[a-z][a-z\d+]*://\S+")
_BASE64 = re.compile(r"(?:[\w+/-]{60,}+\r?\n)*+[\w+/-]*+={0,2}\s*", re.ASCII)
_LONGER_THAN_A_WORD = 200
_DEPTH = 5


def attached(
    what: str,
    part_type: str,
    allowed: Layout,
    in_result: bool,
    data: Json,
    name: Json = "",
    id_: Json = "",
    link: Json = "",
) -> Media:
    """A part with one file. `data` is base64, a data URL or a link, and `id_` names an upload. If the
    part gives its file in several ways, the provider might read any, so none is inspected."""
    alone = bool(data) + bool(id_) + bool(link) == 1
    inline = alone and isinstance(data, str) and not _LINK.match(data)
    file = File(data if inline else "", str(name or ""), str(id_) if alone and id_ else "")
    media = Media(what, part_type, allowed, None, in_result, file=file)
    return replace(media, text=_plain_text(file)) if media.type == "documents" else media


def other_media(part: dict[str, Json], part_type: str, in_result: bool, links: bool = True) -> Media | None:
    """Providers keep adding types of part. One is media if it holds encoded bytes, or `links` to some."""
    kind = part["type"] if type(part.get("type")) is str else " ".join(part)
    what = next((name for word, name in _NAMES.items() if word in kind), "")
    if kind.endswith("thinking"):  # its signature is no attachment
        return None
    rest = {key: value for key, value in part.items() if key not in _WORDS}
    said = any(map(part.get, _WORDS))  # a link beside text only cites it
    found: list[Json] = []
    layout = _unread(rest, "", links and bool(what or not said), found, _DEPTH)
    if not isinstance(layout, dict):
        return None
    data = found[0] if len(found) == 1 and not said else None
    name = part.get("file_name") or part.get("filename") or part.get("document_name")
    linked = type(data) is str and not _is_encoded(data, "data")  # by an id, perhaps
    return attached(
        what or "a file", part_type, {"type": WORD, **layout}, in_result, None if linked else data, name
    )


def _unread(node: Json, key: str, links: bool, found: list[Json], depth: int) -> Layout:
    """The layout that passes whatever in `node` is not text, or None if all is. `found` collects those."""
    if type(node) is dict and depth:
        layouts = {name: _unread(value, name, links, found, depth - 1) for name, value in node.items()}
        return {name: layout for name, layout in layouts.items() if layout} or None
    if type(node) is list and depth:
        if len(node) > 20 and set(map(type, node)) <= {int, Fractional}:  # bytes, samples or an embedding
            found.append(node)
            return OPAQUE
        merged: Fields = {}
        for item in node:
            layout = _unread(item, key, links, found, depth - 1)
            if isinstance(layout, dict):
                merged |= layout
            elif layout:
                return layout
        return merged or None
    if type(node) is not str or not node:
        return None
    linked = links and (_LINK_KEY.fullmatch(key[-99:]) or _LINK.fullmatch(node))
    if linked or _is_encoded(node, key):
        found.append(node)
        return VERBATIM
    return None


def _is_encoded(text: str, key: str) -> bool:
    if text.startswith("data:") and ";base64," in text[:200]:
        return True
    if not _BASE64.fullmatch(text) or "signature" in key or "encrypted" in key:
        return False
    # A plain word is valid base64 too, but has no capitals in its middle.
    word = text[1:] == text[1:].lower()
    return len(text) > _LONGER_THAN_A_WORD or (not word and bool(_DATA_KEY.fullmatch(key[-99:])))


def _plain_text(file: File) -> str | None:
    """What a file says, under its name, if it is UTF-8 text."""
    if file.data.startswith(DOCUMENT_STARTS, file.start):  # spares decoding it
        return None
    with suppress(ValueError):
        text = binascii.a2b_base64(file.data[file.start :]).decode("utf-8-sig")
        if text and "\0" not in text and not text.lstrip().startswith(("%PDF-", "{\\rtf")):
            return f"{heading(file.name)}\n{text}"
    return None
