"""A file that comes alone, outside any conversation."""

from base64 import b64decode, b64encode

from coatcheck.masking.findings import Findings, Place
from coatcheck.pipeline import values
from coatcheck.pipeline.attachments import with_files
from coatcheck.pipeline.session import Session
from coatcheck.wire.files import attached
from coatcheck.wire.walk import VERBATIM

_PLACE = Place("the file", newest=True)


def is_plain_text(data: bytes) -> bool:
    return attached("a file", "text", None, False, b64encode(data).decode()).text is not None


async def mask_file(session: Session, data: bytes, name: str) -> tuple[str | bytes, Findings]:
    """A document's masked text. Bytes are a painted image, or a file that policy lets through as it is.

    Raises `Refused`. The caller commits `values.new_values` before any of it leaves.
    """
    masker, part = session.masker, {"data": b64encode(data).decode()}
    layout = attached("a file", "text", {"data": VERBATIM}, False, part["data"], name)
    scanned = await with_files(session, len(data), masker.scan, part, layout, _PLACE)
    typed = await session.store.vault.get(session.owner, scanned.findings.typed_tickets())
    await values.learn(session, typed, len(data))
    masked, found = await with_files(session, len(data), masker.finish, scanned)
    if found.objections:
        raise found.objections[0].refusal
    return masked.get("text") or b64decode(masked["data"]), found
