"""Any text around a value that is encoded up to three times.

The first three bytes choose the encodings, and the value goes on a line of its own after any `§`.
"""

import base64
import json
from urllib.parse import quote

from coatcheck.detect import Detector
from coatcheck.policy import load_policy
from tests.gate.test_round_trip import FILES
from tests.support.values import api_key, card, password, pesel

DETECTOR = Detector(load_policy("default").kinds)
VALUES = "ops@corp.test", card(), api_key()
SPELLINGS = (
    str,
    lambda text: "".join(f"%{ord(char):02X}" for char in text),
    lambda text: "".join(f"&#{ord(char)};" for char in text),
    lambda text: "".join(f"\\u{ord(char):04x}" for char in text),
    lambda text: "".join(chr(ord(char) + 0xFEE0) for char in text),
    "\u200b".join,
    lambda text: base64.b64encode(text.encode()).decode(),
)
TABLES = (
    " id | phone     | card\n----+-----------+-----\n  1 | 601234567 | 4\n  2 | 602234567 | 5\n(2 rows)\n",
    "   name      phone\n0   Ann  601234567\n1  Olga  602234567\n",
    "[['name', 'phone'], ['Ann', 601234567], ('Olga', None)]",
    "<table><tr><th>Phone</th><th>Password</th></tr><tr><td>601234567</td><td><b>a1!x</b></td></tr></table>",
    "a.yml:1:db:\na.yml-2-  password: >\na.yml-3-    a1!xyz\n--\n@@ -1 +1 @@\n-pin = 1234\n+pin = 4321\n",
)
WRAPPERS = (str, json.dumps, lambda text: base64.b64encode(text.encode()).decode())


def seeds() -> list[bytes]:
    texts = (
        f'{{"password": "{password()}", "log": "a\\n\\"b\\" \\u0026amp; §"}}',
        f"PESEL {pesel()}, tel. +48 601 234 567, ul. Długa 5, 00-950 Warszawa §",
        quote(f"https://u:{password()}@db.test/?to=a@b.pl&q=ż") + " § &amp;lt;&#x41;",
        f"name,password\nann,{password()}\n§\n    12\tAuthorization: Bearer {api_key(1)}",
        base64.encodebytes(f"mail a@b.pl {card(1)} ".encode() * 3).decode() + "§",
        'Traceback (most recent call last):\n  File "/home/ann/a.py", line 1\n§ CONFIDENTIAL',
    )
    texts += tuple(f"{text}§" for text in (*FILES.values(), *TABLES))
    return [bytes([n, n, n]) + text.encode() for n, text in enumerate(texts)]


def run(data: bytes) -> None:
    (value, spelling, wrapper), data = data[:3].ljust(3), data[3:]
    before, _, after = data.decode(errors="ignore").partition("§")
    planted = SPELLINGS[spelling % 7](VALUES[value % 3])
    planted = WRAPPERS[wrapper % (3 if planted.isascii() else 2)](planted)  # base64 is known by its ASCII
    before += " .\n. "
    text, end = f"{before}{planted} .\n. {after}", 0
    spans = DETECTOR.scan(text)
    for span in spans:
        assert end <= span.start < span.end <= len(text), "spans overlap"
        end = span.end
    middle = len(before) + len(planted) // 2
    assert any(span.start <= middle < span.end for span in spans), f"leak {value % 3} {spelling % 7}"
