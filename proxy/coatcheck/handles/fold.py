"""Fold big results into handles. They are masked first, so no handle holds a real value."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.estimate import estimate_tokens
from coatcheck.formats.attachments import heading, is_attachment
from coatcheck.handles import slices
from coatcheck.history import bodies
from coatcheck.history.model import History, NewTurn
from coatcheck.patterns import listed
from coatcheck.policy import Policy
from coatcheck.store.entries import Folded
from coatcheck.store.keys import Keys
from coatcheck.store.turn import Mentions, StoredTurn, size_of
from coatcheck.wire.api import Dialogue
from coatcheck.wire.call import Call
from coatcheck.wire.model import Messages

# A hidden turn rereads the whole context, at a tenth of the price. Past about 75,000 tokens, that
# costs more than a result at the default limit does in ten requests, so the limit grows in step.
_LONG_CONTEXT_BYTES = 300_000
_LEAST_BYTES_A_TOKEN = 2
ANY_SIZE = 1  # a limit at which every result gets its handle, to find one that the vault has lost


class Fold(msgspec.Struct, frozen=True):
    """A text that became a handle."""

    entry: Folded  # for the audit log
    original: str  # for the vault
    description: str  # for the model


def result_prefix(policy: Policy, text: str) -> str:
    """The words, if any, that introduce user text as a tool's result."""
    start = text[:200].lstrip()
    return next((prefix for prefix in policy.handles.prefixes if start.startswith(prefix)), "")


class Handles(msgspec.Struct, frozen=True):
    """Makes one client's handles."""

    api: Dialogue
    policy: Policy
    keys: Keys
    client: str
    tool: str  # the name of the slice tool
    _sizes: dict[str, int] = {}

    def size(self, text: str) -> int:
        """In tokens. Tightening and folding ask about the same texts."""
        if text not in self._sizes:
            self._sizes[text] = estimate_tokens(text)
        return self._sizes[text]

    @property
    def least_bytes(self) -> int:
        """No shorter result is folded."""
        own = (tool.above_tokens for tool in self.policy.tools.values() if isinstance(tool.above_tokens, int))
        return _LEAST_BYTES_A_TOKEN * min(
            [self.policy.handles.above_tokens, self.policy.handles.files_above_tokens, *own]
        )

    def fold(
        self, new: Sequence[NewTurn], head: Sequence[StoredTurn], history: History
    ) -> tuple[list[NewTurn], list[Fold]]:
        """The new turns with their big results folded. Their `messages` are edited in place."""
        fewest_bytes = self.least_bytes
        turns, folds, reply = [*new], list[Fold](), None
        for number, turn in enumerate(new):
            if turn.role == "assistant":
                reply = turn
            elif turn.role == "user" and len(turn.body) > fewest_bytes:
                stored = history.last_reply()
                calls = self.api.calls(reply.messages) if reply else bodies.calls(stored) if stored else []
                context = size_of([*head, *history.kept, *history.turns])
                context += sum(len(earlier.body) for earlier in turns[:number])
                answered, place = bool(reply or stored or history.kept), f"turn {turn.index + 1}"
                if made := self.fold_results(turn.messages, calls, place, answered, context):
                    mentions = turn.mentions | Mentions(handles=tuple(fold.entry.handle for fold in made))
                    turns[number] = replace(turn, body=bodies.encode(turn.messages), mentions=mentions)
                    folds += made
        return turns, folds

    def fold_results(
        self,
        messages: Messages,
        calls: Sequence[Call],
        place: str,
        answered: bool = True,
        context: int = 0,
        limit: int | None = None,
    ) -> list[Fold]:
        """Put descriptions into `messages`, a masked copy that answers `calls`. Once the model has
        `answered`, user text can be a result too. `limit` overrides the policy's limits, which grow
        with the bytes of `context` before the turn."""
        tools = {call.id: call.name for call in calls}
        for_code = {call.id for call in calls if call.programmatic}  # a handle would break that code
        results = [(slot, "") for slot in self.api.results(messages) if slot.name not in for_code]
        if answered:
            pieces = (piece for slot in self.api.texts(messages) for piece in slot.pieces())
            results += ((p, prefix) for p in pieces if (prefix := result_prefix(self.policy, p.value)))
        folds = self._fold_attachments(messages, place, limit or self.policy.handles.files_above_tokens)
        for slot, prefix in results:
            text = slot.text.lstrip().removeprefix(prefix).lstrip() if prefix else slot.text
            size = self.size(text)
            too_big = size > limit if limit else self.too_big(size, tools.get(slot.name, ""), text, context)
            if not too_big:
                continue
            fold = self.fold_text(text, size, place)
            if limit == ANY_SIZE or 2 * fold.entry.kept <= size:  # a handle must save at least half
                slot.text = f"{prefix} {fold.description}" if prefix else fold.description
                folds.append(fold)
        return folds

    def _fold_attachments(self, messages: Messages, place: str, limit: int) -> list[Fold]:
        """A person attaches a file for the model to read, so it has the limit for files."""
        folds = []
        for piece in (piece for slot in self.api.texts(messages) for piece in slot.pieces()):
            if is_attachment(piece.value) and (size := estimate_tokens(piece.value)) > limit:
                fold = self.fold_text(piece.value, size, place)
                if 2 * fold.entry.kept <= size:
                    piece.value = f"{heading('')} {fold.description}"
                    folds.append(fold)
        return folds

    def name(self, text: str) -> str:
        return f"{tokens.HANDLE_PREFIX}-{self.keys.ticket(self.client, tokens.HANDLE_PREFIX, text)}"

    def fold_text(self, text: str, size: int, place: str) -> Fold:
        handle = self.name(text)
        description = slices.describe(handle, text, self.tool)
        entry = Folded(handle=handle, place=place, tokens=size, kept=estimate_tokens(description))
        return Fold(entry, text, description)

    def too_big(self, size: int, tool: str, text: str, context: int) -> bool:
        limits = self.policy.handles
        if (own := self.policy.tool(tool).above_tokens) is not None:
            return size > own
        if size <= limits.above_tokens:
            return False
        if size > limits.files_above_tokens:
            return True
        # Between the two limits, it stays whole in a long context, or if it is a file to work on.
        if size <= limits.above_tokens * context / _LONG_CONTEXT_BYTES:
            return False
        reads_files = listed(tool, limits.file_tools)
        return not (reads_files or slices.is_source(text))
