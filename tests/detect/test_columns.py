"""A long table's columns are judged once, and give what the rules would give cell by cell."""

import csv
import io
import json
import random

import pytest

from coatcheck.detect import Detector, columns
from coatcheck.policy import load_policy
from coatcheck.policy.schema import Kind
from tests.support.values import api_key, card, password, pesel

DETECTOR = Detector(load_policy("default").kinds)
STREETS = ("ul. Długa {}/4", "{} Kestrel Road", "Hauptstraße {}", "ul. Polna {}, 00-238 Łódź")


def customers(count, seed=0):
    rng = random.Random(seed)
    return [
        {
            "id": f"C{rng.randrange(10**5)}",
            "e-mail": f"{rng.choice(('Ann', 'bo.b', 'cy_x'))}{n}@corp.test",
            "extra": rng.choice(("", "vip", "paid by card")),
            "phone": rng.choice(
                (f"+48 601 {rng.randint(200, 999)} 567", f"602{rng.randint(200, 999)}567", "")
            ),
            "address": rng.choice(STREETS).format(rng.randint(1, 300)),
            "PESEL": pesel(n) if n % 7 else "n/a",
            "password": password(n),
            "notes": rng.choice(("", "Likes post, not calls", 'Said "no"', "2 refunds")),
        }
        for n in range(count)
    ]


def delimited(rows, title="", **options):
    writer = csv.DictWriter(out := io.StringIO(), rows[0], **options)
    writer.writeheader()
    writer.writerows(rows)
    return title + out.getvalue()


def markdown(rows):
    lines = [rows[0], ["-" * 9] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(f"| {' | '.join(f'{cell!s:12}' for cell in line)} |\n" for line in lines)


LAYOUTS = {
    "csv": delimited,
    "quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "titled": lambda rows: delimited(rows, "\ufeffCustomers, by region\n\n", delimiter=";"),
    "tsv": lambda rows: delimited(rows, delimiter="\t"),
    "markdown": markdown,
    "json": json.dumps,
    "envelope": lambda rows: json.dumps({"total": 1, "items": rows}, indent=2, ensure_ascii=False),
    "csv in a string": lambda rows: json.dumps({"type": "text", "text": delimited(rows), "more": False}),
    "json in a string": lambda rows: json.dumps([{"text": json.dumps(rows, indent=1)}]),
    "json lines": lambda rows: "\n".join(json.dumps(row, separators=(",", ":")) for row in rows),
}


def compare(monkeypatch, text, detector=DETECTOR):
    """The values, which must be the same either way, and the share of them that no rule read."""
    by_columns, read = columns.by_columns, []

    def counting(search, *rest):
        return by_columns(lambda each: read.append(search(each)) or read[-1], *rest)

    monkeypatch.setattr(columns, "by_columns", counting)
    monkeypatch.setattr(columns, "LONG", 1000)
    quick = detector.scan(text)
    monkeypatch.setattr(columns, "LONG", len(text) + 1)
    assert list(map(columns._identity, quick)) == list(map(columns._identity, detector.scan(text)))
    return [span.text for span in quick], 1 - sum(map(len, read[4:])) / len(quick)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strays_and_odd_cells_are_found_among_settled_columns(monkeypatch, layout):
    rows = customers(300)
    rows[100]["notes"] = f"Pays with {card()}"
    rows[110]["notes"] = f"token {api_key()}"
    rows[120]["phone"] = f"see {card(1)}"
    rows[130]["e-mail"] = "none given"
    rows[140]["password"] = "secret-3fqa2mx5d7bc"
    rows[150]["password"] = "a&b%41Zq81x"
    rows[155] |= {"phone": 601234567, "address": "ul. Żytnia 5 & 7"}
    rows[160]["extra"] = "35 32 73 65"
    rows[170]["notes"] = "two\nlines, and dora@corp.test" if layout != "markdown" else ""
    found, settled = compare(monkeypatch, LAYOUTS[layout](rows))
    assert {card(), card(1), api_key(), password(298), pesel(298)} <= set(found)
    assert settled > 0.4


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cell_of_a_graver_kind_keeps_it_in_a_settled_column(monkeypatch, layout):
    detector = Detector({**load_policy("default").kinds, "staff": Kind(pattern=r"boss\d+@corp\.test")})
    rows = customers(300)
    rows[200]["phone"], rows[210]["e-mail"] = pesel(999), "boss7@corp.test"
    text = LAYOUTS[layout](rows)
    monkeypatch.setattr(columns, "LONG", 1000)
    kinds = {span.text: span.kind for span in detector.scan(text)}
    assert (kinds[pesel(999)], kinds["boss7@corp.test"]) == ("pesel", "staff")
    assert compare(monkeypatch, text, detector)[1] > 0.4


def test_a_column_that_needs_a_settled_neighbour_is_still_found(monkeypatch):
    rows = [
        {"street": f"{n + 1} Kestrel Road", "no": n, "zip": f"{10001 + n}" if n % 3 else f"x{n}y z w"}
        for n in range(300)
    ]
    assert "10300" in compare(monkeypatch, delimited(rows))[0]


def test_a_bare_number_beside_an_address_is_still_read_with_it(monkeypatch):
    rows = [{"mail": f"a{n}@corp.test", "ref": f"{'03'[n != 200]}23663{8000 + n}"} for n in range(300)]
    assert "0236638200" in compare(monkeypatch, delimited(rows))[0]


def test_a_row_with_a_cell_too_many_keeps_its_header(monkeypatch):
    rows = customers(300)
    rows[200]["extra"], rows[201]["address"], rows[201]["notes"] = "a|b", "5 Kestrel Road", ""
    rows[250] |= {"e-mail": "none given", "notes": "Likes post, not calls"}
    assert {password(200), password(250)} <= set(compare(monkeypatch, markdown(rows))[0])


@pytest.mark.parametrize("layout", ["csv", "quoted", "markdown", "csv in a string"])
def test_a_second_table_of_the_same_shape_has_its_own_header(monkeypatch, layout):
    first, second = (
        [{"id": n, "mail": f"a{n}@corp.test", name: "otter"} for n in range(200)]
        for name in ("pet", "password")
    )
    tables = [LAYOUTS[layout.partition(" ")[0]](rows) for rows in (first, second)]
    text = json.dumps("\n".join(tables)) if "string" in layout else "\n".join(tables)
    assert compare(monkeypatch, text)[0].count("otter") == 200


def test_a_second_list_of_the_same_records_has_its_own_key(monkeypatch):
    rows = [{"name": "sid", "value": f"v{n}", "owner": f"a{n}@corp.test"} for n in range(200)]
    assert "v199" in compare(monkeypatch, json.dumps({"settings": rows, "cookies": rows}))[0]


def test_a_marking_in_one_row_seals_as_it_does_in_a_short_table(monkeypatch):
    compare(monkeypatch, delimited(customers(200)) + "\nCONFIDENTIAL\n")
    compare(monkeypatch, "CONFIDENTIAL\n\n" + delimited(customers(200)))


def test_serial_numbers_that_pass_a_checksum_by_chance_settle_nothing(monkeypatch):
    rows = [{"order": 4_000_000_000_000_000 + 37 * n, "mail": f"a{n}@corp.test"} for n in range(300)]
    assert len(compare(monkeypatch, delimited(rows))[0]) < 350


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_settled_columns_name_still_counts_inside_another_name(monkeypatch, layout):
    rows = [{"id": n, "old_password": "otter" * (n == 200), "password": password(n)} for n in range(300)]
    assert "otter" in compare(monkeypatch, LAYOUTS[layout](rows))[0]


@pytest.mark.parametrize("layout", ["json", "envelope", "json in a string", "json lines"])
def test_a_settled_columns_name_still_counts_as_a_value(monkeypatch, layout):
    rows = [{"password": password(n), "field": "plan", "value": "gold"} for n in range(300)]
    rows[200] |= {"field": "password", "value": "otter"}
    assert "otter" in compare(monkeypatch, LAYOUTS[layout](rows))[0]
