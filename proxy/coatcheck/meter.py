"""What long work needs to know of the scheduler, without importing an event loop."""

import math
import threading
from collections.abc import Awaitable, Callable, Generator
from time import perf_counter
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

CPU_LIMIT = 60  # seconds for one request, by default


class Meter:
    """Watches the work in a thread. This one lets it run for ever."""

    due = math.inf  # when `check` is next called
    off_loop = False

    def check(self) -> None:
        """May wait while other work runs, or raise to stop this."""

    def within_share(self, share: float, scan: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """What `scan` gives, or None if it takes more than this share of the request's limit."""
        return scan(*args, **kwargs)


class _Thread(threading.local):
    meter = Meter()


here = _Thread()


def tick() -> None:
    """Call this in each pass of a loop whose length a client chooses, and hold no lock. Here the work
    may be paused, or stopped by an exception, after which it may be run again."""
    if perf_counter() > here.meter.due:
        here.meter.check()


class Move:
    """Awaited by a coroutine that the scheduler runs, to go on in a thread or on the event loop."""

    def __await__(self) -> Generator["Move", None, None]:
        yield self


async def on_loop(start: Callable[P, Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
    """Await something that needs the event loop, in code that the scheduler may have moved off it."""
    if not here.meter.off_loop:
        return await start(*args, **kwargs)
    await Move()
    result = await start(*args, **kwargs)
    await Move()
    return result
