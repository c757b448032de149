"""The client's own copy of each stored turn. It holds what the store may have lost, and every card code."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import msgspec

from coatcheck import tokens
from coatcheck.history.model import History
from coatcheck.masking.findings import UNSTORED, Place
from coatcheck.masking.masker import Masker
from coatcheck.masking.places import Places, head_place
from coatcheck.masking.visitor import Visitor
from coatcheck.store.packs import Pack
from coatcheck.store.turn import StoredTurn
from coatcheck.tokens import Value
from coatcheck.wire.api import Dialogue
from coatcheck.wire.model import Messages, Turn
from coatcheck.wire.walk import Layout, rewrite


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
        return [masker.mask(*piece)[0] for piece in self._pieces(wanted)]

    def _pieces(self, wanted: Callable[[StoredTurn], bool]) -> Iterator[tuple[Messages, Layout, Place]]:
        places = Places(self.api, self.turns, self.sizes, self.history)
        for index, (given, turn) in enumerate(self.pairs(), -len(self.head)):
            if turn and wanted(turn):
                place = places.of(index) if index >= 0 else head_place(given, index + len(self.head))
                yield given.messages, self.api.layout(given.field), place

    def refilled(self, masker: Masker, name: str, rest: Pack) -> Pack:
        """The `rest` of a pack, and the values that its turn's copy holds. They stay out of the vault."""
        aside = masker.issuer.apart()
        for messages, layout, place in self._pieces(lambda turn: name in turn.mentions.packs):
            rewrite(messages, layout, visitor := Visitor(aside, place, None, packing=True))
            return Pack(chain(rest, visitor.findings.packed or visitor.findings.values.values()))
        return rest

    def unstored(self, masker: Masker, lost: set[str]) -> dict[str, Value]:
        """By ticket, the known values that only these copies hold: the redacted ones, and those that the
        vault has `lost`. They stay out of it."""
        issuer, wanted = masker.issuer.apart(), {UNSTORED, *lost}
        self.mask_again(Masker(issuer), lambda turn: not wanted.isdisjoint(turn.mentions.known))
        found = {tokens.ticket(value.token): value for value in issuer.found.values()}
        action = issuer.inspector.action
        return {t: v for t, v in found.items() if t in lost or action(v.kind) in ("redact", "block")}
