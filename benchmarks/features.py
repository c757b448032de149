"""CPU milliseconds of `coatcheck run`, the transports, documents and names, on a small and a large input.

    uv run python -m benchmarks.features [FOLDER]

The text is that of `benchmarks.speed`. A figure is the median of several requests, all new. Linux only.
"""

import asyncio
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median

import httpx2

import coatcheck
from benchmarks.speed import corpus, text, workloads
from benchmarks.speed.contenders import COATCHECK, HEADERS, Contender
from tests.documents.samples import edited
from tests.support.media import FILES
from tests.support.process import Served
from tests.support.provider import Provider

CORPUS = corpus.load(Path(sys.argv[1]) if sys.argv[1:] else None)
ROUTE = "/chat/completions"
Bodies = Iterator[bytes]


def _texts() -> tuple[Bodies, Bodies]:
    return (each.body for each in workloads.chat(CORPUS, 60)), (
        each.body for each in workloads.cold(CORPUS, 12)
    )


def _attached(make: Callable[[int], bytes], size: int) -> Bodies:
    for _ in range(5):
        content = [FILES["chat"](make(size))]
        yield json.dumps({"model": "m", "messages": [{"role": "user", "content": content}]}).encode()


def _pages(count: int) -> list[list[str]]:
    pages = (f"{text.prose(5000)} Card {text.values().card}" for _ in range(count))
    return [textwrap.wrap(re.sub(r"[\\()<>&]", " ", page), 100) for page in pages]


def _pdf(count: int) -> bytes:
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {count}/Kids[{''.join(f'{3 + 2 * n} 0 R ' for n in range(count))}]>>",
    ]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for lines in _pages(count):
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {len(objects) + 2} 0 R>>"
        )
        shown = "".join(f"({line})'" for line in lines)
        objects.append(f"<<>>stream\nBT/F 10 Tf 13 TL 40 780 Td{shown} ET\nendstream")
    body = "".join(f"{number} 0 obj{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>".encode()


def _docx(count: int) -> bytes:
    body = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for page in _pages(count) for line in page)
    return edited(
        "contract.docx", {"word/document.xml": lambda xml: xml.replace("<w:body>", f"<w:body>{body}")}
    )


def _xlsx(cells: int) -> bytes:
    rows = [("email", "card", "amount", "day", "status")]
    for n in range(cells // 5):
        values = text.values()
        rows.append((values.email, values.card, f"{n / 7:.2f}", f"2026-03-{n % 28 + 1:02}", "paid"))
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'.format
    sheet = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    return edited("customers.xlsx", {"xl/worksheets/sheet1.xml": lambda _: f"<worksheet>{sheet}</worksheet>"})


def _row(name: str, send: Callable[[bytes], object], clock: Callable[[], float], *inputs: Bodies) -> None:
    figures = []
    for bodies in inputs:
        times = []
        for body in bodies:
            began = clock()
            send(body)
            time.sleep(0.005)  # work done after the reply counts too
            times.append(1000 * (clock() - began))
        figures.append(f"{median(times):,.1f}")
    print(f"| {name} | {' | '.join(figures)} |", flush=True)


def _served(upstream: str, policy: str, rows: dict[str, tuple[Bodies, Bodies]]) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Served(data_dir=folder, upstream=upstream, policy=policy) as proxy,
    ):
        client, clock = httpx2.Client(headers=HEADERS, timeout=120), Contender("", "", proxy.process.pid).cpu
        for name, inputs in rows.items():
            _row(
                name,
                lambda body: client.post(proxy.url + ROUTE, content=body).raise_for_status(),
                clock,
                *inputs,
            )


def _transports() -> None:
    """With the client's own work, and a provider that is only a function."""
    reply = {
        "choices": [{"index": 0, "message": {"role": "assistant", "content": "ok"}, "finish_reason": "stop"}]
    }
    provider, url = (
        httpx2.MockTransport(lambda _: httpx2.Response(200, json=reply)),
        f"http://127.0.0.1/v1{ROUTE}",
    )
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner() as runner:
        with httpx2.Client(transport=coatcheck.Transport(data_dir=folder, transport=provider)) as client:
            _row(
                "`Transport`",
                lambda body: client.post(url, content=body).raise_for_status(),
                time.process_time,
                *_texts(),
            )
        waiting = httpx2.AsyncClient(transport=coatcheck.AsyncTransport(data_dir=folder, transport=provider))
        _row(
            "`AsyncTransport`",
            lambda body: runner.run(waiting.post(url, content=body)).raise_for_status(),
            time.process_time,
            *_texts(),
        )
        runner.run(waiting.aclose())


def _run(upstream: str) -> None:
    """From start to exit, for a program that asks once."""
    ask = (
        f'curl -sf --noproxy "*" -H content-type:application/json --data-binary @- "$OPENAI_BASE_URL{ROUTE}"'
    )
    with tempfile.TemporaryDirectory() as folder:
        command = [COATCHECK, "run", "--upstream", upstream, "--data-dir", folder, "--", "sh", "-c", ask]

        def send(body: bytes) -> None:
            subprocess.run(command, input=body, capture_output=True, check=True)

        def clock() -> float:
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        _row("`coatcheck run`, with one request", send, clock, *(islice(each, 5) for each in _texts()))


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # installed code has its bytecode
    provider = Provider()
    print("| CPU ms | Small | Large |\n|---|---|---|")
    documents = {
        "PDF: 1 and 100 pages": (_attached(_pdf, 1), _attached(_pdf, 100)),
        "docx: 1 and 100 pages": (_attached(_docx, 1), _attached(_docx, 100)),
        "xlsx: 50 and 50,000 cells": (_attached(_xlsx, 50), _attached(_xlsx, 50_000)),
    }
    _served(provider.url, "default", {"`serve`": _texts()} | documents)
    _served(provider.url, "gdpr", {"`serve`, with names": _texts()})
    _transports()
    _run(provider.url)
    provider.close()


if __name__ == "__main__":
    main()
