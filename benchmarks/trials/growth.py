"""CPU time and peak memory of one request, as its body, history or number of values grows tenfold."""

import json
from pathlib import Path
from statistics import median

from benchmarks.speed import text
from benchmarks.trials.rig import Rig, count, cpu_seconds, megabytes, request, run
from tests.support.values import card


def typed(content: str) -> list[dict]:
    return [{"role": "user", "content": content}, {"role": "assistant", "content": "I see."}]


def returned(content: str) -> list[dict]:
    call = {"id": "call_1", "type": "function", "function": {"name": "show", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "call_1", "content": content}
    return [{"role": "user", "content": "Look."}, {"role": "assistant", "tool_calls": [call]}, result]


SHAPES = {
    "bytes of text": (200_000, lambda n: typed("".join(text.prose(20_000) for _ in range(n // 20_000)))),
    "bytes of records": (200_000, lambda n: returned(text.records(n))),
    "turns of history": (100, lambda n: [m for _ in range(n // 2) for m in typed(text.prose(2000))]),
    "values": (300, lambda n: typed("\n".join(", ".join(text.values()) for _ in range(n // 3)))),
}


async def measure(rig: Rig, make: object, size: int) -> tuple[float, float]:
    """Medians over fresh processes, each warmed by one request of a tenth of the size."""
    seconds, sizes = [], []
    for _ in range(count(3)):
        with await rig.serve() as served:
            await rig.ask(served, request(0, card(), before=make(size // 10)))
            body = json.dumps(request(1, card(), before=make(size))).encode()
            Path(f"/proc/{served.process.pid}/clear_refs").write_text("5")  # noqa: ASYNC240
            began = cpu_seconds(served)
            await rig.ask(served, body)
            seconds.append(cpu_seconds(served) - began)
            sizes.append(megabytes(served, "VmHWM"))
    return median(seconds), median(sizes)


async def trial(rig: Rig) -> None:
    with await rig.serve() as served:
        await rig.ask(served, request(0, card()))
        rest = megabytes(served)
    print(f"at rest {rest:.0f} MB")
    for name, (usual, make) in SHAPES.items():
        before = None
        for size in (usual, 10 * usual, 100 * usual):
            seconds, peak = await measure(rig, make, size)
            ratios = f"×{seconds / before[0]:.1f} time, ×{peak / before[1]:.1f} memory" if before else ""
            print(f"{size:>10,} {name:17} {1000 * seconds:6.0f} ms {peak:5.0f} MB  {ratios}", flush=True)
            before = seconds, peak


if __name__ == "__main__":
    run(trial)
