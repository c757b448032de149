"""A pack: the many values of one turn, compressed, as one row of the vault.

A table can hold a million values, of which the model reads a few. Only those get a row of their own.
"""

from collections.abc import Container, Iterable, Iterator
from operator import attrgetter

import msgspec

from coatcheck.compressed import Compressed
from coatcheck.tokens import TICKET_LENGTH, Value, ticket

PREFIX = "p-"  # of a pack's name in the vault. A ticket starts with a digit


class _Token(msgspec.Struct, array_like=True, gc=False):
    """A `Value`, of which the rest is skipped."""

    token: str


class Pack(Compressed[Value]):
    """It holds a value as often as the turn does."""

    def __init__(self, values: Iterable[Value] = (), blocks: Iterable[bytes] = ()) -> None:
        super().__init__(Value, values, blocks)

    def tokens(self) -> Iterator[str]:
        return map(attrgetter("token"), Compressed(_Token, blocks=self.blocks()))

    def with_tickets(self, tickets: Container[str]) -> list[Value]:
        return list(self.at(at for at, token in enumerate(self.tokens()) if ticket(token) in tickets))

    def in_any_spelling(self, bare_tickets: Container[str]) -> list[Value]:
        tokens = enumerate(self.tokens())
        return list(self.at(at for at, token in tokens if ticket(token)[:TICKET_LENGTH] in bare_tickets))
