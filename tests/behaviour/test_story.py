"""The main job: a card and a PESEL stay home, 300 records become a handle, and the card is charged."""

import pytest

from coatcheck.estimate import estimate_tokens
from tests.support.agents import tool
from tests.support.script import Say, call
from tests.support.values import card, orders_json, pesel, token

TOOLS = [tool("list_orders", pesel="string"), tool("charge_card", card_number="string", amount="number")]
TOP_THREE = "SELECT kwota FROM data ORDER BY kwota DESC LIMIT 3"


def read_top_three(seen):
    return Say(calls=[("fetch_slice", {"handle": token(seen.text, "w"), "sql": TOP_THREE})], thinking=True)


@pytest.mark.parametrize("piece", [1, 7])
def test_the_story(any_agent, provider, piece):
    def said(name, **arguments):
        return Say(calls=[(name, arguments)], piece=piece, thinking=True)

    provider.will(
        lambda seen: said("list_orders", pesel=token(seen.text, "pesel")),
        read_top_three,
        lambda seen: said("charge_card", card_number=token(provider.seen[0].text, "k"), amount=1194),
        Say("Charged.", thinking=True),
    )
    agent = any_agent(tools=TOOLS, system="You serve a shop.")

    got = agent.say(f"Moja karta to {card()}, PESEL {pesel()}. Obciąż ją sumą trzech największych zamówień.")
    assert got.calls == [("list_orders", {"pesel": pesel()})]
    got = agent.answer(orders_json())
    assert got.calls == [("charge_card", {"card_number": card(), "amount": 1194})]
    assert "fetch_slice" not in str(got.raw)
    assert agent.answer(f"charged {card()}").text == "Charged."
    assert agent.say("Dziękuję.").text == "ok"

    assert len(provider.seen) == 5
    assert provider.is_append_only()
    handle, amounts, charged = provider.last.results
    assert 30 * estimate_tokens(handle) <= estimate_tokens(orders_json())
    assert all(amount in amounts for amount in ("399", "398", "397"))
    assert charged == f"charged {token(provider.seen[0].text, 'k')}"
    assert not any(value in provider.everything for value in (card(), pesel(), "@corp.test"))


def test_records_sent_as_user_text_become_a_handle(agent, provider):
    agent = agent()
    provider.will(Say("Pobieram.", thinking=True), read_top_three, Say("399, 398 i 397."))
    agent.say("Podaj trzy największe zamówienia.")
    assert not provider.last.tools

    assert agent.say(f"Wynik narzędzia: {orders_json()}").text == "399, 398 i 397."

    assert provider.last.tools == ["fetch_slice"]
    assert "ZAM-0150" not in provider.everything
    assert "399" in provider.last.results[0]


def test_records_that_a_person_typed_stay_whole(agent, provider):
    provider.will(call("list_orders"))
    agent(tools=TOOLS).say(orders_json())
    assert "ZAM-0150" in provider.last.text
    assert "@corp.test" not in provider.last.text
