"""`forget`, `reveal` and retention."""

import json
import time

import pytest

from coatcheck.audit import retention
from coatcheck.policy.schema import Retention
from coatcheck.server import upkeep
from coatcheck.store import calendar, clock
from tests.audit.traffic import TOOLS, spaced
from tests.support.script import Say, call
from tests.support.values import card, orders, orders_json, password, pesel, token

NAME = "Zenobia Wrzos"  # which the default policy does not find


def test_reveal_prints_the_value_and_is_audited(desk, provider):
    desk = desk("kinds: {card: {hint: true}}")
    desk.agent().say(f"card {spaced(card())}")
    ticket = token(provider.last.text, "k")
    assert desk.run("reveal", f"{ticket}[{card()[-4:]}]").stdout == spaced(card()) + "\n"
    assert "no such token" in desk.run("reveal", "k-2aaaaaaaaaaa", code=1).output
    assert "no such token" in desk.run("reveal", "pesel" + ticket[1:], code=1).output
    assert card() not in desk.run("reveal", card(), code=1).output
    first = desk.lines("audit", "actions")[-1]
    assert (first["action"], first["tokens"], bool(first["actor"])) == ("reveal", [ticket], True)
    assert desk.find(card())["how"][:2] == ["token", "operator"]


def test_forget_erases_every_owner_and_spelling_and_nothing_else(desk, provider):
    desk = desk(r"kinds: {customer: {pattern: 'KL-\d{4}'}}")
    keys = [desk.run("clients", "add", name).stdout.strip() for name in ("crm", "shop")]
    desk.proxy.restart()
    desk.agent(key=keys[0], user="ann").say(f"card {card()}")
    desk.agent(key=keys[0], user="bob").say(f"card {spaced(card())}")
    desk.agent(key=keys[1]).say(f"card {card()}")
    desk.agent(key=keys[1]).say(f"CONFIDENTIAL\nThe chairman pays for it all with {card()} until May.")
    desk.agent(key=keys[1]).say(f"card {card(1)} of KL-1234")
    gone = [token(seen.text, "k") for seen in provider.seen[:3]] + [
        token(provider.seen[3].text, "confidential")
    ]

    assert desk.json("forget", card(), "--dry-run")["values"] == 4
    assert "is a token" in desk.run("forget", gone[0], code=1).output
    assert desk.json("forget", input=spaced(card()))["values"] == 4
    assert all("erased" in desk.run("reveal", each, code=1).output for each in gone)
    assert desk.run("reveal", token(provider.last.text, "k")).stdout.strip() == card(1)
    assert "Nothing" in desk.run("forget", card()).stdout
    assert desk.json("forget", "KL-1234")["values"] == 1
    assert desk.find(card())["how"][:4] == ["token"] * 3 + ["operator"]
    desk.run("audit", "verify")


@pytest.mark.parametrize("how", ["forget", "retention"])
def test_a_tool_gets_neither_a_removed_value_nor_its_token(desk, provider, api, how):
    desk = desk()
    desk.agent(api).say(f"card {card()}")
    ticket = token(provider.last.text, "k")
    if how == "forget":
        desk.run("forget", card())
    else:
        desk.write("UPDATE vault SET day = day - 91")
        desk.proxy.with_store(lambda store: retention.sweep(store, Retention()))
    provider.will(call("lookup", value=ticket), Say("I cannot."))
    assert desk.agent(api).say(f"Summary so far: the card is {ticket}").calls == []


def test_forget_takes_bodies_out_of_the_files(desk, provider):
    desk = desk("tools: {lookup: {once: true}}")
    desk.agent().say("unrelated")
    client = desk.agent()
    provider.will(call("lookup", value=NAME), call("lookup", value="all"))
    client.say(f"Find {NAME}")
    client.answer(f"{NAME.upper()} is here")
    client.answer(json.dumps([*orders(150), {"numer": NAME}, *orders(150)]))
    desk.proxy.post("/embeddings", json={"model": "e", "input": NAME})
    desk.settle()
    stored = "SELECT body FROM items UNION SELECT body FROM vault UNION SELECT manifest FROM audit"
    stored += " UNION SELECT arguments FROM operations UNION SELECT result FROM operations"
    before = {body for (body,) in desk.read(stored) if body}

    counts = desk.json("forget", NAME)
    assert counts == {"values": 0, "handles": 1, "turns": counts["turns"], "requests": 4, "operations": 1}
    removed = before - {body for (body,) in desk.read(stored)}
    assert len(removed) >= sum(counts.values())
    files = desk.files()
    assert not [
        body for body in removed for at in range(22, len(body) - 16, 500) if body[at : at + 16] in files
    ]
    assert NAME not in desk.run("ops", "list").stdout
    assert len(desk.lines("ops", "list")) == 2
    found = desk.find(NAME)
    assert (found["how"], found["bodies_gone"]) == ([], 4)
    bodies = [desk.json("audit", "show", each)["rounds"][0]["body"] for each in desk.ids()]
    assert [body is None for body in bodies] == [False, True, True, True, True]
    desk.run("audit", "verify")


@pytest.mark.parametrize("where", ["system", "turn"])
def test_a_conversation_goes_on_and_is_recorded_after_its_turns_were_erased(desk, any_agent, provider, where):
    desk = desk()
    client = any_agent(
        on=desk.proxy, tools=TOOLS, system=f"You serve {NAME if where == 'system' else 'all'}."
    )
    lookup = lambda seen: Say(calls=[("lookup", {"value": token(seen.text, "k")})], thinking=True)  # noqa: E731
    provider.will(
        Say("Hello.", thinking=True), lookup, lambda seen: call("fetch_slice", handle=token(seen.text, "w"))
    )
    client.say("Hello.")
    client.say(f"{NAME if where == 'turn' else 'Someone'} has the card {card()}")
    client.answer(orders_json())
    assert desk.json("forget", NAME)["turns"]

    provider.will(lookup)
    assert client.say("Again.").calls == [("lookup", {"value": card()})]
    client.answer("found")
    shown = [desk.json("audit", "show", each)["rounds"][0]["body"] for each in desk.ids()[-2:]]
    assert shown == [seen.raw.decode() for seen in provider.seen[-2:]]
    assert card() not in provider.everything


def _counts(desk):
    tables = (
        "vault WHERE length(owner) > 0",
        "items",
        "audit WHERE manifest IS NOT NULL",
        "operations",
        "spending",
    )
    return [desk.read(f"SELECT count(*) FROM {table}")[0][0] for table in tables]


def _until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_retention_runs_by_itself_and_counts_from_the_last_use(desk, provider, monkeypatch):
    monkeypatch.setattr(upkeep, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(upkeep, "CLOCK_SECONDS", 0)
    monkeypatch.setattr(calendar, "_APART_MS", 0)
    monkeypatch.setattr("coatcheck.store.paging.PAGE", 2)
    real, days = clock.now, [0]
    monkeypatch.setattr(clock, "now", lambda: real() + days[0] * clock.DAY_MS)
    desk = desk(
        "{retention: {vault_days: 10, audit_days: 30}, tools: {lookup: {once: true}}, "
        "budget: {steps: 99, daily_tokens: 99999}}"
    )
    idle = desk.look_up(f"PESEL {pesel()}", "pesel")
    busy = desk.look_up(f"card {card()}", "k")
    old, used = token(provider.seen[0].text, "pesel"), token(provider.last.text, "k")
    days[0] = 8
    busy.say("Still here.")

    days[0] = 12
    _until(lambda: _counts(desk)[::2] == [1, 5, 2])
    assert _counts(desk)[3] == 0
    assert "expired" in desk.run("reveal", old, code=1).output
    assert desk.run("reveal", used).stdout.strip() == card()

    days[0] = 33
    _until(lambda: _counts(desk)[::2] == [0, 1, 1])
    kept = [desk.json("audit", "show", each)["rounds"][0]["body"] for each in desk.ids()]
    assert kept == [None] * 4 + [provider.last.raw.decode()]

    days[0] = 50
    _until(lambda: _counts(desk) == [0] * 5)
    assert desk.find(pesel())["tools"] == ["lookup"]
    provider.will(lambda seen: call("lookup", value=token(seen.text, "pesel")))
    assert idle.say("Again.").calls == [("lookup", {"value": pesel()})]
    assert desk.run("audit", "show", desk.ids()[-1], "--body", "0").stdout_bytes == provider.last.raw
    assert "retention" in desk.run("audit", "actions").stdout
    desk.run("audit", "verify")


def test_a_value_that_left_the_vault_stays_known_while_the_history_holds_it(desk, provider):
    desk = desk()
    agent = desk.agent()
    agent.say(f"password: {password()}")
    name = token(provider.last.text, "secret")
    desk.run("forget", password())
    desk.proxy.restart()
    agent.say("Go on.")
    desk.run("reveal", name, code=1)
    agent.say(f"Try {password()} again.")
    assert f"Try {name} again." in provider.last.text
