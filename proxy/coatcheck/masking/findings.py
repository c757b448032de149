"""Where a text stands, and what masking found in it."""

from collections.abc import Collection, Mapping
from itertools import chain

import msgspec

from coatcheck import tokens
from coatcheck.detect import Span, spreads
from coatcheck.errors import Refused
from coatcheck.store.packs import Pack
from coatcheck.store.turn import Mentions
from coatcheck.tokens import Value

UNSTORED = "unstored"  # among a turn's known tickets: a redacted value, which only the client's copy holds


class Place(msgspec.Struct, frozen=True):
    name: str  # for the audit log and for errors
    position: int = -1  # of its turn in the dialogue; negative elsewhere
    sealing: bool = True  # whether a heading such as CONFIDENTIAL makes the whole text one token
    newest: bool = False  # it came after the model's last reply
    questions: Mapping[str, str] | None = None  # by text: the question that it answers (`answers`)

    @property
    def in_dialogue(self) -> bool:
        return self.position >= 0


class Objection(msgspec.Struct, frozen=True):
    """Content that cannot be sent. A note stands in for it, unless the request is refused."""

    code: str
    message: str
    content: bytes  # a digest, by which it is known when it comes again

    @property
    def refusal(self) -> Refused:
        return Refused(self.code, self.message)


class Findings(msgspec.Struct):
    """What masking did in one place."""

    place: str
    values: dict[str, Value] = {}  # by token
    packed: Pack | None = None  # the values of a text that has many, which are not in `values`
    pack: str = ""  # its name
    typed: list[str] = []  # tokens that were in the text already
    redacted: list[str] = []  # kinds
    unstored: bool = False  # later text must be searched for one of the redacted values
    clear: list[str] = []  # tokens of the values that policy lets leave
    withheld: list[str] = []  # what notes stand in for
    uninspected: list[str] = []  # media that policy lets leave unread
    codes: bool = False  # the text holds a card code
    objections: list[Objection] = []
    lines_after: int = 0  # of text after the last objection: if they grow, the user has gone on

    def masked(self) -> Collection[str]:
        """The tokens of all its values."""
        return dict.fromkeys(chain(self.values, self.packed.tokens() if self.packed else ()))

    def typed_tickets(self) -> set[str]:
        return tokens.tickets(" ".join(self.typed))

    def mentions(self, stored: Mapping[str, Value]) -> Mentions:
        """`stored` has the values behind typed tokens, by ticket."""
        if not (self.values or self.typed or self.unstored or self.pack):
            return _NONE
        typed = self.typed_tickets()
        values = [*self.values.values(), *(stored[ticket] for ticket in typed & stored.keys())]
        known = [tokens.ticket(value.token) for value in values if becomes_known(value)]
        return Mentions(
            tokens=tuple(dict.fromkeys((*self.values, *self.typed))),
            arrived=tuple(self.values),
            typed=tuple(typed - stored.keys()),
            known=(*known, UNSTORED) if self.unstored else tuple(known),
            packs=(self.pack,) if self.pack else (),
        )

    def value_mentions(self) -> Mentions:
        """Those of the masked values alone, for a text whose tokens the client did not type."""
        return Findings(self.place, self.values).mentions({})


_NONE = Mentions()


def needs_knowing(found: Value | Span) -> bool:
    """Not if its shape gives it away, except for a phone number, which easily loses its country code."""
    return not found.by_shape or found.kind == "phone"


def becomes_known(value: Value) -> bool:
    """Whether later text must be searched for this very value."""
    return needs_knowing(value) and spreads(value)


def redaction(kind: str, action: str = "redact") -> str:
    return f"[redacted {kind}]" + (" (withheld: policy forbids sending it)" if action == "block" else "")
