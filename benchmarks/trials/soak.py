"""Memory over many requests. Each is a new conversation with a new card, so every cache fills."""

import asyncio

from benchmarks.trials.rig import Rig, count, cpu_seconds, megabytes, request, run
from tests.support.values import card

CLIENTS = 16


async def trial(rig: Rig) -> None:
    total, served, sizes = count(100_000), await rig.serve(), []
    orders = iter(range(1, total + 1))

    async def client() -> None:
        for order in orders:
            body = request(order, card(order), stream=order % 4 == 0, user=f"user {order % 5000}")
            assert (await rig.ask(served, body))["card"] == card(order)
            if order % (total // 10) == 0:
                sizes.append(megabytes(served))
                print(f"{order:>7,} requests {sizes[-1]:4.0f} MB", flush=True)

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    print(f"{1000 * cpu_seconds(served) / total:.2f} ms of CPU for each")
    assert sizes[-1] < 1.05 * sizes[4], "memory grew in the second half"


if __name__ == "__main__":
    run(trial)
