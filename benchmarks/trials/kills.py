"""SIGKILL at random moments under load. Clients keep asking for payments that may have been made."""

import asyncio
import itertools
import random
from collections import Counter
from contextlib import suppress

import aiohttp

from benchmarks.trials.rig import ONCE, Rig, count, request, run
from tests.support.process import Served
from tests.support.values import card

CLIENTS = 8


async def trial(rig: Rig) -> None:
    rng, orders, paid = random.Random(1), itertools.count(2 * CLIENTS), Counter()
    cut = asked = 0

    async def client(served: Served, answering: asyncio.Event) -> None:
        nonlocal cut, asked
        with suppress(aiohttp.ClientError):
            while True:
                order = next(orders) - rng.randrange(2 * CLIENTS)
                asked += 1
                if call := await rig.ask(served, request(order, card(order), stream=rng.random() < 0.5)):
                    assert call == {"card": card(order), "order": order}
                    paid[order] += 1
                answering.set()
        cut += 1

    kills = count(200)
    for _ in range(kills):
        with await rig.serve(ONCE) as served:
            answering = asyncio.Event()
            async with asyncio.TaskGroup() as clients:
                for _ in range(CLIENTS):
                    clients.create_task(client(served, answering))
                await answering.wait()
                await asyncio.sleep(rng.uniform(0, 0.2))
                served.kill()
    print(f"{kills} kills cut {cut:,} of {asked:,} exchanges; {await rig.check_audit()}")
    assert max(paid.values()) == 1, "an operation was released twice"
    print(f"{len(paid):,} `once` calls were released, none twice")

    served = await rig.serve()
    for order, token in list(rig.tokens.items()):
        assert (await rig.ask(served, request(order, token, "show")))["card"] == card(order)
    print(f"all {len(rig.tokens):,} tokens that the provider saw restore")


if __name__ == "__main__":
    run(trial)
