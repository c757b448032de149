"""Past a stated limit, a request is refused quickly and the next one is served."""

import gzip
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from coatcheck.pipeline import judge
from coatcheck.server import body, gateway, upstream
from coatcheck.wire import relay
from coatcheck.wire.walk import MAX_DEPTH
from tests.support.agents import API_ERRORS, tool
from tests.support.script import Fail, Say, call

ROUTE = "/chat/completions"


def chat(text="Hello.", **more):
    return {"model": "m", "messages": [{"role": "user", "content": text}]} | more


def refusal(reply):
    return reply.status_code, reply.json()["error"]["code"]


def status_of_unfinished(proxy, header, sent=b""):
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=10) as client:
        client.sendall(f"POST /v1{ROUTE} HTTP/1.1\r\nHost: test\r\n{header}\r\n\r\n".encode() + sent)
        return int(client.recv(4096).split()[1])


def test_a_body_that_is_too_large_is_refused_before_it_ends(proxy, provider, monkeypatch):
    assert status_of_unfinished(proxy, f"Content-Length: {body.MAX_BYTES + 1}") == 413
    monkeypatch.setattr(body, "MAX_BYTES", 1000)
    assert status_of_unfinished(proxy, "Transfer-Encoding: chunked", b"800\r\n" + b" " * 0x800) == 413
    assert not provider.seen


def test_a_small_body_that_inflates_past_the_limit_is_refused(proxy):
    bomb = gzip.compress(b" " * (1 << 20)) * 1024
    reply = proxy.post(ROUTE, content=bomb, headers={"content-encoding": "gzip"})
    assert refusal(reply) == (413, "request_too_large")


def test_an_upload_that_stalls_gives_up_its_place(proxy, monkeypatch):
    monkeypatch.setattr(body, "UPLOAD_SECONDS", 0.05)
    assert status_of_unfinished(proxy, "Content-Length: 100", b"{") == 408


def test_depth(proxy):
    def nested(depth):
        return proxy.post(ROUTE, json=chat(extra=json.loads("[" * depth + "]" * depth)))

    assert nested(MAX_DEPTH - 1).status_code == 200
    assert refusal(nested(MAX_DEPTH + 2)) == (400, "too_deep")


@pytest.mark.parametrize(
    ("module", "name", "limit"), [(gateway, "MAX_IN_FLIGHT", 1), (body, "MAX_IN_FLIGHT_BYTES", 15_000)]
)
@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_full_worker_refuses_until_it_has_room(start, provider, monkeypatch, module, name, limit, encoding):
    def post():
        content = json.dumps(chat("word " * 2000)).encode()
        content = gzip.compress(content) if encoding == "gzip" else content
        return proxy.post(ROUTE, content=content, headers={"content-encoding": encoding})

    monkeypatch.setattr(module, name, limit)
    proxy, arrived, go_on = start(), threading.Event(), threading.Event()
    provider.will(lambda seen: arrived.set() or (go_on.wait(10) and Say("ok")))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(post)
        assert arrived.wait(10)
        second = post()
        go_on.set()
    assert refusal(second) == (503, "overloaded")
    assert "x-should-retry" not in second.headers
    assert [first.result().status_code, post().status_code, post().status_code] == [200] * 3


def test_a_call_that_is_too_large_is_not_released(agent, provider, monkeypatch):
    for module in (relay, judge):
        monkeypatch.setattr(module, "MAX_HELD", 2000)
    provider.will(call("write", text="word " * 20), call("write", text="word " * 500))
    assert agent(tools=[tool("write")]).say("Write.").calls
    with pytest.raises(API_ERRORS, match="tool calls are larger"):
        agent(tools=[tool("write")]).say("Write more.")


@pytest.mark.parametrize("step", [Say("word " * 500), Fail(400, {"error": "word " * 500})])
def test_a_reply_that_is_too_large_is_not_held(proxy, provider, monkeypatch, step):
    monkeypatch.setattr(upstream, "MAX_BYTES", 2000)
    provider.will(step)
    reply = proxy.post(ROUTE, json=chat())
    assert refusal(reply) == (502, "upstream_invalid")
    assert "reply is larger than" in reply.text
    assert proxy.post(ROUTE, json=chat()).status_code == 200
