"""Keep the start of every request constant: move what changes to the end, and add nothing twice."""

from coatcheck.inbound import schemas, slices
from coatcheck.outbound.inspector import Inspector
from coatcheck.wire.api import Dialogue
from coatcheck.wire.model import Messages, Request, Slot

NOTICE = (
    "Private values appear as tokens, such as k-… or email-…. Pass a token to a tool exactly as "
    "written, and the tool gets the real value. A token reveals nothing about its value: ask, never guess."
)
_MOVED = "(See the current state at the end of the conversation.)"


def take_volatile(api: Dialogue, request: Request, inspector: Inspector) -> list[str]:
    """Take the volatile lines out of the system prompt, if there is a turn to move them to."""
    taken: list[str] = []
    if note_target(request) is None:
        return taken
    for turn in request.head:
        for slot in api.texts(turn.messages) if turn.role == "system" else ():
            for piece in slot.pieces():
                lines = piece.value.split("\n")
                if volatile := list(filter(inspector.is_volatile, lines)):
                    taken += (line.strip() for line in volatile)
                    rest = "\n".join(line for line in lines if line not in volatile)
                    piece.value = rest if rest.strip() else _MOVED
    return taken


def note_target(request: Request) -> int | None:
    """The last turn that is not the model's own: a request may end with a reply to continue."""
    turns = request.turns
    return next((index for index in reversed(range(len(turns))) if turns[index].role != "assistant"), None)


def note(lines: str) -> str:
    return f"[Current state, from the system prompt]\n{lines}"


def widen(slot: Slot | None) -> None:
    if slot and slot.key in slot.holder:
        slot.value = schemas.widen(slot.value)


def slice_tool_name(client_tools: set[str]) -> str:
    name = slices.NAME
    while name in client_tools:
        name = f"coatcheck_{name}"
    return name


def declare_slices(api: Dialogue, tools: Messages, name: str) -> None:
    api.declare(tools, name, slices.DESCRIPTION, slices.PARAMETERS)
