"""Starts each proxy with one worker, and reads what its processes use. Linux only."""

import os
import re
import runpy
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

COATCHECK = str(Path(sys.executable).with_name("coatcheck"))
OURS = ["coatcheck", "pass-through"]
PEERS = ["maskflow-gateway", "llm-shield-proxy", "llm-shield-tags", "litellm"]


@dataclass
class Contender:
    name: str
    url: str
    roots: tuple[int, ...] = ()
    startup: float = 0
    headers: dict[str, str] = field(
        default_factory=lambda: {"Authorization": "Bearer benchmark", "Content-Type": "application/json"}
    )

    def pids(self) -> list[int]:
        found = list(self.roots)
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


def _ready(port: int) -> bool:
    with suppress(ConnectionError):
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", "/healthz", headers={"Connection": "close"})
        return connection.getresponse().status == 200
    return False


@contextmanager
def ours(name: str, origin: str, database: str | None = None) -> Iterator[Contender]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w+") as log:
        command = [sys.executable, "-m", "benchmarks.speed.passthrough", str(port), origin]
        if name != "pass-through":
            command = [COATCHECK, "serve", "--port", str(port), "--upstream", f"{origin}/v1"]
            command += ["--data-dir", f"{folder}/data", *(["--database", database] if database else [])]
        env = {"COATCHECK_KEY": secrets.token_hex(32), **os.environ} if database else None
        began = time.perf_counter()
        with subprocess.Popen(command, env=env, stdout=log, stderr=log) as process:
            try:
                while not _ready(port):
                    if process.poll() is not None:
                        sys.exit(f"{name} did not start:\n{Path(log.name).read_text()}")
                    time.sleep(0.005)
                yield Contender(
                    name, f"http://127.0.0.1:{port}/v1", (process.pid,), time.perf_counter() - began
                )
            finally:
                process.terminate()


@contextmanager
def peer(name: str, origin: str, folder: Path) -> Iterator[Contender]:
    with runpy.run_path(str(folder / "tools/peers.py"))["running"](name, f"{origin}/v1") as running:
        yield Contender(name, running.base_url, running.roots, running.startup_seconds, running.headers)


def isolate(names: list[str], folder: Path) -> None:
    """Install the peers, then start this command again where there is no network but loopback."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        subprocess.run([sys.executable, folder / "tools/peers.py", "install", *names], check=True)
        script = 'ip link set lo up && exec "$@"'
        os.execvp("unshare", ["unshare", "-rn", "sh", "-c", script, "-", *sys.orig_argv])
