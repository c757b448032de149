"""Files and batches, through the official SDKs."""

import json
import re
from pathlib import Path

import httpx2
import openai
import pytest

import coatcheck
from coatcheck.audit import retention
from coatcheck.pipeline import batches
from coatcheck.policy.schema import Retention
from coatcheck.wire.batches import AnthropicBatches
from tests.support.agents import API_ERRORS
from tests.support.script import Say, call
from tests.support.values import card, orders_json, token

SCHEMA = {"type": "object", "properties": {"card": {"type": "integer"}}}
EMAIL = "ola.nowak@corp.test"
PAID = {"card": int(card())}


def pay(seen):
    return call("pay", card=token(seen.text, "k"))


class OpenAIBatch:
    def __init__(self, sdk, kind):
        self.sdk, self.kind = sdk, kind
        self.url = "/v1/chat/completions" if kind == "chat" else "/v1/responses"

    def line(self, custom_id, text, user=None):
        function, messages = {"name": "pay", "parameters": SCHEMA}, [{"role": "user", "content": text}]
        body = {"input": messages, "tools": [{"type": "function", **function}]}
        if self.kind == "chat":
            body = {"messages": messages, "tools": [{"type": "function", "function": function}]}
        body |= {"model": "m"} | ({"user": user} if user else {})
        return {"custom_id": custom_id, "method": "POST", "url": self.url, "body": body}

    def create(self, *lines):
        text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, lines))
        file = self.sdk.files.create(file=(f"for {EMAIL}.json", text.encode()), purpose="batch")
        return self.sdk.batches.create(input_file_id=file.id, endpoint=self.url, completion_window="24h")

    def results(self, batch):
        """By custom id: the arguments of its call, or its error."""
        found = {}
        for line in map(json.loads, self.sdk.files.content(batch.output_file_id).text.splitlines()):
            if line["error"]:
                found[line["custom_id"]] = line["error"]["message"]
            elif "output" in (body := line["response"]["body"]):
                found[line["custom_id"]] = json.loads(body["output"][0]["arguments"])
            else:
                (made,) = body["choices"][0]["message"]["tool_calls"]
                found[line["custom_id"]] = json.loads(made["function"]["arguments"])
        return found

    def listed(self):
        return [batch.id for batch in self.sdk.batches.list(limit=1)]


class AnthropicBatch:
    def __init__(self, sdk, _):
        self.sdk = sdk

    def line(self, custom_id, text, user=None):
        params = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": text}]}
        params |= {"tools": [{"name": "pay", "input_schema": SCHEMA}]}
        return {"custom_id": custom_id, "params": params | ({"metadata": {"user_id": user}} if user else {})}

    def create(self, *lines):
        return self.sdk.messages.batches.create(requests=lines)

    def results(self, batch):
        return {
            line.custom_id: line.result.error.error.message
            if line.result.type == "errored"
            else line.result.message.content[0].input
            for line in self.sdk.messages.batches.results(batch.id)
        }

    def listed(self):
        return [batch.id for batch in self.sdk.messages.batches.list(limit=1)]


@pytest.fixture(params=["chat", "responses", "messages"])
def connect(request, make_agent):
    kind = AnthropicBatch if request.param == "messages" else OpenAIBatch
    return lambda **options: kind(make_agent(request.param, False, **options).sdk, request.param)


def test_a_batch_is_masked_and_its_results_are_judged_at_each_download(connect, proxy, provider, tmp_path):
    client = connect()
    provider.will(pay, lambda seen: call("pay", card=token(provider.seen[0].text, "k")), pay)
    batch = client.create(
        client.line(EMAIL, f"Pay with {card()}.", user="ola"),
        client.line("thief", "Pay with hers.", user="eve"),
        client.line("plain", f"Pay with {card(1)}. {orders_json()}"),
    )
    assert not [value for value in (card(), card(1), EMAIL) if value.encode() in provider.bytes]
    assert b"fetch_slice" not in provider.bytes
    assert provider.url not in batch.to_json(warnings=False)
    for _ in range(2):
        results = client.results(batch)
        assert "did not release" in results.pop("thief")
        assert results == {EMAIL: PAID, "plain": {"card": int(card(1))}}
    assert all("no record" in error for error in connect(key="sk-other").results(batch).values())

    found = proxy.cli("audit", "find", card()).output
    assert "sent as a token" in found
    assert "given to a tool" in found
    assert proxy.cli("forget", card(1), "--yes").exit_code == 0
    assert "did not release" in client.results(batch)["plain"]
    (tmp_path / "policy.yaml").write_text("tools: {pay: {deny: true}}")
    proxy.restart()
    assert "did not release" in client.results(batch)[EMAIL]
    assert proxy.cli("audit", "subject", "--user", "ola").exit_code == 0
    assert proxy.cli("forget", "--user", "ola", "--yes").exit_code == 0
    assert EMAIL not in client.results(batch)
    assert proxy.cli("audit", "verify").exit_code == 0


def test_once_counts_each_line_once(connect, provider):
    client, provider.default = connect(), pay
    batch = client.create(*(client.line(name, f"Pay with {card()}.") for name in "ab"))
    first = client.results(batch)
    assert [result == PAID for result in first.values()].count(True) == 1
    assert client.results(batch) == first
    assert "already started" in client.results(client.create(client.line("c", f"Again: {card()}.")))["c"]


def test_every_line_of_a_long_batch_ends_on_record(connect, proxy, monkeypatch):
    monkeypatch.setattr(batches, "_ENDS_A_COMMIT", 2)
    client = connect()
    client.create(*(client.line(name, "Hi.") for name in "abcde"))
    proxy.restart()

    def ids(event):
        return sorted(each.entry.id for each in proxy.with_store(lambda store: store.audit.every(event)))

    assert len(ids("request")) > 5
    assert ids("request") == ids("reply")


def test_one_bad_line_sends_nothing(connect, provider):
    client = connect()
    for bad, cause in ((client.line("a", "Hi."), "same `custom_id`"), ({"custom_id": "b"}, "line")):
        with pytest.raises(API_ERRORS, match=f"Nothing was sent.*{cause}"):
            client.create(client.line("a", "Hi."), bad)
    assert not provider.bytes


def test_named_clients_see_only_their_own(connect, proxy, provider):
    keys = [proxy.with_store(lambda store, n=name: store.clients.add(n, None, "test")) for name in "ab"]
    (ours, theirs), provider.default = (connect(key=key) for key in keys), call("pay")
    batch = ours.create(ours.line("a", "Hi."))
    other = theirs.create(theirs.line("a", "Hi."))
    assert (ours.listed(), theirs.listed()) == ([batch.id], [other.id])
    with pytest.raises(API_ERRORS, match="no record"):
        theirs.results(batch)


def test_monitor_mode_sends_the_clients_own_batch(connect, start, provider, tmp_path):
    client = connect(on=start("mode: monitor", data_dir=tmp_path / "monitor"))
    provider.will(call("pay", card=1))
    assert client.results(client.create(client.line("a", f"Pay with {card()}."))) == {"a": {"card": 1}}
    assert card().encode() in provider.bytes


def test_a_batch_of_embeddings(make_agent, provider):
    client = OpenAIBatch(make_agent("chat", False).sdk, "")
    client.url, body = "/v1/embeddings", {"model": "m", "input": EMAIL}
    batch = client.create({"custom_id": EMAIL, "method": "POST", "url": client.url, "body": body})
    result = json.loads(client.sdk.files.content(batch.output_file_id).text)
    assert (result["custom_id"], result["response"]["body"]["data"][0]["embedding"]) == (EMAIL, [0.5])
    assert EMAIL.encode() not in provider.bytes


def test_an_uploaded_document_is_masked_and_can_be_named(make_agent, provider):
    agent = make_agent("responses", False, tools=[("pay", SCHEMA)])
    file = agent.sdk.files.create(file=("a.csv", f"name,card\nx,{card()}\n".encode()), purpose="user_data")
    masked = agent.sdk.files.content(file.id).text
    assert masked == f"name,card\nx,{token(masked, 'k')}\n"
    provider.will(call("pay", card=token(masked, "k")), Say("ok"))
    assert agent.say([{"type": "input_file", "file_id": file.id}]).calls == [("pay", PAID)]


@pytest.mark.parametrize("kind", ["chat", "messages"])
def test_an_image_is_refused_in_the_apis_own_shape(make_agent, provider, kind):
    files, image = make_agent(kind, False).sdk.files, ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(40))
    with pytest.raises(API_ERRORS, match="cannot inspect") as caught:
        files.create(file=image, purpose="vision") if kind == "chat" else files.upload(file=image)
    assert (caught.value.response.json().get("type") == "error") == (kind == "messages")
    assert not provider.bytes


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_a_body_is_split_wherever_its_chunks_end(size):
    requests = [{"a": ['}]"\\', {"b": []}]}, {}, {"c": "{["}]
    body = json.dumps({"requests": requests}, indent=1).encode()
    chunks = (body[at : at + size] for at in range(0, len(body), size))
    assert list(map(json.loads, AnthropicBatches().split(chunks))) == requests


@pytest.mark.parametrize("inner", [None, httpx2.HTTPTransport], ids=["own", "inner"])
def test_a_batch_through_the_library(provider, tmp_path, inner):
    provider.will(pay)
    with httpx2.Client(transport=coatcheck.Transport(data_dir=tmp_path, transport=inner and inner())) as http:
        client = OpenAIBatch(
            openai.OpenAI(base_url=provider.url, api_key="sk-test", http_client=http), "chat"
        )
        assert client.results(client.create(client.line("a", f"Pay with {card()}."))) == {"a": PAID}
    assert card().encode() not in provider.bytes


def test_the_example_in_the_docs(proxy, provider, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "batches.md").read_text("utf-8")
    program = re.search(r"```python\n(.*?)```", page, re.S)[1]
    assert "http://127.0.0.1:8787" in program  # or it would call the provider itself
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    Path("requests.jsonl").write_text(json.dumps(OpenAIBatch(None, "chat").line("a", f"Pay with {card()}.")))
    provider.will(pay)
    exec(program.replace("http://127.0.0.1:8787", proxy.origin), names := {})
    names["client"].close()
    assert card() in names["results"]


def test_retention_takes_a_batchs_values_and_then_its_custom_ids(connect, proxy, provider):
    async def age(store, table):
        await store.journal.change((f"UPDATE {table} SET day = day - 4000", [()]))
        await retention.sweep(store, Retention())

    client, provider.default = connect(), pay
    batch = client.create(client.line(EMAIL, f"Pay with {card()}."))
    proxy.with_store(lambda store: age(store, "vault"))
    assert "did not release" in client.results(batch)[EMAIL]
    proxy.with_store(lambda store: age(store, "items"))
    ((name, error),) = client.results(batch).items()
    assert name != EMAIL
    assert "no record" in error


def test_a_blank_line_may_follow_a_byte_order_mark(make_agent, provider):
    client = OpenAIBatch(make_agent("chat", False).sdk, "chat")
    text = "\ufeff\r\n" + json.dumps(client.line("a", "Hello"))
    file = client.sdk.files.create(file=("a.jsonl", text.encode()), purpose="batch")
    assert [b"Hello" in line for line in provider.contents[file.id].splitlines()] == [True]


def test_a_results_output_counts_towards_the_budget_once(connect, start, provider, tmp_path):
    proxy = start("budget: {daily_tokens: 1000000}", data_dir=tmp_path / "budget")
    client, provider.default, spent = connect(on=proxy), call("pay"), []
    batch = client.create(client.line("a", "Hi."))
    for _ in range(3):
        spent += proxy.with_store(lambda store: store.journal.read("SELECT tokens FROM spending"))
        client.results(batch)
    assert spent[0] < spent[1] == spent[2]


def test_an_empty_upload_is_called_empty(make_agent):
    with pytest.raises(API_ERRORS, match="the file is empty"):
        make_agent("chat", False).sdk.files.create(file=("a.txt", b""), purpose="user_data")


def test_a_header_names_the_end_user_of_an_upload(make_agent, provider):
    agent = make_agent("responses", False, tools=[("pay", SCHEMA)], user="ola")
    file = agent.sdk.files.create(
        file=("a.txt", card().encode()), purpose="user_data", extra_headers={"X-Coatcheck-User": "ola"}
    )
    provider.will(call("pay", card=token(provider.contents[file.id].decode(), "k")))
    assert agent.say([{"type": "input_file", "file_id": file.id}]).calls == [("pay", PAID)]
