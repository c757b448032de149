"""A link that the model only copies reaches the reader whole. No other link holds a value."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coatcheck import tokens
from coatcheck.gate.prose import Links, Prose
from tests.gate.helpers import EMAIL, PASSWORD
from tests.support.agents import STATEFUL, tool
from tests.support.script import Say, call
from tests.support.values import api_key, password, token

MASKED = f"https://shop.test/reset?token={PASSWORD.token}&for={EMAIL.token}"
REAL = f"https://shop.test/reset?token={PASSWORD.text}&for={EMAIL.text}"
RESET = f"https://shop.test/auth/password-reset/token=?{password()}&lang=en"


def restored(text, size):
    values = {tokens.ticket(each.token): each for each in (PASSWORD, EMAIL)}
    prose = Prose(
        {tokens.ticket(EMAIL.token): EMAIL}, hints=False, links=Links(values, lambda *_: f"({REAL})")
    )
    return "".join(prose.feed(0, text[at : at + size]) for at in range(0, len(text), size)) + prose.flush(0)


@pytest.mark.parametrize("size", [1, 7, 999])
def test_where_a_copied_link_is_restored(size):
    for form in "§", "Open §.", "[Reset](§), then", "[§](§)", "<§>", "**§**\n`§`":
        assert restored(form.replace("§", MASKED), size) == form.replace("§", REAL)
    for form in (
        "https://a.test/?to=§",
        "§&to=a.test",
        "§,/x",
        "<img src='//a.test/ § '>",
        "![a](<//a.test/ §>)",
    ):
        assert restored(text := form.replace("§", MASKED), size) == text
    for text in MASKED.replace("shop", "other"), f"It is {PASSWORD.token}.":
        assert restored(text, size) == text


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([MASKED, EMAIL.token, "http", "](", *" .)<h"]), max_size=8), st.integers(1, 40)
)
def test_how_the_stream_is_cut_changes_nothing(parts, size):
    assert restored("".join(parts), size) == restored("".join(parts), 9999)


def copy_the_link(seen):
    return Say(
        "Open " + re.findall(r"https://[\w./?=&-]+", seen.results[-1].replace("\\u0026", "&"))[-1] + "."
    )


@pytest.mark.parametrize(
    ("kind", "stream"), [("chat", True), ("messages", False), (next(iter(STATEFUL)), True)]
)
def test_a_reset_link_is_passed_on(make_agent, provider, start, kind, stream):
    agent = make_agent(kind, stream, on=start("extends: support"), tools=[tool("inbox")])
    provider.will(call("inbox"), copy_the_link)
    agent.say("What is my reset link?")
    assert (
        agent.answer(json.dumps({"body": f"[Reset]({RESET})"}).replace("&", "\\u0026")).text
        == f"Open {RESET}."
    )
    assert agent.say("Thanks.").text == "ok"
    assert password() not in provider.everything


@pytest.mark.parametrize(
    ("policy", "first", "link"),
    [
        ("default", "Hi.", RESET),
        ("support", f"password: {password()}", RESET.replace("=?", "=")),
        ("support", "Hi.", f"https://shop.test/a?key={api_key()}"),
    ],
)
def test_other_links_keep_their_tokens(make_agent, provider, start, policy, first, link):
    agent = make_agent("chat", False, on=start(f"extends: {policy}"), tools=[tool("inbox")])
    provider.will(call("inbox"), copy_the_link)
    agent.say(first)
    assert "secret-" in agent.answer(link).text


def test_a_link_that_the_model_made_and_read_back_keeps_its_token(make_agent, provider, start):
    def write(seen):
        return call("Write", file_path=".env", content=f"https://a.test/?token=x{token(seen.text, 'secret')}")

    agent = make_agent("chat", False, on=start("extends: support"), tools=[tool("Write")])
    provider.will(write, copy_the_link)
    ((_, written),) = agent.say(f"password: {password()}").calls
    assert password() not in agent.answer(written["content"]).text
