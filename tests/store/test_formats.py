"""A store of each format must open, and everything in it must still work."""

import json
import shutil
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from coatcheck.cli import main
from coatcheck.store import clock, master
from coatcheck.store.migrations import MIGRATIONS
from coatcheck.store.store import FILE
from tests.store.make_fixture import CLIENT_KEY, FORMATS, MASTER_KEY, POLICY, TOOLS
from tests.support.script import call
from tests.support.values import card, token


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_an_old_store_carries_on(version, where, start, make_agent, provider, monkeypatch):
    (data_dir, database), story = where, json.loads((FORMATS / f"{version}.json").read_text())
    age = time.time_ns() - story["time"] * 1_000_000  # or retention would empty it
    monkeypatch.setattr(clock, "time", SimpleNamespace(time_ns=lambda: time.time_ns() - age))
    monkeypatch.setenv(master.VARIABLE, MASTER_KEY)
    data_dir.mkdir()
    shutil.copy(FORMATS / f"{version}.db", data_dir / FILE)
    if database:
        move = ["move", "--data-dir", str(data_dir), "--database", database]
        assert CliRunner().invoke(main, move).exit_code == 0
    proxy = start(POLICY, database=database)

    agent = make_agent("chat", False, on=proxy, tools=TOOLS, key=CLIENT_KEY)
    agent.history = json.loads(story["history"].replace("<card>", card()))
    agent.say("Thanks.")
    assert provider.last.body["messages"][:-2] == story["sent"]

    value, handle = (token(json.dumps(story["sent"]), prefix) for prefix in "kw")
    provider.will(
        call("fetch_slice", handle=handle, sql="SELECT sum(amount) FROM data"),
        call("pay", card=value),
        call("pay", card=value, again=True),
    )
    agent.history = []
    assert agent.say(f"In short: {value} and {handle}").calls == [("pay", {"card": card(), "again": True})]
    assert "563160" in provider.last.results[0]
    assert "receipt 881" in provider.last.results[1]
    assert proxy.post("/embeddings", json={"input": "a stranger"}).status_code == 401
    assert proxy.cli("audit", "verify").exit_code == 0
