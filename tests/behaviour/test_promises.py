"""The six promises, as properties over every API, with arbitrary Unicode and stream cuts."""

import json
import re
import threading
import uuid

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.agents import tool
from tests.support.script import Say, call
from tests.support.values import api_key, card, password, pesel, token, tokens

few = settings(max_examples=10)
prose = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), max_size=30)
pieces = st.integers(1, 40)
seeds = st.integers(0, 10_000)
values = st.one_of(
    seeds.map(lambda n: ("k", "card", card(n))),
    seeds.map(lambda n: ("k", "card", " ".join(card(n)[at : at + 4] for at in range(0, 16, 4)))),
    seeds.map(lambda n: ("pesel", "PESEL", pesel(n))),
    seeds.map(lambda n: ("email", "mail", f"Person{n}@corp.test")),
    seeds.map(lambda n: ("secret", "key", api_key(n))),
    seeds.map(lambda n: ("secret", "password:", password(n))),
)
TOOLS = [tool("lookup", value="string", note="string")]


def fresh(agent, provider, **options):
    provider.reset()
    return agent(**{"tools": TOOLS, "key": uuid.uuid4().hex[:8]} | options)


@few
@given(value=values, before=prose, after=prose)
def test_nothing_found_leaves(agent, provider, value, before, after):
    _, label, real = value
    text = f"{before}\n{label} {real}\n{after}"
    described = [("lookup", {"type": "object", "description": text})]
    client = fresh(agent, provider, tools=described, system=text, extra_body={"x_new": {text: [text]}})
    provider.will(call("lookup", value=real))

    client.say(text)
    client.answer(json.dumps({"echo": real, "nested": json.dumps(text)}))

    assert len(provider.seen) == 2
    assert real not in provider.everything


@few
@given(value=values, note=prose, piece=pieces)
def test_real_values_return_only_in_tool_calls(agent, provider, value, note, piece):
    prefix, label, real = value

    def reply(seen):
        ticket = token(seen.text, prefix)
        calls = [("lookup", {"value": ticket, "note": note}), ("lookup", {"value": f"{note} {ticket}"})]
        return Say(f"Using {ticket}", calls, piece=piece)

    client = fresh(agent, provider)
    provider.will(reply)
    got = client.say(f"{label} {real}")

    assert got.calls == [("lookup", {"value": real, "note": note}), ("lookup", {"value": f"{note} {real}"})]
    assert got.text == f"Using {token(provider.last.text, prefix)}"


steps = st.lists(
    st.tuples(st.sampled_from(["talk", "call", "big", "mixed", "refused"]), prose, pieces),
    min_size=2,
    max_size=5,
)


def _log(number):
    return "\n".join(f"line {n} of log {number} from user{n}@corp.test went through" for n in range(400))


@few
@given(steps=steps)
def test_requests_only_ever_grow(any_agent, provider, steps):
    client = fresh(any_agent, provider, system="Be brief.\nCurrent time: 09:00")
    client.say(f"card {card()}")
    for number, (step, text, piece) in enumerate(steps):
        client.system = f"Be brief.\nCurrent time: 10:{number:02}"

        def reply(*calls, text=text, piece=piece):
            return Say(f"So {text}", list(calls), thinking=True, piece=piece)

        def read(seen):
            return "fetch_slice", {"handle": tokens(seen.text, "w")[-1], "start": 5, "end": 9}

        lookup = "lookup", {"value": token(provider.seen[0].text, "k")}
        if step == "talk":
            provider.will(reply())
        elif step == "refused":
            provider.will(reply(("lookup", {"value": "k-2aaaaaaaaaaa"})), reply(lookup), reply())
        else:
            provider.will(reply(lookup))
        if step == "big":
            provider.will(lambda seen: reply(read(seen)), lambda seen: reply(read(seen)), reply())
        elif step == "mixed":
            provider.will(lambda seen, lookup=lookup: reply(read(seen), lookup), reply())
        got = client.say(f"Next {text}")
        while got.calls:
            got = client.answer(_log(number) if step in ("big", "mixed") else f"ran with {card()}")

    assert not provider.script
    assert not provider.rejected
    assert provider.is_append_only()


@settings(max_examples=3)
@given(line=prose, count=st.integers(700, 900), separator=st.sampled_from(["\n", " "]))
def test_shortening_loses_nothing(agent, provider, line, count, separator):
    original = separator.join(f"entry number {n} says {line}." for n in range(count))
    client = fresh(agent, provider)
    provider.will(call("lookup"))
    client.say("Read it all.")
    client.answer(original)
    handle = token(provider.last.text, "w")
    assert len(provider.last.results[0]) < len(original) / 4

    pages, start = [], 0
    while start is not None:
        provider.will(call("fetch_slice", handle=handle, start=start))
        client.say("Go on.")
        heading, _, page = provider.last.results[-1].partition("\n")
        pages.append(page)
        start = int(following[1]) if (following := re.search(r"start=(\d+)", heading)) else None
    assert "".join("".join(pages).split()) == "".join(original.split())


@few
@given(value=values, text=prose)
def test_recorded_before_it_happens(agent, provider, proxy, value, text):
    prefix, label, real = value
    on_record = []

    async def newest(store):
        (logged,) = await store.audit.select("WHERE event = 'request' ORDER BY time DESC, seq DESC LIMIT 1")
        return logged.entry.id, await store.items.rebuild(logged.manifest)

    def reply(seen):
        on_record.extend(proxy.with_store(newest))
        return call("lookup", value=token(seen.text, prefix))

    client = fresh(agent, provider)
    provider.will(reply)
    client.say(f"{text}\n{label} {real}")

    exchange, body = on_record
    assert body == provider.last.raw
    ended = proxy.with_store(lambda store: store.audit.exchange(exchange))[-1].entry
    assert [(each.token, each.tool) for each in ended.restored] == [
        (token(provider.last.text, prefix), "lookup")
    ]


@few
@given(
    text=prose,
    extra=st.dictionaries(st.sampled_from("abc"), st.none() | st.booleans() | st.integers(0, 999)),
    piece=pieces,
)
def test_the_proxy_is_invisible(agent, provider, text, extra, piece):
    client = fresh(agent, provider, extra_body={"x_new": extra})
    provider.will(
        call("lookup"),
        lambda seen: call("fetch_slice", handle=token(seen.text, "w")),
        Say(f"So {text}", piece=piece),
    )
    client.say("Look it up.")
    got = client.answer(_log(0))

    assert (got.text, got.calls, got.raw["x_vendor"]) == (f"So {text}", [], "kept")
    assert "fetch_slice" not in str(got.raw)
    assert [seen.body["x_new"] for seen in provider.seen] == [extra] * 3


def test_text_streams_live_with_handles_present(make_agent, api, provider):
    client = make_agent(api, True, tools=TOOLS)
    arrived = threading.Event()
    provider.will(call("lookup"), Say("The provider waits until this arrives.", pause=arrived))
    client.say("Look it up.")
    client.on_text = lambda text: arrived.set()

    assert client.answer(_log(0)).text == "The provider waits until this arrives."
