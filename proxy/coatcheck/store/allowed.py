"""Values that someone has declared to be no secret. Each is kept as its token, which is a keyed digest."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from coatcheck.store import clock
from coatcheck.store.database import Write
from coatcheck.store.journal import Journal

REFRESH_SECONDS = 0.5  # no process acts on an older list, so a change holds everywhere after this long


class AllowedValue(NamedTuple):
    token: str  # without a suffix: it stands for every spelling
    owners: int
    actor: str
    time: int


class Allowed:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._by_owner: dict[bytes, frozenset[str]] = {}
        self._read_at = -REFRESH_SECONDS

    async def of(self, owner: bytes) -> frozenset[str]:
        if (now := time.monotonic()) - self._read_at >= REFRESH_SECONDS:
            found: dict[bytes, set[str]] = {}
            for each, token in await self._journal.read("SELECT owner, token FROM allowed"):
                found.setdefault(each, set()).add(token)
            if now > self._read_at:  # a slow read must not replace a later one
                self._by_owner, self._read_at = {each: frozenset(its) for each, its in found.items()}, now
        return self._by_owner.get(owner, frozenset())

    async def every(self) -> list[AllowedValue]:
        """Newest first."""
        sql = "SELECT token, count(*), max(actor), max(time) FROM allowed GROUP BY token ORDER BY 4 DESC"
        return [AllowedValue(*row) for row in await self._journal.read(sql)]

    async def forbidden(self, token: str) -> bool:
        """Whether the policy of the last request that named this token ignores allowed values."""
        sql = """SELECT entry LIKE ? FROM audit WHERE event = 'request' AND entry LIKE ?
            ORDER BY id DESC LIMIT 1"""
        rows = await self._journal.read(sql, ('%"no_allow":true%', f'%"{token}%'))
        return bool(rows and rows[0][0])

    def add(self, token: str, owners: list[bytes], actor: str) -> Write:
        sql = "INSERT INTO allowed VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        return sql, [(token, owner, actor, clock.now()) for owner in owners]

    def remove(self, token: str) -> Write:
        return "DELETE FROM allowed WHERE token = ?", [(token,)]

    def remove_rows(self, rows: Iterable[tuple[str, bytes]]) -> Write:
        """By ticket and owner, as in the vault."""
        sql = "DELETE FROM allowed WHERE token LIKE ? AND owner = ?"
        return sql, [(f"%-{ticket.partition('_')[0]}", owner) for ticket, owner in rows]
