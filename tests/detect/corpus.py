"""A seeded corpus: invented records, printed in the layouts and behind the gutters that tools use."""

import csv
import io
import json
import random
import string
from xml.sax.saxutils import escape

import yaml
from stdnum import luhn

WORDS = ["otter", "quilt", "fjord", "lamp", "marmot", "cabin", "maple", "frost", "spoon", "heron"]
STREETS = ["Kestrel Rise", "Polna", "Am Markt", "Hoge Wei", "Via Roma"]


def digits(rng, count):
    return str(rng.randrange(10 ** (count - 1), 10**count))


def card(rng):
    number = "4" + digits(rng, 14)
    return number + luhn.calc_check_digit(number)


def password(rng):
    first, second = rng.sample(WORDS, 2)
    return rng.choice(
        [f"{first}-{second}", f"{first.title()}{digits(rng, 3)}!", f"{first}_{second}", first + second]
    )


VALUES = {  # by the labels that a field may have
    ("password", "userPassword", "haslo", "Passwort"): password,
    ("api_key", "clientSecret", "token"): lambda rng: "".join(
        rng.choices(string.ascii_letters + string.digits, k=32)
    ),
    ("phone", "mobile_no", "Telefon"): lambda rng: rng.choice(["60", "+48 60", "020 79"]) + digits(rng, 7),
    ("email", "contact"): lambda rng: f"{rng.choice(WORDS)}{digits(rng, 2)}@corp.test",
    ("street", "address", "adres"): lambda rng: f"{rng.choice(STREETS)} {digits(rng, 2)}",
    ("card", "cardNumber"): card,
    ("ssn", "bsn", "tax_id", "passport"): lambda rng: digits(rng, 9),
}


def delimited(sign):
    def write(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=sign).writerows([rows[0], *(row.values() for row in rows)])
        return text.getvalue()

    return write


def lines(header, row):
    return lambda rows: header(list(rows[0])) + "".join(row(each) for each in rows)


LAYOUTS = {
    "csv": delimited(","),
    "semicolons": delimited(";"),
    "tsv": delimited("\t"),
    "json": json.dumps,
    "indented json": lambda rows: json.dumps({"items": rows}, indent=2),
    "lists": lambda rows: json.dumps([list(rows[0]), *(list(row.values()) for row in rows)]),
    "pairs": lambda rows: json.dumps(
        [{"value": v, "name": k} for row in rows for k, v in row.items()], indent=1
    ),
    "python": repr,
    "yaml": yaml.safe_dump,
    "yaml braces": lambda rows: yaml.safe_dump(
        [{"name": k, "value": v} for row in rows for k, v in row.items()], default_flow_style=None
    ),
    "toml": lines(lambda _: "", lambda row: "[[user]]\n" + "".join(f'{k} = "{v}"\n' for k, v in row.items())),
    "xml": lines(
        lambda _: "<users>\n",
        lambda row: "<user>\n" + "".join(f"  <{k}>{escape(v)}</{k}>\n" for k, v in row.items()) + "</user>\n",
    ),
    "markdown": lines(
        lambda keys: f"| {' | '.join(keys)} |\n{'|---' * len(keys)}|\n",
        lambda row: f"| {' | '.join(row.values())} |\n",
    ),
    "sql": lines(
        lambda _: "", lambda row: f"INSERT INTO users ({', '.join(row)}) VALUES {tuple(row.values())!r};\n"
    ),
    "psql": lines(
        lambda _: "", lambda row: "-[ RECORD ]---\n" + "".join(f"{k:<12} | {v}\n" for k, v in row.items())
    ),
}
GUTTERS = ["", "{:6}\t", "data/users.txt:{}:", "+", "> ", "app-1  | ", "2027-01-02T10:00:00.{:03}Z "]


def documents(seed, count):
    """Each is its layout's name, its text, and the values in it."""
    rng = random.Random(seed)
    for _ in range(count):
        makers = {rng.choice(labels): VALUES[labels] for labels in rng.sample(list(VALUES), 3)}
        rows = [{"id": str(n)} | {key: make(rng) for key, make in makers.items()} for n in range(1, 4)]
        layout, gutter = rng.choice(list(LAYOUTS)), rng.choice(GUTTERS)
        printed = LAYOUTS[layout](rows).splitlines(True)
        text = "".join(gutter.format(n) + line for n, line in enumerate(printed, 1))
        text = json.dumps({"stdout": text}) if rng.random() < 0.3 else text
        yield layout, text, [row[key] for row in rows for key in makers]
