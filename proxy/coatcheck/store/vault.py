"""Real values, packs of them, and the masked originals of handles, each encrypted for one owner and name."""

from collections.abc import AsyncIterator, Collection, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
import zstandard

from coatcheck import tokens
from coatcheck.meter import tick
from coatcheck.store import clock, packs, paging
from coatcheck.store.calendar import Calendar
from coatcheck.store.database import Early, Row, Write, batches
from coatcheck.store.journal import Journal
from coatcheck.store.keys import Keys
from coatcheck.store.packs import Pack
from coatcheck.tokens import Value

_decode = msgspec.msgpack.Decoder(Value).decode
_CENTURY_MS = 36_500 * clock.DAY_MS


class Original(NamedTuple):
    """What a handle stands for."""

    text: str  # masked
    policy: str  # the fingerprint of the policy that masked it
    packs: Sequence[str] = ()  # those that hold the values of its tokens, where they have no rows


class Vault:
    def __init__(self, journal: Journal, keys: Keys, calendar: Calendar) -> None:
        self._today = calendar.today
        self._journal = journal
        self._read = journal.read
        self._keys = keys

    def open(self, owner: bytes, ticket: str, body: bytes) -> Value:
        return _decode(self._keys.decrypt(body, owner + ticket.encode()))

    def open_original(self, owner: bytes, handle: str, body: bytes) -> Original:
        text, *rest = msgspec.msgpack.decode(self._keys.decrypt(body, owner + handle.encode()))
        return Original(text if isinstance(text, str) else zstandard.decompress(text).decode(), *rest)

    def open_pack(self, owner: bytes, name: str, body: bytes) -> Pack:
        return Pack(blocks=msgspec.msgpack.decode(self._keys.decrypt(body, owner + name.encode())))

    async def pack(self, owner: bytes, name: str) -> Pack | None:
        rows = await self._read("SELECT body FROM vault WHERE ticket = ? AND owner = ?", (name, owner))
        return self.open_pack(owner, name, rows[0][0]) if rows else None

    async def packed(self, owner: bytes, names: Iterable[str]) -> dict[str, Value]:
        """All the values in these packs, by ticket."""
        found = [await self.pack(owner, name) for name in names]
        return {tokens.ticket(value.token): value for pack in found if pack for value in pack}

    async def packs(self, owners: Container[bytes] | None = None) -> AsyncIterator[tuple[str, bytes, Pack]]:
        """Each pack of these owners or of any, with its name and owner. This is slow, and for operators."""
        sql = "SELECT ticket, owner FROM vault WHERE ticket LIKE ? AND length(owner) > 0"
        for name, owner in await self._read(sql, (packs.PREFIX + "%",)):
            if (owners is None or owner in owners) and (pack := await self.pack(owner, name)):
                yield name, owner, pack

    async def get(self, owner: bytes, tickets: Collection[str]) -> dict[str, Value]:
        """Those that have rows: each whose token has left has one."""
        found = {}
        for placeholders, part in batches(tickets):
            sql = f"SELECT ticket, body FROM vault WHERE ticket IN ({placeholders}) AND owner = ?"
            for ticket, body in await self._read(sql, (*part, owner)):
                found[ticket] = self.open(owner, ticket, body)
        return found

    async def of_any_owner(self, ticket: str) -> Row | None:
        """The owner and body of one row with this ticket: a tombstone only if there is no other."""
        sql = "SELECT owner, body FROM vault WHERE ticket = ? ORDER BY owner DESC LIMIT 1"
        return next(iter(await self._read(sql, (ticket,))), None)

    async def any_spelling(self, ticket: str) -> Value | None:
        """One value, of any owner, with this ticket or with a suffix after it."""
        sql = "SELECT owner, ticket, body FROM vault WHERE ticket LIKE ? AND length(body) > 0 LIMIT 1"
        if rows := await self._read(sql, (ticket + "%",)):
            return self.open(*rows[0])
        async for _, _, pack in self.packs():
            if value := next((each for each in pack if f"-{ticket}" in each.token), None):
                return value
        return None

    async def holding(self, token: str) -> dict[bytes, Value]:
        """By owner, the value of this very token, in a row or in a pack."""
        sql, ticket = (
            "SELECT owner, body FROM vault WHERE ticket = ? AND length(body) > 0",
            tokens.ticket(token),
        )
        found = [(owner, self.open(owner, ticket, body)) for owner, body in await self._read(sql, (ticket,))]
        async for _, owner, pack in self.packs():
            found += ((owner, value) for value in pack if value.token == token)
        return {owner: value for owner, value in found if value.token == token}

    async def count(self) -> int:
        return await paging.count(self._journal, "vault")

    def pages(self) -> paging.Pages:
        """The ticket, owner and encrypted body of every row."""
        return paging.pages(self._journal, "vault", "ticket, owner", "body")

    async def names(self) -> dict[bytes, list[str]]:
        """The tickets and handles that each owner holds, also in packs."""
        held: dict[bytes, list[str]] = {}
        async for rows in paging.pages(self._journal, "vault", "ticket, owner", "day", "length(owner) > 0"):
            for name, owner, _ in rows:
                if not name.startswith(packs.PREFIX):
                    held.setdefault(owner, []).append(name)
        async for _, owner, pack in self.packs():
            held.setdefault(owner, []).extend(tokens.ticket(value.token) for value in pack)
        return held

    async def expire(self, before_day: int) -> AsyncIterator[int]:
        """Delete what was last used before that day, and yield how much, a page at a time."""
        async for rows in paging.pages(self._journal, "vault", "ticket, owner", "day"):
            if old := [(ticket, owner) for ticket, owner, day in rows if owner and day < before_day]:
                await self._journal.change(*(write for write in self.remove(old, before_day) if write[1]))
            yield len(old)

    async def issued(self, tickets: Collection[str]) -> set[str]:
        """Those of the tickets that any owner holds."""
        found = set()
        for placeholders, part in batches(tickets):
            rows = await self._read(
                f"SELECT DISTINCT ticket FROM vault WHERE ticket IN ({placeholders})", part
            )
            found |= {row[0] for row in rows}
        return found

    async def recent(self, owner: bytes, since: int) -> set[str]:
        """Tickets of the known values that were restored for this owner after `since`."""
        sql = "SELECT ticket FROM vault WHERE owner = ? AND restored > ?"
        return {row[0] for row in await self._read(sql, (owner, since))}

    async def recent_stamp(self, owner: bytes, since: int) -> tuple[int, int | None]:
        """How many of those there are, and the sum of their times. It changes whenever they do."""
        sql = "SELECT count(*), sum(restored) FROM vault WHERE owner = ? AND restored > ?"
        return (await self._read(sql, (owner, since)))[0]

    def put(self, owner: bytes, bodies: Mapping[str, object]) -> Write:
        """Store values by their tickets, or packs by their names."""
        sql = """INSERT INTO vault (ticket, owner, day, body) VALUES (?, ?, ?, ?)
            ON CONFLICT (ticket, owner) DO UPDATE SET day = excluded.day, body = excluded.body"""
        day, rows = self._today(), Early()
        for name, body in bodies.items():
            tick()
            sealed = self._keys.encrypt(msgspec.msgpack.encode(body), owner + name.encode())
            rows.append((name, owner, day, sealed))
        return sql, rows

    async def original(self, owner: bytes, handle: str) -> Original | None:
        rows = await self._read("SELECT body FROM vault WHERE ticket = ? AND owner = ?", (handle, owner))
        return self.open_original(owner, handle, rows[0][0]) if rows else None

    def put_originals(self, owner: bytes, originals: Mapping[str, Original]) -> Write:
        """Version 0.1 stored the text as a string, and not compressed."""
        rows = {h: (zstandard.compress(text.encode(), 1), *rest) for h, (text, *rest) in originals.items()}
        return self.put(owner, rows)

    async def remove_packed(self, rows: Collection[tuple[str, bytes]]) -> list[Write]:
        """What takes these tickets out of their owners' packs. A pack that another writer changes in the
        meantime stays as it is, so ask again until there is nothing to do."""
        gone, writes = set(rows), list[Write]()
        async for name, owner, pack in self.packs({owner for _, owner in rows}):
            if any((tokens.ticket(value.token), owner) in gone for value in pack):
                sql = "SELECT body FROM vault WHERE ticket = ? AND owner = ?"
                for (old,) in await self._read(sql, (name, owner)):
                    values = self.open_pack(owner, name, old)
                    rest = Pack(each for each in values if (tokens.ticket(each.token), owner) not in gone)
                    new = self._keys.encrypt(msgspec.msgpack.encode(rest.blocks()), owner + name.encode())
                    where, row = "WHERE ticket = ? AND owner = ? AND body = ?", (name, owner, old)
                    update = f"UPDATE vault SET body = ? {where}", [(new, *row)]
                    writes.append(update if rest else (f"DELETE FROM vault {where}", [row]))
        return writes

    def remove(self, rows: Collection[tuple[str, bytes]], before_day: int = 1 << 62) -> list[Write]:
        """Delete by ticket and owner. A value leaves a tombstone, a row with no owner, so that its
        token is still `issued` and can never pass to a tool as ordinary text."""
        gone = sorted({ticket for ticket, _ in rows if not ticket.startswith(tokens.HANDLE_PREFIX + "-")})
        bury = "INSERT INTO vault (ticket, owner, day, body) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        delete = "DELETE FROM vault WHERE ticket = ? AND owner = ? AND day < ?"
        return [
            (bury, [(ticket, b"", self._today(), b"") for ticket in gone]),
            (delete, [(*row, before_day) for row in rows]),
        ]

    def touch(self, owner: bytes, tickets: Iterable[str]) -> Write:
        day = self._today()
        sql = "UPDATE vault SET day = ? WHERE ticket = ? AND owner = ? AND day < ?"
        return sql, Early((day, ticket, owner, day) for ticket in tickets)

    def note_restored(self, owner: bytes, tickets: Iterable[str], lasting: bool = False) -> Write:
        """A `lasting` one is dated far ahead, so that it is `recent` for as long as the vault holds it."""
        time = clock.now() + (_CENTURY_MS if lasting else 0)
        sql = "UPDATE vault SET restored = ? WHERE ticket = ? AND owner = ? AND coalesce(restored, 0) < ?"
        return sql, [(time, ticket, owner, time) for ticket in tickets]
