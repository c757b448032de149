"""Replies that fuzzing found to be reported as the proxy's own failure."""

import pytest

from tests.support.script import Fail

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
