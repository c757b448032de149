"""Times Coatcheck beside a bare pass-through and, with --peers, beside other proxies."""

import argparse
import json
import os
import platform
import random
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import aiohttp
import uvloop
from aiohttp import web

from benchmarks.speed import contenders, corpus, peers, report
from benchmarks.speed.contenders import OURS, PEERS, Contender
from benchmarks.speed.load import Failed, Sample, measure
from benchmarks.speed.provider import Provider
from benchmarks.speed.workloads import MAIN, WIDE

WORKLOADS = MAIN | WIDE


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        type=Path,
        help="holds data/transcripts and data/outputs (default: Python's library)",
    )
    add(
        "--held-out",
        action="store_true",
        help="use the half of that data which is kept for published figures",
    )
    add("--peers", action="store_true", help="install the peers, and time them too")
    add("-w", "--workloads", nargs="+", choices=WORKLOADS, metavar="NAME", help=", ".join(WORKLOADS))
    add("-c", "--contenders", nargs="+", choices=OURS + PEERS, metavar="NAME", help=", ".join(OURS + PEERS))
    add("--clients", nargs="+", type=int, choices=[1, 16], help="default: both, or 1 with --wide")
    add("--seconds", type=float, default=0.7, help="for each sample (default: %(default)s)")
    add("--rounds", type=int, default=3, help="samples for each figure (default: %(default)s)")
    add("--wide", action="store_true", help="time Coatcheck alone, through every interface")
    add("--database", metavar="URL", help="also time Coatcheck on this empty PostgreSQL database")
    add("--json", type=Path, metavar="FILE", help="save the results")
    add("--profile", metavar="FILE", help="record Coatcheck with py-spy: a flame graph if .svg, else stacks")
    options = parser.parse_args()
    options.workloads = options.workloads or list(WIDE if options.wide else MAIN)
    options.clients = options.clients or ([1] if options.wide else [1, 16])
    default = ["coatcheck"] if options.wide else OURS + PEERS if options.peers else OURS
    options.contenders = options.contenders or default
    options.peers = [name for name in options.contenders if name not in OURS]
    if options.peers and options.database:
        parser.error("peers run with no network, and so not with --database")
    if options.folder and not any(options.folder.glob("data/transcripts/*.jsonl")):
        parser.error(f"{options.folder} holds no data/transcripts/*.jsonl")
    if options.held_out and not options.folder:
        parser.error("--held-out needs a folder")
    options.corpus = corpus.load(options.folder, options.held_out)
    return options


def _latency(samples: list[Sample], quantile: float) -> float:
    latencies = sorted(latency for sample in samples for latency in sample.latencies)
    return 1000 * latencies[int(quantile * len(latencies))]


def _figures(samples: dict[int, list[Sample]], direct: list[Sample]) -> dict[str, Any]:
    row = {}
    for clients, rounds in samples.items():
        row[f"cpu_{clients}"] = median(1000 * one.cpu / len(one.latencies) for one in rounds)
        row[f"rate_{clients}"] = median(len(one.latencies) / one.wall for one in rounds)
        row[f"requests_{clients}"] = sum(len(one.latencies) for one in rounds)
    if 1 in samples:
        row["median"] = _latency(samples[1], 0.5) - _latency(direct, 0.5)
        row["p99"] = _latency(samples[1], 0.99) - _latency(direct, 0.5)

    def total(name: str) -> int:
        return sum(getattr(one, name) for rounds in samples.values() for one in rounds)

    row["masked"] = 1 - total("leaked") / total("values")
    row["forwarded"] = total("received") / total("sent")
    if total("called") and row["masked"]:
        row["restored"] = total("restored") / total("called")
    return row


async def _compare(
    name: str, field: list[Contender], direct: Contender, provider: Provider, options: argparse.Namespace
) -> dict[str, Any]:
    """Contenders take turns within each round, so that a noisy spell hits them all."""
    workload, baseline, failures, costs = partial(WORKLOADS[name], options.corpus), [], {}, {}
    samples: dict[str, dict[int, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for n in range(options.rounds):
        print(f"{name}, round {n + 1}", file=sys.stderr)
        baseline.append(await measure(direct, provider, workload, 1, 0.1, 0.01))
        for clients in options.clients:
            for one in (one for one in field if one.name not in failures):
                try:
                    if one.name not in costs:  # warm up, and learn how many requests fit in a sample
                        random.seed()
                        warm = [await measure(one, provider, workload, 1, 0.1, 0.1) for _ in range(2)]
                        costs[one.name] = median(warm[1].latencies)
                    random.seed(f"{name} {n} {clients}")  # all get the same conversations
                    sample = await measure(one, provider, workload, clients, options.seconds, costs[one.name])
                    samples[one.name][clients].append(sample)
                except (Failed, aiohttp.ClientError, TimeoutError) as error:
                    failures[one.name] = {"error": str(error) or type(error).__name__}
    return {one.name: failures.get(one.name) or _figures(samples[one.name], baseline) for one in field}


async def _race(
    listener: socket.socket, field: list[Contender], direct: Contender, options: argparse.Namespace
) -> dict[str, Any]:
    provider = Provider()
    runner = web.ServerRunner(web.Server(provider.answer, access_log=None), shutdown_timeout=1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    try:
        return {name: await _compare(name, field, direct, provider, options) for name in options.workloads}
    finally:
        await runner.cleanup()


def _commands(origin: str) -> dict[str, float]:
    """Median milliseconds."""
    helps, starts = [], []
    for _ in range(5):
        began = time.perf_counter()
        subprocess.run([contenders.COATCHECK, "--help"], check=True, capture_output=True)
        helps.append(1000 * (time.perf_counter() - began))
        with contenders.running("coatcheck", origin) as started:
            starts.append(1000 * started.startup)
    return {"coatcheck --help": median(helps), "coatcheck serve": median(starts)}


def main() -> None:
    options = _options()
    if options.peers:
        peers.isolate(options.peers)
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with ExitStack() as profilers, ExitStack() as stack:
        starts = [contenders.running(name, origin) for name in options.contenders]
        if options.database:
            starts.append(contenders.running("coatcheck, PostgreSQL", origin, options.database))
        field = [stack.enter_context(start) for start in starts]
        processes = {
            one.name: {"idle_mb": one.megabytes("VmRSS"), "startup_ms": 1000 * one.startup} for one in field
        }
        for one in field:
            if options.profile and one.name == "coatcheck":
                form = "flamegraph" if options.profile.endswith(".svg") else "raw"
                spy = ["uvx", "py-spy", "record", "--nonblocking", "-r300", "-f", form, "-o", options.profile]
                profilers.enter_context(subprocess.Popen([*spy, "-p", str(one.pid)], stdout=sys.stderr))
        workloads = uvloop.run(_race(listener, field, Contender("direct", f"{origin}/v1"), options))
        for one in field:
            processes[one.name]["peak_mb"] = one.megabytes("VmHWM")
    half = "held-out" if options.held_out else "tuning"
    source = f"the {half} half of the data" if options.folder else "text from Python's library"
    results = {
        "workloads": workloads,
        "processes": processes,
        "commands": _commands(origin) if options.wide else {},
        "setting": f"Measured on {os.cpu_count()} cores ({platform.machine()}) with Python "
        f"{platform.python_version()}, {options.rounds} rounds, load average {os.getloadavg()[1]:.1f}, "
        f"on {source}.",
    }
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    print(report.tables(results))
    ours = [row for rows in workloads.values() for name, row in rows.items() if name.startswith("coatcheck")]
    if any(row.get("masked") != 1 or row.get("restored", 1) != 1 for row in ours):
        sys.exit("Coatcheck failed a request, leaked a value or did not restore one.")


main()
