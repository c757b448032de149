"""Any text is tightened, becomes a handle, and is read.

An input is a search or a query, a line break, and the text.
"""

import json
from contextlib import suppress
from pathlib import Path

from coatcheck.formats import tight
from coatcheck.formats.attachments import heading
from coatcheck.handles import noise, repeats, slices, tighten

LONGEST_ANSWER = 40_000


def seeds() -> list[bytes]:
    rows = [{"id": n, "a": {"b": [n, None]}, "name": f"żółw {n}", "price": n / 4} for n in range(6)]
    documents = (
        json.dumps(rows),
        json.dumps({"ok": True, "data": {"items": rows}}, indent=1),
        json.dumps([{"type": "text", "text": json.dumps(rows)}]),
        "Tool result: ```json\n" + "\n".join(map(json.dumps, rows)) + "\n```",
        repr(rows),
        f"meta=None content=[TextContent(type='text', text={json.dumps(rows)!r})] isError=False",
        heading("a.xlsx") + "\n[Sheet: A]\nday,sum\n1 Mar 2026,$1\n2/3/26,(2)\nTotal,3\n",
        "tests/a.py::b PASSED [ 5%]\n" * 9
        + "10%\r20%\r\nE   KeyError: 1\n=== 1 failed, 9 passed in 1s ===\n",
        'id,name,price\r\n1,"a, ""b""",1.5\r\n2,"c\nd",3\r\n3,e,4\r\n4,f,5\r\n',
        "id;name;price\n1;a;1,5\n2;b;2 000,5\n3;c;\n",
        "| id | name |\n|---|---|\n| 1 | a |\n| 2 | b |\n| 3 | c |\n",
        "<!doctype html><html><h1>A &amp; b</h1><script>x</script><table><tr><td>1</table><a href=/x>y</a>",
        '10.0.0.1 - - [17/May/2015:10:05:03 +0000] "GET / HTTP/1.1" 200 203 "-" "curl"\n' * 5,
        "Mar  6 06:18:01 host sshd[12]: Failed \x1b[31mlogin\x1b[0m\n" * 5,
        Path(slices.__file__).read_text("utf-8")[:600],
    )
    asks = (
        "name",
        "SELECT * FROM data ORDER BY 1 DESC LIMIT 3",
        "SELECT count(*), max(id) FROM data GROUP BY 1",
    )
    return [f"{ask}\n{document}".encode() for document in documents for ask in asks]


def _tightened(text: str) -> None:
    for source in ("data", "command"):
        tighten.respell(text, source)
    earlier = repeats.Earlier("tool")
    earlier.add(text[: len(text) // 2])
    earlier.refer(noise.quieten(text, str), str)
    shorter, original = tight.tighten(text), None
    with suppress(ValueError, RecursionError):
        original = json.loads(text, parse_constant=str)
    if original is not None and "$" not in text:
        assert json.loads(tight.loosen(shorter), parse_constant=str) == original, (
            "tightening changed the data"
        )


def run(data: bytes) -> None:
    ask, _, text = data.decode(errors="ignore").partition("\n")
    _tightened(text)
    answers = [slices.describe("w-2aaaaaaaaaaa", text)]
    for arguments in ({}, {"start": len(ask) - 4, "end": len(text) % 9}, {"search": ask}, {"sql": ask}):
        answers.append(slices.answer(text, arguments))
    assert all(len(answer.encode()) < LONGEST_ANSWER for answer in answers), "unbounded"
