"""The client's own copy of each stored turn. It holds what the store may have lost, and every card code."""

from collections.abc import Callable, Sequence

import msgspec

from coatcheck import tokens
from coatcheck.history.model import History
from coatcheck.masking.findings import UNSTORED
from coatcheck.masking.masker import Masker
from coatcheck.masking.places import Places, head_place
from coatcheck.store.turn import StoredTurn
from coatcheck.tokens import Value
from coatcheck.wire.api import Dialogue
from coatcheck.wire.model import Messages, Turn


class ClientCopies(msgspec.Struct, frozen=True):
    api: Dialogue
    head: Sequence[tuple[Turn, StoredTurn | None]]
    turns: list[Turn]
    sizes: list[int]
    history: History

    def pairs(self) -> list[tuple[Turn, StoredTurn | None]]:
        """The client's turns beside the stored ones, head first, as far as the history goes."""
        visible = [turn for turn in self.history.turns if not turn.hidden]
        return [*self.head, *zip(self.turns, visible, strict=False)]

    def mask_again(self, masker: Masker, wanted: Callable[[StoredTurn], bool]) -> list[Messages]:
        """Mask the copies of the `wanted` turns, so that the masker has their values again."""
        masked, places = [], Places(self.api, self.turns, self.sizes, self.history)
        for index, (given, turn) in enumerate(self.pairs(), -len(self.head)):
            if turn and wanted(turn):
                place = places.of(index) if index >= 0 else head_place(given, index + len(self.head))
                masked.append(masker.mask(given.messages, self.api.layout(given.field), place)[0])
        return masked

    def unstored(self, masker: Masker, lost: set[str]) -> dict[str, Value]:
        """By ticket, the known values that only these copies hold: the redacted ones, and those that the
        vault has `lost`. They stay out of it."""
        issuer, wanted = masker.issuer.apart(), {UNSTORED, *lost}
        self.mask_again(Masker(issuer), lambda turn: not wanted.isdisjoint(turn.mentions.known))
        found = {tokens.ticket(value.token): value for value in issuer.found.values()}
        action = issuer.inspector.action
        return {t: v for t, v in found.items() if t in lost or action(v.kind) in ("redact", "block")}
