"""Sends a workload through a contender, and checks both ends once the clock has stopped."""

import asyncio
import re
import time
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass, field

import aiohttp
from ahocorasick_rs import AhoCorasick

from benchmarks.speed.contenders import HEADERS, Contender
from benchmarks.speed.provider import Provider
from benchmarks.speed.workloads import END, MAX_TURNS, Request


class Failed(Exception):
    """A contender gave no usable answer."""


@dataclass
class Sample:
    cpu: float = 0
    wall: float = 0
    latencies: list[float] = field(default_factory=list)
    values: int = 0
    leaked: int = 0
    called: int = 0  # values that calls should hold
    restored: int = 0
    sent: int = 0
    received: int = 0  # bytes, by the provider

    def add(self, request: Request) -> None:
        if not request.seen:
            raise Failed("the request did not reach the provider")
        if request.hidden and request.seen[0].count(b"ORD-") < 100 and len(request.seen) != 2:
            raise Failed("there was a handle, but no hidden turn")
        if request.chunks and request.says and END.encode() not in request.reply:
            raise Failed("the stream was cut short")
        values = [*request.earlier, *request.values]
        found = AhoCorasick(values).find_matches_as_strings(b"".join(request.seen).decode())
        called = [request.values.card, request.values.email] if request.charges else []
        self.latencies.append(request.seconds)
        self.values += len(values)
        self.leaked += len(set(found))
        self.called += len(called)
        self.restored += sum(value.encode() in request.reply for value in called)
        self.sent += len(request.body)
        self.received += len(request.seen[0])


async def _client(session: aiohttp.ClientSession, url: str, requests: list[Request], timed: bool) -> None:
    for request in requests:
        if request.timed == timed:
            began = time.perf_counter()
            async with session.post(request.url(url), data=request.body) as response:
                request.reply = await response.read()
            request.seconds = time.perf_counter() - began
            if request.api == "bedrock" and request.chunks:
                request.reply = b"".join(map(b64decode, re.findall(rb'"bytes": ?"(.*?)"', request.reply)))
            if response.status != 200:
                raise Failed(f"HTTP {response.status}: {request.reply[:200].decode(errors='replace')}")


async def measure(
    contender: Contender,
    provider: Provider,
    workload: Callable[[int], list[Request]],
    clients: int,
    seconds: float,
    cost: float,
) -> Sample:
    """Send at least one batch, and more for about `seconds`. A request takes about `cost` seconds."""
    sample = Sample()
    turns = max(1, min(MAX_TURNS, int(seconds / cost / clients)))
    timeout = aiohttp.ClientTimeout(120)
    end = time.perf_counter() + seconds
    async with aiohttp.ClientSession(headers=HEADERS, timeout=timeout) as session:
        while not sample.latencies or time.perf_counter() + turns * clients * cost / 2 < end:
            lanes = [workload(turns) for _ in range(clients)]
            provider.expected = {request.ticket: request for lane in lanes for request in lane}
            await asyncio.gather(*(_client(session, contender.url, lane, False) for lane in lanes))
            cpu, began = contender.cpu(), time.perf_counter()
            await asyncio.gather(*(_client(session, contender.url, lane, True) for lane in lanes))
            sample.wall += time.perf_counter() - began
            await asyncio.sleep(0.005)  # work done after the reply counts too
            sample.cpu += contender.cpu() - cpu
            for request in provider.expected.values():
                if request.timed:
                    sample.add(request)
    return sample
