"""Results as Markdown tables."""

from typing import Any

Results = dict[str, Any]
TARGETS = {"chat": 3, "agent": 15, "cold": 5, "stream": 5}  # times less CPU than the fastest peer
THROUGHPUT_TARGET, IDLE_TARGET = 3, 80
_COLUMNS = {
    "cpu_1": "CPU ms, 1 client",
    "cpu_16": "CPU ms, 16 clients",
    "median": "Added ms, median",
    "p99": "Added ms, p99",
    "rate_16": "Requests/s, 16 clients",
}


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _share(value: float | None) -> str:
    return "–" if value is None else f"{int(value * 1000) / 10:g}%"


def _table(head: list[str], rows: list[list[str]]) -> str:
    """Columns that hold nothing are left out."""
    kept = [n for n in range(len(head)) if any(row[n] != "–" for row in rows)]
    lines = [head, ["---"] * len(head), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line[n] for n in kept)} |" for line in lines)


def masks(row: dict[str, Any]) -> bool:
    """A peer may miss one value in ten and still be the one to beat."""
    return row.get("masked", 0) >= 0.9 and row.get("restored", 1) >= 0.9


def _ratio(ratio: float, target: float) -> str:
    return f"{ratio:.1f}× (target {target}: {'met' if ratio >= target else 'missed'})"


def _ratios(results: Results) -> str:
    rows = []
    for workload, target in TARGETS.items():
        timed = results["workloads"].get(workload, {})
        ours = timed.get("coatcheck", {})
        peers = {name: row for name, row in timed.items() if masks(row) and not name.startswith("coatcheck")}
        if peers and {"cpu_1", "cpu_16"} <= ours.keys():
            name = min(peers, key=lambda name: peers[name]["cpu_1"])
            best_cpu = min(row["cpu_16"] for row in peers.values())
            best_rate = max(row["rate_16"] for row in peers.values())
            rows.append([
                f"`{workload}`",
                name,
                _ratio(peers[name]["cpu_1"] / ours["cpu_1"], target),
                _ratio(best_cpu / ours["cpu_16"], target),
                _ratio(ours["rate_16"] / best_rate, THROUGHPUT_TARGET),
            ])  # fmt: skip
    head = ["Workload", "Fastest peer", "Less CPU, 1 client", "Less CPU, 16 clients", "More requests/s"]
    return _table(head, rows)


def tables(results: Results) -> str:
    timings = [
        [f"`{workload}`", name + (f" (failed: {row['error']})" if "error" in row else "")]
        + [number(row.get(key)) for key in _COLUMNS]
        + [_share(row.get(key)) for key in ("masked", "restored", "forwarded")]
        for workload, rows in results["workloads"].items()
        for name, row in rows.items()
    ]
    processes = [
        [name, *(number(row[key]) for key in ("idle_mb", "peak_mb", "startup_ms"))]
        for name, row in results["processes"].items()
    ]
    commands = [[f"`{name}`", number(ms), str(target)] for name, (ms, target) in results["commands"].items()]
    parts = [
        _ratios(results),
        _table(["Workload", "Proxy", *_COLUMNS.values(), "Masked", "Restored", "Bytes forwarded"], timings),
        _table(["Proxy", f"Idle MB (target {IDLE_TARGET})", "Peak MB", "Start-up ms"], processes),
        _table(["Command", "Median ms", "Target"], commands),
        results["setting"],
    ]
    return "\n\n".join(filter(None, parts))
