"""Many streams open at once on one worker, each with a card of its own."""

import asyncio

from benchmarks.trials.rig import Rig, count, megabytes, request, run
from tests.support.values import card


async def trial(rig: Rig) -> None:
    streams, served, all_open = count(1000), await rig.serve(), asyncio.Event()

    async def pace() -> None:
        if len(rig.seen) == streams:
            all_open.set()
        await all_open.wait()
        await asyncio.sleep(0.05)

    rig.pace, rig.text = pace, "token. " * 100
    history = [{"role": "system", "content": "Answer briefly and kindly. " * 400}]
    asks = (rig.ask(served, request(n, card(n), before=history, stream=True)) for n in range(streams))
    assert await asyncio.gather(*asks) == [{"card": card(n), "order": n} for n in range(streams)]
    peak = megabytes(served, "VmHWM")
    print(f"{streams:,} streams, no error, no crossed value, peak {peak:.0f} MB")
    assert peak < 400


if __name__ == "__main__":
    run(trial)
