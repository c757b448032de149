"""Measures descriptions and fetch_slice: size, exactness, and speed on 20 MB.

    uv run python -m benchmarks.slices [DATA]

DATA is a folder with `outputs/` and `transcripts/`; without it only the timings run. Token counts
use tiktoken, which needs its vocabulary (a download, or TIKTOKEN_CACHE_DIR).
"""

import csv
import json
import re
import statistics
import sys
import threading
import time
from collections import Counter
from decimal import Decimal
from pathlib import Path

import tiktoken

from coatcheck.estimate import estimate_tokens
from coatcheck.handles.slices import DESCRIPTION, NAME, PARAMETERS, answer, describe

HANDLE = "w-3fqa2mx5d7bc"
SIZE = 20_000_000


def order(n):
    return {"numer": f"ZAM-{n:04}", "kwota": 100 + n, "status": "zrealizowane", "email": "email-3fqa2mx5d7bc"}


def large():
    """Each kind of result at 20 MB, with a query for it."""

    def fill(line):
        return "".join(map(line, range(SIZE // len(line(200_000)))))

    def array(record):
        return "[" + fill(lambda n: json.dumps(record(n)) + ",")[:-1] + "]"

    total, count = "SELECT sum(kwota) FROM data", "SELECT count(*) FROM data WHERE line LIKE '%77%'"
    yield "JSON array", array(order), total
    nested = array(lambda n: {"id": n, "order": order(n), "point": {"at": [n / 7, n / 3]}})
    yield "nested, in an envelope", f'{{"items": {nested}, "next": null}}', total
    yield "JSON Lines", fill(lambda n: json.dumps(order(n)) + "\n"), total
    wrapped = f"meta=None content=[TextContent(type='text', text={array(order)!r})] isError=False"
    yield "MCP wrapper", wrapped, total
    yield "Python list", "[" + fill(lambda n: f"{order(n)},")[:-1] + "]", total
    rows = fill(lambda n: f"ZAM-{n},{n}.25,zrealizowane,email-3fqa2mx5d7bc,Łódź,2026-01-02\n")
    yield "CSV", "numer,kwota,status,email,miasto,data\n" + rows, total
    log = fill(
        lambda n: f"2026-01-02 10:00:00 {'INFO' if n % 999 else 'ERROR'} worker finished job {n} of today\n"
    )
    yield "log", log, count
    yield "HTML", "<html>\n" + fill(lambda n: f"<p>Paragraph {n} has <a href='/{n}'>a link</a>.</p>\n"), count
    yield "one line", fill(lambda n: f"word{n} "), count


def timed(function, *arguments):
    """CPU seconds, and the most CPU time that passed while another thread waited for its turn."""
    worker = threading.Thread(target=function, args=arguments)
    began = last = time.process_time()
    worker.start()
    longest = 0.0
    while worker.is_alive():
        time.sleep(0.002)
        now = time.process_time()
        longest, last = max(longest, now - last), now
    return last - began, longest


def speed():
    print(f"{'20 MB of':24}describe  longest stall   range  search     sql")
    for name, text, sql in large():
        seconds, stall = timed(describe, HANDLE, text)
        calls = ({"start": 5000}, {"search": "77777"}, {"sql": sql})
        times = "".join(f"{timed(answer, text, call)[0]:7.2f}s" for call in calls)
        print(f"{name:24}{seconds:7.2f}s {stall * 1000:11.0f} ms{times}")
    story = json.dumps([order(n) for n in range(300)])
    for name, function, arguments in (
        ("describe 300 records", describe, (HANDLE, story)),
        ("top three of 300", answer, (story, {"sql": "SELECT * FROM data ORDER BY kwota DESC LIMIT 3"})),
        ("estimate 10 KB", estimate_tokens, (story[:10_000],)),
    ):
        began = time.process_time()
        for _ in range(100):
            function(*arguments)
        print(f"{name}: {(time.process_time() - began) * 10:.3f} ms")


def about_records(rows, label, number):
    """A lookup, a count, a sum and a top three, with answers that plain Python worked out."""
    rows = [row for row in rows if row[number] is not None]
    values, wanted = [Decimal(str(row[number])) for row in rows], rows[len(rows) // 2][label]
    matching = [float(value) for row, value in zip(rows, values, strict=True) if row[label] == wanted]
    where = f"""WHERE "{label}" = '{wanted}' AND "{number}" IS NOT NULL"""
    yield f'SELECT "{number}" FROM data {where} LIMIT 1', matching[:1]
    yield f"SELECT count(*) FROM data {where}", [len(matching)]
    yield f'SELECT sum("{number}") FROM data', [float(sum(values))]
    yield f'SELECT "{number}" FROM data ORDER BY 1 DESC LIMIT 3', sorted(map(float, values))[:-4:-1]


def questions(name, text):
    lines = text.splitlines()
    if name == "airports.csv":
        yield from about_records(csv.DictReader(lines), "iata", "longitude")
    elif name == "budget.json":
        rows = [row | {"2015": str(row["2015"]).replace(",", "")} for row in json.loads(text)]
        yield from about_records(rows, "Agency name", "2015")
    elif name == "penguins.json":
        yield from about_records(json.loads(text), "Island", "Beak Length (mm)")
    elif name == "earthquakes.json":
        yield from about_records([f["properties"] for f in json.loads(text)["features"]], "place", "mag")
    elif name == "apache-access.log":
        rows = [{"ip": c[0], "bytes": None if c[9] == "-" else c[9]} for c in map(str.split, lines)]
        yield from about_records(rows, "ip", "bytes")
    elif name == "github-issues.json":
        numbers = [issue["number"] for page in json.loads(text) for issue in page["response"]]
        each = "FROM data, json_each(response)"
        yield f"SELECT count(*), sum(value ->> 'number') {each}", [len(numbers), sum(numbers)]
        yield f"SELECT value ->> 'number' {each} ORDER BY 1 DESC LIMIT 3", sorted(numbers)[:-4:-1]
        yield f"SELECT value ->> 'title' {each} WHERE value ->> 'number' = 7", ["Test issue 7"]
    elif name == "auth.log":
        users = Counter(re.findall(r"Invalid user (\S+) from", text))
        yield "SELECT count(*) FROM data WHERE program = 'sshd'", [sum(" sshd[" in line for line in lines)]
        yield (
            r"SELECT count(*) FROM data WHERE line REGEXP 'Invalid user \S+ from' "
            r"GROUP BY regexp_extract(line, 'user (\S+)') ORDER BY 1 DESC LIMIT 3",
            [count for _, count in users.most_common(3)],
        )
        yield "SELECT line FROM data WHERE n = 1500", [lines[1500]]
    elif name == "pytest-pandas.log":
        for status, word in (("FAILED", "failed"), ("PASSED", "passed"), ("ERROR", "errors")):
            reported = int(re.findall(rf"(\d+) {word}", lines[-2])[0])
            yield f"SELECT count(*) FROM data WHERE status = '{status}'", [reported]
    elif name == "underscore-docs.html":
        yield "SELECT count(*) FROM elements WHERE tag = 'a'", [len(re.findall(r"<a\s", text))]
        yield "SELECT text FROM elements WHERE id = 'arrays'", ["Array Functions"]


def quality(folder):
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    texts, right, asked = [], 0, 0
    for path in sorted((folder / "outputs").iterdir()):
        texts.append(text := path.read_text())
        for sql, expected in questions(path.name, text):
            reply = answer(text, {"sql": sql})
            rows = [line for line in reply.splitlines()[2:] if not line.startswith("[")]  # not the notes
            exact = json.loads(f"[{','.join(rows)}]") == expected
            asked, right = asked + 1, right + exact
            if not exact:
                print(f"WRONG {path.name}: {sql}\n{reply}\nexpected {expected}")
    print(f"exact in one call: {right} of {asked}")
    for path in sorted((folder / "transcripts").iterdir()):
        with path.open() as lines:
            messages = [message for line in lines for message in json.loads(line)["messages"]]
        texts += [m["content"] for m in messages if m["role"] == "tool" and len(m["content"] or "") > 8000]
    sizes = [len(encode(describe(HANDLE, text))) for text in texts]
    print(f"{len(texts)} descriptions: median {statistics.median(sizes)} tokens, largest {max(sizes)}")
    print(f"largest first page: {max(len(encode(answer(text, {}))) for text in texts)} tokens")
    errors = [abs(estimate_tokens(text) / len(encode(text)) - 1) for text in texts]
    print(f"estimate: median error {statistics.median(errors):.0%}, worst {max(errors):.0%}")
    story = json.dumps([order(n) for n in range(300)])
    print(f"300 orders: {len(encode(story))} tokens, described in {len(encode(describe(HANDLE, story)))}")
    tool = {"name": NAME, "description": DESCRIPTION, "parameters": PARAMETERS}
    print(f"tool: {len(encode(json.dumps(tool, separators=(',', ':'), ensure_ascii=False)))} tokens")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        quality(Path(sys.argv[1]))
    speed()
