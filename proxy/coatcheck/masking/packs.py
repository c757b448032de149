"""The packs of one exchange. A turn with many values keeps them in one, and names it in their place."""

from collections.abc import Collection, Iterable, Mapping

import msgspec
from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.detect import Known
from coatcheck.history import bodies
from coatcheck.history.model import NewTurn
from coatcheck.masking.findings import Findings, becomes_known
from coatcheck.masking.inspector import Inspector
from coatcheck.masking.issuer import Issuer
from coatcheck.store.packs import Pack
from coatcheck.tokens import Value

MANY = 1000  # values in one turn


class NewPack(msgspec.Struct, frozen=True):
    values: Mapping[str, Value]  # by token
    pack: Pack
    search: Known


def search_for(inspector: Inspector, pack: Pack, values: Iterable[Value]) -> Known:
    """Finds those of a pack's `values` that later text must be searched for."""
    wanted = (each for each in enumerate(values) if becomes_known(each[1]) and inspector.hides(each[1]))
    return Known.of_many(wanted, pack)


class Packs:
    def __init__(self, issuer: Issuer) -> None:
        self.new: dict[str, NewPack] = {}  # by name
        self.read: dict[tuple[str, str], None] = {}  # a pack's name, and a token of it that a slice showed
        self._issuer = issuer

    def add(self, findings: Findings) -> None:
        """Pack the values that were found, if they are many."""
        if len(findings.values) < MANY:
            return
        values = findings.values
        if findings.codes:
            values = {token: value for token, value in values.items() if value.kind != tokens.CARD_CODE}
        findings.pack, findings.packed = self._issuer.pack_name(values), values
        if findings.pack not in self.new:
            pack = Pack.of(values.values())
            search = search_for(self._issuer.inspector, pack, values.values())
            self.new[findings.pack] = NewPack(values, pack, search)

    def unpacked(self, values: Iterable[Value]) -> Iterable[Value]:
        for new in self.new.values():
            values = [value for value in values if value.token not in new.values]
        return values

    def without_unseen(self, turn: NewTurn) -> NewTurn:
        """A folded turn, no longer listing the packed values that its handles hide."""
        if not (turn.mentions.packs and turn.mentions.handles):
            return turn
        packed = self.new[turn.mentions.packs[0]].values
        seen = set(bodies.tokens_in(turn.body, self._issuer.inspector.prefixes))
        arrived = tuple(token for token in turn.mentions.arrived if token in seen or token not in packed)
        return replace(turn, mentions=replace(turn.mentions, arrived=arrived))

    def spare_rows(self, listed: Collection[str]) -> None:
        """Keep the packed values from getting a row each, except those with `listed` tokens."""
        packs = [new.values for new in self.new.values()]
        self._issuer.keep_only(lambda token: token in listed or not any(token in pack for pack in packs))

    def note_read(self, name: str, values: Iterable[Value]) -> None:
        """The model is about to see these tokens, so their values need rows."""
        for value in values:
            self._issuer.issue(value)
            self.read[name, value.token] = None
