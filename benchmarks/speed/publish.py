"""Writes saved results into docs/speed.md and docs/speed.svg. Usage: publish.py MAIN.json WIDE.json"""

import json
import sys
from pathlib import Path

from benchmarks.speed.report import Results, leads, masks, number, summary

DOCS = Path(__file__).parents[2] / "docs"
TITLES = {
    "chat": "1 KB chat",
    "agent": "Agent turn, 150 KB of history",
    "cold": "200 KB never seen before",
    "stream": "Reply streamed in 300 chunks",
}
# Middle tones on no background read on light and dark pages alike.
INK, OURS, PEER = "#747d89", "#2b7de9", "#8b949e"
PANEL, LABEL, BAR, ROW = 420, 135, 215, 22


def _panel(title: str, rows: dict[str, Results]) -> list[str]:
    longest = max(row["cpu_1"] for row in rows.values())
    parts = [f'<text font-weight="bold" font-size="14">{title}</text>']
    for n, (name, row) in enumerate(sorted(rows.items(), key=lambda item: item[1]["cpu_1"]), 1):
        y, width = n * ROW + 2, max(2, BAR * row["cpu_1"] / longest)
        colour = OURS if name == "coatcheck" else PEER
        style = f' fill="{OURS}" font-weight="bold"' if name == "coatcheck" else ""
        parts += [
            f'<text y="{y}"{style}>{name}</text>',
            f'<rect x="{LABEL}" y="{y - 11}" width="{width:.1f}" height="13" stroke="{colour}" '
            f'fill="{colour if masks(row) else "none"}"/>',
            f'<text x="{LABEL + width + 7:.1f}" y="{y}"{style}>{number(row["cpu_1"])}</text>',
        ]
    return parts


def chart(results: Results) -> str:
    step = ROW * len(results["processes"]) + 44
    parts = [
        '<text x="12" y="24" font-size="17" font-weight="bold">CPU milliseconds per request</text>',
        '<text x="12" y="44">Shorter is better. Each panel has its own scale. '
        "A hollow bar did not both mask and restore.</text>",
    ]
    for n, (workload, title) in enumerate(TITLES.items()):
        rows = {name: row for name, row in results["workloads"][workload].items() if "cpu_1" in row}
        place = f"translate({12 + n % 2 * PANEL} {82 + n // 2 * step})"
        parts += [f'<g transform="{place}">', *_panel(title, rows), "</g>"]
    width, height = 2 * PANEL, 2 * step + 56
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" fill="{INK}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="13">',
        *parts,
        "</svg>\n",
    ])  # fmt: skip


if __name__ == "__main__":
    main, wide = (json.loads(Path(name).read_text()) for name in sys.argv[1:])
    page = (DOCS / "speed.md").read_text("utf-8")
    tables = {
        "main": summary(main, "cpu_1", "cpu_16", "median", "p99", "rate_16"),
        "wide": summary(wide, "cpu_1"),
    }
    for name, table in tables.items():
        before, start, rest = page.partition(f"<!-- {name} -->")
        page = f"{before}{start}\n\n{table}\n\n{rest[rest.index('<!-- end -->') :]}"
    (DOCS / "speed.md").write_text(page, "utf-8")
    (DOCS / "speed.svg").write_text(chart(main), "utf-8")
    print(leads(main))
