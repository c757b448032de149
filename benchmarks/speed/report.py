"""Results as Markdown tables."""

from typing import Any

Results = dict[str, Any]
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


def leads(results: Results) -> str:
    rows = []
    for workload, timed in results["workloads"].items():
        ours = timed.get("coatcheck", {})
        peers = {name: row for name, row in timed.items() if masks(row) and not name.startswith("coatcheck")}
        if peers and "cpu_1" in ours:
            name = min(peers, key=lambda name: peers[name]["cpu_1"])
            ratios = [peers[name]["cpu_1"] / ours["cpu_1"]]
            if "cpu_16" in ours:
                ratios.append(min(row["cpu_16"] for row in peers.values()) / ours["cpu_16"])
                ratios.append(ours["rate_16"] / max(row["rate_16"] for row in peers.values()))
            rows.append([f"`{workload}`", name, *(f"{ratio:.1f}×" for ratio in ratios), "–", "–"][:5])
    head = [
        "Workload",
        "Fastest peer that masks",
        "Less CPU, 1 client",
        "Less CPU, 16 clients",
        "More requests/s",
    ]
    return _table(head, rows)


def _processes(results: Results) -> str:
    processes = [
        [name, *(number(row[key]) for key in ("idle_mb", "peak_mb", "startup_ms"))]
        for name, row in results["processes"].items()
    ]
    return _table(["Proxy", "Idle MB", "Peak MB", "Start-up ms"], processes)


def tables(results: Results) -> str:
    timings = [
        [f"`{workload}`", name + (f" (failed: {row['error']})" if "error" in row else "")]
        + [number(row.get(key)) for key in _COLUMNS]
        + [_share(row.get(key)) for key in ("masked", "restored", "forwarded")]
        for workload, rows in results["workloads"].items()
        for name, row in rows.items()
    ]
    commands = [[f"`{name}`", number(ms)] for name, ms in results["commands"].items()]
    parts = [
        leads(results),
        _table(["Workload", "Proxy", *_COLUMNS.values(), "Masked", "Restored", "Bytes forwarded"], timings),
        _processes(results),
        _table(["Command", "Median ms"], commands),
        results["setting"],
    ]
    return "\n\n".join(filter(None, parts))


def summary(results: Results, *measures: str) -> str:
    """The tables for the manual: a row for each workload and measure, and a column for each proxy."""
    proxies = list(results["processes"])
    timings = [
        [f"`{workload}`", _COLUMNS[key] if len(measures) > 1 else "–"]
        + [number(rows.get(name, {}).get(key)) for name in proxies]
        for workload, rows in results["workloads"].items()
        for key in measures
    ]
    head = ["Workload" if len(measures) > 1 else _COLUMNS[measures[0]], "Measure", *proxies]
    processes = _processes(results) if len(proxies) > 1 else ""
    return "\n\n".join(filter(None, [leads(results), _table(head, timings), processes, results["setting"]]))
