"""Times the console's pages and /metrics with 100,000 requests stored, or as many as given. Linux only.

    uv run python -m benchmarks.console [--requests N | --store FOLDER]
    uv run python -m tests.support.cluster python -m benchmarks.console      # on PostgreSQL

CPU is the proxy's own. While a page loads, a second client asks for /healthz every 2 ms: how long
it waits is how long the page would hold up a stream.
"""

import argparse
import asyncio
import random
import secrets
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import httpx2

from benchmarks.commands import REQUESTS, fill, prose
from benchmarks.trials.rig import cpu_seconds
from coatcheck.store.store import open_store
from tests.support.database import URL as DATABASE
from tests.support.database import give_key
from tests.support.process import Served
from tests.support.provider import Provider
from tests.support.values import card, pesel


async def build(folder, requests):
    if DATABASE:
        give_key(folder)
    store = open_store(folder, DATABASE)
    await fill(store, requests)
    await store.journal.commit(())
    began = time.process_time()
    await store.summary.catch_up()
    print(f"adding up the totals: {(time.process_time() - began) / requests * 1e6:.0f} µs of CPU a request")
    await store.close()


def measure(name, served, client, runs, path, **form):
    def load():
        began = time.monotonic()
        client.request("POST" if form else "GET", path, data=form or None).raise_for_status()
        return time.monotonic() - began

    def probe():
        while not done.wait(0.002):
            began = time.monotonic()
            client.get("/healthz")
            waits.append(time.monotonic() - began)

    waits, done = [0], threading.Event()
    prober = threading.Thread(target=probe)
    prober.start()
    load()
    done.set()
    prober.join()
    before = cpu_seconds(served)
    wall = statistics.median(load() for _ in range(runs))
    used = (cpu_seconds(served) - before) / runs
    print(f"{name:42}{wall * 1000:7.0f} ms{used * 1000:7.0f} ms CPU{max(waits) * 1000:6.0f} ms longest wait")


def wait_until_idle(served):
    """A proxy starts with a retention sweep, which would count against the first pages."""
    while True:
        before = cpu_seconds(served)
        time.sleep(1)
        if cpu_seconds(served) - before < 0.02:
            return


def run(folder):
    key, rng = secrets.token_hex(), random.Random(0)
    turns = [
        {"role": ("user", "assistant")[n % 2], "content": f"{card(n)} {prose(rng, 3000)}"} for n in range(401)
    ]
    with (
        closing(Provider()) as provider,
        Served(admin_key=key, data_dir=folder, upstream=provider.url, database=DATABASE) as served,
        httpx2.Client(base_url=served.origin, timeout=300, trust_env=False) as client,
    ):
        sent = client.post("/v1/chat/completions", json={"model": "m", "messages": turns})
        client.post("/console/sign-in", data={"key": key})
        wait_until_idle(served)
        pages(served, client, sent.raise_for_status().headers["x-coatcheck-id"])


def pages(served, client, long):
    for name, path in (
        ("/metrics", "/metrics"),
        ("overview", "/console?window=30d"),
        ("list", "/console/requests"),
        ("list, by a common model", "/console/requests?model=m3"),
        ("list, by a model that nothing used", "/console/requests?model=none"),
        ("list, by a kind that nothing held", "/console/requests?kind=iban"),
        ("list, of unfinished requests", "/console/requests?outcome=unfinished"),
        ("list, a common model with a rare kind", "/console/requests?model=m3&kind=iban"),
        ("a request of 400 messages, 1.2 MB", f"/console/requests/{long}"),
        ("the download of its bytes", f"/console/requests/{long}/body"),
    ):
        measure(name, served, client, 7, path)
    text = " ".join(f"{card(n)} {prose(random.Random(n), 900)}" for n in range(100))[:100_000]
    measure("try the policy on 100,000 characters", served, client, 7, "/console/try", text=text)
    measure("search, tokens only", served, client, 3, "/console/search", value=pesel(5), quick="on")
    measure("search, every body", served, client, 1, "/console/search", value=pesel(5))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--requests", type=int, default=REQUESTS)
    parser.add_argument("--store", type=Path, help="use the store that `benchmarks.commands` kept here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.store:
            asyncio.run(build(Path(folder), options.requests))
        run(options.store or Path(folder))


if __name__ == "__main__":
    main()
