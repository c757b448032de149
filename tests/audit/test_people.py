"""Erasure and access by person."""

import base64
import json
import time

import pytest

from coatcheck.pipeline.session import Caches, Caller
from coatcheck.server import upkeep
from coatcheck.store.database import StoreError
from coatcheck.store.sqlite import Sqlite
from tests.support.script import Say, call
from tests.support.values import card, pesel, token

HEALTH = "I have had diabetes since May"
SHOP = "help@shop.test"


def stored_text(desk):
    async def read(store):
        turns = [store.turns.unpack(i, body) async for rows in store.turns.pages() for i, _, body in rows]
        return b"\n".join(turn.body for turn in turns).decode()

    desk.settle()
    return desk.proxy.with_store(read)


def revealed(desk, name):
    return desk.proxy.cli("reveal", name).exit_code == 0


def customer(desk, number, words, api="chat", **options):
    """A conversation with a PESEL, a card, the shop's address and a big result. Returns their tokens."""
    agent = desk.agent(api, system=f"You serve customer number {number}.", **options)
    desk.provider.will(lambda seen: call("lookup", value=token(seen.text, "pesel")))
    agent.say(f"{words}. PESEL {pesel(number)}, card {card(number)}. Copy to {SHOP}.")
    agent.answer(json.dumps([{"order": n, "sum": n * 7 + number, "state": "sent"} for n in range(900)]))
    return agent, {prefix: token(desk.provider.last.text, prefix) for prefix in ("pesel", "k", "email", "w")}


@pytest.mark.parametrize("by", ["user", "conversation", "about"])
def test_a_person_is_erased_and_nobody_else(desk, provider, api, by):
    desk = desk("tools: {lookup: {once: true}}")
    ann, hers = customer(desk, 1, HEALTH, api, user="ann")
    _, his = customer(desk, 2, "I collect stamps", api, user="bob")
    person = {"user": "ann", "conversation": desk.ids()[0], "about": pesel(1)}[by]

    preview = desk.json("forget", f"--{by}", person, "--dry-run")
    assert HEALTH in stored_text(desk)
    assert desk.json("forget", f"--{by}", person) == preview
    assert (preview["conversations"], preview["handles"], preview["operations"]) == (1, 1, 1)
    remains = " ".join(preview["remains"])
    assert hers["email"] in remains and "127.0.0.1" in remains
    left = stored_text(desk)
    assert HEALTH not in left and "number 1" not in left and "stamps" in left and "number 2" in left
    assert [name for name in hers.values() if revealed(desk, name)] == [hers["email"]]
    assert all(revealed(desk, name) for name in his.values())
    bodies = [desk.json("audit", "show", each)["rounds"][0]["body"] for each in desk.ids()]
    assert [body is None for body in bodies] == [True, True, False, False]
    desk.run("audit", "verify")
    assert desk.json("forget", f"--{by}", person)["turns"] == 0

    desk.run("forget", "--user", "bob")
    assert not revealed(desk, hers["email"])
    provider.will(lambda seen: call("lookup", value=token(seen.text, "pesel")), Say("Done before."))
    assert ann.say("Again.").calls == []
    assert "[erased]" in provider.last.text


def test_an_id_that_two_clients_share_needs_the_client_even_after_one_is_erased(desk):
    desk = desk()
    keys = [desk.run("clients", "add", name).stdout.strip() for name in ("crm", "shop")]
    names = [customer(desk, n, HEALTH, key=key, user="ann@corp.test")[1] for n, key in enumerate(keys)]
    for _ in range(2):
        assert "crm, shop" in desk.run("forget", "--user", "ann@corp.test", code=1).output
        desk.run("forget", "--user", "ann@corp.test", "--client", "crm")
    assert [revealed(desk, each["pesel"]) for each in names] == [False, True]
    assert "ann@corp.test" not in desk.run("audit", "export").stdout


def test_in_a_clerks_conversation_only_what_holds_the_value_goes(desk, provider):
    desk = desk()
    clerk = desk.agent(user="clerk")
    clerk.say(f"PESEL {pesel(2)} collects stamps, card {card(2)}.")
    other = token(provider.last.text, "pesel")
    clerk.say(f"PESEL {pesel(1)}: {HEALTH}\nPESEL {pesel(3)}: moved house")

    held = desk.run("audit", "subject", "--about", pesel(1)).stdout
    assert f"{pesel(1)}: {HEALTH}" in held
    assert not [text for text in (pesel(2), pesel(3), card(2), "stamps", "moved house") if text in held]
    clerks = desk.run("audit", "subject", "--user", "clerk").stdout
    assert other in clerks and pesel(2) not in clerks

    done = desk.json("forget", "--about", pesel(1))
    assert (done["conversations"], done["values"]) == (0, 1)
    assert desk.ids()[0] in done["remains"][0]
    assert revealed(desk, other) and "stamps" in stored_text(desk) and HEALTH not in stored_text(desk)


def test_people_who_open_with_the_same_words_are_told_apart(desk):
    desk = desk()
    for number, words in enumerate((HEALTH, "I collect stamps")):
        agent = desk.agent()
        for text in ("Hello.", words, f"PESEL {pesel(number)}"):
            agent.say(text)
    assert len({row["conversation"] for row in desk.lines("audit", "list")}) == 1
    held = desk.run("audit", "subject", "--about", pesel(0)).stdout
    assert HEALTH in held and "stamps" not in held
    assert "same words" in desk.run("forget", "--about", pesel(0)).stdout
    left = stored_text(desk)
    assert HEALTH not in left and "Hello." in left and "stamps" in left


def test_a_value_that_several_people_gave_is_nobodys_key(desk):
    desk = desk()
    names = [customer(desk, number, HEALTH, user=user)[1] for number, user in enumerate(("ann", "bob"))]
    assert [held["value"] for held in desk.json("audit", "subject", "--about", SHOP)["values"]] == [SHOP]
    assert desk.json("forget", "--about", SHOP)["conversations"] == 0
    assert all(revealed(desk, each["pesel"]) for each in names)


def test_subject_gives_what_is_held_and_who_received_it(desk, api):
    desk = desk()
    customer(desk, 1, HEALTH, api, user="ann")
    customer(desk, 2, "I collect stamps", api, user="bob")
    found = desk.json("audit", "subject", "--user", "ann")
    assert {held["value"] for held in found["values"]} == {pesel(1), card(1), SHOP}
    got = [(each["sort"], each["as_tokens"], each["in_clear"]) for each in found["recipients"]]
    assert got == [("provider", ["card", "email", "pesel"], []), ("tool", [], ["pesel"])]
    texts = [each["text"] for each in found["conversations"][0]["texts"]]
    assert f"{HEALTH}. PESEL {pesel(1)}, card {card(1)}. Copy to {SHOP}." in texts
    assert "stamps" not in json.dumps(found) and max(map(len, texts)) > 5000
    assert desk.lines("audit", "actions")[0]["action"] == "audit subject"
    assert "No value or text" in desk.run("audit", "subject", "--user", "nobody").stdout


def test_forms_of_one_name_are_one_person(desk):
    desk = desk("extends: gdpr")
    agent = desk.agent()
    agent.say(f"Nazywam się Anna Wiśniewska, PESEL {pesel()}. To konto Anny Wiśniewskiej.")
    agent.say("Proszę pisać do pani Wiśniewskiej. Pozdrawiam, Anna")
    assert desk.json("forget", "--about", pesel(), "--dry-run")["conversations"] == 1
    agent.say("Dzwonili też Piotr Zieliński i Marek Kowalczyk.")
    assert desk.json("forget", "--about", pesel(), "--dry-run")["conversations"] == 0


def test_a_document_goes_with_its_person(desk, provider):
    desk = desk()
    data = base64.b64encode(f"{HEALTH}\nPESEL {pesel()}".encode()).decode()
    file = {"type": "file", "file": {"filename": "note.txt", "file_data": f"data:text/plain;base64,{data}"}}
    body = {"model": "m", "user": "ann", "messages": [{"role": "user", "content": [file]}]}
    desk.proxy.post("/chat/completions", json=body).raise_for_status()
    assert HEALTH in desk.run("audit", "subject", "--user", "ann").stdout
    desk.run("forget", "--user", "ann")
    assert HEALTH not in stored_text(desk) and not revealed(desk, token(provider.last.text, "pesel"))


def test_an_erasure_that_was_interrupted_can_be_run_again(desk, monkeypatch):
    def fail(*_):
        raise StoreError("The disk is full.")

    desk = desk()
    if desk.proxy.settings.database:
        pytest.skip("SQLite's step is the one that is made to fail")
    customer(desk, 1, HEALTH, user="ann")
    for step in ("transact", "scrub"):
        desk.settle()
        with monkeypatch.context() as patch:
            patch.setattr(Sqlite, step, fail)
            assert desk.proxy.cli("forget", "--user", "ann").exit_code == 1
        assert (HEALTH in stored_text(desk)) == (step == "transact")
    desk.run("forget", "--user", "ann")
    desk.run("audit", "verify")


def test_an_idle_proxy_drops_its_copies(desk, monkeypatch):
    cleared = []
    monkeypatch.setattr(upkeep, "TICK_SECONDS", 0.01)
    clear = Caches.clear
    monkeypatch.setattr(Caches, "clear", lambda own: (clear(own), cleared.append(len(own.recent))))
    desk = desk()
    customer(desk, 1, HEALTH, user="ann")
    assert not cleared
    desk.run("forget", "--user", "ann")
    time.sleep(0.3)
    assert cleared == [0]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--user", "a", "--about", "abc"], "one of"),
        (["--user", "a", "value"], "not both"),
        (["--user", " "], "end user's id"),
        (["--user", "a", "--client", "nobody"], "no client"),
        (["--conversation", "123"], "no conversation"),
        (["--about", "a@corp.test b@corp.test"], "2 values"),
    ],
)
def test_a_person_must_be_named_plainly(proxy, words, complaint):
    result = proxy.cli("forget", *words)
    assert result.exit_code and complaint in result.output


@pytest.mark.parametrize("person", [["--user", "ann"], ["--about", pesel(0)]])
def test_under_run_end_users_who_open_alike_are_told_apart(desk, monkeypatch, person):
    owner = Caller.owner
    monkeypatch.setattr(Caller, "owner", lambda caller, store, _: owner(caller, store, ""))  # as `run` has it
    desk = desk()
    for number, (user, words) in enumerate({"ann": HEALTH, "bob": "I collect stamps"}.items()):
        agent = desk.agent(user=user, system=f"You serve {user}.")
        for text in (f"Hello, {SHOP}.", words, f"PESEL {pesel(number)}"):
            agent.say(text)
    desk.agent(user="eve").say(f"Hello, {SHOP}.")
    assert len({row["conversation"] for row in desk.lines("audit", "list")}) == 1
    held = desk.run("audit", "subject", *person).stdout
    assert HEALTH in held and "stamps" not in held and "serve bob" not in held
    desk.run("forget", *person)
    left = stored_text(desk)
    assert HEALTH not in left and "serve ann" not in left and "stamps" in left
    bodies = [desk.json("audit", "show", each)["rounds"][0]["body"] for each in desk.ids()]
    assert [body is None for body in bodies] == [True] * 3 + [False] * 4
    assert revealed(desk, token(desk.provider.last.text, "email"))
    assert agent.say("Go on.").text == "ok"


@pytest.mark.parametrize(
    ("more", "own"),
    [
        ("", True),
        (f"card {card(3)}", False),
        (f"PESEL {pesel(2)}", False),
        ("a@corp.test b@corp.test", False),
    ],
)
def test_a_customer_may_have_two_phones_and_two_cards(desk, more, own):
    desk = desk()
    desk.agent().say(f"PESEL {pesel(1)}, +48 601 234 567, +48 602 345 678, {card(1)} or {card(2)}. {more}")
    assert desk.json("forget", "--about", pesel(1), "--dry-run")["conversations"] == own
