"""CPU time and peak memory of one request as it grows tenfold, on each route and in each format.

A number on the command line is the smaller size in KB, and words choose inputs by name.
"""

from pathlib import Path

from benchmarks.trials.inputs import SHAPES
from benchmarks.trials.rig import Rig, chosen, count, cpu_seconds, megabytes, run


async def measure(rig: Rig, name: str, size: int) -> list[tuple[int, float, float]]:
    """At each size the status, and the least time and memory of two tries. A small request comes first."""
    with await rig.serve() as served:
        await rig.send(served, SHAPES[name](size // 2))
        figures = []
        for each in (size, 10 * size):
            seconds, peaks = [], []
            for _ in range(2):
                made = SHAPES[name](each).anew()
                Path(f"/proc/{served.process.pid}/clear_refs").write_text("5")  # noqa: ASYNC240
                began = cpu_seconds(served)
                status = await rig.send(served, made)
                seconds.append(cpu_seconds(served) - began)
                peaks.append(megabytes(served, "VmHWM"))
            figures.append((status, min(seconds), min(peaks)))
    return figures


async def trial(rig: Rig) -> None:
    size = 1000 * count(200)
    print(f"{'':24}{size // 1000:>15,} KB{size // 100:>15,} KB    time  memory")
    for name in chosen(SHAPES):
        small, large = await measure(rig, name, size)
        cells = "".join(f"{1000 * seconds:8.0f} ms{peak:4.0f} MB" for _, seconds, peak in (small, large))
        refused = "" if large[0] == 200 else f"  refused with {large[0]}"
        print(f"{name:24}{cells}{large[1] / small[1]:7.1f}×{large[2] / small[2]:7.1f}×{refused}", flush=True)


if __name__ == "__main__":
    run(trial)
