"""What only Messages has: cache marks, signed thinking, system turns and auto mode."""

import json

import anthropic
import pytest

from tests.support.agents import tool
from tests.support.script import Say, call
from tests.support.values import api_key, card, orders_json, token

MARK, HOUR = {"type": "ephemeral"}, {"type": "ephemeral", "ttl": "1h"}
LONG = "Answer questions about orders. " * 200


@pytest.fixture
def agent(make_agent, stream):
    return lambda **options: make_agent("messages", stream, **{"tools": [tool("orders")]} | options)


def marks(node, path=()):
    """Each cache mark, by the path of its block."""
    children = enumerate(node) if isinstance(node, list) else node.items() if isinstance(node, dict) else ()
    found = {}
    for key, child in children:
        found |= {path: child} if key == "cache_control" else marks(child, (*path, key))
    return found


def read(seen):
    return Say(
        calls=[("fetch_slice", {"handle": token(seen.text, "w"), "search": "ZAM-0222"})], thinking=True
    )


def pay(seen):
    return call("pay", card=token(seen.text, "k"))


@pytest.mark.parametrize("inside", [False, True])
def test_four_marks_stay_as_they_are_even_on_a_handle(agent, provider, inside):
    system = [{"type": "text", "text": text, "cache_control": HOUR} for text in ("First.", LONG)]
    agent = agent(system=system)
    provider.will(call("orders"))
    got = agent.say([{"type": "text", "text": "List them.", "cache_control": MARK}])
    text = {"type": "text", "text": orders_json()}
    result = {"type": "tool_result", "tool_use_id": got.ids[0], "content": [text]}
    (text if inside else result)["cache_control"] = MARK
    agent.history.append({"role": "user", "content": [result]})
    sent = marks({"system": system, "messages": agent.history})
    provider.will(read)
    agent.send()
    assert len(sent) == 4
    assert [marks(seen.body) for seen in provider.seen[1:]] == [sent, sent]


def test_a_mark_stays_on_the_last_tool_and_one_for_the_whole_request_is_enough(proxy, provider):
    tools = [{"name": "b", "input_schema": {}}, {"name": "a", "input_schema": {}, "cache_control": MARK}]
    body = {"model": "m", "system": LONG, "messages": [{"role": "user", "content": "Hi."}]}
    proxy.post("/messages", json=body | {"tools": tools})
    assert marks(provider.last.body) == {("tools", 1): MARK}
    proxy.post("/messages", json=body | {"tools": tools[:1], "cache_control": MARK})
    assert marks(provider.last.body) == {(): MARK}


@pytest.mark.parametrize("unset", [{}, {"cache_control": None}])
def test_our_marks_are_set_when_the_client_set_none(agent, provider, unset):
    agent = agent(system=LONG)
    provider.will(call("orders"))
    agent.say([{"type": "text", "text": "List them."} | unset])
    agent.answer("none")
    for seen, last in zip(provider.seen, (0, 2), strict=True):
        set_ones = {path for path, mark in marks(seen.body).items() if mark}
        assert set_ones == {("system", 1), ("messages", last, "content", 0)}
    assert provider.is_append_only()


def test_a_mark_is_no_hiding_place(agent, provider):
    agent().say([{"type": "text", "text": "Hi.", "cache_control": MARK | {"scope": "ops@corp.test"}}])
    assert "ops@corp.test" not in provider.everything


@pytest.mark.parametrize("kind", ["thinking", "server_tool_use", "web_search_tool_result"])
def test_only_a_reply_holds_blocks_that_pass_unread(proxy, provider, kind):
    block = {"type": kind, "signature": ".", "content": "ops@corp.test"}
    proxy.post("/messages/count_tokens", json={"messages": [{"role": "user", "content": [block]}]})
    assert token(provider.last.text, "email")


@pytest.mark.parametrize("dropped", [slice(0, 1), slice(0, 2), slice(2, 3), slice(0, 3)], ids=str)
def test_thinking_that_the_client_drops_goes_from_hidden_turns_too(agent, provider, dropped):
    agent = agent()
    provider.default = Say(calls=[("orders", {})], thinking=True)
    agent.say("List them.")
    provider.will(read)
    agent.answer(orders_json())
    agent.answer("none")
    for reply in agent.history[1::2][dropped]:
        reply["content"] = [block for block in reply["content"] if block["type"] != "thinking"]
    held = [reply["content"][0]["type"] == "thinking" for reply in agent.history[1::2]]
    agent.answer("none")
    sent = [reply["content"][0]["type"] == "thinking" for reply in provider.last.body["messages"][1::2]]
    assert [sent[0], *sent[2:]] == held
    assert sent[1] == held[1]
    agent.answer("none")
    assert provider.last.extends(provider.seen[-2])


def test_a_system_turn_stays_in_place_and_can_add_a_tool(agent, provider):
    agent = agent()
    definition = {
        "name": "pay",
        "description": "Ask ops@corp.test.",
        "input_schema": tool("", card="integer")[1],
    }
    addition = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}}
    agent.history += [
        {"role": "user", "content": f"My card is {card()}."},
        {"role": "system", "content": [addition], "output_config": {"effort": "low"}},
    ]
    provider.will(pay)
    assert agent.send().calls == [("pay", {"card": int(card())})]
    agent.answer("Paid.")
    turn = provider.last.body["messages"][1]
    assert (turn["role"], turn["output_config"]) == ("system", {"effort": "low"})
    assert "string" in json.dumps(turn["content"][0]["tool"]["definition"]["input_schema"])
    assert "ops@corp.test" not in provider.everything
    assert provider.is_append_only()


def test_auto_mode_gets_a_verdict_for_each_call_that_it_sees(proxy, provider, stream):
    provider.will(
        call("fetch_slice"), Say(calls=[("fetch_slice", {}), ("orders", {})], ids=["ours", "theirs"])
    )
    body = {
        "messages": [{"role": "user", "content": "Hi."}],
        "tools": [{"name": "orders", "input_schema": {}}],
    }
    body |= {"safeguards": [{"type": "dangerous_tool_use"}], "stream": stream}
    text = proxy.post("/messages", json=body).text
    ending = json.loads(text.split("\n")[-6][6:])["delta"] if stream else json.loads(text)
    (result,) = ending["safeguard_results"]
    assert result["status"]["tool_uses"] == {"theirs": {"type": "evaluated", "outcome": "not_flagged"}}
    assert all(seen.body["safeguards"] == body["safeguards"] for seen in provider.seen)


def test_claude_codes_sessions_share_an_owner_and_its_devices_do_not(agent, provider):
    def session(device, name):
        return agent(user=json.dumps({"device_id": device, "account_uuid": "", "session_id": name}))

    session("laptop", "first").say(f"My card is {card()}.")
    provider.default = pay(provider.last)
    assert session("laptop", "fork").say("Pay.").calls == [("pay", {"card": card()})]
    assert session("desktop", "first").say("Pay.").calls == []


def test_a_server_tool_keeps_its_token(agent, provider):
    def search(seen):
        block = {"type": "server_tool_use", "name": "web_search", "input": {"query": token(seen.text, "k")}}
        return Say(calls=[(None, block)])

    provider.will(search)
    (block,) = agent().say(f"My card is {card()}.").raw["content"]
    assert block["input"] == {"query": token(provider.last.text, "k")}


CALLER = {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}


def test_code_gets_its_result_masked_but_whole(agent, provider):
    agent = agent()
    provider.will(Say(calls=[(None, {"type": "tool_use", "name": "orders", "input": {}, "caller": CALLER})]))
    agent.say("Add them up.")
    agent.answer(orders_json())
    assert len(json.loads(provider.last.results[-1])) == 300
    assert "@corp.test" not in provider.everything


def test_a_refusal_reaches_the_code_that_made_the_call(agent, provider):
    block = {"type": "tool_use", "name": "orders", "input": {"of": "k-2aaaaaaaaaaa"}, "caller": CALLER}
    provider.will(Say(calls=[(None, block)]))
    assert agent().say("Add them up.").calls == []
    assert provider.last.body["container"].startswith("container_")


def test_a_call_that_arrives_in_the_first_event_is_judged(make_agent, provider):
    def at_once(seen):
        block = {
            "type": "tool_use",
            "id": "t",
            "name": "pay",
            "input": pay(seen).calls[0][1],
            "caller": CALLER,
        }
        message = {"role": "assistant", "content": [block], "stop_reason": "tool_use"}
        start = {
            "type": "message_start",
            "message": message | {"usage": {"input_tokens": 1, "output_tokens": 1}},
        }
        return Say(events=[("message_start", start), ("message_stop", {"type": "message_stop"})])

    provider.will(at_once)
    got = make_agent("messages", True, tools=[tool("pay")]).say(f"My card is {card()}.")
    assert (got.calls, got.raw["stop_reason"]) == ([("pay", {"card": card()})], "tool_use")


def test_count_tokens_counts_what_would_be_sent(agent, provider):
    agent = agent()
    provider.will(call("orders"), read)
    agent.say(f"My card is {card()}.")
    agent.answer(orders_json())
    agent.say("Thanks.")
    tools = [{"name": name, "input_schema": schema} for name, schema in agent.tools]
    counted = agent.sdk.messages.count_tokens(model="scripted", messages=agent.history[:-1], tools=tools)
    assert counted.input_tokens > 0
    for key in ("tools", "system", "messages"):
        assert provider.last.body[key] == provider.seen[-2].body[key]


def test_an_error_in_mid_stream_passes_in_the_providers_words(make_agent, provider):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    provider.will(Say(events=[("ping", {"type": "ping"}), ("error", error)]))
    with pytest.raises(anthropic.APIError) as raised:
        make_agent("messages", True).say("Hi.")
    assert raised.value.body == error


def test_a_thread_is_refused(agent, provider):
    with pytest.raises(anthropic.BadRequestError, match="whole conversation"):
        agent(extra_body={"thread": {"type": "create"}}).say("Hi.")
    assert not provider.seen


def streamed(*blocks, stop):
    """Each block is its start, and its deltas. An `incomplete` one leaves its index to the next."""
    usage, index = {"input_tokens": 1, "output_tokens": 1}, 0
    events = [{"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}]
    for start, *deltas in blocks:
        incomplete = start.pop("incomplete", False)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", "index": index, "incomplete": incomplete})
        index += not incomplete
    events += (
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    )
    return Say(events=[(event["type"], event) for event in events])


def words(text, **more):
    return {"type": "text", "text": ""} | more, {"type": "text_delta", "text": text}


def use(name, arguments="{}", **more):
    start = {"type": "tool_use", "id": name, "name": name, "input": {}} | more
    return start, {"type": "input_json_delta", "partial_json": arguments}


@pytest.mark.parametrize("last", ["call", "half a call", "half a text"])
def test_what_a_model_left_to_its_fallback_is_not_run(make_agent, provider, last):
    left = {
        "call": use("orders"),
        "half a call": use("orders", '{"of": "', incomplete=True),
        "half a text": words("Tw", incomplete=True),
    }
    fallback = ({"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}},)
    provider.will(streamed(words("One."), left[last], fallback, words("Two."), use("pay"), stop="tool_use"))
    sdk = make_agent("messages", True).sdk
    with sdk.beta.messages.stream(
        model="m", max_tokens=9, messages=[{"role": "user", "content": "Hi."}]
    ) as events:
        blocks = events.get_final_message().content
    assert [block.type for block in blocks] == ["text", "fallback", "text", "tool_use"]
    assert (blocks[2].text, blocks[3].name) == ("Two.", "pay")


def test_a_call_that_was_cut_short_is_not_passed_off_as_whole(make_agent, provider):
    provider.will(streamed(words("One."), use("orders", "", incomplete=True), stop="max_tokens"))
    got = make_agent("messages", True, tools=[tool("orders")]).say("Hi.")
    assert (got.calls, got.raw["stop_reason"]) == ([], "max_tokens")


@pytest.mark.parametrize("name", ["orders", "fetch_slice"])
def test_no_call_of_a_refused_reply_is_run(make_agent, provider, name):
    provider.will(streamed(use(name), stop="refusal"))
    got = make_agent("messages", True, tools=[tool("orders")]).say("Hi.")
    assert (got.calls, got.raw["stop_reason"], len(provider.seen)) == ([], "refusal", 1)


def test_the_token_that_resumes_a_turn_passes(agent, provider):
    resumption = {"type": "enabled", "token": api_key(7)}
    agent(extra_body={"resumption": resumption}).say("Hi.")
    assert provider.last.body["resumption"] == resumption


@pytest.mark.parametrize("signature", ["", "91cfbb94-554b-4136-8e21-fa02280d56ed"])
def test_thinking_that_binds_nothing_is_masked_and_kept(proxy, provider, signature):
    """DeepSeek rejects a call that comes back without its thinking."""
    block = {"type": "thinking", "thinking": "Ask ops@corp.test.", "signature": signature}
    proxy.post("/messages/count_tokens", json={"messages": [{"role": "assistant", "content": [block]}]})
    masked = f"Ask {token(provider.last.text, 'email')}."
    assert provider.last.body["messages"][0]["content"] == [block | {"thinking": masked}]


def test_vllms_stream_goes_on_after_its_last_event(make_agent, provider):
    reply = streamed(words("One."), stop="end_turn")
    provider.will(Say(events=[*reply.events, ("", "[DONE]")]))
    assert make_agent("messages", True).say("Hi.").text == "One."


def test_a_hidden_turn_goes_back_as_the_sdk_would_add_it_up(make_agent, provider):
    citation = {"type": "web_search_result_location", "url": "https://corp.test", "encrypted_index": "c2ln"}
    cited = (*words("One"), {"type": "citations_delta", "citation": citation}, words(".")[1])
    summary = {"type": "compaction", "content": "So far.", "encrypted_content": "c2VhbGVk"}
    compaction = {"type": "compaction"}, summary | {"type": "compaction_delta"}
    provider.will(streamed(compaction, cited, use("fetch_slice", '{"handle": "w'), stop="max_tokens"))
    make_agent("messages", True, tools=[tool("orders")]).say("Hi.")
    text = {"type": "text", "text": "One.", "citations": [citation]}
    assert provider.last.body["messages"][1]["content"] == [summary, text, use("fetch_slice")[0]]
