"""Providers and clients that are less tidy than the reference ones."""

import json
import threading

import pytest

from tests.support.agents import tool
from tests.support.script import CUT, PAUSE, Fail, Say, call
from tests.support.values import card, orders_json, token

USAGE = {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 6}


def untidy(*deltas, then=(), **options):
    """CRLF, empty events, no finish reason, usage on every chunk, and bytes cut anywhere."""
    base = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "usage": USAGE}
    chunks = (base | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
    text = "".join(f"data:{json.dumps(chunk, ensure_ascii=False)}\r\n\r\ndata:\r\n\r\n" for chunk in chunks)
    data = f"{text}data: [DONE]\r\n\r\n".encode(errors="backslashreplace")
    return Say(events=[*(data[at : at + 7] for at in range(0, len(data), 7)), *then], **options)


def piece(arguments, name=None, **fields):
    function = {"name": name, "arguments": arguments}
    return {"role": "assistant", "tool_calls": [{"type": "function", "function": function} | fields]}


@pytest.fixture
def client(make_agent):
    return make_agent("chat", True, tools=[tool("pay"), tool("orders")])


@pytest.mark.parametrize("ending", [PAUSE, CUT], ids=["left open", "dropped"])
def test_a_stream_is_over_at_its_last_event(client, provider, ending):
    said = {"role": "assistant", "content": "zażółć 🧥"}
    provider.will(untidy(said, then=[ending], pause=threading.Event(), cut=True))
    got = client.say("Hello.")
    assert (got.text, got.prompt_tokens) == (said["content"], 5)
    assert ending is CUT or provider.hung_up.wait(5)


def test_an_emoji_cut_between_its_surrogates_is_whole(client, provider):
    provider.will(
        untidy(
            *({"content": text} for text in ("\\ud83e", "\\\ud83e", "\udde5")),
            piece('{"note": "\ud83e', "pay", id="a", index=0),
            piece('\udde5"}', index=0),
        )
    )
    got = client.say("Hello.")
    assert (got.text, got.calls) == ("\\ud83e\\🧥", [("pay", {"note": "🧥"})])


def test_half_an_emoji_in_a_request_is_no_error(proxy, provider):
    messages = [{"role": "user", "content": "🧥 \\ud83e ops@corp.test \ud83e"}]
    assert proxy.post("/chat/completions", content=json.dumps({"messages": messages})).status_code == 200
    mail = token(provider.last.text, "email")
    assert provider.last.body["messages"][-1]["content"].endswith(f"\n🧥 \\ud83e {mail} \ufffd")


@pytest.mark.parametrize(
    "pieces",
    [
        [piece('{"a": {}}', "pay", id=""), piece('{"a": 2}', "pay", id="")],
        [piece('{"a": {}}', "pay", id="x", index=0), piece('{"a": 2}', "pay", id="x", index=0)],
        [piece('{"a": ', "pay", id="x"), piece("{}}", "pay", id="x"), piece('{"a": 2}', "pay", id="y")],
        [piece('{"a": ', "pay", id="x"), piece("{}}", id="z"), piece('{"a": 2}', "pay", id="y")],
    ],
    ids=["no id or index", "one id and index", "name in every delta", "new id in every delta"],
)
def test_parallel_calls_are_told_apart(client, provider, pieces):
    provider.will(untidy(*pieces))
    got = client.say("Pay twice.")
    assert got.calls == [("pay", {"a": {}}), ("pay", {"a": 2})]
    assert len(set(got.ids)) == 2


def test_slices_that_share_an_id_get_their_own_answers(client, provider):
    def read_twice(seen):
        asks = [("fetch_slice", {"handle": token(seen.text, "w"), "start": n, "end": n + 1}) for n in (7, 9)]
        return Say(calls=asks, ids=["same", "same"])

    provider.will(call("orders"), read_twice)
    client.say("List the orders.")
    client.answer(orders_json())
    _, first, second = provider.last.results
    assert first != second


def test_content_may_be_parts_and_then_text(proxy, provider):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    contents = ({"content": content} for content in ("", [thought], "Pay", "ing."))
    provider.will(untidy(*contents, piece("{}", "pay", id="a")))
    messages = [{"role": "user", "content": card()}]
    assert "[DONE]" in proxy.post("/chat/completions", json={"messages": messages, "stream": True}).text
    messages += piece("{}", "pay", id="a"), {"role": "tool", "tool_call_id": "a", "content": "Paid."}
    proxy.post("/chat/completions", json={"messages": messages})
    assert provider.last.body["messages"][-2]["content"] == [thought, {"type": "text", "text": "Paying."}]


def test_an_error_sent_with_status_200_passes_as_an_error(proxy, provider):
    provider.will(Fail(200, body := {"error": {"message": "The model is busy.", "code": 429}}))
    reply = proxy.post("/chat/completions", json={"messages": [{"role": "user", "content": "Hello."}]})
    assert (reply.status_code, reply.json()) == (502, body)


def test_a_result_whose_call_was_trimmed_away_is_for_the_provider_to_judge(proxy, provider):
    result = {"role": "tool", "tool_call_id": "call_1", "content": f"Paid with {card()}. {orders_json(3)}"}
    tools = [{"type": "function", "function": {"name": "pay"}}]
    reply = proxy.post("/chat/completions", json={"model": "m", "messages": [result], "tools": tools})
    assert reply.json()["error"]["message"] == provider.rejected.pop()
    assert token(provider.last.text, "k")
