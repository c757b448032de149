"""Ids that a client made up can hold values."""

import json

import pytest

from tests.audit.traffic import spaced
from tests.support.values import card, pesel


@pytest.mark.parametrize(
    "value", ["ann@corp.test", spaced(card()), card(), pesel(), "PL61109010140000071219812874"]
)
def test_a_value_in_a_calls_id_is_masked_and_the_result_still_finds_its_call(proxy, provider, value):
    name = f"lookup_{value}"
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
