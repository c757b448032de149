"""A list of structs that only grows, in a tenth of the memory that they would take."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

import msgspec
import zstandard

from coatcheck.meter import tick

T = TypeVar("T")
_BLOCK = 512  # items that are compressed together
_decoder = cache(msgspec.msgpack.Decoder)


def _compressed(items: object) -> bytes:
    """zstandard's result keeps all the room that it might have needed, and a copy does not."""
    return bytes(memoryview(zstandard.compress(msgspec.msgpack.encode(items), 1)))


class Compressed(Sequence[T]):
    def __init__(self, sort: type[T], items: Iterable[T] = (), blocks: Iterable[bytes] = ()) -> None:
        """`blocks` are those of another, to be read only."""
        self._decode = _decoder(list[sort]).decode  # type: ignore[valid-type]
        self._blocks = list(blocks)
        rest = iter(items)
        while len(last := list(islice(rest, _BLOCK))) == _BLOCK:
            self._blocks.append(_compressed(last))
        self._last = last

    def append(self, item: T) -> None:
        self._last.append(item)
        if len(self._last) == _BLOCK:
            self._blocks.append(_compressed(self._last))
            self._last = []

    def blocks(self) -> list[bytes]:
        return [*self._blocks, _compressed(self._last)] if self._last else self._blocks

    def __len__(self) -> int:
        full = max(0, len(self._blocks) - 1)  # the last of those that were given may not be
        return full * _BLOCK + sum(len(self._block(n)) for n in range(full, len(self._blocks) + 1))

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index] if isinstance(index, slice) else next(self.at([range(len(self))[index]]))

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(map(self._block, range(len(self._blocks) + 1)))

    def at(self, positions: Iterable[int]) -> Iterator[T]:
        """Quickest in ascending order."""
        opened, items = -1, []
        for position in positions:
            number, index = divmod(position, _BLOCK)
            if number != opened:
                opened, items = number, self._block(number)
            yield items[index]

    def size(self) -> int:
        return sum(map(len, self._blocks))

    def _block(self, number: int) -> list[T]:
        tick()
        if number == len(self._blocks):
            return self._last
        items: list[T] = self._decode(zstandard.decompress(self._blocks[number]))
        return items
