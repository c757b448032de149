"""The packs of one exchange. A turn with many values keeps them in one, and names it in their place."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.detect import Known
from coatcheck.history import bodies
from coatcheck.history.model import NewTurn
from coatcheck.masking.findings import Findings, becomes_known
from coatcheck.masking.inspector import Inspector
from coatcheck.masking.issuer import Issuer
from coatcheck.store.packs import Pack
from coatcheck.store.turn import Mentions
from coatcheck.tokens import Value


def search_for(inspector: Inspector, pack: Pack) -> Known:
    """Finds those of a pack's values that later text must be searched for."""
    wanted = (each for each in enumerate(pack) if becomes_known(each[1]) and inspector.hides(each[1]))
    return Known.of_many(wanted, pack)


class Packs:
    def __init__(self, issuer: Issuer) -> None:
        self.new: dict[str, tuple[Pack, Known]] = {}  # by name, each with the search for its values
        self.read: dict[tuple[str, str], None] = {}  # a pack's name, and a token of it that a slice showed
        self._issuer = issuer

    def add(self, findings: Findings) -> None:
        """Name the pack of a turn that has been masked, if it has one."""
        if pack := findings.packed:
            findings.pack = self._issuer.pack_name(pack)
            if findings.pack not in self.new:
                self.new[findings.pack] = pack, search_for(self._issuer.inspector, pack)

    def listed(self, turn: NewTurn) -> NewTurn:
        """A turn as it will leave, with the packed values whose tokens it shows among its mentions."""
        for name in turn.mentions.packs:
            shown = self.issue(name, bodies.tokens_in(turn.body, self._issuer.inspector.prefixes))
            turn = replace(turn, mentions=turn.mentions | Mentions(shown, shown))
        return turn

    def issue(self, name: str, named: Collection[str]) -> tuple[str, ...]:
        """Have a new pack's values get rows, if their tokens are `named`. Returns those tokens."""
        values = self.new[name][0].with_tickets(tokens.tickets(" ".join(named)))
        for value in values:
            self._issuer.issue(value)
        return tuple({value.token: None for value in values})

    def issue_spelled(self, texts: Collection[str]) -> None:
        """Issue those values of the new packs that are one of these texts."""
        for pack, _ in self.new.values():
            for value in (value for value in pack if value.text in texts):
                self._issuer.issue(value)

    def note_read(self, name: str, values: Iterable[Value]) -> None:
        """The model is about to see these tokens, so their values need rows."""
        for value in values:
            self._issuer.issue(value)
            self.read[name, value.token] = None
