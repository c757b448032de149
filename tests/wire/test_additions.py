"""What the proxy adds to a request, or moves in it, is valid. The strict providers reject the rest."""

import json
import uuid

import pytest

from coatcheck.masking.notice import notice
from coatcheck.policy import load_policy
from coatcheck.wire.marks import LAST, Mark, place
from tests.support.agents import tool
from tests.support.script import Fail, Say, call, nodes
from tests.support.values import api_key, orders_json, token

MARK, HOUR = {"type": "ephemeral"}, {"type": "ephemeral", "ttl": "1h"}
MAIL = "ops@corp.test"
LONG = "Answer questions about orders. " * 200
ASK = {"role": "user", "content": "Go on."}
ORDERS = {"name": "orders", "input_schema": {"type": "object"}}


@pytest.fixture
def post(proxy, provider):
    """Sends a body as one caller, and returns what the provider got."""
    key = uuid.uuid4().hex[:8]

    def post(route, **body):
        reply = proxy.post(route, key, json={"model": "scripted"} | body)
        assert reply.status_code == 200, reply.text
        return provider.last.body

    return post


def marked(body):
    return [node for node in nodes(body) if "cache_control" in node]


def read(seen):
    return call("fetch_slice", handle=token(seen.text, "w"), search="ZAM-0222")


FALLBACK = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}


@pytest.mark.parametrize(
    "last",
    [
        {"role": "system", "output_config": {"effort": "low"}},
        {"role": "system", "content": [], "output_config": {"effort": "low"}},
        {"role": "system", "content": "Be quick.", "clear_at": "next_user_message"},
        {"role": "assistant", "content": [FALLBACK]},
    ],
)
def test_our_mark_and_note_go_to_the_last_turn_that_takes_them(post, last):
    system = f"{LONG}\nCurrent time: 2027-03-05 14:00"
    sent = post("/messages", system=system, tools=[ORDERS], messages=[ASK, last])
    assert sent["messages"][1] == last
    note = sent["messages"][0]["content"][-1]
    assert "14:00" in note["text"]
    assert note["cache_control"] == MARK


@pytest.mark.parametrize("content", [{"type": "text", "text": "Hi."}, 5])
def test_content_that_is_no_list_takes_no_mark(content):
    messages = [{"role": "user", "content": content}]
    place(messages, Mark(((None, LAST),) * 2, {"cache_control": MARK}), "text")
    assert messages == [{"role": "user", "content": content}]


def test_marks_keep_their_positions_among_sorted_tools(post):
    tools = [
        ORDERS | {"name": "c", "cache_control": HOUR},
        ORDERS | {"name": "b"},
        ORDERS | {"name": "a", "cache_control": MARK},
        ORDERS | {"name": "d", "defer_loading": True},
    ]
    sent = post("/messages", tools=tools, messages=[ASK])
    assert [(t["name"], t["cache_control"]) for t in marked(sent)] == [("a", HOUR), ("c", MARK)]


@pytest.mark.parametrize("inside", [False, True])
def test_marks_keep_their_positions_among_sorted_results(post, provider, inside):
    def result(name, mark):
        text = {"type": "text", "text": name} | (mark if inside else {})
        return {"type": "tool_result", "tool_use_id": name, "content": [text]} | ({} if inside else mark)

    calls = [{"type": "tool_use", "id": name, "name": "orders", "input": {}} for name in "ab"]
    for marks in ([{"cache_control": HOUR}, {"cache_control": MARK}], [{}, {}]):
        results = {"role": "user", "content": list(map(result, "ba", marks))}
        post("/messages", tools=[ORDERS], messages=[ASK, {"role": "assistant", "content": calls}, results])
    first, last = provider.seen[0].body["messages"][2]["content"]
    assert (first["tool_use_id"], marked(first)[0]["cache_control"]) == ("a", HOUR)
    assert marked(last)[0]["cache_control"] == MARK
    assert provider.is_append_only()


def test_a_mark_stays_on_the_last_of_a_chats_results(post):
    calls = [{"id": n, "type": "function", "function": {"name": "orders", "arguments": "{}"}} for n in "ab"]
    results = [{"role": "tool", "tool_call_id": name, "content": name} for name in "ba"]
    results[-1]["content"] = [{"type": "text", "text": "a", "cache_control": MARK}]
    sent = post("/chat/completions", messages=[ASK, {"role": "assistant", "tool_calls": calls}, *results])
    assert marked(sent) == sent["messages"][-1]["content"] == [results[-1]["content"][0] | {"text": "b"}]


def test_a_request_that_none_will_extend_gets_no_mark(post):
    ask = {"role": "user", "content": f"Write to {MAIL}. {LONG}"}
    forced = {"tools": [ORDERS], "tool_choice": {"type": "tool", "name": "orders"}}
    assert not marked(post("/messages", system=LONG, messages=[ask]))
    assert not marked(post("/messages", messages=[ask, {"role": "assistant", "content": "Dear"}]))
    assert not marked(post("/messages", messages=[ask], **forced))
    assert marked(post("/messages", messages=[ask, {"role": "assistant", "content": "Done."}, ASK]))


def test_a_token_for_one_body_is_not_sent_with_the_next(make_agent, provider):
    agent = make_agent("messages", False, tools=[tool("orders")])
    provider.will(call("orders"), read)
    agent.say("List them.")
    resumption = {"type": "enabled", "token": uuid.uuid4().hex}
    agent.options["extra_body"] = {"resumption": resumption, "fallback_credit_token": uuid.uuid4().hex}
    agent.answer(orders_json())
    first, hidden = (seen.body for seen in provider.seen[1:])
    assert agent.options["extra_body"].items() <= first.items()
    assert hidden["resumption"] == {"type": "enabled"}
    assert "fallback_credit_token" not in hidden


def test_a_widened_number_is_a_schema_that_gemini_takes(make_agent, provider):
    make_agent("chat", False, tools=[tool("find", pesel="integer")], model="gemini-3-pro").say("Hi.")
    assert {"anyOf": [{"type": "integer"}, {"type": "string"}]} in nodes(provider.last.body)


def test_the_filter_of_models_passes(make_agent, provider):
    make_agent("messages", False).sdk.models.list(lifecycle=["active", "retired"])
    assert provider.last.query == "lifecycle%5B%5D=active&lifecycle%5B%5D=retired"


def update(**settings):
    return {"type": "configuration_update", **settings}


@pytest.mark.parametrize("kind", ["responses", "previous_id", "conversation"])
def test_a_format_that_an_update_sets_is_widened_and_restored(make_agent, provider, kind, stream):
    agent = make_agent(kind, stream)
    _, schema = tool("", to={"type": "string", "format": "email"})
    agent.history.append(update(text={"format": {"type": "json_schema", "name": "r", "schema": schema}}))
    provider.default = lambda seen: Say(json.dumps({"to": token(seen.text, "email")}))
    assert json.loads(agent.say(f"Write to {MAIL}.").text) == {"to": MAIL}
    assert provider.last.body["input"][0]["text"]["format"]["schema"] == tool("", to="string")[1]
    for _ in range(2):
        assert json.loads(agent.say("Again.").text) == {"to": MAIL}
    agent.history.append(update(text={"format": {"type": "text"}}))
    assert MAIL not in agent.say("Again, in words.").text


def test_an_update_that_replaces_the_tools_keeps_ours_and_its_credentials(make_agent, provider):
    agent = make_agent("responses", False, tools=[tool("look")])
    agent.say("Hi.")
    server = {"type": "mcp", "server_label": "crm", "authorization": api_key(), "headers": {"x": api_key()}}
    orders = {"type": "function", "name": "orders", "parameters": tool("", pesel="integer")[1]}
    agent.history.append(update(tools={"replace": [server, orders]}))
    provider.will(call("orders"), read)
    agent.say("List them.")
    agent.answer(orders_json())
    assert provider.last.tools == [None, "orders", "fetch_slice"]
    assert "ZAM-0222" in provider.last.results[-1]
    sent_server, sent_orders, _ = provider.last.body["input"][2]["tools"]["replace"]
    assert sent_server == server
    assert "anyOf" in sent_orders["parameters"]["properties"]["pesel"]
    assert provider.is_append_only()


@pytest.mark.parametrize("kind", ["chat", "responses"])
def test_a_full_list_of_tools_gets_no_more_and_results_go_whole(make_agent, provider, kind):
    agent = make_agent(kind, False, tools=[tool(f"t{n}") for n in range(127)])
    provider.will(call("t1"))
    agent.say("List them.")
    agent.answer(orders_json())
    assert "ZAM-0222" not in provider.last.text
    agent.tools.append(tool("more"))
    agent.say("Go on.")
    assert "fetch_slice" not in provider.last.tools
    assert "ZAM-0222" in provider.last.results[0]


@pytest.mark.parametrize(
    "hosted",
    [{"type": "video_read", "execution": "server"}, {"type": "web_search_preview"}, {"type": "file_search"}],
)
def test_hosted_tools_get_no_function_beside_them(post, hosted):
    post("/responses", input="Hi.", tools=[{"type": "function", "name": "look"}])
    assert post("/responses", input="Hi.", tools=[hosted])["tools"] == [hosted]


NOTICE = notice(load_policy("default"))


@pytest.mark.parametrize("tools", [[], [tool("look")]])
def test_a_chat_with_no_system_message_gets_none(make_agent, provider, proxy, stream, tools):
    agent = make_agent("chat", stream, model="gemma-3-27b-it", tools=tools)
    agent.say(f"Write to {MAIL}.")
    agent.say("Go on.")
    first = provider.last.body["messages"][0]["content"]
    assert first == f"[{NOTICE}]\n\nWrite to {token(first, 'email')}."
    assert provider.is_append_only()
    exchange = proxy.post("/chat/completions", json={"messages": agent.history}).headers["x-coatcheck-id"]
    assert provider.last.raw.decode() in proxy.cli("audit", "show", exchange, "--body", "0").stdout
    agent.system, agent.options = "Be brief.", {}
    agent.say("Again.")
    assert provider.last.text.count(NOTICE) == 1


def test_what_a_client_cannot_send_back_is_not_put_back(make_agent, provider, stream):
    def own(name, arguments):
        item = {"type": "function_call", "name": name, "arguments": arguments, "created_by": "model"}
        return Say(calls=[(None, item)])

    agent = make_agent("responses", stream, tools=[tool("orders")])
    provider.will(own("fetch_slice", "{}"), own("orders", "{}"))
    agent.say("List them.")
    assert agent.history[-1].pop("created_by") == "model"
    agent.answer("None.")
    assert len(provider.seen) == 3
    assert "created_by" not in provider.everything


def test_our_result_names_the_toolset_of_its_call(make_agent, provider, start, stream):
    agent = make_agent("messages", stream, tools=[tool("look")], on=start("tools: {navigate: {deny: true}}"))
    member = {"type": "tool_use", "name": "navigate", "toolset_name": "browser", "input": {}}
    provider.will(Say(calls=[(None, member)]))
    agent.say("Open it.")
    assert provider.last.body["messages"][-1]["content"][0]["toolset_name"] == "browser"


def test_litellms_thinking_goes_back_as_it_was_signed(make_agent, provider, stream):
    whole = {"type": "thinking", "thinking": f"Like {MAIL}.", "signature": "c2ln"}
    pieces = [whole | {"signature": ""}, whole | {"thinking": ""}]

    def reply(seen):
        fake = provider.apis["/chat/completions"]
        if not stream:
            body = fake.whole(seen, [Say("Done.")], 1)
            body["choices"][0]["message"]["thinking_blocks"] = [whole]
            return Fail(200, body)
        events = list(fake.stream(seen, [Say("Done.")], 1))
        choices = ([{"index": 0, "delta": {"thinking_blocks": [piece]}}] for piece in pieces)
        return Say(events=[events[0], *(("", events[0][1] | {"choices": c}) for c in choices), *events[1:]])

    agent = make_agent("chat", stream, tools=[tool("look")])
    provider.will(reply)
    if stream:  # the SDK adds up only lists whose entries have an index
        agent.history += [ASK]
        tools = [{"type": "function", "function": {"name": "look", "parameters": tool("")[1]}}]
        list(agent.sdk.chat.completions.create(model="scripted", messages=[ASK], tools=tools, stream=True))
        agent.history.append({"role": "assistant", "content": "Done.", "thinking_blocks": [whole]})
    else:
        agent.say("Hi.")
    agent.say("Go on.")
    assert provider.last.body["messages"][1]["thinking_blocks"] == [whole]


def test_keys_that_are_redacted_alike_both_stay(start, provider):
    call = {"type": "tool_use", "id": "a", "name": "rank", "input": {MAIL: 1, "ann@corp.test": 2}}
    start("kinds: {email: {action: redact}}").post(
        "/messages/count_tokens", json={"messages": [ASK, {"role": "assistant", "content": [call]}]}
    )
    assert list(provider.last.body["messages"][1]["content"][0]["input"].values()) == [1, 2]
    assert "corp.test" not in provider.everything
