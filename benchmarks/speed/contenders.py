"""Starts each proxy with one worker, and reads what its processes use. Linux only."""

import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.speed import peers

COATCHECK = str(Path(sys.executable).with_name("coatcheck"))
OURS = ["coatcheck", "pass-through"]
HEADERS = {"Authorization": f"Bearer {peers.KEY}", "Content-Type": "application/json"}
PEERS = ["maskflow-gateway", "llm-shield-proxy", "llm-shield-tags", "litellm"]
_START_SECONDS = 180


@dataclass
class Contender:
    name: str
    url: str
    pid: int = 0  # none, for the provider itself
    startup: float = 0

    def pids(self) -> list[int]:
        found = [self.pid] if self.pid else []
        for pid in found:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                with suppress(OSError):  # the thread has just ended
                    found += map(int, children.read_text().split())
        return found

    def cpu(self) -> float:
        """Seconds, from the clock that clock_getcpuclockid(3) names: /proc counts only in steps of 10 ms."""
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self.pids())

    def megabytes(self, key: str) -> float:
        status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in self.pids())
        return sum(map(int, re.findall(rf"{key}:\s*(\d+)", status))) * 1024 / 1e6


def _ready(port: int, path: str) -> bool:
    with suppress(ConnectionError):
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", path, headers={"Connection": "close"})
        return connection.getresponse().status == 200
    return False


@contextmanager
def running(name: str, origin: str, database: str | None = None) -> Iterator[Contender]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w+") as log:
        env, health = None, "/healthz"
        if name in peers.PEERS:
            command, env, health = peers.prepare(name, origin, port, Path(folder))
        elif name == "pass-through":
            command = [sys.executable, str(Path(__file__).with_name("passthrough.py")), str(port), origin]
        else:
            command = [COATCHECK, "serve", "--port", str(port), "--upstream", f"{origin}/v1"]
            command += ["--data-dir", "data", *(["--database", database] if database else [])]
            env = {"COATCHECK_KEY": secrets.token_hex(32), **os.environ} if database else None
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as process:
            try:
                while not _ready(port, health):
                    if process.poll() is not None or time.perf_counter() > began + _START_SECONDS:
                        sys.exit(f"{name} did not start:\n{Path(log.name).read_text()}")
                    time.sleep(0.005)
                yield Contender(name, f"http://127.0.0.1:{port}/v1", process.pid, time.perf_counter() - began)
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                process.kill()
