"""Attachments. Those that hold text travel as masked text; the rest cannot be inspected."""

import binascii
from contextlib import suppress

from coatcheck.wire.json import Json
from coatcheck.wire.walk import OPAQUE, WORD, Media

_MEDIA = {"image": "an image", "audio": "audio", "video": "a video", "document": "a document"}


def other_media(part: dict[str, Json], part_type: str, in_result: bool) -> Media | None:
    """Providers keep adding types of part. Media shows in the type, or else in a key."""
    names = (
        [part["type"]] if type(part.get("type")) is str else [k for k in part if type(part[k]) is not bool]
    )
    for name in names:
        for word in name.split("_"):
            if word in _MEDIA:
                return Media(_MEDIA[word], part_type, {"type": WORD, name: OPAQUE}, in_result=in_result)
    return None


def attached_text(data: Json, name: Json) -> str | None:
    """What a base64 file or data URL says, under its name, if it is UTF-8 text."""
    if not isinstance(data, str):
        return None
    with suppress(ValueError):
        text = binascii.a2b_base64(data.rpartition(",")[2]).decode("utf-8-sig")
        if text and "\0" not in text and not text.lstrip().startswith(("%PDF-", "{\\rtf")):
            return f"Attached file {name}:\n{text}" if name else f"Attached file:\n{text}"
    return None
