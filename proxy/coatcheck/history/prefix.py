"""What the proxy adds to the start of a request. It is the same in every request of a conversation."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from coatcheck import tokens
from coatcheck.history import bodies
from coatcheck.history.model import History
from coatcheck.store.turn import StoredTurn
from coatcheck.wire.api import Dialogue
from coatcheck.wire.json import Json
from coatcheck.wire.model import Request


class Function(NamedTuple):
    name: str
    description: str
    schema: Json


class Additions(msgspec.Struct, frozen=True):
    notice: str  # empty for none
    tool: Function | None
    inline: bool  # the notice goes into the first user message
    wording: str  # names both texts, as they were when the conversation first got either


class Offer(msgspec.Struct, frozen=True):
    """What the proxy would add to a new conversation."""

    notice: str
    tool: Function
    wording: str  # names both texts
    folding: bool  # whether results may become handles at all
    readable: bool  # and whether the model could read one in answering this request


def choose_additions(
    api: Dialogue, request: Request, offer: Offer, everything: Sequence[StoredTurn], earlier: History
) -> Additions:
    """The notice and the slice tool come with the client's tools, or else when they are first needed.
    `earlier` is the history as it was found."""
    before = last.origin if (last := earlier.last()) else None
    held = (token for turn in everything for token in turn.mentions.tokens)
    handles = (token for token in held if token.startswith(tokens.HANDLE_PREFIX + "-"))
    if request.fixed_head:
        slices = earlier.keeps_slice_tool
    elif before and before.slices:
        # The stored turn may come from another conversation with the same opening, which had tools.
        # So the slice tool stays only if this one has a use for it.
        slices = request.has_tools or bool(earlier.kept) or any(handles)
    else:
        slices = offer.folding and (request.has_tools or (offer.readable and any(handles)))
    noticed = bool(earlier.kept) and earlier.kept[-1].origin.notice
    notice = request.has_tools or noticed or any(turn.mentions.tokens for turn in everything)
    # Some models reject a system prompt. If none has been seen to work, the notice goes inline.
    had_ours = before and before.notice and not before.inline and len(before.head) <= len(request.head)
    has_system = bool(request.head) and request.head[-1].role == "system"
    inline = notice and (request.fixed_head or not (api.always_takes_system or has_system or had_ours))
    wording = before.wording if before and before.notice else offer.wording if notice else ""
    return Additions(offer.notice if notice else "", offer.tool if slices else None, inline, wording)


def apply_additions(
    api: Dialogue,
    request: Request,
    history: History,
    earlier: History,
    added: Additions,
    prefixes: Sequence[str],
) -> History:
    """The history, as the additions leave it."""
    if added.tool and request.replaces_tools:
        history = history.with_turns([_redeclared(api, turn, added.tool, prefixes) for turn in history.turns])
    last = earlier.last()
    if last and (last.origin.notice, last.origin.slices) != (bool(added.notice), bool(added.tool)):
        first = "the first token or handle of a conversation with no tools"
        return history.rewritten(0, "the client switched on tools or handles" if request.has_tools else first)
    return history


def _redeclared(api: Dialogue, turn: StoredTurn, tool: Function, prefixes: Sequence[str]) -> StoredTurn:
    """A turn that replaces the tools must not take the slice tool away."""
    if turn.role != "user" or turn.origin.slices:
        return turn
    api.redeclare(messages := bodies.decode(turn), *tool)
    return bodies.with_body(turn, bodies.encode(messages), prefixes)
