"""The notice is true for the policy in force, and short."""

import json

import pytest

from coatcheck import vocabulary
from tests.support.agents import tool


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("extends: default", "Replies don't restore them"),
        ("extends: support", "restore email, phone, address, copied links;"),
        ("{extends: support, kinds: {phone: redact}}", "restore email, address, copied links;"),
        ("extends: [gdpr, support]", "restore email, phone, address, person, birth_date, copied links;"),
        ("restore: {text: [email]}", "restore email tokens;"),
    ],
)
def test_the_notice_says_what_the_reader_sees(start, make_agent, provider, policy, words):
    make_agent("chat", False, on=start(policy), system="Hi.", tools=[tool("look")]).say("Hello.")
    notice = provider.last.body["messages"][0]["content"].removeprefix("Hi.")
    assert words in notice
    if encoding := vocabulary.cached("o200k_base"):
        ours = json.dumps(provider.last.body["tools"][-1], separators=(",", ":"), ensure_ascii=False)
        assert len(encoding.encode(notice.strip())) + len(encoding.encode(ours)) <= 130


def test_only_a_new_conversation_gets_a_new_policys_notice(start, make_agent, provider):
    proxy = start()
    old = make_agent("chat", False, on=proxy, system="Hi.", tools=[tool("look")])
    old.say("Hello.")
    proxy.restart(policy="support")
    old.say("Go on.")
    assert "don't restore" in provider.last.text
    make_agent("chat", False, on=proxy, system="Hi.", tools=[tool("look")]).say("Hello.")
    assert "Replies restore email" in provider.last.text
