"""Measures the audit log: its commands on 100,000 requests, and its size on disk.

    uv run python -m benchmarks.audit [speed|size]… [--transcripts FOLDER]

FOLDER holds recorded conversations, as JSON Lines in Chat Completions form. `size` also takes
text from there. Times are a whole command's, start-up included.
"""

import argparse
import asyncio
import json
import random
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from itertools import cycle
from pathlib import Path

from coatcheck.server.settings import Settings
from coatcheck.store import clock
from coatcheck.store.entries import Cache, Ended, Restore, Sent, new_id
from coatcheck.store.record import Manifest, Record
from coatcheck.store.record import new_id as record_id
from coatcheck.store.store import open_store
from coatcheck.tokens import Value
from tests.support.process import COATCHECK
from tests.support.provider import Provider
from tests.support.proxy import Proxy
from tests.support.script import Say
from tests.support.values import pesel

REQUESTS, TURNS = 100_000, 10
WORDS = ["order", "parcel", "refund", "status", "the", "was", "sent", "please", "check", "invoice", "today"]


def prose(rng, size):
    return " ".join(rng.choices(WORDS, k=size // 6))


async def converse(store, number):
    """What the proxy writes for ten requests: 600 bytes of text and a new value in each."""
    rng, owner, tail, follows, first = random.Random(number), bytes(16), b"", None, new_id()
    for turn in range(TURNS):
        kind, text = ("email", f"user{number}.{turn}@corp.test") if turn else ("pesel", pesel(number))
        token = f"{kind}-{store.keys.ticket('', kind, text)}"
        place = rng.randbytes(16)
        body = json.dumps({"role": "user", "content": f"{token} {prose(rng, 600)}"}).encode()
        record = Record(place, body, "user", "p", record_id(place), tail, clock.today(), tokens=(token,))
        tail, exchange = record.id, {"id": new_id(), "route": "/chat/completions", "model": f"m{number % 5}"}
        sent = Sent(
            **exchange,
            conversation=first,
            provider="api.example.test",
            policy="0" * 12,
            sha256=sha256(body).hexdigest(),
            bytes=600 * turn,
            original_bytes=600 * turn,
            follows=follows,
            tokens=[token],
            masked={f"turn {turn + 1}": [token]},
            cache=Cache(reused=600 * turn, previous=600 * turn),
        )
        follows = sent.id, 0
        manifest = Manifest([b'{"model":"m","messages":[', (0, turn + 1), b"]}"], [], tail, turn + 1, {})
        writes = store.items.put([record]), store.vault.put(owner, [Value(token, kind, text, text, text)])
        await store.journal.commit(writes, sent, manifest)
        restored = [] if turn % 2 else [Restore(token=token, tool="lookup", argument="id", call="call_1")]
        usage = {"prompt_tokens": 150 * turn, "output_tokens": 40, "ms": 900}
        store.journal.post(Ended(**exchange, **usage, outcome="ok", rounds=1, restored=restored))


async def fill(store):
    for start in range(0, REQUESTS // TURNS, 200):
        await asyncio.gather(*(converse(store, number) for number in range(start, start + 200)))


async def build(folder):
    store = open_store(folder)
    await fill(store)
    await store.close()


def speed(folder):
    if not folder.exists():
        asyncio.run(build(folder))
    value = pesel(5000)
    for words in (
        "audit list",
        "audit list --model none",
        "audit list --kind card",
        "audit list --outcome unfinished",
        f"audit find {value} --quick",
        f"audit find {value}",
        "audit report",
        "audit verify",
        "audit export",
        "audit export --csv",
        f"forget {value} --dry-run",
    ):
        command = [COATCHECK, *words.split(), "--data-dir", folder]
        before, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"{words.replace(value, 'VALUE'):34}{cpu:6.2f} s CPU{time.monotonic() - began:7.2f} s wall")


@contextmanager
def proxied() -> Iterator[tuple[Proxy, Provider]]:
    with tempfile.TemporaryDirectory() as folder, closing(Provider()) as provider:
        proxy = Proxy(Settings(Path(folder), upstream=provider.url))
        try:
            yield proxy, provider
        finally:
            proxy.stop()


def size(recordings):
    """200 requests, each adding a user's message and the reply before it."""
    rng = random.Random(0)
    sources = {f"{n:,} bytes a message": [prose(rng, n) for _ in range(400)] for n in (100, 300, 1000, 3000)}
    if recordings:
        said = [m["content"] for r in recordings for m in r["messages"][1:] if isinstance(m["content"], str)]
        sources["recorded messages"] = rng.sample([text for text in said if text.strip()], 400)
    for name, texts in sources.items():
        with proxied() as (proxy, provider):
            messages, text = [], cycle(texts)
            for _ in range(200):
                messages.append({"role": "user", "content": next(text)})
                provider.will(Say(next(text)))
                reply = proxy.post("/chat/completions", json={"model": "m", "messages": messages})
                messages.append(reply.json()["choices"][0]["message"])
            proxy.stop()
            disk = sum(path.stat().st_size for path in proxy.settings.data_dir.iterdir())
            final = len(provider.last.raw)
            print(f"{name:24}{final:>10,} bytes sent last{disk:>11,} on disk{disk / final:6.1f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", default=["speed", "size"])
    parser.add_argument("--transcripts", type=Path)
    parser.add_argument("--store", type=Path, help="keep the large store in this folder, and reuse it")
    options = parser.parse_args()
    files = sorted(options.transcripts.glob("*.jsonl")) if options.transcripts else []
    recordings = [json.loads(line) for path in files for line in path.read_bytes().splitlines()]
    if "speed" in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            speed(options.store or Path(folder, "store"))
    if "size" in options.parts:
        size(recordings)


if __name__ == "__main__":
    main()
