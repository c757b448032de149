"""What the store needs of both engines."""

import asyncio
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import asynccontextmanager, closing

import apsw
import pytest

from coatcheck.errors import CoatcheckError
from coatcheck.store import master, migrations, spending
from coatcheck.store.chain import link
from coatcheck.store.database import BadData
from coatcheck.store.entries import Operated, new_id
from coatcheck.store.sqlite import Sqlite
from coatcheck.store.store import FILE, open_store

META = "INSERT INTO meta VALUES (?, ?)"


@asynccontextmanager
async def opened(where):
    store = open_store(*where)
    try:
        yield store
    finally:
        await store.close()


def run(where, work):
    async def main():
        async with opened(where) as store:
            return await work(store)

    return asyncio.run(main())


def entry(action="test"):
    return Operated(id=new_id(), action=action)


def test_values_come_back_with_the_same_types(where):
    async def work(store):
        await store.journal.change(
            (META, [("zażółć '?' 100%", b"\0\xff")]), spending.add(["a", "b"], 1, 1 << 40)
        )
        named = await store.journal.read("SELECT name, value, '?%' FROM meta WHERE name LIKE ?", ("za%",))
        return named, await store.journal.read(
            "SELECT CAST(sum(tokens) AS BIGINT), count(*), max(NULL) FROM spending"
        )

    named, [totals] = run(where, work)
    assert named == [("zażółć '?' 100%", b"\0\xff", "?%")]
    assert (totals, type(totals[0])) == ((2 << 40, 2, None), int)


def test_a_transaction_is_all_or_nothing_and_quotes_no_data(where):
    async def work(store):
        with pytest.raises(BadData) as caught:
            await store.journal.change((META, [("first", b""), ("private", b""), ("private", b"")]))
        assert "private" not in str(caught.value)
        assert not await store.journal.read("SELECT 1 FROM meta WHERE name = 'first'")
        return await store.journal.change((f"{META} RETURNING name", [("a", b""), ("b", b"")]))

    assert run(where, work) == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("writes", "action"),
    [
        ([(META, [("secret", b"")])], "duplicate"),
        ([(META, [("\ud800", b"")])], "surrogate in a row"),
        ([], "surrogate in the entry \ud800"),
        ([spending.add(["a"], 1 << 70, 0)], "overflow"),
    ],
    ids=range(4),
)
def test_one_requests_data_fails_only_that_request(where, writes, action):
    async def work(store):
        journal = store.journal
        await journal.commit([], entry())
        journal.post(entry(action), writes)
        jobs = [journal.commit([], entry()) for _ in range(8)]
        jobs.insert(3, journal.commit(writes, entry(action)))
        results = await asyncio.gather(*jobs, return_exceptions=True)
        await journal.probe()
        return results, await journal.read("SELECT chain, seq, entry, hash FROM audit ORDER BY seq")

    results, rows = run(where, work)
    assert [number for number, error in enumerate(results) if error] == [3]
    assert [row[1] for row in rows] == list(range(1, 10))
    head = b""
    for chain, seq, text, stored in rows:
        assert stored == (head := link(head, chain, seq, text))


def test_replicas_that_lock_the_same_rows_in_any_order_do_not_deadlock(where):
    async def replica(seed):
        accounts = [str(n) for n in range(40)]
        async with opened(where) as store:
            for turn in range(15):
                random.Random(f"{seed} {turn}").shuffle(accounts)
                await asyncio.gather(*(store.journal.commit([spending.add([a], 1, 0)]) for a in accounts))

    with ThreadPoolExecutor(4) as pool:  # they also race to set the store up
        list(pool.map(lambda seed: asyncio.run(replica(seed)), range(4)))
    assert run(where, lambda store: store.journal.read("SELECT DISTINCT steps FROM spending")) == [(60,)]


def test_a_steady_flow_of_posts_is_written(where):
    async def work(store):
        for _ in range(2000):
            store.journal.post(entry())
            await asyncio.sleep(0)
            time.sleep(0.001)  # noqa: ASYNC251
            if store.database.query("SELECT 1 FROM audit"):
                return True
        return False

    assert run(where, work)


def test_a_newer_store_is_refused_untouched(where, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, ("DROP TABLE spending",)))
        run(where, lambda store: store.journal.probe())
    before = {file: file.read_bytes() for file in where[0].glob("*")}
    with pytest.raises(CoatcheckError, match="Upgrade Coatcheck"):
        open_store(*where)
    assert {file: file.read_bytes() for file in where[0].glob("*")} == before


def test_a_migration_that_fails_changes_nothing(where, monkeypatch):
    run(where, lambda store: store.journal.probe())
    with monkeypatch.context() as broken:
        broken.setattr(
            migrations, "MIGRATIONS", (*migrations.MIGRATIONS, ("DROP TABLE spending", "NONSENSE"))
        )
        with pytest.raises(CoatcheckError, match="syntax error"):
            open_store(*where)
    assert run(where, lambda store: spending.spent(store.journal, "a")) == (0, 0)


def test_a_wrong_or_missing_key_is_refused_and_no_new_one_is_made(where, monkeypatch):
    run(where, lambda store: store.journal.probe())
    monkeypatch.setenv(master.VARIABLE, master.generate())
    with pytest.raises(CoatcheckError, match=r"Wrong master key.*COATCHECK_KEY"):
        open_store(*where)
    monkeypatch.delenv(master.VARIABLE)
    with pytest.raises(CoatcheckError, match="Set COATCHECK_KEY"):
        open_store(*where)
    assert not (where[0] / master.FILE).exists()


def test_a_commit_that_races_the_close_is_written_once(where):
    async def main():
        store = open_store(*where)

        async def commit_twice():
            for _ in range(2):
                await store.journal.commit([], entry())

        await asyncio.wait_for(asyncio.gather(commit_twice(), store.close()), 5)
        with pytest.raises(CoatcheckError, match="closed"):
            await asyncio.wait_for(store.journal.probe(), 5)

    asyncio.run(main())
    counts = "SELECT count(*), max(audit.seq), max(checkpoints.seq) FROM audit, checkpoints"
    assert run(where, lambda store: store.journal.read(counts)) == [(2, 2, 2)]


def test_a_lone_commit_leaves_the_loop_free_while_another_process_writes(where):
    if where[1]:
        pytest.skip("Only SQLite has one lock for all writers")

    async def work(store):
        await store.journal.commit((), entry("first"), alone=True)
        with closing(apsw.Connection(str(where[0] / FILE))) as other:
            other.execute("BEGIN IMMEDIATE")
            waiting = asyncio.create_task(store.journal.commit((), entry("second"), alone=True))
            await asyncio.sleep(0.05)
            assert not waiting.done() and await store.audit.count() == 1
        await waiting
        with pytest.raises(BadData):
            await store.journal.commit([(META, [("twice", b"")] * 2)], entry("bad"), alone=True)
        await store.journal.commit((), entry("third"), alone=True)
        chains = await store.journal.read("SELECT count(DISTINCT chain), max(seq) FROM audit")
        return chains, [each.entry.action for each in await store.audit.every()]

    assert run(where, work) == ([(1, 3)], ["first", "second", "third"])


def test_a_read_sees_what_was_committed_while_another_thread_reads(tmp_path):
    """Both find the writer busy, and so use the one reader."""
    inside, go_on = threading.Event(), threading.Event()

    class Slow(apsw.Cursor):
        def fetchall(self):
            if not inside.is_set():
                inside.set()
                go_on.wait(5)
            return super().fetchall()

    path = tmp_path / "a.db"
    with closing(Sqlite(path)) as database, closing(Sqlite(path)) as other, ThreadPoolExecutor() as threads:
        other.transact([("CREATE TABLE numbers (n)", [()]), ("INSERT INTO numbers VALUES (?)", [(1,), (2,)])])
        database._reader.cursor_factory = Slow
        with database._lock:
            threads.submit(database.query, "SELECT n FROM numbers")
            assert inside.wait(5)
            other.transact([("INSERT INTO numbers VALUES (3)", [()])])
            later = threads.submit(database.query, "SELECT count(*) FROM numbers")
            wait([later], timeout=0.2)
            go_on.set()
            assert later.result() == [(3,)]
