"""The one way in and out of the database: reads, and writes that share a commit.

While one commit waits for the disk, the next gathers everything that arrives, so a busy proxy
pays for one sync per batch rather than per request. Commits run in a thread, so that the event loop
goes on. When it has nothing else to do, it commits by itself, which spares waking two threads.
"""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from coatcheck.meter import here, on_loop
from coatcheck.store.chain import CHECKPOINT_SECONDS, Chain
from coatcheck.store.database import BadData, Busy, Database, Early, Row, StoreError, Write
from coatcheck.store.entries import Entry
from coatcheck.store.keys import Keys
from coatcheck.store.manifest import Manifest
from coatcheck.threads import Threads

_LINGER_SECONDS = 0.02
_MOST_UNWRITTEN = 10_000
_READERS = 8
_MANY_ROWS = 1000  # about 5 ms of a commit
_BAD_DATA = BadData, UnicodeError


class _Job(msgspec.Struct):
    writes: Sequence[Write]
    entry: Entry | None
    manifest: Manifest | None = None
    done: asyncio.Future[None] | None = None
    failure: Exception | None = None


def _in_pool(threads: Threads, query: Callable[[], list[Row]]) -> asyncio.Future[list[Row]]:
    return asyncio.get_running_loop().run_in_executor(threads, query)


class Journal:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._keys = keys
        self._process = os.getpid()
        self._chain = Chain(keys)
        self._thread = Threads(1, "coatcheck-writer")
        self._readers = Threads(_READERS, "coatcheck-reader")
        self._queue: list[_Job] = []
        self._large = asyncio.Lock()
        self._busy = False  # a commit is under way
        self._closing = False
        self._timer: asyncio.TimerHandle | None = None
        self._failure: Exception | None = None  # of the last commit

    def _check_process(self) -> None:
        """A forked child has its parent's chain and connections, and none of its threads or file locks."""
        if os.getpid() != self._process:
            raise StoreError("The store was opened before a fork. Each process must open its own.")

    async def read(self, sql: str, params: Row = ()) -> list[Row]:
        self._check_process()
        if self._database.local:
            return self._database.query(sql, params)
        return await on_loop(_in_pool, self._readers, lambda: self._database.query(sql, params))

    async def change(self, *writes: Write) -> list[Row]:
        """Commit writes by themselves, and return the rows that they return."""
        self._check_process()
        return await on_loop(_in_pool, self._thread, lambda: self._database.transact(writes))

    async def commit(
        self,
        writes: Sequence[Write],
        entry: Entry | None = None,
        manifest: Manifest | None = None,
        alone: bool = False,
    ) -> None:
        """Return once the writes and the audit entry are durable. A caller is `alone` if nobody else
        needs the event loop."""
        self._check_process()
        job = _Job(writes, entry, manifest)
        if sum([len(rows) for _, rows in writes]) > _MANY_ROWS:
            await on_loop(self._commit_large, job)
        else:
            await on_loop(self._enqueue, job, alone and not here.meter.off_loop)

    async def _commit_large(self, job: _Job) -> None:
        """One at a time, and in parts as far as it can be, so that other commits come in between."""
        parts: list[Write] = [
            (sql, rows[start : start + _MANY_ROWS])
            for sql, rows in job.writes
            if isinstance(rows, Early)
            for start in range(0, len(rows), _MANY_ROWS)
        ]
        job.writes = [write for write in job.writes if not isinstance(write[1], Early)]
        async with self._large:
            try:
                while parts:
                    await self._enqueue(_Job([parts[0]], None))
                    del parts[0]
            except asyncio.CancelledError:  # erasure finds a person's values through the entry
                job.writes = [*parts, *job.writes]
                self._enqueue(job).cancel()
                raise
            await self._enqueue(job)

    def _enqueue(self, job: _Job, alone: bool = False) -> asyncio.Future[None]:
        job.done = asyncio.get_running_loop().create_future()
        self._queue.append(job)
        if alone and not self._busy and self._write(self._queue, self._closing, wait=False):
            jobs, self._queue = self._queue, []
            self._finish(jobs)
        else:
            self._wake()
        return job.done

    def post(self, entry: Entry, writes: Sequence[Write] = ()) -> None:
        """Audit something that nothing waits for. It joins the next commit, or makes one soon."""
        if os.getpid() != self._process:
            return
        self._queue.append(_Job(writes, entry))
        if len(self._queue) == 1:  # later ones must not put off the first
            self._wake_in(_LINGER_SECONDS)

    async def shrink(self) -> None:
        """Give free space back, in steps that let commits in between."""
        self._check_process()
        while await asyncio.get_running_loop().run_in_executor(self._thread, self._database.shrink):
            pass

    async def probe(self) -> None:
        """Raise unless the store takes a write. Reads can succeed on a full disk or a standby."""
        sql = "INSERT INTO meta VALUES ('probe', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        await self.commit([(sql, [(os.urandom(8),)])])

    def _wake_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._wake)

    def _wake(self) -> None:
        if not self._busy:
            self._busy = True
            asyncio.get_running_loop().call_soon(self._start)  # after the others of this turn of the loop

    def _start(self) -> None:
        jobs, self._queue = self._queue, []
        try:
            self._thread.submit(self._work, asyncio.get_running_loop(), jobs)
        except RuntimeError:
            self._failure = StoreError("The store is closed.")
            for job in jobs:
                job.failure = self._failure
            self._finish(jobs)

    def _work(self, loop: asyncio.AbstractEventLoop, jobs: list[_Job]) -> None:
        self._write(jobs, sign=self._closing or not jobs)
        loop.call_soon_threadsafe(self._finish, jobs)

    def _write(self, jobs: list[_Job], sign: bool, wait: bool = True) -> bool:
        """Whether the jobs are settled, as they are unless it may not `wait`. It changes the chain, so
        only one runs at a time."""
        before = self._chain.position
        failure: Exception | None = None
        try:
            writes = [write for job in jobs for write in job.writes]
            writes += self._chain.append([(job.entry, job.manifest) for job in jobs if job.entry], sign)
            if writes := [write for write in writes if write[1]]:
                self._database.transact(writes, wait)
                self._failure = None
        except (Busy, *_BAD_DATA) as error:
            self._chain.position, failure = before, error
            if not wait:
                return False
            if half := len(jobs) // 2:  # find the job at fault, so that it fails alone
                self._write(jobs[:half], sign)
                self._write(jobs[half:], sign)
                return True
        except Exception as error:
            self._failure = failure = error
            self._chain = Chain(self._keys)  # nobody knows whether that commit took
        for job in jobs:
            job.failure = failure
        return True

    def _finish(self, jobs: list[_Job]) -> None:
        """Wake those who wait. What nobody waits for is tried again, unless its own data was at fault."""
        self._busy = False
        unwritten = []
        for job in jobs:
            if job.done is None:
                if job.failure and not isinstance(job.failure, _BAD_DATA):
                    unwritten.append(job)
            elif job.done.cancelled():
                continue
            elif job.failure:
                job.done.set_exception(job.failure)
            else:
                job.done.set_result(None)
        self._queue[:0] = unwritten[-_MOST_UNWRITTEN:]
        if any(job.done for job in self._queue):
            self._wake()
        elif self._queue or self._chain.unsigned:
            self._wake_in(_LINGER_SECONDS if self._queue and not self._failure else CHECKPOINT_SECONDS)

    async def finish(self) -> None:
        """Write and sign what is left, and from now on sign each commit: the process may end at any time.
        If the database fails now, there is nowhere to keep it."""
        self._closing = True
        with suppress(Exception):
            await self.commit(())
            while self._queue:
                await self.commit(())

    async def close(self) -> None:
        if os.getpid() != self._process:
            return
        await self.finish()
        if self._timer:
            self._timer.cancel()
        self._thread.shutdown()
        self._readers.shutdown()
        self._database.close()
