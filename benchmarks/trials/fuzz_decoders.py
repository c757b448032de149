"""Any bytes as a compressed body, and any text around a value that is encoded up to three times.

The first three bytes choose the encodings, and the value goes on a line of its own after any `§`.
"""

import base64
import gzip
import json
import zlib
from contextlib import suppress
from urllib.parse import quote

import zstandard

from coatcheck.detect import Detector
from coatcheck.errors import Refused
from coatcheck.policy import load_policy
from coatcheck.server import body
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
WRAPPERS = (str, json.dumps, lambda text: base64.b64encode(text.encode()).decode())
COMPRESSORS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstandard.compress}


def seeds() -> list[bytes]:
    texts = (
        f'{{"password": "{password()}", "log": "a\\n\\"b\\" \\u0026amp; §"}}',
        f"PESEL {pesel()}, tel. +48 601 234 567, ul. Długa 5, 00-950 Warszawa §",
        quote(f"https://u:{password()}@db.test/?to=a@b.pl&q=ż") + " § &amp;lt;&#x41;",
        f"name,password\nann,{password()}\n§\n    12\tAuthorization: Bearer {api_key(1)}",
        base64.encodebytes(f"mail a@b.pl {card(1)} ".encode() * 3).decode() + "§",
        'Traceback (most recent call last):\n  File "/home/ann/a.py", line 1\n§ CONFIDENTIAL',
    )
    spelt = [bytes([n, n, n]) + text.encode() for n in range(7) for text in texts]
    return spelt + [b"\0\0\0" + compress(b'{"a": [1.10, "\\ud83e"]}') for compress in COMPRESSORS.values()]


def run(data: bytes) -> None:
    (value, spelling, wrapper), data = data[:3].ljust(3), data[3:]
    for encoding in COMPRESSORS:
        with suppress(Refused):
            body.parse(body.decompress(data, encoding))
    with suppress(Refused):
        body.parse(data)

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
