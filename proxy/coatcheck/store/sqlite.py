"""The embedded engine: SQLite with a write-ahead log and a full sync on every commit."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import apsw

from coatcheck.store.database import Row, StoreError, Write

_BUSY_MS = 20_000


class Sqlite:
    local = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        path.touch(0o600)
        with self._errors():
            self._writer, self._reader = self._connect(), self._connect()

    def _connect(self) -> apsw.Connection:
        connection = apsw.Connection(str(self._path))
        connection.set_busy_timeout(_BUSY_MS)
        connection.transaction_mode = "IMMEDIATE"
        for pragma, value in (("journal_mode", "wal"), ("synchronous", "full"), ("secure_delete", "on")):
            connection.pragma(pragma, value)
        return connection

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            raise StoreError(f"The store at {self._path} failed: {error}") from None

    def query(self, sql: str, params: Row = ()) -> list[Row]:
        with self._errors():
            return self._reader.execute(sql, params).fetchall()

    def transact(self, writes: Sequence[Write]) -> list[Row]:
        rows: list[Row] = []
        with self._errors(), self._lock, self._writer as connection:
            for sql, runs in writes:
                rows += connection.executemany(sql, runs)
        return rows

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
