"""No caller holds up another.

An exchange works on the event loop for as long as that is cheap. Then it moves to a thread. Python runs
one thread at a time, so only one of those threads is let run, and callers have it in rotation. Long
loops call `meter.tick`, which is where work moves, waits for others, and stops.
"""

import asyncio
import gc
import math
import os
import sys
import threading
import types
from collections import OrderedDict, deque
from collections.abc import Callable, Coroutine, Generator, Hashable
from time import perf_counter, process_time, sleep, thread_time
from typing import Any, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from coatcheck.errors import Refused
from coatcheck.meter import CPU_LIMIT, Meter, Move, here
from coatcheck.threads import Threads

P = ParamSpec("P")
T = TypeVar("T")

LONG = sys.maxsize  # in place of a size, for work that may take long however little it is given
_LOOP_SECONDS = 0.01  # of CPU, that an exchange may spend on the event loop: enough for an agent's turn
_LOOP_BYTES = 32 << 10  # more text than this may take too long between two ticks
_COSTLY_SECONDS = 0.05  # after so much, even recording the exchange is too much for the loop
_QUANTUM_SECONDS = 0.005
_STUCK_SECONDS = 0.2
# The event loop waits this long for the interpreter's lock after each of its system calls. Python's
# own 5 ms would add a quarter of a second to a small request.
_SWITCH_SECONDS = 0.0001
# A full collection stops every thread while it visits each object of a big request. It can wait for its end.
_FULL_COLLECTIONS_RARER = 20
_MOST_THREADS = 1 << 20  # a job keeps its thread while it waits, and must not keep another from starting


class _Interrupted(BaseException):
    """No `except Exception` may take this for a fault of the input."""


class _OverShare(BaseException):
    """One text has taken too much of its request's limit."""


class Work:
    """The computing that one exchange does for a caller."""

    def __init__(self, caller: Hashable, limit: float = CPU_LIMIT, *, slow: bool = False) -> None:
        """`slow` work, such as a model's, takes too long between two ticks to ever run on the loop."""
        self.caller = caller
        self.limit = limit
        self.seconds = 0.0  # of CPU
        self.loop_bytes = 0 if slow else _LOOP_BYTES

    async def stagger(self) -> None:
        """Lets one of a caller's exchanges go on in each pass of the event loop, or their times add up."""
        async with self.at_most(1, "start"):
            await asyncio.sleep(0)

    def at_most(self, count: int, what: str) -> asyncio.Semaphore:
        """What all this caller's exchanges hold to do `what`, so that others queue behind only `count`."""
        key = asyncio.get_running_loop(), self.caller, what
        return _semaphores.setdefault(key, asyncio.Semaphore(count))

    async def run(self, steps: Coroutine[Any, Any, T]) -> T:
        """Await `steps`, which go on in a thread from their first costly `compute`. So they may
        use the event loop only through `meter.on_loop`, as the store does."""
        return await (steps if isinstance(here.meter, _Job) else _Job(self, steps).drive())

    def run_in_this_thread(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> None:
        """For a thread of its own, that must give way like the scheduler's."""
        job = _Job(self, self.compute(0, work, *args, **kwargs))
        _ring.join(job)
        job.step_off_loop()

    async def compute(self, size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `work`, which reads about `size` bytes of text."""
        if not isinstance(job := here.meter, _Job):
            return await self.run(self.compute(size, work, *args, **kwargs))
        if not job.off_loop and not job.may_stay(size):
            await Move()
        return work(*args, **kwargs)

    async def attempt(self, size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """The same for work that can be run twice. If it proves costly, it starts again in a thread."""
        if not isinstance(job := here.meter, _Job):
            return await self.run(self.attempt(size, work, *args, **kwargs))
        if not job.off_loop:
            if job.may_stay(size):
                job.due = job.stays_until
                try:
                    return work(*args, **kwargs)
                except _Interrupted:
                    pass
                finally:
                    job.due = math.inf
            await Move()
        return work(*args, **kwargs)


class _Job(Meter):
    """One coroutine, on its way between the event loop and a thread."""

    def __init__(self, work: Work, steps: Coroutine[Any, Any, Any]) -> None:
        self.work = work
        self.wake: threading.Event  # set while it is the one that runs
        self.cancelled = False
        self.stays_until = 0.0  # by the wall clock: its time on the loop cannot run out sooner
        self._steps = steps
        self._began = 0.0
        self._checked = work.seconds  # what `seconds` gave at the last check
        self._share_ends = math.inf  # in the work's seconds

    def seconds(self) -> float:
        return self.work.seconds + thread_time() - self._began

    def may_stay(self, size: int) -> bool:
        """A caller who has work in a thread gets no time on the loop, or many requests would add up."""
        return size < self.work.loop_bytes and self._has_time() and self.work.caller not in _ring.jobs

    def _has_time(self) -> bool:
        """The thread's clock takes a system call, so it is read only when the wall clock leaves a doubt."""
        if (now := perf_counter()) >= self.stays_until:
            self.stays_until = now + _LOOP_SECONDS - self.seconds()
        return now < self.stays_until

    def check(self) -> None:
        if self.off_loop:
            _ring.rotate(self)
            self._checked = self.seconds()
            if self._checked > self.work.limit:
                message = f"Inspecting the request takes over {self.work.limit:g} seconds of CPU. Send less."
                raise Refused("too_costly", message)
            if self._checked > self._share_ends:
                raise _OverShare
        elif self._has_time():  # the time went to another thread or process
            self.due = self.stays_until
        else:
            raise _Interrupted

    def within_share(self, share: float, scan: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """Past half of the limit a share is tiny, and shrinks with what remains, so that time is left to
        send the request without its costly texts."""
        if not self.off_loop:
            return scan(*args, **kwargs)
        spent, limit = self._checked, self.work.limit
        self._share_ends = spent + (limit * share if spent < limit / 2 else (limit - spent) / 300)
        try:
            return scan(*args, **kwargs)
        except _OverShare:
            return None
        finally:
            self._share_ends = math.inf

    @types.coroutine
    def drive(self) -> Generator[Any, Any, Any]:
        """Like `await`, except that it acts on each `Move`."""
        done, value = (False, Move()) if self.work.seconds > _COSTLY_SECONDS else self._step()
        while not done:
            if isinstance(value, Move):
                done, value = yield from self._in_thread().__await__()
                if not done:
                    done, value = self._step()
                continue
            try:
                yield value
            except BaseException as thrown:
                done, value = self._step(thrown)
            else:
                done, value = self._step()
        return value

    def _step(self, error: BaseException | None = None) -> tuple[bool, Any]:
        """Whether the coroutine has ended, and what it returned or else waits for."""
        outer, here.meter, self._began = here.meter, self, thread_time()
        self.stays_until = perf_counter() + _LOOP_SECONDS - self.work.seconds
        try:
            return False, self._steps.throw(error) if error else self._steps.send(None)
        except StopIteration as end:
            return True, end.value
        finally:
            here.meter, self.work.seconds = outer, self.seconds()

    async def _in_thread(self) -> tuple[bool, Any]:
        _ring.join(self)
        try:
            step = asyncio.get_running_loop().run_in_executor(_ring.threads, self.step_off_loop)
            step.add_done_callback(asyncio.Future.exception)  # or asyncio logs it, once nobody waits
            return await asyncio.shield(step)  # so that the thread always starts, and closes the coroutine
        except BaseException:
            _ring.cancel(self)
            raise

    def step_off_loop(self) -> tuple[bool, Any]:
        self.off_loop = True
        try:
            _ring.wait(self)
            return self._step()
        finally:
            self.off_loop, self.due = False, math.inf
            _ring.leave(self)
            if self.cancelled:
                self._steps.close()


class _Ring:
    """The jobs that are in threads. The first job of the first caller runs. A newcomer starts at the
    front, so a short job waits for no long one, even if that never ticks."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.jobs: OrderedDict[Hashable, deque[_Job]] = OrderedDict()
        self.threads = Threads(_MOST_THREADS, "coatcheck-work")
        self._lock = threading.Lock()
        self._running: _Job | None = None
        self._since = 0.0
        self._usual_switch = 0.0
        self._usual_collecting = gc.get_threshold()
        self._quantum = _QUANTUM_SECONDS

    def join(self, job: _Job) -> None:
        job.wake = threading.Event()
        with self._lock:
            if not self.jobs:
                self._usual_switch = sys.getswitchinterval()
                sys.setswitchinterval(min(self._usual_switch, _SWITCH_SECONDS))
                young, middle, full = self._usual_collecting = gc.get_threshold()
                gc.set_threshold(young, middle, full * _FULL_COLLECTIONS_RARER)
            if (caller := job.work.caller) not in self.jobs:
                self.jobs[caller] = deque()
                self.jobs.move_to_end(caller, last=False)
            self.jobs[caller].appendleft(job)
            self._run_first()

    def wait(self, job: _Job) -> None:
        while not job.wake.wait(_STUCK_SECONDS):
            with self._lock:  # the one that runs may be in a long call, or wait for this one's lock
                if self._running and perf_counter() > self._since + _STUCK_SECONDS:
                    self._run_next(self._running)
        job.due = perf_counter() + self._quantum
        if job.cancelled:
            raise _Interrupted

    def rotate(self, job: _Job) -> None:
        self._give_way()
        with self._lock:
            if job is self._running:
                self._run_next(job)
        self.wait(job)

    def _give_way(self) -> None:
        """Work that drops the interpreter's lock for moments, as RE2 does, has it back before the event loop
        wakes, whose wait then starts again. So it sleeps, and the sooner again if others used that time."""
        others = process_time() - thread_time()
        sleep(_SWITCH_SECONDS)
        used = process_time() - thread_time() - others > _SWITCH_SECONDS / 4
        self._quantum = _SWITCH_SECONDS if used else min(2 * self._quantum, _QUANTUM_SECONDS)

    def cancel(self, job: _Job) -> None:
        job.cancelled = True
        self.leave(job)
        job.due = 0
        job.wake.set()

    def leave(self, job: _Job) -> None:
        with self._lock:
            if job not in (own := self.jobs.get(job.work.caller, deque())):
                return
            own.remove(job)
            if job is self._running:
                self._running = None
                self.jobs.move_to_end(job.work.caller)
            if not own:
                del self.jobs[job.work.caller]
            if self.jobs:
                self._run_first()
            else:
                sys.setswitchinterval(self._usual_switch + 1e-9)  # it rounds down
                gc.set_threshold(*self._usual_collecting)

    def _run_next(self, running: _Job) -> None:
        self.jobs[running.work.caller].rotate(-1)
        self.jobs.move_to_end(running.work.caller)
        self._run_first()

    def _run_first(self) -> None:
        first, last = next(iter(self.jobs.values()))[0], self._running
        if last and last is not first:
            last.wake.clear()
            last.due = 0
        self._running, self._since = first, perf_counter()
        first.wake.set()


_ring = _Ring()
_semaphores = WeakValueDictionary[Hashable, asyncio.Semaphore]()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_ring.reset)
