"""Stored turns. Their table is named `items` in the store's format.

A turn never changes, so a cached copy is good until some process removes a turn. Each removal
writes a new random stamp, and a process that sees a new stamp empties its cache.
"""

import os
import threading
from collections.abc import AsyncIterator, Collection, Iterable, Sequence

import zstandard

from coatcheck.cache import Cache
from coatcheck.meter import tick
from coatcheck.store import paging, turn_format
from coatcheck.store.calendar import Calendar
from coatcheck.store.database import Early, Row, Write, batches
from coatcheck.store.journal import Journal
from coatcheck.store.keys import Keys
from coatcheck.store.manifest import Manifest
from coatcheck.store.turn import StoredTurn

CACHE_BYTES = 48 << 20
_LEVEL = -1  # of compression: a tenth larger than level 1, in half the time
_MOST_VARIANTS = 32  # of the turns with one prefix hash
_STAMP_SIZE = 8  # shorter than any id

_ANCESTORS = """
WITH RECURSIVE chain (id, parent, day, body, depth) AS (
    SELECT id, parent, day, body, 1 FROM items WHERE id = ?
    UNION ALL
    SELECT items.id, items.parent, items.day, items.body, depth + 1
    FROM chain JOIN items ON items.id = chain.parent WHERE depth < ?
) SELECT id, day, body FROM chain"""


class _Zstd(threading.local):
    """zstandard's objects are not safe to share between threads."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(_LEVEL).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstd = _Zstd()


def _size(turn: StoredTurn) -> int:
    mentions = turn.mentions
    return 1000 + len(turn.body) + 80 * (len(mentions.tokens) + len(mentions.arrived) + len(mentions.known))


class Turns:
    def __init__(self, journal: Journal, keys: Keys, calendar: Calendar) -> None:
        self._today = calendar.today
        self._journal = journal
        self._read = journal.read
        self._keys = keys
        self._cache: Cache[bytes, StoredTurn] = Cache(CACHE_BYTES, _size)
        self._last_used: Cache[bytes, int] = Cache(CACHE_BYTES // 8, lambda _: 100)  # the day, by id
        self._removal = b""  # the last stamp that this process saw

    async def ids(self, prefix_hashes: Sequence[bytes], most: int = _MOST_VARIANTS) -> list[bytes]:
        """The ids of the turns with these prefix hashes, newest first for each hash.

        Every exchange starts here, so the same query tells whether cached turns may be gone.
        """
        found: list[bytes] = []
        for placeholders, part in batches(prefix_hashes, "(?,?)"):
            sql = f"""WITH bounds (low, high) AS (VALUES {placeholders})
                SELECT id FROM bounds JOIN items ON id > low AND id < high AND id >= coalesce((
                    SELECT id FROM items WHERE id > low AND id < high
                    ORDER BY id DESC LIMIT 1 OFFSET {most}), low)
                UNION ALL SELECT value FROM meta WHERE name = 'removal' """
            bounds = tuple(bound for low in part for bound in (low, low + b"\xff"))
            for (value,) in await self._read(sql, bounds):
                if len(value) > _STAMP_SIZE:
                    found.append(value)
                elif value != self._removal:
                    self._removal = value
                    self._cache.clear()
        return sorted(found, reverse=True)

    async def chain(self, tail: bytes, most: int = 1 << 30, *, whole: bool = True) -> list[StoredTurn]:
        """The turn `tail` and those before it, oldest first. If any has been deleted, none of
        them, or without `whole` those after the gap."""
        turns: list[StoredTurn] = []
        loaded: dict[bytes, StoredTurn] = {}
        depth = 8  # another replica has usually added only the last few
        while tail and len(turns) < most:
            turn = self._cache.get(tail) or loaded.get(tail)
            if turn is None:
                rows = await self._read(_ANCESTORS, (tail, min(depth, most - len(turns))))
                if not rows:
                    return [] if whole else turns[::-1]
                loaded = {row[0]: self._open(row) for row in rows}
                turn, depth = loaded[tail], depth * 16
            turns.append(turn)
            tail = turn.parent
        return turns[::-1]

    async def get(self, turn_id: bytes) -> StoredTurn | None:
        return next(iter(await self.chain(turn_id, 1)), None)

    async def find(self, prefix_hashes: Sequence[bytes]) -> list[StoredTurn]:
        return [turn for turn_id in await self.ids(prefix_hashes) if (turn := await self.get(turn_id))]

    async def of_request(self, manifest: Manifest) -> list[StoredTurn] | None:
        """The turns of a request, or None if retention or erasure has taken any."""
        turns = [turn for head in manifest.head if (turn := await self.get(head))]
        turns += await self.chain(manifest.tail, manifest.length)
        return turns if len(turns) == len(manifest.head) + manifest.length else None

    async def rebuild(self, manifest: Manifest) -> bytes | None:
        """The exact body that was sent."""
        turns = await self.of_request(manifest)
        return None if turns is None else manifest.rebuild([turn.body for turn in turns])

    async def count(self) -> int:
        return await paging.count(self._journal, "items")

    def pages(self) -> paging.Pages:
        """The id, parent and encrypted body of every turn."""
        return paging.pages(self._journal, "items", "id", "parent, body")

    async def expire(self, before_day: int) -> AsyncIterator[int]:
        """Delete the turns last used before that day, and yield how many, a page at a time."""
        async for rows in paging.pages(self._journal, "items", "id", "day"):
            if old := [turn_id for turn_id, day in rows if day < before_day]:
                await self._journal.change(*self.remove(old, before_day))
            yield len(old)

    def unpack(self, turn_id: bytes, body: bytes) -> StoredTurn:
        return turn_format.decode(_zstd.decompress(self._keys.decrypt(body, turn_id)))

    def skim(self, turn_id: bytes, body: bytes) -> turn_format.Start:
        return turn_format.decode_start(_zstd.decompress(self._keys.decrypt(body, turn_id)))

    async def many(self, ids: Collection[bytes]) -> list[StoredTurn]:
        """Those that exist, in any order. They are not cached."""
        turns: list[StoredTurn] = []
        for placeholders, part in batches(ids):
            rows = await self._read(f"SELECT id, body FROM items WHERE id IN ({placeholders})", part)
            turns += (self.unpack(*row) for row in rows)
        return turns

    def drop_cached(self) -> None:
        self._cache.clear()

    def _open(self, row: Row) -> StoredTurn:
        turn_id, day, body = row
        self._cache.put(turn_id, turn := self.unpack(turn_id, body))
        self._last_used.put(turn_id, day)
        return turn

    def remember(self, turns: Iterable[StoredTurn]) -> None:
        """Cache turns whose commit has ended."""
        today = self._today()
        for turn in turns:
            self._cache.put(turn.id, turn)
            self._last_used.put(turn.id, today)

    def remove(self, ids: Sequence[bytes], before_day: int = 1 << 62) -> list[Write]:
        stamp = (
            "INSERT INTO meta VALUES ('removal', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        )
        return [
            ("DELETE FROM items WHERE id = ? AND day < ?", [(turn_id, before_day) for turn_id in ids]),
            (stamp, [(os.urandom(_STAMP_SIZE),)] if ids else []),
        ]

    def unused_today(self, turns: Iterable[StoredTurn]) -> list[StoredTurn]:
        today, last_used = self._today(), self._last_used.get
        return [turn for turn in turns if last_used(turn.id, 0) < today]

    def touch(self, turns: Iterable[StoredTurn]) -> Write:
        today = self._today()
        return "UPDATE items SET day = ? WHERE id = ?", Early((today, turn.id) for turn in turns)

    def put(self, turns: Iterable[StoredTurn]) -> Write:
        today, rows = self._today(), list[Row]()
        for turn in turns:
            tick()
            body = self._keys.encrypt(_zstd.compress(turn_format.encode(turn)), turn.id)
            rows.append((turn.id, turn.parent or None, today, body))
        return "INSERT INTO items VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET day = excluded.day", rows
