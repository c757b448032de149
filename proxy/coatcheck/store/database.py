"""The database under the store. Queries are written once, in the SQL that both engines share.

Cast a sum to BIGINT, or PostgreSQL returns it as a Decimal.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Protocol

from coatcheck.errors import CoatcheckError
from coatcheck.meter import tick

Row = tuple[Any, ...]
Write = tuple[str, Sequence[Row]]  # a statement, and the parameters of each run of it
_MOST_PARAMETERS = 500


class Early(list[Row]):
    """Rows that do no harm if they are written twice, or without the rest of their commit."""


class StoreError(CoatcheckError):
    pass


class BadData(StoreError):
    """The database is well, and wrote nothing, because it cannot hold one of the rows."""


class Busy(StoreError):
    """The database wrote nothing, because it was told not to wait."""


class Database(Protocol):
    local: bool  # reads are quick enough to run on the event loop

    def query(self, sql: str, params: Row = ()) -> list[Row]: ...

    def transact(self, writes: Sequence[Write], wait: bool = True) -> list[Row]:
        """Run all the writes or none, durably, and return the rows of their RETURNING clauses.
        Unless it may `wait`, for another writer or for a server, it raises `Busy` instead."""

    def shrink(self) -> bool:
        """Give some free space back to the file system. True if there is more."""

    def scrub(self) -> bool:
        """Clear deleted data out of the files, as far as the engine can. False if a reader is in the way."""

    def has_table(self, name: str) -> bool: ...

    def close(self) -> None: ...


def batches(params: Collection[Any], placeholder: str = "?") -> Iterator[tuple[str, Row]]:
    """Split parameters for `IN (…)`, each part with its placeholders."""
    every = tuple(params)
    for start in range(0, len(every), _MOST_PARAMETERS):
        tick()
        part = every[start : start + _MOST_PARAMETERS]
        yield ",".join([placeholder] * len(part)), part
