"""A pack: the many values of one turn, compressed, as one row of the vault.

A table can hold a million values, of which the model reads a few. Only those get a row of their own.
"""

from collections.abc import Container, Iterable

from coatcheck.compressed import Compressed
from coatcheck.tokens import TICKET_LENGTH, Value, ticket

PREFIX = "p-"  # of a pack's name in the vault. A ticket starts with a digit


class Pack(Compressed[Value]):
    """It holds a value as often as the turn does."""

    def __init__(self, values: Iterable[Value] = (), blocks: Iterable[bytes] = ()) -> None:
        super().__init__(Value, values, blocks)

    def with_tickets(self, tickets: Container[str]) -> list[Value]:
        return [value for value in self if ticket(value.token) in tickets]

    def in_any_spelling(self, bare_tickets: Container[str]) -> list[Value]:
        return [value for value in self if ticket(value.token)[:TICKET_LENGTH] in bare_tickets]
