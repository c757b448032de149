"""Attached files. Those that hold text travel as masked text; the rest cannot be inspected."""

import binascii
from contextlib import suppress

from coatcheck.wire.json import Json


def attached_text(data: Json, name: Json) -> str | None:
    """What a base64 file or data URL says, under its name, if it is UTF-8 text."""
    if not isinstance(data, str):
        return None
    with suppress(ValueError):
        text = binascii.a2b_base64(data.rpartition(",")[2]).decode("utf-8-sig")
        if text and "\0" not in text and not text.lstrip().startswith(("%PDF-", "{\\rtf")):
            return f"Attached file {name}:\n{text}" if name else f"Attached file:\n{text}"
    return None
