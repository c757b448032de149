"""A pack: the many values of one turn, compressed, as one row of the vault.

A table can hold a million values, of which the model reads a few. Only those get a row of their own.
"""

from collections.abc import Container, Iterable, Iterator
from itertools import islice

import msgspec
import zstandard

from coatcheck.tokens import Value, ticket

PREFIX = "p-"  # of a pack's name in the vault. A ticket starts with a digit
_BLOCK = 512  # values that are compressed together
_decode = msgspec.msgpack.Decoder(list[Value]).decode


class Pack(msgspec.Struct, frozen=True, array_like=True):
    blocks: list[bytes]

    @classmethod
    def of(cls, values: Iterable[Value]) -> "Pack":
        rest, compress = iter(values), zstandard.ZstdCompressor(1).compress
        blocks = iter(lambda: list(islice(rest, _BLOCK)), [])
        # zstandard's result keeps all the room that it might have needed, and a copy does not.
        return cls([bytes(memoryview(compress(msgspec.msgpack.encode(block)))) for block in blocks])

    def __iter__(self) -> Iterator[Value]:
        for block in self.blocks:
            yield from _decode(zstandard.decompress(block))

    def at(self, positions: Iterable[int]) -> Iterator[Value]:
        """Quickest in ascending order."""
        opened, values = -1, []
        for position in positions:
            block, index = divmod(position, _BLOCK)
            if block != opened:
                opened, values = block, _decode(zstandard.decompress(self.blocks[block]))
            yield values[index]

    def with_tickets(self, tickets: Container[str]) -> dict[str, Value]:
        return {key: value for value in self if (key := ticket(value.token)) in tickets}

    def size(self) -> int:
        return sum(map(len, self.blocks))
