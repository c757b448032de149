"""The shared engine: PostgreSQL, for any number of replicas."""

import itertools
import os
import re
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from coatcheck.store.database import BadData, Busy, Row, StoreError, Write
from coatcheck.store.watchdog import Watchdog

SILENT_SECONDS = 35  # longer than a patient transaction waits for a lock
_ROW_SECONDS = 0.01  # more for each row of a transaction, so that a huge one is not taken for silence
_REST_SECONDS = 5  # without a new connection, after a hang-up
# A server that has vanished must fail a request in seconds, not in TCP's own quarter of an hour.
_DEFAULTS = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 5),
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "fallback_application_name": "coatcheck",
}
# No sequential scans: a prepared statement planned while its table was small would keep using one.
_SESSION = """SET enable_seqscan = off; SET jit = off; SET idle_in_transaction_session_timeout = '60s';
    SET default_transaction_isolation = 'read committed'; SET client_encoding = 'UTF8';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""
_IMPATIENT = "BEGIN", "SET LOCAL lock_timeout = '20ms'"
_PATIENT = (
    "BEGIN",
    "SET LOCAL lock_timeout = '30s'",
    f"SELECT pg_advisory_xact_lock({int.from_bytes(b'coat')})",
)
_BAD_DATA = psycopg.DataError, psycopg.IntegrityError, errors.ProgramLimitExceeded, UnicodeError


class _Connection:
    """The driver's connection, and a duplicate of its socket to check or to shut down."""

    def __init__(self, params: dict[str, Any]) -> None:
        self.driver = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **params)
        self.socket = socket.fromfd(self.driver.fileno(), socket.AF_INET, socket.SOCK_STREAM)
        self.socket.setblocking(False)

    def is_alive(self) -> bool:
        """While it is idle. The server then has nothing to say, unless it is closing the connection."""
        try:
            self.socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def close(self) -> None:
        self.driver.close()
        self.socket.close()


class Postgres:
    local = False

    def __init__(self, url: str) -> None:
        self._params: dict[str, Any] = _DEFAULTS | _parse(url)
        self._idle: list[_Connection] = []
        self._watchdog = Watchdog()
        self._failure, self._retry_at = "", 0.0

    def query(self, sql: str, params: Row = ()) -> list[Row]:
        with self._connection() as connection:
            return connection.driver.execute(_numbered(sql), params, binary=True).fetchall()

    def transact(self, writes: Sequence[Write], wait: bool = True) -> list[Row]:
        """Group commits lock rows in any order, so two could deadlock. So the first attempt gives up
        on a lock almost at once, and second attempts, which wait, take turns under one advisory lock."""
        if not wait:
            raise Busy
        with self._connection(rows=sum([len(runs) for _, runs in writes])) as connection:
            try:
                return _attempt(connection.driver, _IMPATIENT, writes)
            except (errors.LockNotAvailable, errors.DeadlockDetected):
                connection.driver.rollback()
                return _attempt(connection.driver, _PATIENT, writes)

    def load(self, tables: Iterable[tuple[str, Iterable[Row]]]) -> dict[str, int]:
        """Add all the rows or none, and count them by table."""
        counts = {}
        with self._connection() as connection, connection.driver.transaction():
            for table, rows in tables:
                cursor = connection.driver.cursor()
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
                        self._watchdog.extend(connection.socket, SILENT_SECONDS)
                counts[table] = cursor.rowcount
        return counts

    def shrink(self) -> bool:
        return False  # the server's autovacuum does it

    def scrub(self) -> bool:
        return True  # a client cannot reach the server's files

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 WHERE to_regclass(?) IS NOT NULL", (name,)))

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextmanager
    def _connection(self, rows: int = 0) -> Iterator[_Connection]:
        """The pool is as large as the journal has threads. psycopg_pool connects in the background,
        which would turn "password authentication failed" into a wait and a timeout with no cause."""
        connection = self._reuse() or self._connect()
        try:
            with self._watchdog.watch(connection.socket, SILENT_SECONDS + rows * _ROW_SECONDS):
                yield connection
        except _BAD_DATA as error:  # the server's words would quote the data
            raise BadData(f"PostgreSQL refused the data ({type(error).__name__}).") from None
        except TimeoutError as error:  # fail the calls that queued behind this one, without the same wait
            self._failure, self._retry_at = _cause(error), time.monotonic() + _REST_SECONDS
            self.close()
            raise StoreError(f"PostgreSQL failed: {_cause(error)}") from None
        except psycopg.Error as error:
            raise StoreError(f"PostgreSQL failed: {_cause(error)}") from None
        finally:
            if connection.driver.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                self._idle.append(connection)
            else:
                connection.close()

    def _reuse(self) -> _Connection | None:
        try:
            while not (connection := self._idle.pop()).is_alive():
                connection.close()
        except IndexError:
            return None
        return connection

    def _connect(self) -> _Connection:
        """After a failure, refuse for as long as it took, so that requests do not queue for timeouts."""
        if (began := time.monotonic()) >= self._retry_at:
            try:
                with ExitStack() as on_failure:
                    connection = _Connection(self._params)
                    on_failure.callback(connection.close)
                    with self._watchdog.watch(connection.socket, SILENT_SECONDS):
                        connection.driver.execute(_SESSION)
                    on_failure.pop_all()
                    return connection
            except (psycopg.Error, OSError) as error:
                self._failure, self._retry_at = _cause(error), 2 * time.monotonic() - began
        raise StoreError(f"Cannot connect to PostgreSQL: {self._failure}")


def _attempt(
    connection: psycopg.Connection[Row], opening: Sequence[str], writes: Sequence[Write]
) -> list[Row]:
    """One round trip, however many statements there are."""
    answering = []
    with connection.cursor() as cursor, connection.pipeline():
        for sql in opening:
            cursor.execute(sql)
        for sql, runs in writes:
            if "RETURNING" in sql:
                answering += [connection.execute(_numbered(sql), row, binary=True) for row in runs]
            else:
                cursor.executemany(_numbered(sql), runs)
        cursor.execute("COMMIT")
    return [row for answer in answering for row in answer]


@lru_cache(256)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"('[^']*')|\?", lambda match: match[1] or f"${next(numbers)}", sql)


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"it gave no answer for {SILENT_SECONDS} seconds."
    message = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return (message or str(error)).partition("\n")[0].rstrip(".") + "."


def _parse(url: str) -> dict[str, Any]:
    """libpq's own errors could show the password: it quotes a bad URL, or takes part of it for a host."""
    scheme, _, rest = url.strip().partition("://")
    if scheme in ("postgresql", "postgres") and not re.search("[@/].*@", rest):
        try:
            params = conninfo_to_dict(f"{scheme}://{rest}")
            if re.fullmatch(r"[\d,]*", str(params.get("port", ""))):
                return params
        except (psycopg.Error, ValueError):
            pass
    raise StoreError(
        "The database must be a URL like postgresql://user:password@host:5432/name, "
        "with any @ / % or space in the password percent-encoded."
    )
