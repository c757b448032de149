"""What one client can do to the others: a huge request beside a stream, and a reader that stops."""

import asyncio
import itertools
import json
import time

from benchmarks.trials.growth import SHAPES
from benchmarks.trials.rig import Rig, count, cpu_seconds, megabytes, request, run
from tests.support.values import card


async def slow_reader(rig: Rig) -> None:
    served = await rig.serve()
    await rig.ask(served, request(0, card()))
    rig.text, before = "token. " * 1_000_000, megabytes(served)  # 190 MB of events
    async with rig.http.post(f"{served.url}/chat/completions", json=request(1, card(), stream=True)):
        for seconds in (5, 10, 15):
            await asyncio.sleep(5)
            print(f"a reader that has stopped for {seconds} s: +{megabytes(served) - before:.1f} MB")


async def huge_request(rig: Rig, history: list[dict]) -> None:
    served, huge = await rig.serve(), json.dumps(request(2, card(), before=history)).encode()
    rig.text, rig.pace, arrivals = "token. " * 100_000, lambda: asyncio.sleep(0.01), []
    async with rig.http.post(
        f"{served.url}/chat/completions", json=request(3, card(), stream=True)
    ) as stream:
        rig.text = ""
        asking = asyncio.create_task(rig.ask(served, huge))
        async for _ in stream.content.iter_any():
            arrivals.append((time.monotonic(), cpu_seconds(served)))
            if asking.done():
                break
    await asking
    print(f"a {len(huge) / 1e6:.0f} MB request beside a stream: peak {megabytes(served, 'VmHWM'):.0f} MB")
    for clock, times in zip(("wall", "CPU"), zip(*arrivals, strict=True), strict=True):
        pause = max(later - earlier for earlier, later in itertools.pairwise(times))
        print(f"  in {clock} time it took {times[-1] - times[0]:.1f} s, and the longest pause {pause:.2f} s")


async def trial(rig: Rig) -> None:
    await slow_reader(rig)
    for name in ("bytes of text", "bytes of records", "turns of history"):
        usual, make = SHAPES[name]
        print(name)
        await huge_request(rig, make(usual * count(55) * 5))


if __name__ == "__main__":
    run(trial)
