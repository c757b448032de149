"""`list`, `show`, `report` and the CSV export."""

import csv
import io
import json

import pytest

from coatcheck.audit import scans
from tests.audit.traffic import TOOLS
from tests.support.script import Fail, Say, call
from tests.support.values import api_key, card, orders_json, password, pesel, token


def test_show_rebuilds_every_round_exactly(desk, any_agent, provider):
    desk = desk()
    client = any_agent(on=desk.proxy, tools=TOOLS, system="Be brief. " * 500 + "\nCurrent time: 09:00")
    provider.will(
        lambda seen: Say(calls=[("lookup", {"value": token(seen.text, "k")})], thinking=True),
        lambda seen: call("fetch_slice", handle=token(seen.text, "w"), start=3, end=5),
        lambda seen: call("http_request", url=f"https://other.test/?q={token(seen.text, 'k')}"),
    )
    client.say(f"Zażółć \u2028\x9b 🎫 card {card()}")
    client.answer(orders_json())
    client.say("Thanks.")
    desk.proxy.post("/embeddings", json={"model": "e", "input": f"PESEL {pesel()}"})

    ids = desk.ids()
    shown = [desk.json("audit", "show", each) for each in ids]
    assert [r["body"].encode() for each in shown for r in each["rounds"]] == [s.raw for s in provider.seen]
    assert desk.run("audit", "show", ids[1], "--body", "2").stdout_bytes == provider.seen[3].raw
    first, second = (desk.run("audit", "show", each).stdout for each in ids[:2])
    assert f"restored  {token(provider.seen[0].text, 'k')} into lookup(value)" in first
    assert all(word in first for word in ("masked", "moved"))
    assert all(word in second for word in ("folded", "refused   http_request", "Round 2"))


def test_show_names_what_is_wrong(desk):
    desk = desk()
    desk.agent().say("hello")
    for unknown in ("0" * 21, "../x", "\udcff"):
        assert "no such exchange" in desk.run("audit", "show", unknown, code=1).output
    assert "1 round" in desk.run("audit", "show", desk.ids()[0], "--body", "1", code=1).output


def test_list_filters_and_pages(desk, provider, monkeypatch):
    monkeypatch.setattr(scans, "WINDOW", 3)
    desk = desk("kinds: {iban: block, phone: redact}")
    keys = {name: desk.run("clients", "add", name).stdout.strip() for name in ("a_b", "axb")}
    desk.proxy.restart()
    provider.will(Say("ok"), Say("ok"), Fail(500, {"error": {}}))
    for name, model, text in (
        ("a_b", "m%", f"card {card()}"),
        ("axb", "mm", "call +48 601 234 567"),
        ("axb", "MM", "hello"),
        ("a_b", "mm", "DE89 3704 0044 0532 0130 00"),
    ):
        body = {"model": model, "messages": [{"role": "user", "content": text}]}
        desk.proxy.post("/chat/completions", keys[name], json=body)
    desk.proxy.restart()
    ids = desk.ids()
    assert len(ids) == 4
    for filters, expected in {
        "--client a_b": [0, 3],
        "--model m%": [0],
        "--model mm --client axb": [1],
        "--kind card": [0],
        "--kind phone": [1],
        "--outcome refused": [3],
        "--outcome upstream_error": [2],
        "--outcome unfinished": [],
        "--since 1h --until 2999-01-01": [0, 1, 2, 3],
        "--until 1h": [],
        "--since 2999-01-01T10:00+02:00": [],
        f"--before {ids[2]}": [0, 1],
    }.items():
        assert desk.ids(*filters.split()) == [ids[n] for n in expected], filters
    assert f"--before {ids[2]}" in desk.run("audit", "list", "--limit", "2").stderr
    assert "give a date" in desk.run("audit", "list", "--since", "lately", code=2).output

    desk.write("DELETE FROM audit WHERE id = ? AND event = 'reply'", ids[1])
    assert desk.ids("--outcome", "unfinished") == [ids[1]]


@pytest.mark.parametrize("mode", ["enforce", "monitor"])
def test_report_counts_a_value_once_however_often_it_is_resent(desk, mode):
    desk = desk(f"{{mode: {mode}, kinds: {{email: allow}}}}")
    client = desk.agent()
    client.say(f"cards {card()} and {card(1)} of ann@corp.test")
    client.say("And again?")
    report = desk.json("audit", "report")
    counts = {line["kind"]: (line["held_back"], line["in_clear"]) for line in report["lines"]}
    assert counts == {"card": (2, 0) if mode == "enforce" else (0, 2), "email": (0, 1)}
    assert (report["exchanges"], report["outcomes"], report["prompt_tokens"] > 0) == (
        2,
        {"ok": 2},
        mode == "enforce",
    )
    assert "IN THE CLEAR" in desk.run("audit", "report").stdout
    assert desk.json("audit", "report", "--until", "1h")["lines"] == []


@pytest.mark.parametrize("model", ["=1+1", " @SUM(A1)", "\t-2", "x;=1+1", 'x";+1', "a\x1b[2J\x9b\u202e\nb"])
def test_hostile_names_stay_text(desk, provider, model):
    desk = desk()
    desk.agent(model=model).say(model)
    (row,) = csv.DictReader(io.StringIO(desk.run("audit", "export", "--csv").stdout))
    assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in row["model"].split(";"))
    for words in (["list"], ["list", "--json"], ["show", row["id"]], ["show", row["id"], "--json"]):
        printed = desk.run("audit", *words, color=True).stdout
        assert printed.replace("\n", "").isprintable()
    assert json.loads(printed)["model"] == model


def test_no_value_is_in_the_folder_or_in_any_output(desk, caplog):
    caplog.set_level("DEBUG", "coatcheck")
    desk = desk("tools: {lookup: {once: true}}")
    planted = [card(), pesel(), api_key(), password(), "ann@corp.test"]
    client = desk.look_up("card {}, PESEL {}, key {}, password: {} mail {}".format(*planted), "pesel")
    client.say(f"Tool result: {orders_json()} {planted}")
    commands = [["list"], ["report"], ["export"], ["export", "--csv"], ["actions"], ["verify"]]
    commands = [*(["find", value] for value in planted), *(["show", each] for each in desk.ids()), *commands]
    seen = "".join(desk.run("audit", *words).output for words in commands) + caplog.text
    everything = seen.encode() + desk.files()
    assert [value for value in (*planted, "klient7@corp.test") if value.encode() in everything] == []


def test_a_long_conversation_takes_at_most_three_times_its_size(desk, provider):
    desk = desk()
    client = desk.agent(system="Be brief.")
    for turn in range(200):
        provider.script = [Say(f"Reply {turn}. " + "The parcel left the depot this morning. " * 12)]
        client.history.append(
            {"role": "user", "content": f"Mail user{turn}@corp.test. " + "Where is it? " * 120}
        )
        body = {"model": "scripted", "messages": client.history}
        client.history.append(desk.proxy.post("/chat/completions", json=body).json()["choices"][0]["message"])
    desk.proxy.stop()
    assert len(desk.files()) <= 3 * len(provider.last.raw)
