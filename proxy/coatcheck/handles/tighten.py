"""Tighten the results that will not be folded: once, on arrival and after masking, so the prefix holds.

Data is respelled without loss. Repeats and noise are left out, each under a line that starts as a
handle's description does, so the gate refuses a call that would write one into a file.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.formats import mcp, tight
from coatcheck.handles.fold import Fold, Handles
from coatcheck.handles.noise import quieten
from coatcheck.handles.repeats import LEAST_CHARACTERS, Earlier
from coatcheck.handles.sources import Source, source_of
from coatcheck.history import bodies
from coatcheck.history.model import NewTurn
from coatcheck.meter import tick
from coatcheck.store.entries import Folded
from coatcheck.store.keys import Keys
from coatcheck.store.turn import Mentions, StoredTurn, size_of
from coatcheck.wire.call import Call
from coatcheck.wire.model import Messages, Slot

_SHORTEST = 100  # characters
_LONGEST = 500_000
_LOOK_BACK = 12  # turns in which the same tool answered


def respell(text: str, source: Source) -> str:
    """A file or a command's output is only taken out of a wrapping that cannot be its own text."""
    outer = mcp.open_printed(text) or (mcp.open_serialised(text) if source == "data" else None)
    if not outer:
        return tight.tighten(text) if source == "data" else text
    # A gateway wraps what the real server wrapped.
    opened = [mcp.open_serialised(each) or mcp.Opened([each]) for each in outer.texts]
    texts = [tight.tighten(each) if source == "data" else each for inner in opened for each in inner.texts]
    failed = ["[The tool reports an error.]"] * any(each.failed for each in (outer, *opened))
    cut_off = ["[Cut off here.]"] * any(each.cut_off for each in (outer, *opened))
    return "\n".join([*failed, *texts, *cut_off])


def respelled_name(keys: Keys, text: str) -> str:
    """The handle of what was respelled as `text`. The model never sees it, so the text must lead to it."""
    return f"{tokens.HANDLE_PREFIX}-{keys.ticket('', 'respelled', text)}"


class Tightened(Struct, frozen=True):
    turns: list[NewTurn]
    folds: Sequence[Fold] = ()  # results of which something was left out
    spared: int = 0  # estimated tokens saved in the others
    respelled: Sequence[Fold] = ()  # those others, if the client may read them back


class Tightener:
    """Tightens the new turns of one request. Without `readable`, the model could not read a handle, so
    nothing is left out. Where the provider `keeps` them, each needs its original for reading back."""

    def __init__(self, handles: Handles, history: Sequence[StoredTurn], readable: bool, keeps: bool) -> None:
        self._folds: list[Fold] = []
        self._respelled: list[Fold] = []
        self._keeps = keeps
        self._spared = 0
        self._handles, self._api, self._history, self._readable = handles, handles.api, history, readable
        self._earlier: dict[str, Earlier] = {}
        self._unseen: dict[str, list[Slot]] = {}  # by tool: new results that `_earlier` lacks so far

    def tighten(self, new: Sequence[NewTurn]) -> Tightened:
        """Their `messages` are edited in place."""
        turns, reply = [*new], None
        for number, turn in enumerate(new):
            if turn.role == "assistant":
                reply = turn
            elif turn.role == "user" and (results := list(self._api.results(turn.messages))):
                calls = self._api.calls(reply.messages if reply else self._last_reply())
                turns[number] = self._turn(turn, results, calls)
        return Tightened(turns, self._folds, self._spared, self._respelled)

    def _last_reply(self) -> Messages:
        replies = (turn for turn in reversed(self._history) if turn.role == "assistant" and turn.body)
        return next(map(bodies.decode, replies), [])

    def _turn(self, turn: NewTurn, results: list[Slot], calls: Sequence[Call]) -> NewTurn:
        order, changed = {call.id: n for n, call in enumerate(calls)}, False
        folded, respelled = len(self._folds), len(self._respelled)
        if len(order) < len(calls):  # a file could be taken for the answer to another call
            return turn
        # In the order in which they will be sent.
        for slot in sorted((slot for slot in results if slot.name in order), key=lambda s: order[s.name]):
            tick()
            if not (call := calls[order[slot.name]]).programmatic:
                changed |= self._result(slot, call, f"turn {turn.index + 1}")
                self._unseen.setdefault(call.name, []).append(slot)
        if not changed:
            return turn
        new = *self._folds[folded:], *self._respelled[respelled:]
        handles = Mentions(handles=tuple(fold.entry.handle for fold in new))
        return replace(turn, body=bodies.encode(turn.messages), mentions=turn.mentions | handles)

    def _result(self, slot: Slot, call: Call, place: str) -> bool:
        """Whether it changed."""
        original, handles = slot.text, self._handles
        if not _SHORTEST <= len(original) <= _LONGEST:
            return False
        source = source_of(call, handles.policy.handles.file_tools)
        if source != "command" and self._will_fold(original, call):
            return False
        pieces, handle = slot.pieces(), ""
        texts = whole = [respell(piece.value, source) for piece in pieces]

        def mark(words: str) -> str:
            return f"[Handle {handle}: {words}]"

        if self._readable and source != "file" and len(original) >= LEAST_CHARACTERS:
            earlier, handle = self._results_of(call.name), handles.name(original)
            texts = [quieten(text, mark) for text in texts] if source == "command" else texts
            texts = [earlier.refer(text, mark) for text in texts]
        if (text := "\n".join(texts)) == original or not all(map(str.strip, texts)):
            return False
        size, kept = handles.size(original), handles.size(text)
        if len(text) >= len(original) or kept > size or self._will_fold(text, call):
            return False
        if not _is_sendable(text, original, handle if texts != whole else ""):
            return False
        for piece, each in zip(pieces, texts, strict=True):
            if self._keeps and texts == whole and each != piece.value:
                entry = Folded(handle=respelled_name(handles.keys, each), place=place, tokens=size, kept=kept)
                self._respelled.append(Fold(entry, piece.value, each))
            piece.value = each
        if texts == whole:
            self._spared += size - kept
        else:
            self._folds.append(
                Fold(Folded(handle=handle, place=place, tokens=size, kept=kept), original, text)
            )
        return True

    @cached_property
    def _context(self) -> int:
        return size_of(self._history)

    def _will_fold(self, text: str, call: Call) -> bool:
        if not self._readable or len(text.encode(errors="replace")) <= self._handles.least_bytes:
            return False
        return self._handles.too_big(self._handles.size(text), call.name, text, self._context)

    def _results_of(self, tool: str) -> Earlier:
        if (earlier := self._earlier.get(tool)) is None:
            earlier = self._earlier[tool] = Earlier(tool)
            for text in self._stored_results(tool):
                earlier.add(text)
        for slot in self._unseen.pop(tool, ()):
            earlier.add("" if self._will_fold(slot.text, Call("", tool, "")) else slot.text)
        return earlier

    def _stored_results(self, tool: str) -> Iterator[str]:
        answers, ids = [], set[str]()
        for turn in self._history:
            if turn.role == "assistant":
                ids = {call_id for call_id, name, *_ in turn.reply.calls if name == tool}
            elif ids:
                answers.append((turn, ids))
        for turn, ids in answers[-_LOOK_BACK:]:
            yield from (slot.text for slot in self._api.results(bodies.decode(turn)) if slot.name in ids)


def _is_sendable(text: str, original: str, handle: str) -> bool:
    """Undoing escapes must make neither half a character, nor a token that masking has not seen."""
    whole = text.isascii() or text.encode(errors="ignore").decode() == text
    return whole and tokens.tickets(text) <= tokens.tickets(f"{original} {handle}")
