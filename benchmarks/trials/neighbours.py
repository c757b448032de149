"""What one caller can do to another: send the worst inputs, hang up on them, or stop reading.

A number on the command line is the size of each input in KB, and words choose inputs by name.
"""

import asyncio
import gc
import itertools
import json
import time
from collections.abc import Awaitable
from contextlib import suppress

from benchmarks.trials.inputs import CRAFTED, SHAPES, Input, chat, paragraph, user
from benchmarks.trials.rig import Rig, chosen, count, cpu_seconds, megabytes, request, run
from tests.support.process import Served
from tests.support.values import card

SECONDS = 3
BYTES_AT_ONCE = 4_000_000  # in up to 16 requests
USUAL = [*CRAFTED, "customers, CSV", "chat", "embeddings", "batch file"]


async def chats(rig: Rig, served: Served, waits: list[float]) -> None:
    while True:
        began = time.monotonic()
        assert await rig.send(served, chat(user(paragraph())), "neighbour") == 200
        waits.append(time.monotonic() - began)
        await asyncio.sleep(0.005)


async def stream(rig: Rig, served: Served, arrivals: list[float]) -> None:
    """The provider sends an event every 10 ms."""
    rig.text, rig.pace = "token. " * 100_000, lambda: asyncio.sleep(0.01)
    body = json.dumps(request(1, card(), stream=True))
    async with rig.http.post(f"{served.url}/chat/completions", data=body) as reply:
        async for _ in reply.content.iter_any():
            arrivals.append(time.monotonic())


async def beside(rig: Rig, served: Served, load: Awaitable[object]) -> tuple[float, float]:
    """A 1 KB chat's 99th percentile and a stream's longest pause, in ms, for as long as `load` takes."""
    waits, arrivals = [], []
    tasks = [asyncio.create_task(each) for each in (chats(rig, served, waits), stream(rig, served, arrivals))]
    await asyncio.sleep(0.1)
    await load
    for seen in (waits, arrivals):  # what is waiting now counts too
        before = len(seen)
        while len(seen) == before and not any(task.done() for task in tasks):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    for task in tasks:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
    pause = max(later - earlier for earlier, later in itertools.pairwise(arrivals))
    return 1000 * sorted(waits)[len(waits) * 99 // 100], 1000 * pause


async def flood(rig: Rig, served: Served, made: Input, statuses: list[int]) -> None:
    """Send it again and again on several connections, and then hang up. A first answer gets more time."""

    async def again() -> None:
        while True:
            statuses.append(await rig.send(served, made.anew()))

    tasks = [asyncio.create_task(again()) for _ in range(max(1, min(16, BYTES_AT_ONCE // len(made.body))))]
    await asyncio.sleep(SECONDS)
    for _ in range(10 * SECONDS):
        await asyncio.sleep(0 if statuses else 0.1)
    for task in tasks:
        task.cancel()


async def slow_reader(rig: Rig, served: Served) -> None:
    rig.text, rig.pace, before = "token. " * 1_000_000, None, megabytes(served)  # 190 MB of events
    async with rig.http.post(f"{served.url}/chat/completions", json=request(1, card(), stream=True)):
        await asyncio.sleep(5)
        print(f"a reader that has stopped for 5 s: +{megabytes(served) - before:.1f} MB")


async def trial(rig: Rig) -> None:
    served, size = await rig.serve(), 1000 * count(2000)
    gc.disable()  # its pauses would count as the proxy's
    await beside(rig, served, asyncio.sleep(0.5))
    alone, pause = await beside(rig, served, asyncio.sleep(SECONDS))
    print(f"alone, a chat's p99 is {alone:.0f} ms, and a stream's longest pause {pause:.0f} ms")
    print(f"{f'beside {size // 1000:,} KB of':24}  p99 gains     pause  CPU after hanging up  answers")
    names = chosen(SHAPES)
    for name in USUAL if len(names) == len(SHAPES) else names:
        statuses: list[int] = []
        p99, pause = await beside(rig, served, flood(rig, served, SHAPES[name](size), statuses))
        began = cpu_seconds(served)
        await asyncio.sleep(0.3)
        after = 1000 * (cpu_seconds(served) - began)
        answers = ", ".join(f"{statuses.count(each)} × {each}" for each in sorted(set(statuses)))
        print(f"{name:24}{p99 - alone:8.0f} ms{pause:7.0f} ms{after:19.0f} ms  {answers}", flush=True)
    if len(names) == len(SHAPES):
        await slow_reader(rig, served)


if __name__ == "__main__":
    run(trial)
