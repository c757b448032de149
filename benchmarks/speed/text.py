"""Made-up values and records, and prose from Python's manual."""

import json
import random
from pydoc_data.topics import topics
from typing import NamedTuple

from stdnum import luhn

_PROSE = " ".join(" ".join(topics.values()).encode("ascii", "ignore").decode().split())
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


def prose(size: int) -> str:
    start = random.randrange(len(_PROSE) - size)
    return _PROSE[start : start + size]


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
