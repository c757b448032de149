"""What follows from a request and its policy alone, before the store is asked anything."""

from functools import lru_cache
from zlib import crc32

import msgspec

from coatcheck.errors import Refused
from coatcheck.handles import slices
from coatcheck.handles.fold import Handles
from coatcheck.history.hashes import Root
from coatcheck.history.model import Ending
from coatcheck.history.prefix import Function, Offer
from coatcheck.history.volatile import Volatile, note_index
from coatcheck.pipeline.session import Session
from coatcheck.wire.api import Dialogue
from coatcheck.wire.json import dumps
from coatcheck.wire.model import Request

MAX_TURNS = 100_000  # each takes a row of the one commit that other requests wait behind


class Setup(msgspec.Struct, frozen=True):
    api: Dialogue
    request: Request
    root: Root
    volatile: Volatile
    ending: Ending
    offer: Offer
    handles: Handles


def set_up(session: Session, api: Dialogue, request: Request, *, folding: bool, toolless: bool) -> Setup:
    """`folding` is the client's wish. A `toolless` model takes no tools, so it can read no handle."""
    if len(request.turns) > MAX_TURNS:
        raise Refused("request_too_large", f"The request has more than {MAX_TURNS:,} turns. Send less.", 413)
    keys, toolless = session.store.keys, toolless or request.full
    # The same turns are sent differently if any of these three differs, so they must hash differently.
    root = Root(keys, session.owner, f"{api.name} {session.policy.mode} {toolless}")
    folding = folding and not (toolless or request.hosted)
    # Could the model call the slice tool now? Some servers allow no call while a JSON schema binds
    # the reply. If the client sends tools beside a schema, its server is not one of those.
    may_call = (
        not request.forced and request.choices == 1 and (request.structured is None or request.has_tools)
    )

    index = note_index(request)
    volatile = Volatile(request.head) if index is None else session.inspector.volatile.take(api, request.head)
    state = keys.digest(volatile.text.encode()) if volatile.lines else b""
    ending = Ending(index, state, folding and may_call)

    handles = handles_of(session, api, request)
    tool = Function(handles.tool, slices.DESCRIPTION, slices.PARAMETERS)
    notice = session.inspector.notice
    offer = Offer(notice, tool, _wording(notice), folding, ending.readable)
    return Setup(api, request, root, volatile, ending, offer, handles)


@lru_cache
def _wording(notice: str) -> str:
    return f"{crc32(dumps([notice, slices.DESCRIPTION, slices.PARAMETERS])):08x}"


def handles_of(session: Session, api: Dialogue, request: Request) -> Handles:
    """The slice tool gets a name that none of the client's tools has."""
    taken = {
        slot.name for turn in request.head if turn.role == "tools" for slot in api.schemas(turn.messages)
    }
    tool = slices.NAME
    while tool in taken:
        tool = f"coatcheck_{tool}"
    return Handles(api, session.policy, session.store.keys, session.client, tool)
