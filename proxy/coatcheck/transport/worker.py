"""The thread on which a transport's proxy runs, and what becomes of it at a close, at exit and at a fork.

The store and the connections belong to one event loop. With a loop of its own, a transport can be
called from any thread or loop, and signs its audit log while the application does something else.
"""

import asyncio
import atexit
import multiprocessing.util
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import httpx2

from coatcheck.errors import CoatcheckError
from coatcheck.server.gateway import Gateway
from coatcheck.server.policies import Policies
from coatcheck.server.settings import Settings
from coatcheck.server.upkeep import upkeep
from coatcheck.store.store import open_store
from coatcheck.threads import Threads
from coatcheck.transport.embedded import Embedded, closed

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

T = TypeVar("T")

# Exit and fork are events of the whole process, so what they need is kept here.
_lock = threading.RLock()  # held to start a worker or give it a request, and across a fork
_workers: set["Worker"] = set()  # those whose threads run
_inherited: list["Worker"] = []  # those that were busy when this process was forked. Never closed here
exiting = threading.Event()  # from here on, nothing will stop a worker that starts


class Worker:
    def __init__(self, gateway: Gateway, inner: httpx2.AsyncBaseTransport | None) -> None:
        self.proxy = Embedded(gateway, inner)
        self.settings = gateway.settings
        self.stopped: Future[None] = Future()
        self.stopped.set_running_or_notify_cancel()  # so that no waiter can cancel it
        self._process = os.getpid()
        self._stopping = False
        self._stop = asyncio.Event()
        self._sending = threading.RLock()  # a finalizer can run in a thread that holds it
        self._loop = new_event_loop()
        self._loop.set_default_executor(Threads(thread_name_prefix="coatcheck"))
        self._thread = threading.Thread(target=self._run, args=(gateway,), name="coatcheck", daemon=True)
        self._thread.start()
        _workers.add(self)
        if multiprocessing.parent_process():  # whose children end without running `atexit`
            multiprocessing.util.Finalize(None, _finish_all, exitpriority=0)

    def _run(self, gateway: Gateway) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve(gateway))
        finally:
            _workers.discard(self)
            self.stopped.set_result(None)

    async def _serve(self, gateway: Gateway) -> None:
        async with upkeep(gateway.settings, gateway.store, gateway.policies, sets_retention=False):
            await self._stop.wait()
        await self.proxy.aclose()

    @property
    def running(self) -> bool:
        return not self._stopping and self._process == os.getpid()

    def run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> Future[T]:
        if self.running:  # in a forked child, the lock may be held for good
            with self._sending:
                if self.running:
                    return asyncio.run_coroutine_threadsafe(work(), self._loop)
        raise closed()

    def soon(self, callback: Callable[[], object], last: bool = False) -> None:
        if self.running:
            with self._sending:
                if self.running:
                    self._stopping = last
                    self._loop.call_soon_threadsafe(callback)

    def stop(self) -> None:
        """Abandon what is in flight, sign the audit log and close the store. This does not wait."""
        self.soon(self._stop.set, last=True)

    def join(self) -> None:
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def is_busy(self) -> bool:
        async def busy() -> bool:
            return bool(self.proxy.calls)

        try:
            return threading.current_thread() is self._thread or self.run(busy).result()
        except httpx2.ReadError:
            return False


class Host:
    """Keeps a worker for one transport. After a close or a fork, the next request starts another."""

    def __init__(
        self, settings: Settings, policies: Policies, inner: httpx2.AsyncBaseTransport | None
    ) -> None:
        self._settings = settings
        self._policies = policies
        self._inner = inner
        self._worker: Worker | None = None

    def run(self, work: Callable[[Worker], Coroutine[Any, Any, T]]) -> Future[T]:
        with _lock:
            if not (self._worker and self._worker.running):
                self._worker = self._start()
            return self._worker.run(partial(work, self._worker))

    def _start(self) -> Worker:
        if self._worker:
            self._worker.join()
        settings = self._settings
        if (file := _sqlite(settings)) and any(file == _sqlite(each.settings) for each in _inherited):
            raise CoatcheckError(
                "This process was forked during a request, and SQLite's locks do not survive that. "
                "Fork between requests, or start processes with multiprocessing's spawn method."
            )
        store = open_store(settings.data_dir, settings.database)
        return Worker(Gateway(settings, store, self._policies), self._inner)

    def drop(self) -> Worker | None:
        """Stop the worker without waiting, and return it if it is this process's."""
        if (worker := self._worker) not in _workers or worker is None:
            return None
        worker.stop()
        return worker

    def close(self) -> None:
        if worker := self.drop():
            worker.join()


def _sqlite(settings: Settings) -> Path | None:
    return None if settings.database else settings.data_dir.resolve()


def _finish(workers: list[Worker]) -> None:
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.join()


def _finish_all() -> None:
    exiting.set()
    _finish(list(_workers))


def _before_fork() -> None:
    """No connection may be open on both sides, so idle workers stop. Each side then starts its own."""
    _lock.acquire()
    _finish([worker for worker in list(_workers) if not worker.is_busy()])


def _in_child() -> None:
    exiting.clear()
    _inherited.extend(_workers)
    _workers.clear()
    _lock.release()


atexit.register(_finish_all)
if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_in_child)
