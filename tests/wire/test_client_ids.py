"""Ids that a client made up can hold values."""

import json
from base64 import b64encode, encodebytes
from random import Random

import pytest

from tests.audit.traffic import spaced
from tests.support.values import api_key, card, pesel


@pytest.mark.parametrize(
    "value", ["ann@corp.test", spaced(card()), card(), pesel(), "PL61109010140000071219812874"]
)
@pytest.mark.parametrize("words", [1, 100])
def test_a_value_in_a_calls_id_is_masked_and_the_result_still_finds_its_call(proxy, provider, value, words):
    name = "lookup_" * words + value
    made = {"id": name, "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": name, "content": "found"},
    ]
    assert proxy.post("/chat/completions", json={"model": "m", "messages": messages}).status_code == 200
    *_, reply, result = provider.last.body["messages"]
    assert reply["tool_calls"][0]["id"] == result["tool_call_id"]
    assert value not in json.dumps(provider.last.body)


@pytest.mark.parametrize(
    "name", ["call_1700000000", "tool-1700000000123-ab", f"call_{card()}003", f"call_x{pesel()}"]
)
def test_a_providers_id_stays(proxy, provider, name):
    made = {"id": name, "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    messages = [
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": name, "content": "a"},
    ]
    proxy.post("/chat/completions", json={"model": "m", "messages": messages}).raise_for_status()
    assert provider.last.body["messages"][-1]["tool_call_id"] == name


def issued_fields(text):
    """By route, bodies that have `text` where the provider's own ids, tokens and ciphertext go."""
    ask = {"role": "user", "content": "Go."}
    cited = {"type": "text", "text": "So.", "citations": [{"type": "x", "encrypted_index": text}]}
    signed = {"role": "assistant", "content": "So.", "extra_content": {"google": {"thought_signature": text}}}
    items = [
        {"type": "reasoning", "summary": [], "encrypted_content": text},
        {"type": "image_generation_call", "result": text},
        {"type": "program", "fingerprint": text},
    ]
    tools = [
        {"type": "file_search", "vector_store_ids": [text]},
        {"type": "code_interpreter", "container": text},
        {"type": "code_interpreter", "container": {"type": "auto", "file_ids": [text]}},
    ]
    for token in (text, {"token": text, "mode": "strict"}):
        yield "/messages", {"messages": [ask], "fallback_credit_token": token}
    yield "/messages", {"messages": [ask], "container": text, "resumption": {"token": text}}
    yield "/messages", {"messages": [ask], "container": {"id": text}}
    yield "/messages", {"messages": [ask, {"role": "assistant", "content": [cited]}, ask]}
    yield "/chat/completions", {"messages": [ask, signed, ask]}
    yield "/responses", {"input": [ask, *items, ask], "tools": tools}


@pytest.mark.parametrize(
    ("value", "passes"),
    [("ann@corp.test", False), (spaced(card()), False), (card(), False), (api_key(), True)],
)
def test_only_what_the_provider_may_have_issued_passes_unread(proxy, provider, value, passes):
    for route, body in issued_fields(value):
        provider.reset()
        proxy.post(route, json={"model": "m", "max_tokens": 9} | body)
        assert provider.last.text.count(value) == json.dumps(body).count(value) * passes, body


def test_a_value_beside_a_fallback_token_is_masked(proxy, provider):
    token = {"token": "abc", "note": ["ann@corp.test"]}
    body = {"model": "m", "messages": [{"role": "user", "content": "Go."}], "fallback_credit_token": token}
    proxy.post("/messages", json=body)
    assert "ann@" not in provider.last.text


@pytest.mark.parametrize("encode", [b64encode, encodebytes])
def test_a_generated_image_and_ciphertext_go_back_as_they_came(proxy, provider, encode):
    noise = Random(1).randbytes(30_000)
    items = [
        {"type": "reasoning", "summary": [], "encrypted_content": encode(noise).decode()},
        {"type": "image_generation_call", "result": encode(b"\x89PNG\r\n\x1a\n" + noise).decode()},
    ]
    ask = {"role": "user", "content": "Go."}
    proxy.post("/responses", json={"model": "m", "input": [ask, *items, ask]}).raise_for_status()
    assert provider.last.body["input"][-3:-1] == items
