"""What a big table of personal data costs: to scan, to fold, in memory and store, and in later turns.

python -m benchmarks.trials.tables [MEGABYTES] [NAME …]
"""

import csv
import io
import json
import random
import string
import time
from collections.abc import Callable, Iterator
from itertools import count as numbers
from statistics import median

from stdnum import iban, luhn

from benchmarks.trials.rig import Rig, chosen, count, cpu_seconds, megabytes, request, run
from coatcheck.detect import Detector
from coatcheck.policy import load_policy
from tests.support.values import card

_SYLLABLES = [a + b for a in "bdklmnprstw" for b in ("a", "e", "o", "an", "el", "or", "is")]
_NOTES = ("", "", "", "Prefers invoices by post", "Asked for a refund, twice", "Moved to the yearly plan")
Row = dict[str, object]


def _word(rng: random.Random) -> str:
    return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))).title()


def _digits(rng: random.Random, length: int) -> str:
    return str(rng.randrange(10 ** (length - 1), 10**length))


def customer(rng: random.Random, number: int) -> Row:
    first, last = _word(rng), _word(rng)
    return {
        "id": 100_000 + number,
        "name": f"{first} {last}",
        "email": f"{first}.{last}{number % 97}@{rng.choice(('corp', 'mail', 'shop'))}.test".lower(),
        "phone": f"+48 60{rng.randrange(10)} {_digits(rng, 3)} {_digits(rng, 3)}",
        "address": f"{rng.randint(1, 999)} {_word(rng)} {rng.choice(('Street', 'Road', 'Avenue'))}",
        "city": rng.choice(("Leeds", "Kraków", "Austin", "Lyon")),
        "joined": f"20{rng.randint(10, 25)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        "balance": rng.randrange(10**6) / 100,
        "notes": rng.choice(_NOTES),
    }


def payment(rng: random.Random, number: int) -> Row:
    pan, account = "4" + _digits(rng, 14), _digits(rng, 18)
    return {
        "Ref": f"P-{number:07}",
        "Card number": pan + luhn.calc_check_digit(pan),
        "IBAN": f"DE{iban.calc_check_digits('DE00' + account)}{account}",
        "Mobile": f"({rng.choice((212, 312, 415))}) {rng.randint(200, 999)}-{_digits(rng, 4)}",
        "Amount": rng.randrange(10**5) / 100,
    }


def login(rng: random.Random, number: int) -> Row:
    return {
        "user": number,
        "password": "Zq7" + "".join(rng.choices(string.ascii_letters + string.digits, k=11)),
    }


def subscriber(rng: random.Random, number: int) -> Row:
    return {"email": f"{_word(rng).lower()}{number}@corp.test"}


def as_csv(rows: Iterator[Row], size: int, delimiter: str = ",") -> str:
    writer = csv.writer(out := io.StringIO(), delimiter=delimiter)
    writer.writerow(next(rows))
    while out.tell() < size:
        writer.writerow(next(rows).values())
    return out.getvalue()


def as_json(rows: Iterator[Row], size: int) -> str:
    records = []
    while size > 0:
        records.append(json.dumps(next(rows), ensure_ascii=False))
        size -= len(records[-1]) + 2
    return f"[{', '.join(records)}]"


TABLES = {
    "customers.csv": (customer, as_csv),
    "customers.json": (customer, as_json),
    "payments.csv": (payment, lambda rows, size: as_csv(rows, size, ";")),
    "passwords.csv": (login, as_csv),
    "emails.txt": (subscriber, as_csv),
}


def table(name: str, size: int, seed: int = 0) -> str:
    make: Callable[[random.Random, int], Row] = TABLES[name][0]
    rng = random.Random(seed)
    return TABLES[name][1]((make(rng, number) for number in numbers()), size)


def returned(content: str) -> list[dict]:
    call = {"id": "call_1", "type": "function", "function": {"name": "show", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "call_1", "content": content}
    return [{"role": "user", "content": "Look."}, {"role": "assistant", "tool_calls": [call]}, result]


def scan_speed(name: str) -> float:
    """In megabytes a second: the best of three scans of 2 MB."""
    scan, text, seconds = Detector(load_policy("default").kinds).scan, table(name, 2 * 10**6), []
    for _ in range(3):
        began = time.process_time()
        scan(text)
        seconds.append(time.process_time() - began)
    return len(text.encode()) / 1e6 / min(seconds)


async def measure(rig: Rig, name: str, size: int) -> str:
    """In a fresh process, warmed by a small table. Later turns are set beside those of a table that holds
    no personal data, since a client sends the whole table again with each."""

    async def seconds(body: dict) -> float:
        data, began = json.dumps(body).encode(), cpu_seconds(served)
        await rig.ask(served, data)
        return cpu_seconds(served) - began

    async def later_turns(messages: list[dict]) -> list[float]:
        taken = []
        for order in range(4):
            messages += [{"role": "assistant", "content": f"Done {order}."}]
            messages = (body := request(order, card(order), before=messages))["messages"]
            taken.append(await seconds(body))
        return taken

    def stored() -> int:
        return sum(file.stat().st_size for file in rig.data_dir.iterdir() if file.is_file())

    for file in rig.data_dir.glob("*.db*"):
        file.unlink()
    with await rig.serve() as served:
        await rig.ask(served, request(0, card(), before=returned(table(name, 100_000, seed=1))))
        rest, body = megabytes(served), request(1, card(), before=returned(text := table(name, size)))
        folding = await seconds(body)
        peak, later = megabytes(served, "VmHWM"), await later_turns(body["messages"])
    size, grown = len(text.encode()), stored()
    with await rig.serve() as served:
        plain = request(1, card(), before=returned("n,word\n" + "12345,plain words\n" * (size // 18)))
        await rig.ask(served, plain)
        usual = median(await later_turns(plain["messages"]))
    return (
        f"{name:15} scans at {scan_speed(name):4.1f} MB/s; folds in {folding:.1f} s, "
        f"{peak:4.0f} MB at the peak ({(peak - rest) * 2**20 / size:.1f}× over rest), "
        f"{grown / size:.1f}× in the store; next turn {1000 * later[0]:.0f} ms, "
        f"then {1000 * median(later[1:]):.0f} ms ({1000 * usual:.0f} with no personal data)"
    )


async def trial(rig: Rig) -> None:
    for name in chosen(TABLES):
        print(await measure(rig, name, count(10) * 10**6), flush=True)


if __name__ == "__main__":
    run(trial)
