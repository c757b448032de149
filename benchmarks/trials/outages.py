"""A full disk, a database that stops, and wrong credentials. It mounts a small tmpfs, so it needs root."""

import asyncio
import itertools
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from benchmarks.trials.rig import Failed, Rig, request, run
from coatcheck.store import master
from tests.support.process import Served
from tests.support.values import card

ORDERS = itertools.count()


async def outage(rig: Rig, served: Served, name: str, begin: Callable, end: Callable) -> None:
    """Four clients keep asking before, during and after it."""
    answers, going, working = Counter(), True, asyncio.Event()

    async def client() -> None:
        while going:
            order = next(ORDERS)
            try:
                assert (await rig.ask(served, request(order, card(order))))["card"] == card(order)
                working.set()
            except Failed as error:
                answers[str(error)] += 1
            await asyncio.sleep(0.01)

    async def status(page: str) -> int:
        async with rig.http.get(f"{served.origin}/{page}") as reply:
            return reply.status

    async with asyncio.TaskGroup() as clients:
        for _ in range(4):
            clients.create_task(client())
        await working.wait()
        await asyncio.sleep(2)
        await asyncio.to_thread(begin)
        await asyncio.sleep(3)
        sent = len(rig.seen)
        await asyncio.sleep(1)
        assert (await status("readyz"), await status("healthz"), len(rig.seen)) == (503, 200, sent)
        working.clear()
        await asyncio.to_thread(end)
        mended = time.monotonic()
        await working.wait()
        recovery, going = time.monotonic() - mended, False
    assert await status("readyz") == 200
    assert all(answer.startswith("503") for answer in answers), answers
    assert not rig.cluster or rig.cluster.password not in served.log + "".join(answers)
    print(f"{name}: {answers.total()} refused, served {recovery:.2f} s after the repair")
    print(f"  {await rig.check_audit()}")
    print(f"  {answers.most_common(1)[0][0]}")


async def refused_start(rig: Rig, name: str, **options: object) -> None:
    served = await rig.serve(**options)
    assert (served.url, served.process.wait()) == (None, 1)
    print(f"{name}: {served.log.strip()}")


async def trial(rig: Rig) -> None:
    key = master.find(rig.data_dir)
    await asyncio.to_thread(
        subprocess.check_call, ["mount", "-t", "tmpfs", "-o", "size=16m", "-", rig.data_dir]
    )
    rig.stack.callback(subprocess.check_call, ["umount", "--lazy", rig.data_dir])
    master.create(rig.data_dir / master.FILE, key)
    filler, wrong = rig.data_dir / "filler", {master.VARIABLE: master.generate()}

    def fill() -> None:
        with suppress(OSError):
            filler.write_bytes(bytes(16 << 20))

    await outage(rig, await rig.serve(), "disk full", fill, filler.unlink)
    await refused_start(rig, "wrong key", env=wrong)

    rig.use_postgres()
    rig.seen.clear()
    served, cluster = await rig.serve(), rig.cluster
    await outage(rig, served, "database stopped", cluster.stop, cluster.start)
    await outage(rig, served, "database crashed", lambda: cluster.stop("immediate"), cluster.start)
    await refused_start(rig, "wrong key", env=wrong)
    await refused_start(rig, "wrong password", database=rig.database.replace(cluster.password, "wrong"))


if __name__ == "__main__":
    run(trial)
