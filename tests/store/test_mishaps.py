"""What the machine does to a store: a wrong clock, a fork, and files that vanish."""

import asyncio
import os
import shutil
from contextlib import closing

import apsw
import httpx2
import pytest

from coatcheck.audit import retention
from coatcheck.policy.schema import Retention
from coatcheck.store import clock
from coatcheck.store.database import StoreError
from coatcheck.store.entries import Ended, new_id
from coatcheck.store.keys import Keys
from coatcheck.store.manifest import Manifest
from coatcheck.store.store import FILE, open_store
from coatcheck.store.turn import StoredTurn
from coatcheck.store.vault import Original

CHAT = {"model": "m", "messages": [{"role": "user", "content": "Hi."}]}


@pytest.fixture
def run_on(where, monkeypatch):
    """Start as a proxy does on a day, store `count` handles and turns, and return how many rows are held."""
    began = clock.now()

    async def run(count):
        store = open_store(*where)
        await store.calendar.read_clock()
        originals = {f"w-{new_id()}": Original(os.urandom(20_000).hex(), "") for _ in range(count)}
        turns = [StoredTurn(b"", "user", b"{}", id=name.encode()) for name in originals]
        writes = store.vault.put_originals(b"owner", originals), store.turns.put(turns)
        manifest = Manifest([], [], b"", 0, {}) if count else None
        await store.journal.commit(writes, Ended(id=new_id(), route="", outcome="ok"), manifest)
        await store.calendar.save()
        await retention.sweep(store, Retention(vault_days=90, audit_days=90))
        rows = await store.journal.read(
            "SELECT 1 FROM vault UNION ALL SELECT 1 FROM items "
            "UNION ALL SELECT 1 FROM audit WHERE manifest IS NOT NULL"
        )
        run_on.bytes = sum(path.stat().st_size for path in where[0].glob(f"{FILE}*"))
        await store.close()
        return len(rows)

    def run_on(day, count=0):
        monkeypatch.setattr(clock, "now", lambda: began + int(day * clock.DAY_MS))
        return asyncio.run(run(count))

    return run_on


def test_starts_under_a_clock_that_is_ahead_erase_nothing(run_on):
    assert run_on(0, 1) == 3
    days = [400, 400, 400.01, 400.2, 400.5, 400.9, 1, 9000, 2, 9000, 3, 4, 5, 6]
    assert [run_on(day) for day in days] == [3] * len(days)


def test_what_is_stored_under_a_clock_that_is_behind_stays(run_on):
    run_on(0)
    assert run_on(-400, 1) == 3
    assert [run_on(day) for day in range(6)] == [3] * 6
    assert [run_on(day) for day in range(92, 96)][-1] == 0


def test_a_store_from_before_the_calendar_is_safe_at_its_first_start(run_on, where):
    run_on(0, 1)
    with closing(open_store(*where).database) as database:
        database.transact([("DELETE FROM meta WHERE name = 'calendar'", [()])])
    assert run_on(400) == 3


def test_data_expires_after_months_off_with_a_moments_run_each_day(run_on):
    run_on(0, 1)
    assert [run_on(day) for day in range(200, 204)] == [3, 3, 3, 0]


@pytest.mark.parametrize("where", ["sqlite"], indirect=True)
@pytest.mark.parametrize("made", ["now", "without auto_vacuum"])
def test_retention_gives_space_back(run_on, where, made):
    run_on(0, 300)
    if made != "now":
        with closing(apsw.Connection(str(where[0] / FILE))) as connection:
            connection.execute("PRAGMA auto_vacuum = none; VACUUM")
    run_on(200)
    assert run_on.bytes > 6_000_000
    assert [run_on(day) for day in range(201, 204)][-1] == 0
    assert run_on.bytes < 300_000


def in_child(work):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, work())
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with os.fdopen(reader, "rb") as pipe:
        return pipe.read()


def test_a_fork_repeats_no_nonce():
    keys = Keys(os.urandom(32))
    sealed = [in_child(lambda: keys.encrypt(b"text", b"row")) for _ in range(2)]
    sealed.append(keys.encrypt(b"text", b"row"))
    assert len({each[:22] for each in sealed}) == 3
    assert {keys.decrypt(each, b"row") for each in sealed} == {b"text"}


def test_a_forked_child_leaves_its_parents_chain_and_connections_alone(where):
    store = open_store(*where)

    async def write():
        try:
            await store.journal.commit((), Ended(id=new_id(), route="", outcome="ok"))
            return str(await store.journal.read("SELECT seq FROM audit")).encode()
        except StoreError as error:
            return str(error).encode()
        finally:
            await store.close()

    assert b"before a fork" in in_child(lambda: asyncio.run(write()))
    assert asyncio.run(write()) == b"[(1,)]"


def replace(folder):
    shutil.copy(folder / FILE, folder / "copy")
    (folder / "copy").replace(folder / FILE)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (shutil.rmtree, "deleted"),
        (lambda folder: folder.rename(folder.with_name("old")), "moved"),
        (lambda folder: (folder / FILE).unlink(), "deleted"),
        (lambda folder: (folder / f"{FILE}-wal").unlink(), "deleted"),
        (replace, "replaced"),
    ],
)
def test_nothing_leaves_once_the_stores_files_are_gone(start, provider, mishap, cause):
    proxy = start(database=None)
    assert proxy.post("/chat/completions", json=CHAT).status_code == 200
    mishap(proxy.settings.data_dir)
    assert proxy.post("/chat/completions", json=CHAT).status_code == 503
    assert proxy.post("/embeddings", json={"model": "m", "input": "Hi."}).status_code == 503
    assert len(provider.seen) == 1
    ready = httpx2.get(f"{proxy.origin}/readyz")
    assert (ready.status_code, cause in ready.text) == (503, True)
