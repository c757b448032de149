"""Sensitive-looking values, built at run time."""

import json
import random
import re
import string

from stdnum import luhn
from stdnum.pl import pesel as polish

TOKEN = re.compile(r"[a-z_]+-[2-7][a-z2-7]{11}(?:_[a-z2-7]{4})?")


def tokens(text, prefix):
    pattern = rf"(?<![a-z_]){prefix}-[2-7][a-z2-7]{{11}}(?:_[a-z2-7]{{4}})?"
    return list(dict.fromkeys(re.findall(pattern, text)))


def token(text, prefix):
    return tokens(text, prefix)[0]


def card(seed=0):
    digits = "4" + "".join(random.Random(f"card{seed}").choices(string.digits, k=14))
    return digits + luhn.calc_check_digit(digits)


def pesel(seed=0):
    rng = random.Random(f"pesel{seed}")
    digits = f"{rng.randint(50, 99)}{rng.randint(1, 12):02}{rng.randint(1, 28):02}{rng.randint(0, 9999):04}"
    return digits + polish.calc_check_digit(digits)


def api_key(seed=0):
    return (
        "gh" + "p_" + "".join(random.Random(f"key{seed}").choices(string.ascii_letters + string.digits, k=36))
    )


def password(seed=0):
    return (
        "Zq"
        + "".join(random.Random(f"password{seed}").choices(string.ascii_letters + string.digits, k=12))
        + "7"
    )


def orders(count=300):
    return [
        {"numer": f"ZAM-{n:04}", "kwota": 100 + n, "status": "zrealizowane", "email": f"klient{n}@corp.test"}
        for n in range(count)
    ]


def orders_json(count=300):
    return json.dumps(orders(count))
