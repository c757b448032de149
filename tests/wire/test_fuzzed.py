"""A malformed reply is the provider's fault, and a bug is the proxy's."""

import json
from collections import deque

import pytest

from coatcheck.errors import Refused
from coatcheck.gate.prose import Prose
from coatcheck.tokens import Value
from coatcheck.wire.anthropic import Anthropic
from coatcheck.wire.chat import Chat
from coatcheck.wire.framing import Event
from coatcheck.wire.model import Request, Usage, Verdict
from coatcheck.wire.relay import Relay, UpstreamError
from coatcheck.wire.responses import Responses
from tests.support.agents import API_ERRORS, tool
from tests.support.script import Fail, Say

CALL = {"type": "function_call", "call_id": "c", "name": "send"}


def ask(proxy, provider, reply):
    provider.will(Fail(200, {"id": "resp_1", "status": "completed"} | reply))
    return proxy.post("/responses", json={"model": "m", "input": "Hello."})


@pytest.mark.parametrize(
    "item",
    [
        {"type": "message", "content": [{"text": "no type"}]},
        {"type": "message", "content": [None]},
        {"type": "message", "content": [{"type": "output_text"}]},
        {"type": "message", "content": 5},
    ],
)
def test_a_malformed_item_is_the_providers_fault(proxy, provider, item):
    reply = ask(proxy, provider, {"output": [item]})
    assert (reply.status_code, reply.json()["error"]["code"]) == (502, "upstream_invalid")


def test_an_id_need_not_be_a_string(proxy, provider):
    assert ask(proxy, provider, {"id": 7, "output": [CALL | {"arguments": "{}"}]}).json()["id"] == 7


def changes(node):
    """Every copy of a node with one value dropped, or replaced by one of another kind."""
    yield from (None, 5, "x", [], [5], [{}], {}, {"type": []})
    if isinstance(node, dict):
        for key, value in node.items():
            yield {other: node[other] for other in node if other != key}
            yield from (node | {key: changed} for changed in changes(value))
    elif isinstance(node, list):
        for at, value in enumerate(node):
            yield node[:at] + node[at + 1 :]
            yield from ([*node[:at], changed, *node[at + 1 :]] for changed in changes(value))


@pytest.mark.parametrize("how", ["plain", "prose", "structured", "refused"])
def test_no_reply_can_pass_for_the_proxys_own_failure(make_agent, provider, api, stream, how):
    """Any exception but these two would reach the client as `internal_error`."""
    make_agent(api, stream, tools=[tool("pay")]).say("Hello.")
    seen = provider.last
    fake = next(fake for route, fake in provider.apis.items() if seen.path.endswith(route))
    says = [Say("Paid.", [] if how == "structured" else [("pay", {"a": 1})], thinking=True, piece=99)]
    if stream:
        good = [event[1] for event in fake.stream(seen, says, 1) if isinstance(event, tuple)]
    else:
        good = fake.whole(seen, says, 1)
    adapter = {"chat": Chat, "responses": Responses, "messages": Anthropic}[api]()
    value = Value("k-2aaaaaaaaaaa", "card", "1", "1", "1")
    refused = 0
    for bad in changes(good):
        request = Request({}, stream=stream, structured={} if how in ("structured", "refused") else None)
        relay = adapter.relay(
            request, Prose({"2aaaaaaaaaaa": value}, hints=False) if how == "prose" else None
        )
        relay.begin(b"{}")
        try:
            if not stream:
                relay.load(json.dumps(bad).encode())
            events = deque(
                Event("message", event if isinstance(event, str) else json.dumps(event))
                for event in (bad if stream and isinstance(bad, list) else ())
            )
            while events:
                if not relay.pass_words(events):
                    relay.feed("message", events.popleft().data)
            verdicts = [
                Verdict({}, "No.")
                if how == "refused"
                else Verdict({n: c.arguments for n, c in enumerate(each.calls)})
                for each in relay.reply().choices
            ]
            relay.finish(verdicts, Usage(), {"rounds": 2})
        except (Refused, UpstreamError):
            refused += 1
    assert refused > 5


def test_a_bug_in_the_proxy_is_not_blamed_on_the_provider(agent, provider, monkeypatch):
    def broken(*_):
        raise TypeError

    monkeypatch.setattr(Relay, "or_answer", broken)
    with pytest.raises(API_ERRORS, match=r"Coatcheck failed \(TypeError\)"):
        agent().say("Hello.")


@pytest.mark.parametrize("data", ["{", "[]", '{"type": "message_start", "choices": 5, "item": 5}'])
def test_a_malformed_event_is_the_providers_fault(make_agent, api, provider, data):
    provider.will(Say(events=[("", data)]))
    with pytest.raises(API_ERRORS, match="The provider's reply is not"):
        make_agent(api, True).say("Hello.")


def test_a_string_in_place_of_streamed_calls_is_the_providers_fault(make_agent, provider):
    deltas = {"content": "Hm"}, {"content": "."}, {"tool_calls": "send"}
    chunks = [json.dumps({"id": "1", "choices": [{"index": 0, "delta": delta}]}) for delta in deltas]
    provider.will(Say(events=[("", data) for data in (*chunks, "[DONE]")]))
    with pytest.raises(API_ERRORS, match="The provider's reply is not"):
        make_agent("chat", True).say("Hello.")


def test_an_empty_string_in_place_of_streamed_calls_is_no_call(proxy, provider):
    deltas = {"content": "Hm"}, {"content": ".", "tool_calls": ""}
    chunks = [json.dumps({"id": "1", "choices": [{"index": 0, "delta": delta}]}) for delta in deltas]
    provider.will(Say(events=[("", data) for data in (*chunks, "[DONE]")]))
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello."}]}
    stream = proxy.post("/chat/completions", json=body).text
    assert chunks[1] in stream and "error" not in stream
