"""Replicas on PostgreSQL, and moving a store there."""

import asyncio
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psycopg
import pytest
from click.testing import CliRunner

from coatcheck.cli import main
from coatcheck.errors import CoatcheckError
from coatcheck.server import app
from coatcheck.store import master, spending
from coatcheck.store.database import BadData
from coatcheck.store.store import open_store
from tests.support.agents import tool
from tests.support.script import call
from tests.support.values import card, password, token


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:{0}@127.0.0.1:{1}/db",
        "postgres://u@127.0.0.1:{1}/db?password={0}",
        "postgresql://u:x@{0}@127.0.0.1:{1}/db",
        "postgresql://u:1/{0}@127.0.0.1:{1}/db",
        "postgresql://u:{0}%zz@127.0.0.1:{1}/db",
        "postgresql://u:{0}%ff@127.0.0.1:{1}/db",
        "postgresql://u:{0} x@127.0.0.1:{1}/db",
        "postgresql://u:{0}@[::1:{1}/db",
        "postgresql://u@127.0.0.1:{1}/db?password=x&{0}",
        "postgresql://127.0.0.1:{0}",
        "mysql://u:{0}@127.0.0.1:{1}/db",
        "host=127.0.0.1 port={1} password {0}",
    ],
)
def test_no_error_holds_the_password(tmp_path, url):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = url.format(password(), closed.getsockname()[1])
        result = CliRunner().invoke(main, ["ops", "list", "--data-dir", str(tmp_path), "--database", url])
    assert result.exit_code == 1
    assert "Cannot connect to PostgreSQL" in result.output or "must be a URL like" in result.output
    assert password() not in result.output


def test_the_driver_is_imported_only_when_used():
    check = "import sys, coatcheck.cli, coatcheck.server.run; sys.exit('psycopg' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", check]) == 0


def test_a_new_store_needs_a_key_and_a_reader_makes_none(postgres, tmp_path):
    with pytest.raises(CoatcheckError, match="no store in that database"):
        open_store(tmp_path, postgres, create=False)
    with pytest.raises(CoatcheckError, match="give it to every replica as COATCHECK_KEY"):
        open_store(tmp_path, postgres)
    assert not list(tmp_path.iterdir())


def test_text_that_postgres_cannot_hold_is_bad_data(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv(master.VARIABLE, master.generate())
    store = open_store(tmp_path, postgres)
    for text in ("a\0b", "".join(map(password, range(2000)))):
        with pytest.raises(BadData):
            store.database.transact([spending.add([text], 1, 0)])
    asyncio.run(store.close())


def test_connections_that_the_server_closed_cost_no_request(postgres, start, make_agent):
    proxy = start(database=postgres + "&application_name=dropped")
    agent = make_agent("chat", False, on=proxy)
    agent.say("Hello.")
    httpx2.get(f"{proxy.origin}/readyz")
    with psycopg.connect(postgres) as admin:
        sql = (
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'dropped'"
        )
        assert admin.execute(sql).fetchall()
    assert agent.say("Again.").text == "ok"


def test_a_moved_store_carries_on(postgres, start, agent, provider):
    proxy = start("tools: {pay: {once: true}}", database=None)
    client = agent(on=proxy, tools=[tool("pay", card="string")])
    provider.default = lambda seen: call("pay", card=token(seen.text, "k"))
    client.say(f"Pay with {card()}")
    move = ["move", "--data-dir", str(proxy.settings.data_dir), "--database", postgres]
    assert "Stop its proxy first" in CliRunner().invoke(main, move).output

    proxy.stop()
    assert "vault: 1 rows" in CliRunner().invoke(main, move).output
    assert "already holds a store" in CliRunner().invoke(main, move).output
    proxy.restart(database=postgres)
    assert client.answer("paid").calls == []
    assert "already done" in provider.last.text
    assert provider.is_append_only()


def test_readiness_fails_while_the_database_hangs(postgres, start, monkeypatch):
    proxy = start(database=postgres)
    with psycopg.connect(postgres) as admin, monkeypatch.context() as impatient:
        impatient.setattr(app, "_READY_SECONDS", 0.2)
        admin.execute("LOCK TABLE meta")
        assert "took no write" in httpx2.get(f"{proxy.origin}/readyz").text
    assert httpx2.get(f"{proxy.origin}/readyz").status_code == 200


@pytest.mark.parametrize("table", ["items", "audit"], ids=["read", "commit"])
def test_requests_are_refused_while_the_database_hangs(postgres, start, provider, monkeypatch, table):
    def post(number):
        messages = [{"role": "user", "content": f"Hello {number}."}]
        return proxy.post("/chat/completions", json={"model": "m", "messages": messages})

    proxy = start(database=postgres)
    monkeypatch.setattr("coatcheck.store.postgres.SILENT_SECONDS", 0.5)
    monkeypatch.setattr("coatcheck.store.postgres._REST_SECONDS", 0.3)
    with psycopg.connect(postgres) as admin, ThreadPoolExecutor(20) as pool:
        admin.execute(f"LOCK TABLE {table}")
        replies = list(pool.map(post, range(20)))
    assert {(r.status_code, r.json()["error"]["code"]) for r in replies} == {(503, "store_unavailable")}
    assert all("gave no answer" in reply.text for reply in replies)
    assert not provider.seen

    time.sleep(1)
    assert post(0).status_code == 200
    proxy.stop()
    assert proxy.cli("audit", "verify").exit_code == 0
