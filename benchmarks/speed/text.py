"""Text for requests: real prose and code from Python's library, and generated logs, records and values."""

import json
import random
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

from stdnum import luhn

_LIBRARY = Path(sysconfig.get_path("stdlib"))
_PROSE = " ".join(" ".join(topics.values()).encode("ascii", "ignore").decode().split())
_CODE = "".join(
    (_LIBRARY / f"{name}.py").read_text("utf-8")
    for name in ("argparse", "configparser", "dataclasses", "inspect", "shutil", "tarfile", "typing")
)
_NAMES = ("anna", "marek", "olivia", "james", "sofia", "liam", "zofia", "noah")
_THINGS = ("orders", "invoices", "refunds", "carts", "parcels", "reviews")


class Values(NamedTuple):
    card: str
    email: str
    phone: str


def values() -> Values:
    digits = f"4539{random.randrange(10**11):011}"
    return Values(
        digits + luhn.calc_check_digit(digits),
        f"{random.choice(_NAMES)}.{random.getrandbits(32):x}@northwind-mail.com",
        f"+1 {random.choice((212, 312, 415, 617))}-{random.randint(720, 799)}-{random.randint(1000, 9999)}",
    )


def _cut(source: str, size: int) -> str:
    start = random.randrange(len(source) - size)
    return source[start : start + size]


def prose(size: int) -> str:
    return _cut(_PROSE, size)


def code(size: int) -> str:
    return _cut(_CODE, size)


def log(size: int) -> str:
    return "\n".join(
        f"2026-03-14T09:{n // 60 % 60:02}:{n % 60:02}.{random.randrange(1000):03}Z "
        f"{random.choice(('INFO', 'INFO', 'WARN', 'ERROR'))} worker-{n % 4} "
        f"GET /api/{random.choice(_THINGS)}/{random.randrange(10**5)} "
        f"status=200 took={random.randrange(900)}ms req={random.getrandbits(32):08x}"
        for n in range(size // 97)
    )


def records(size: int) -> str:
    rows = [
        {
            "id": f"ORD-{random.randrange(10**6):06}",
            "amount": random.randrange(10**5) / 100,
            "status": random.choice(("paid", "sent", "open")),
            "date": f"2026-{random.randint(1, 12):02}-{random.randint(1, 28):02}",
            "queue": random.choice(_THINGS),
        }
        for _ in range(size // 100)
    ]
    return json.dumps(rows)
