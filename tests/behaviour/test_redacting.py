"""A redacted value has no token and is stored nowhere. It still stays hidden, and merges nothing."""

import json
from contextlib import suppress

import pytest

from tests.support.agents import API_ERRORS, STATEFUL, tool
from tests.support.script import call
from tests.support.values import password, token


def test_keys_in_json_text_stay_apart(make_agent, provider, start):
    agent = make_agent("chat", False, on=start("kinds: {email: redact}"), tools=[tool("run")])
    provider.will(call("run"), call("run"))
    agent.say("Who?")
    agent.answer(json.dumps({f"{name}@corp.test (work)": f"{name}@home.test" for name in ("ann", "bob")}))
    assert list(json.loads(provider.last.results[0]).values()) == ["[redacted email]"] * 2

    sql = 'SELECT count(DISTINCT "key") + 1000 FROM data'
    provider.will(lambda seen: call("fetch_slice", handle=token(seen.text, "w"), sql=sql))
    agent.answer(json.dumps({f"user{n}@corp.test": {"n": n, "note": "some words"} for n in range(900)}))
    assert "1900" in provider.last.results[-1]


@pytest.mark.parametrize("action", ["redact", "block"])
@pytest.mark.parametrize(("label", "value"), [("password", password()), ("phone", "601 234 007")])
def test_it_is_known_when_it_comes_again_bare(make_agent, api, provider, start, action, label, value):
    proxy = start(f"kinds: {{secret: {action}, phone: {action}}}")
    agent = make_agent(api, False, on=proxy)
    for words in f"{label}: {value}", "Never mind.", f"I said {value} before.":
        if words.startswith("I said"):
            proxy.restart()  # so that only the client's copy has the value
        with suppress(API_ERRORS):
            agent.say(words)
    assert agent.say("Go on.").text == "ok"
    assert "I said [redacted" in provider.last.text
    assert value not in provider.everything
    assert provider.is_append_only()


@pytest.mark.parametrize("kind", [*STATEFUL, "chat"])
def test_it_is_known_where_no_copy_comes_again(make_agent, provider, start, kind):
    proxy = start("kinds: {secret: redact}")
    agent = make_agent(kind, False, on=proxy)
    agent.say(f"password: {password()}")
    agent = make_agent(kind, False, on=proxy) if kind == "chat" else agent  # as after a summary
    agent.say(f"I said {password()} before.")
    assert "I said [redacted" in provider.last.text and password() not in provider.everything
