"""The embedded engine: SQLite with a write-ahead log and a full sync on every commit."""

import errno
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from coatcheck.store.database import BadData, Busy, Row, StoreError, Write

_BUSY_MS = 20_000
_SHRINK_PAGES = 500
_PRAGMAS = {
    "journal_mode": "wal",
    "synchronous": "full",
    "fullfsync": "on",  # on macOS, a plain sync leaves the data in the drive's cache
    "secure_delete": "on",
    "journal_size_limit": 6 << 20,  # the log usually has 4 MB, and is cut back after a big commit
}
_TABLES = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
_BAD_DATA = apsw.ConstraintError, apsw.TooBigError, OverflowError, UnicodeError
_ERRORS = apsw.Error, *_BAD_DATA


def _failure(path: Path, error: Exception) -> StoreError:
    if isinstance(error, _BAD_DATA):
        return BadData(f"SQLite refused the data ({type(error).__name__}).")
    return StoreError(f"The store at {path} failed: {error}")


class Sqlite:
    local = True

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        """A throwaway store need not be `durable`."""
        self._path = path.absolute()
        self._pragmas = _PRAGMAS if durable else _PRAGMAS | {"synchronous": "off"}
        self._lock, self._reading = threading.Lock(), threading.Lock()
        path.touch(0o600)
        if not path.stat().st_size:  # auto_vacuum can be chosen only before the first write
            self._pragmas = {"auto_vacuum": "incremental"} | self._pragmas
        try:
            self._writer, self._reader = self._connect(), self._connect()
            self._writer.pragma("schema_version")  # a read opens the log
        except _ERRORS as error:
            raise _failure(path, error) from None
        log = Path(self._writer.filename_wal)
        self._files = {file: file.stat() for file in (self._path, log)}

    def _check_files(self) -> None:
        """SQLite would go on writing to a deleted file, and all of that would be lost at exit."""
        for name, opened in self._files.items():
            try:
                if os.path.samestat(opened, name.stat()):
                    continue
                cause = "was replaced"
            except OSError as error:
                cause = (
                    "was deleted or moved"
                    if error.errno == errno.ENOENT
                    else f"is out of reach ({error.strerror})"
                )
            raise StoreError(f"The store's file {name} {cause} while in use. Restart the proxy.")

    def _connect(self) -> apsw.Connection:
        connection = apsw.Connection(str(self._path))
        connection.set_busy_timeout(_BUSY_MS)
        connection.transaction_mode = "IMMEDIATE"
        for pragma, value in self._pragmas.items():
            connection.pragma(pragma, value)
        return connection

    def query(self, sql: str, params: Row = ()) -> list[Row]:
        """The writer reads too while it is free, since every commit empties the other's page cache."""
        free = self._lock.acquire(blocking=False)
        try:
            if free:
                return self._writer.execute(sql, params).fetchall()
            with self._reading:  # statements that overlap would share one snapshot
                return self._reader.execute(sql, params).fetchall()
        except _ERRORS as error:
            raise _failure(self._path, error) from None
        finally:
            if free:
                self._lock.release()

    def transact(self, writes: Sequence[Write], wait: bool = True) -> list[Row]:
        if not self._lock.acquire(blocking=wait):
            raise Busy
        rows: list[Row] = []
        try:
            with self._waiting(wait), self._writer as connection:
                for sql, runs in writes:
                    rows += connection.executemany(sql, runs)
                self._check_files()
        except _ERRORS as error:
            raise (
                Busy if isinstance(error, apsw.BusyError) and not wait else _failure(self._path, error)
            ) from None
        finally:
            self._lock.release()
        return rows

    @contextmanager
    def _waiting(self, wait: bool) -> Iterator[None]:
        """Whether the writer waits for other processes meanwhile."""
        self._writer.set_busy_timeout(_BUSY_MS if wait else 0)
        try:
            yield
        finally:
            self._writer.set_busy_timeout(_BUSY_MS)

    def shrink(self) -> bool:
        try:
            with self._lock:
                pragma = self._writer.pragma
                if not (free := pragma("freelist_count")):
                    return False
                if pragma("auto_vacuum"):
                    self._writer.execute(f"PRAGMA incremental_vacuum({_SHRINK_PAGES})").fetchall()
                    if 0 < pragma("freelist_count") < free:
                        return True
                elif 4 * free >= pragma("page_count"):  # a file made without auto_vacuum is rewritten, once
                    self._writer.execute("PRAGMA auto_vacuum = incremental; VACUUM")
                with self._waiting(False):  # writers must not queue behind a long read
                    pragma("wal_checkpoint", "truncate")
                return False
        except _ERRORS as error:
            raise _failure(self._path, error) from None

    def scrub(self) -> bool:
        """SQLite zeroes what it deletes, but old pages stay in its files until the log is emptied."""
        ((busy, _, _),) = self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        return not busy

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_schema WHERE name = ?", (name,)))

    def close(self) -> None:
        with self._reading:
            self._reader.close()
        self._writer.close()


@contextmanager
def tables(path: Path) -> Iterator[Iterable[tuple[str, Iterable[Row]]]]:
    """Every table's name and rows, from a store that nobody else can open meanwhile."""
    try:
        with closing(apsw.Connection(str(path))) as connection:
            connection.execute("PRAGMA locking_mode = exclusive; BEGIN EXCLUSIVE").fetchall()
            names = [str(name) for (name,) in connection.execute(_TABLES)]
            yield ((name, connection.execute(f"SELECT * FROM {name}")) for name in names)
    except apsw.BusyError:
        raise StoreError(f"The store at {path} is in use. Stop its proxy first.") from None
    except apsw.Error as error:
        raise _failure(path, error) from None
