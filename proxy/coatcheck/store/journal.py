"""The one way in and out of the database: reads, and writes that share a commit.

While one commit waits for the disk, the next gathers everything that arrives, so a busy proxy
pays for one sync per batch rather than per request.
"""

import asyncio
import copy
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from coatcheck.store.chain import CHECKPOINT_SECONDS, Chain
from coatcheck.store.database import BadData, Database, Row, Write
from coatcheck.store.entries import Entry
from coatcheck.store.keys import Keys
from coatcheck.store.record import Manifest

_LINGER_SECONDS = 0.02
_MOST_UNWRITTEN = 10_000
_READERS = 8


@dataclass(slots=True)
class _Job:
    writes: Sequence[Write]
    entry: Entry | None
    manifest: Manifest | None = None
    done: asyncio.Future[None] | None = None


class Journal:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._keys = keys
        self._chain = Chain(keys)
        self._thread = ThreadPoolExecutor(1, "coatcheck-writer")
        self._readers = ThreadPoolExecutor(_READERS, "coatcheck-reader")
        self._queue: list[_Job] = []
        self._flusher: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.failure: Exception | None = None  # of the last commit

    async def read(self, sql: str, params: Row = ()) -> list[Row]:
        if self._database.local:
            return self._database.query(sql, params)
        return await asyncio.get_running_loop().run_in_executor(
            self._readers, self._database.query, sql, params
        )

    async def change(self, *writes: Write) -> list[Row]:
        """Commit writes by themselves, and return the rows that they return."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._database.transact, writes)

    async def commit(
        self, writes: Sequence[Write], entry: Entry | None = None, manifest: Manifest | None = None
    ) -> None:
        """Return once the writes and the audit entry are durable."""
        done = asyncio.get_running_loop().create_future()
        self._queue.append(_Job(writes, entry, manifest, done))
        self._wake()
        await done

    def post(self, entry: Entry, writes: Sequence[Write] = ()) -> None:
        """Audit something that nothing waits for. It joins the next commit, or makes one soon."""
        self._queue.append(_Job(writes, entry))
        if len(self._queue) == 1:  # later ones must not put off the first
            self._wake_in(_LINGER_SECONDS)

    async def probe(self) -> None:
        """Raise unless the store takes a write. Reads can succeed on a full disk or a standby."""
        sql = "INSERT INTO meta VALUES ('probe', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        await self.commit([(sql, [(os.urandom(8),)])])

    def _wake_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._wake)

    def _wake(self) -> None:
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())

    async def _flush(self) -> None:
        try:
            await self._write()
            while any(job.done for job in self._queue):
                await self._write()
        finally:
            self._flusher = None
        if self._queue or self._chain.unsigned:
            self._wake_in(_LINGER_SECONDS if self._queue and not self.failure else CHECKPOINT_SECONDS)

    async def _write(self, sign: bool = False) -> None:
        jobs, self._queue = self._queue, []
        await self._commit(jobs, sign or not jobs)

    async def _commit(self, jobs: list[_Job], sign: bool) -> None:
        before = copy.copy(self._chain)
        failure: Exception | None = None
        try:
            writes = [write for job in jobs for write in job.writes]
            writes += self._chain.append([(job.entry, job.manifest) for job in jobs if job.entry], sign)
            if writes := [write for write in writes if write[1]]:
                await self.change(*writes)
                self.failure = None
        except (BadData, UnicodeError) as error:
            self._chain, failure = before, error
            if half := len(jobs) // 2:  # find the job at fault, so that it fails alone
                await self._commit(jobs[:half], sign)
                await self._commit(jobs[half:], sign)
                return
        except Exception as error:
            self.failure = failure = error
            self._chain = Chain(self._keys)  # nobody knows whether that commit took
            self._queue[:0] = [job for job in jobs if not job.done][-_MOST_UNWRITTEN:]
        for job in jobs:
            if job.done and not job.done.done():
                if failure:
                    job.done.set_exception(failure)
                else:
                    job.done.set_result(None)

    async def close(self) -> None:
        if self._flusher:
            await self._flusher
        if self._timer:
            self._timer.cancel()
        await self._write(sign=True)
        self._thread.shutdown()
        self._readers.shutdown()
        self._database.close()
