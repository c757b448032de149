"""What a tool puts around a text hides no value, and becomes no part of one."""

import json
import quopri
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coatcheck.detect import Known
from coatcheck.tokens import Value
from tests.detect.marked import TOKEN, check, detector, generated

DASHES = "-" * 5
PEM = generated(
    f"{DASHES}BEGIN PRIVATE KEY{DASHES}\n" + "<A64>\n" * 12 + f"<A20>==\n{DASHES}END PRIVATE KEY{DASHES}"
)
DOCUMENTS = [
    PEM,
    "name,phone,password\nAda,601234567,otter\nBo,602345678,quilt9\nCy,603456789,fjord",
    "name\tphone\tpassword\nAda\t601234567\totter\nBo\t602345678\tquilt9",
    "| user | password |\n|---|---|\n| ada | otter |\n| bo | quilt |",
    "CONFIDENTIAL\n\nWe will buy the rival firm in May.\nTell nobody before then.",
    "db:\n  host: localhost\n  password: postgres\n  port: 5432",
    "Ship to:\nAm Markt 3\n28195 Bremen\nThanks",
    generated("DEBUG=0\nDB_PASSWORD=abcde\nGH=ghp_<A36>\nCARD=4111 1111 1111 1111"),
    'Traceback (most recent call last):\n  File "/home/ann/app.py", line 3, in f\nOSError: db1.corp is down',
]
GUTTERS = [
    *(
        "{n:6}\t",
        "{n:4}→",
        "{n}:",
        "{n}: ",
        "L{n}: ",
        "src/my-app/a.txt:{n}:",
        "a.txt-{n}-",
        "a.txt:",
        "+",
        "-",
    ),
    *("> ", "> > ", "app-1  | ", "[pod/api-7d9f/api] ", "# ", "// ", "remote: ", "#12 0.{n:03} ", "{n:4} │ "),
    "{hash} ({who:<9} 2027-01-{n:02} 10:00:00 +0100 {n:3}) ",
    "2027-01-02T10:00:{n:02}.1234567Z ",
    "build\tRun tests\t2027-01-02T10:00:{n:02}.1234567Z ",
    "Jan  2 10:00:{n:02} web1 app[{n}]: ",
    "2027-01-02 10:00:{n:02},123 {level} [main] c.a.App - ",
]
prefixes = st.sampled_from(GUTTERS) | st.from_regex(
    r"[a-z]{2,6}[./_]?[a-z]{0,4}(?:: | \| |> | )", fullmatch=True
)


def behind(gutter, text):
    rng = random.Random(0)
    return "".join(
        gutter.format(
            n=n,
            hash=f"{rng.getrandbits(32):08x}",
            who=rng.choice(["Ann Lee", "bo"]),
            level=rng.choice(["INFO", "WARN"]),
        )
        + line
        for n, line in enumerate(text.splitlines(True), 7)
    )


def coloured(text, seed):
    rng = random.Random(seed)
    return "".join(char + (rng.random() < 0.1) * rng.choice(["\x1b[01;31m\x1b[K", "\x1b[m"]) for char in text)


def values(text):
    return {(span.kind, span.canonical) for span in detector().scan(text)}


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(st.sampled_from(DOCUMENTS), prefixes, st.integers(0, 3), st.integers(0, 2))
def test_a_dressed_text_has_the_values_of_the_plain_one(document, gutter, colours, strings):
    text = behind(gutter, document)
    text = coloured(text, colours) if colours else text
    for _ in range(strings):
        text = json.dumps({"stdout": text, "code": 0})
    assert values(document)
    assert values(text) >= values(document)


@pytest.mark.parametrize("document", DOCUMENTS)
def test_a_hunk_of_a_diff(document):
    lines = [" +-"[n % 3] + line for n, line in enumerate(document.split("\n"))]
    assert values("--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n" + "\n".join(lines) + "\n") >= values(document)


FILLER = "One line of words.\nAnother one, unlike it.\n" * 1000


def test_a_value_keeps_its_lines_that_are_far_from_a_gutter():
    heading = behind("app-1  | ", "CONFIDENTIAL\nWe will buy the firm.\nTell nobody.\n")
    (span,) = detector().scan(json.dumps({"stdout": f"{heading}{FILLER}The end."}))
    assert span.text.endswith(f"{FILLER}The end.") and span.text.count("app-1") <= 1


def test_a_notebooks_lines_are_joined_however_far_from_a_gutter():
    log = behind("app-1  | ", "Starting.\nListening.\nReady.\nIdle.\n")
    cell = json.dumps(["name,password\n", "Ada,otter\n", "Bo,quilt9\n"])
    spans = detector().scan(json.dumps({"stdout": f"{log}\n{FILLER}{cell}\n{FILLER}"}))
    assert [span.text for span in spans] == ["otter", "quilt9"]


def test_a_gutter_may_hold_a_value_or_a_label():
    check("«ops@corp.test»: one\n«ops@corp.test»: two\n«ops@corp.test»: three")
    check("password: «otter»\npassword: «quilt»\npassword: «fjord»")


@pytest.mark.parametrize(
    "gutter", ["2026-11-04T09:15:0{}.0015838Z ", "3fa9c1d{} (dev 2026-03-01 10:12:44 +0100 1) "]
)
def test_a_time_or_a_blame_is_not_the_value_of_the_label_above_it(gutter):
    lines = ["properties:", "  password:", "    type: string", "  ssn:", "    type: string", "pwd=«otter1»"]
    check("".join(f"{gutter.format(n)}{line}\n" for n, line in enumerate(lines)))


def test_quoted_printable():
    letter = "Proszę o fakturę, dziękuję: karta 4111 1111 1111 1111\nhasło: Żubr2024x\nul. Długa 12/4, Łódź"
    encoded = quopri.encodestring(letter.encode()).decode()
    for text in (encoded, f"Content-Transfer-Encoding: quoted-printable\n\n{encoded}", behind("> ", encoded)):
        assert values(text) == values(json.dumps([text])) == values(letter)
    check("«4111 1111 11=\n11 1111»")
    check("PASSWORD=\nUSER=ann\nSECRET=«<A22>==»\nHOST=db")


KEY = generated("<A40>")


@pytest.mark.parametrize(
    ("secret", "example"),
    [
        ("Xk29mmq7", "db -p«Xk29mmq7» /bot«Xk29mmq7»/"),
        ("Xk2$9 m'q", "echo «Xk2\\$9\\ m\\'q» '«Xk2$9 m'\\''q»'"),
        ("Xk29mmq7", "«Xk2\x1b[1m9mm\x1b[mq7»"),
        ("admin123", "sysadmin1234"),
        (KEY, f"«{KEY[:27]}»… and «{KEY}»"),
        (PEM, f"id:4:«{PEM.splitlines()[3]}»"),
    ],
)
def test_a_known_secret_is_found_however_it_is_printed(secret, example):
    known = Known([Value(TOKEN, "secret", secret, secret, secret)])
    check(example, known.find)
    assert known.adds_to([re.sub("[«»]", "", example)], [])


@pytest.mark.parametrize("cell", ['"two\nlines"', '"a ""b""\n\n12 more"'])
@pytest.mark.parametrize("at", [0, 3, 8])
def test_a_counting_column_around_a_cell_with_a_line_break_is_no_listing(cell, at):
    rows = [f"{n}\tAda\t«otter{n}x»\tgold" for n in range(12)]
    rows[at] = rows[at].replace("Ada", cell)
    check(table := "\n".join(["id\tname\tpassword\tplan", *rows]))
    check(json.dumps({"text": table}, ensure_ascii=False))


def test_an_import_heads_no_table():
    check("from a import AccessToken, Provider\nfrom b import (\n    Secret,\n    _unwrap,\n    ENV_A,\n)")


def test_a_calendar_folds_its_lines_through_values():
    check("BEGIN:VEVENT\r\nATTENDEE:mailto:«ann.now\r\n ak@corp.test»\r\nEND:VEVENT")


def test_a_gutter_stops_where_a_record_starts():
    fields = ("id, value: 1", "secret, value: «<A16>»", "a, value: b", "c, value: d")
    check("".join(f"> - {{name: {field}}}\n" for field in fields))
