"""Keeps a small store in today's format, which `test_formats.py` makes every later version open.

    uv run python -m tests.store.make_fixture

Run it when a release adds a migration, and never again for a format that has been released.
"""

import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

import apsw

from coatcheck.server.settings import Settings
from coatcheck.store import clock, master
from coatcheck.store.clients import KEY_PREFIX, key_hash
from coatcheck.store.migrations import MIGRATIONS
from coatcheck.store.store import FILE
from tests.support.agents import ChatAgent, tool
from tests.support.provider import Provider
from tests.support.proxy import Proxy
from tests.support.script import call
from tests.support.values import card, token

FORMATS = Path(__file__).with_name("formats")
MASTER_KEY = "the master key of a test store, which guards nothing"
CLIENT_KEY = KEY_PREFIX + "of-a-test-store"
POLICY = "{tools: {pay: {once: true}}, handles: {above_tokens: 500}, budget: {steps: 50}}"
TOOLS = [tool("orders"), tool("pay", card="string")]


def main():
    os.environ[master.VARIABLE] = MASTER_KEY
    provider, kept = Provider(), FORMATS / f"{len(MIGRATIONS)}.db"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "policy.yaml").write_text(POLICY)
        proxy = Proxy(Settings(folder, upstream=provider.url, policy=str(folder / "policy.yaml")))
        client = "INSERT INTO clients (name, key_hash) VALUES ('shop', ?)", [(key_hash(CLIENT_KEY),)]
        proxy.with_store(lambda store: store.journal.change(client))
        provider.will(
            call("orders"),
            lambda seen: call("fetch_slice", handle=token(seen.text, "w"), start=3, end=4),
            lambda seen: call("pay", card=token(seen.text, "k")),
        )
        agent = ChatAgent(proxy, False, TOOLS, key=CLIENT_KEY)
        agent.say(f"Pay with {card()}")
        agent.answer(json.dumps([{"order": n, "amount": 7000 + n} for n in range(80)]))
        agent.answer("receipt 881")
        proxy.stop()

        FORMATS.mkdir(exist_ok=True)
        kept.unlink(missing_ok=True)
        with closing(apsw.Connection(str(folder / FILE))) as store:
            store.execute("PRAGMA page_size = 512; VACUUM INTO ?", (str(kept),))
    history = json.dumps(agent.history).replace(card(), "<card>")
    story = {"time": clock.now(), "history": history, "sent": provider.last.body["messages"]}
    kept.with_suffix(".json").write_text(json.dumps(story, indent=1) + "\n")
    print(f"{kept}: {kept.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
