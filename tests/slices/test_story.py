import json

from coatcheck.estimate import estimate_tokens
from coatcheck.inbound.slices import answer, describe

ORDERS = json.dumps(
    [
        {"numer": f"ZAM-{n:04}", "kwota": 100 + n, "status": "zrealizowane", "email": "email-3fqa2mx5d7bc"}
        for n in range(300)
    ]
)


def test_the_description_is_thirty_times_smaller():
    description = describe("w-2aaaaaaaaaaa", ORDERS)
    assert description.startswith("[Handle w-2aaaaaaaaaaa")
    assert "300 records" in description
    assert estimate_tokens(description) * 30 < estimate_tokens(ORDERS)


def test_the_three_largest_amounts_take_one_call():
    sql = "SELECT numer, kwota FROM data ORDER BY kwota DESC LIMIT 3"
    rows = answer("Wynik narzędzia:\n" + ORDERS, {"sql": sql}).splitlines()[1:]
    assert rows == ["numer,kwota", '"ZAM-0299",399', '"ZAM-0298",398', '"ZAM-0297",397']
