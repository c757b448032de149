"""One caller's costly requests hold up no other caller, stop with their clients, and have a limit."""

import asyncio
import gc
import json
import re
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coatcheck.detect import Detector
from coatcheck.detect.names import transformer
from coatcheck.errors import Refused
from coatcheck.masking.inspector import Inspector
from coatcheck.meter import tick
from coatcheck.scheduler import LONG, Work
from coatcheck.server import body, gateway, policies
from coatcheck.store.clients import KEY_PREFIX
from coatcheck.wire import json as wire_json
from tests.support.agents import API_ERRORS, tool
from tests.support.script import Say, call
from tests.support.values import card

ROUTE = "/chat/completions"
ENDLESS = "endless "


def chat(*texts):
    return {"model": "m", "messages": [{"role": "user", "content": text} for text in texts]}


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Scans:
    """A scan of a text that starts with `ENDLESS` lasts until it is stopped, or `over` is set."""

    def __init__(self):
        self.over, self.running, self.passes, self.threads = False, set(), {}, {}

    def spin(self, text):
        self.threads[text] = threading.current_thread().name
        self.running.add(text)
        try:
            while text.startswith(ENDLESS) and not self.over:
                self.passes[text] = self.passes.get(text, 0) + 1
                tick()
        finally:
            self.running.discard(text)

    def in_threads(self, *texts):
        return all(text in self.running and self.threads[text].startswith("coatcheck-work") for text in texts)


@pytest.fixture
def scans(monkeypatch):
    made, scan = Scans(), Inspector.scan
    monkeypatch.setattr(
        Inspector, "scan", lambda self, text, *a, **k: made.spin(text) or scan(self, text, *a, **k)
    )
    yield made
    made.over = True


def begin(proxy, request, key="sk-heavy", header=""):
    """Send a request, and return its socket."""
    content, client = json.dumps(request), socket.create_connection(("127.0.0.1", proxy.port), timeout=20)
    head = f"Host: test\r\nAuthorization: Bearer {key}\r\nContent-Length: {len(content)}\r\n{header}"
    client.sendall(f"POST /v1{ROUTE} HTTP/1.1\r\n{head}\r\n{content}".encode())
    return client


def test_a_small_request_stays_on_the_loop(proxy, provider, scans):
    def stays():
        text = f"Hello at {time.monotonic()}."
        assert proxy.post(ROUTE, json=chat(text)).status_code == 200
        return not scans.threads[text].startswith("coatcheck-work")

    until(stays)  # the first ones compile patterns


@pytest.mark.parametrize("key", ["sk-light", "sk-heavy"])
def test_requests_are_answered_beside_endless_ones_which_stop_with_their_clients(proxy, provider, scans, key):
    texts = [f"{ENDLESS}{number}" for number in range(12)]
    with ExitStack() as stack:
        for text in texts:
            stack.enter_context(begin(proxy, chat(text)))
        until(lambda: scans.in_threads(*texts))
        for text in (f"Pay with {card()}.", f"Pay with {card()}. {'And so on. ' * 40_000}"):
            assert proxy.post(ROUTE, key, json=chat(text)).status_code == 200
        assert scans.in_threads(*texts)
    until(lambda: not scans.running)
    until(lambda: sys.getswitchinterval() == 0.005)
    assert len(provider.seen) == 2
    assert card() not in provider.everything


def test_a_job_that_waits_for_a_paused_ones_lock_lets_it_go_on(proxy, scans, monkeypatch):
    lock, arrived, spin = threading.Lock(), [], scans.spin

    def locked(text):
        if text.startswith(ENDLESS):
            arrived.append(text)
            with lock:
                spin(text)

    monkeypatch.setattr(scans, "spin", locked)
    first, second = (ENDLESS + word * 10_000 for word in ("first ", "second "))
    with begin(proxy, chat(first)) as one:
        until(lambda: scans.in_threads(first))
        with begin(proxy, chat(second)) as other:
            until(lambda: second in arrived)
            scans.over = True
            assert [client.recv(12)[-3:] for client in (one, other)] == [b"200"] * 2


def test_a_costly_header_leaves_the_loop_too(proxy, scans):
    with begin(proxy, chat("Hello."), header=f"User-Agent: {ENDLESS}agent\r\n") as client:
        until(lambda: scans.in_threads(f"{ENDLESS}agent"))
        assert proxy.post(ROUTE, json=chat("Hello.")).status_code == 200
        scans.over = True
        assert client.recv(12).endswith(b"200")


def test_a_name_model_never_runs_on_the_loop_or_reads_a_user_agent(start, provider, monkeypatch):
    read = {}

    class Model:
        rule = "name model"

        def find(self, texts):
            read.update({each.text: threading.current_thread().name for each in texts})
            return [[] for _ in texts]

    monkeypatch.setattr(transformer, "Transformer", lambda _: Model())
    upstream = f"upstreams: [{{url: '{provider.url}', pass_headers: [x-title]}}]"
    proxy = start(f"kinds: {{person: {{action: token, model: any}}}}\n{upstream}\n")
    headers = {"user-agent": "New Agent", "x-title": "My App"}
    assert proxy.post(ROUTE, json=chat("Good morning."), headers=headers).status_code == 200
    assert read.keys() == {"My App", "Good morning."}
    assert all(thread.startswith("coatcheck-work") for thread in read.values())


def test_a_clients_policy_is_first_read_beside_other_requests(start, tmp_path, monkeypatch):
    proxy, compile_now, began, go_on = start(), policies.Inspector, threading.Event(), threading.Event()
    (path := tmp_path / "own.yaml").write_text("extends: default\n")
    own, other = (
        re.search(rf"{KEY_PREFIX}\S+", proxy.cli("clients", "add", *words).stdout)[0]
        for words in (["own", "--policy", str(path)], ["other"])
    )
    monkeypatch.setattr(
        policies, "Inspector", lambda policy: began.set() or (go_on.wait(60) and compile_now(policy))
    )
    with begin(proxy, chat("Hello."), own) as client:
        assert began.wait(20)
        try:
            assert proxy.post(ROUTE, other, json=chat("Hello.")).status_code == 200
        finally:
            go_on.set()
        assert client.recv(12).endswith(b"200")


def test_headers_have_a_limit(proxy):
    reply = proxy.post(ROUTE, json=chat("Hello."), headers={"user-agent": "2 " * 35_000 + "2"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (431, "headers_too_large")


def test_callers_share_the_processor_however_many_requests_each_has(proxy, scans):
    many, one = [f"{ENDLESS}{number}" for number in range(20)], f"{ENDLESS}alone"
    with ExitStack() as stack:
        for text in (*many, one):
            stack.enter_context(begin(proxy, chat(text), "sk-light" if text == one else "sk-heavy"))
        until(lambda: scans.in_threads(*many, one))
        for _ in range(2):
            scans.passes.clear()
            until(lambda: scans.passes.keys() >= set(many))
        passes = scans.passes.copy()
    assert passes.pop(one) > sum(passes.values()) / 5  # about all of it, and a twentieth if each had a share


def test_work_that_starts_again_in_a_thread_sends_the_same(start, provider, scans):
    request = chat(f"Pay with {card(1)}.", f"{ENDLESS}or {card(2)}.", f"Not {card(1)}.")
    proxy = start()
    with begin(proxy, request) as client:
        until(lambda: scans.in_threads(request["messages"][1]["content"]))
        scans.over = True
        assert client.recv(12).endswith(b"200")
    assert proxy.post(ROUTE, "sk-light", json=request).status_code == 200
    assert provider.seen[0].raw == provider.seen[1].raw
    assert card(2) not in provider.everything


def test_a_text_past_the_limit_is_refused_once_and_then_withheld(start, make_agent, api, provider, scans):
    agent = make_agent(api, False, on=start(cpu_limit=0.9), tools=[tool("read")])
    provider.will(call("read"))
    agent.say("Read it.")
    with pytest.raises(API_ERRORS, match="too long to inspect") as raised:
        agent.answer(f"{ENDLESS}{card()}")
    assert raised.value.status_code == 400
    assert [agent.say(text).text for text in ("Never mind.", "Go on.")] == ["ok", "ok"]
    assert "withheld a text that took too long" in provider.last.text
    assert ENDLESS not in provider.everything
    assert provider.is_append_only()


def test_a_conversation_goes_on_after_many_costly_texts(start, make_agent, provider, scans):
    agent = make_agent("chat", False, on=start(cpu_limit=1), tools=[tool("read")])
    provider.will(Say(calls=[("read", {})] * 12))
    agent.say("Read them.")
    with pytest.raises(API_ERRORS, match="too long to inspect"):
        agent.answer(*(f"{ENDLESS}{number}" for number in range(12)))
    assert agent.say("Go on.").text == "ok"


def test_a_costly_text_in_a_batch_costs_no_other_text_its_scan(start, provider, monkeypatch):
    scan_all = Detector.scan_all

    def slowly(self, texts, names):
        for text, _, _ in texts:
            due = time.thread_time() + {"endless": 60, "lengthy": 0.03}.get(text[:7], 0)
            while time.thread_time() < due:
                tick()
        return scan_all(self, texts, names)

    monkeypatch.setattr(Detector, "scan_all", slowly)
    texts = [f"{ENDLESS}and with no value", f"lengthy, with {card()}", *map(str, range(12))]
    request = chat(*texts, "Go on.")
    request["messages"].insert(-1, {"role": "assistant", "content": "So."})
    start(cpu_limit=1).post(ROUTE, json=request).raise_for_status()
    assert provider.last.text.count("took too long") == 1
    assert "lengthy, with " in provider.last.text and card() not in provider.everything


def test_work_that_is_cancelled_logs_nothing(scans, caplog):
    async def cancel():
        task = asyncio.create_task(Work("caller").compute(LONG, scans.spin, ENDLESS))
        await asyncio.to_thread(until, lambda: scans.running)
        task.cancel()
        await asyncio.to_thread(until, lambda: not scans.running)
        await asyncio.sleep(0.05)

    asyncio.run(cancel())
    gc.collect()
    assert "never retrieved" not in caplog.text


def test_a_request_past_the_limit_is_refused(start, provider, scans):
    reply = start(cpu_limit=0.3).post(ROUTE, json=chat(*(f"{ENDLESS}{number}" for number in range(1000))))
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "too_costly")
    assert "0.3 seconds" in reply.text
    assert not provider.seen


def test_crafted_text_meets_the_limit_in_the_real_detector(start):
    reply = start(cpu_limit=0.3).post("/embeddings", json={"model": "m", "input": "2 " * 5_000_000})
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "too_costly")


@pytest.mark.parametrize(
    ("module", "name", "limit"), [(gateway, "MAX_IN_FLIGHT", 16), (body, "MAX_IN_FLIGHT_BYTES", 16 * 1024)]
)
def test_a_caller_who_fills_a_worker_locks_nobody_out(start, provider, monkeypatch, module, name, limit):
    def post(key):
        return proxy.post(ROUTE, key, content=json.dumps(chat(key)).ljust(1024)).status_code

    monkeypatch.setattr(module, name, limit)
    proxy, go_on = start(), threading.Event()
    provider.default = lambda seen: ("sk-light" in seen.text or go_on.wait(20)) and Say("ok")
    with ThreadPoolExecutor(16) as pool:
        waiting = pool.map(post, ["sk-heavy"] * 16)
        until(lambda: len(provider.seen) == 16)
        statuses = post("sk-heavy"), post("sk-light")
        go_on.set()
    assert (statuses, set(waiting)) == ((503, 200), {200})


def test_values_that_are_committed_in_parts_all_restore(start, make_agent, provider):
    addresses = [f"user{number}@corp.test" for number in range(2500)]
    agent = make_agent("chat", False, on=(proxy := start()), tools=[tool("note", text="string")])
    agent.say(" ".join(addresses))
    proxy.restart()
    provider.will(call("note", text=" ".join(provider.last.body["messages"][-1]["content"].split()[-2500:])))
    assert agent.say("Note them.").calls == [("note", {"text": " ".join(addresses)})]
    assert "corp.test" not in provider.everything


@settings(max_examples=40)
@given(texts=st.lists(st.text('",[{\\a', max_size=8), min_size=1, max_size=6), window=st.integers(1, 9))
def test_items_are_counted_outside_strings_only(texts, window):
    content = json.dumps(texts).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wire_json, "_WINDOW", window)
        patch.setattr(wire_json, "MAX_ITEMS", len(texts))
        assert wire_json.load_body(content) == texts
        patch.setattr(wire_json, "MAX_ITEMS", len(texts) - 1)
        with pytest.raises(Refused):
            wire_json.load_body(content)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (lambda: chat("Hello.") | {"more": [0] * 2_000_000}, "2,000,000 items"),
        (
            lambda: {
                "model": "m",
                "messages": [*chat("a")["messages"], {"role": "assistant", "content": "b"}] * 50_001,
            },
            "100,000 turns",
        ),
    ],
)
def test_too_many_items_or_turns_are_refused(proxy, request_, cause):
    reply = proxy.post(ROUTE, json=request_())
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "request_too_large")
    assert cause in reply.text
