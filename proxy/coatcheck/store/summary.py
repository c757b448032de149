"""Running totals of the audit log, for charts and metrics.

Requests do nothing for them. Any process may add up the entries that are not yet counted, and it
moves each chain's cursor (the last seq counted) in the same transaction, so every entry counts
once, whatever workers there are and whenever one dies.
"""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from coatcheck.scheduler import Work
from coatcheck.store import clock, entries
from coatcheck.store.database import Row, StoreError, Write
from coatcheck.store.journal import Journal
from coatcheck.store.measures import measures

Totals = defaultdict[str, dict[str, int]]  # by measure, then by label
Sums = defaultdict[tuple[int, str, str], int]  # by time, measure and label


@dataclass(frozen=True, slots=True)
class Window:
    """The current period of `step` milliseconds, and `bars` whole ones before it.
    Nothing older is kept at this step."""

    title: str
    step: int
    bars: int

    def starts(self, now: int) -> range:
        last = now - now % self.step
        return range(last - self.bars * self.step, last + 1, self.step)


WINDOWS = {
    "5m": Window("5 minutes", 10_000, 30),
    "1h": Window("Hour", 120_000, 30),
    "24h": Window("24 hours", 3_600_000, 24),
    "7d": Window("7 days", 21_600_000, 28),
    "30d": Window("30 days", clock.DAY_MS, 30),
}
_FINEST = WINDOWS["5m"].step
# These have any number of labels, so they are kept in windows only, which expire.
_UNBOUNDED = ("break", "model_saved", "client", "client_held", "client_refusals", "client_tokens")
_MOST = 10**10  # a provider's wild figure must not overflow a total, and stop all counting
_BATCH, _BATCHES = 100, 200  # a batch holds the event loop for about a millisecond

_BEHIND = """SELECT DISTINCT checkpoints.chain, coalesce(counted.seq, 0) FROM checkpoints
    LEFT JOIN counted ON counted.chain = checkpoints.chain
    WHERE coalesce(counted.seq, 0) < (SELECT max(seq) FROM audit WHERE audit.chain = checkpoints.chain)"""
_NEXT = "SELECT seq, event, entry FROM audit WHERE chain = ? AND seq > ? ORDER BY seq LIMIT ?"
# If another process has moved the cursor, this sets a NULL, and the whole transaction fails.
_MOVE_CURSOR = """INSERT INTO counted VALUES (?, ?) ON CONFLICT (chain)
    DO UPDATE SET seq = CASE WHEN counted.seq = ? THEN excluded.seq END"""
_ADD = """INSERT INTO totals VALUES (?, ?, ?, ?, ?) ON CONFLICT (step, start, measure, label)
    DO UPDATE SET amount = totals.amount + excluded.amount"""
_EXPIRE = "DELETE FROM totals WHERE step = ? AND start < ?"


class Summary:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._counting = asyncio.Lock()

    async def ever(self) -> Totals:
        """The totals since the store was made. They only grow."""
        await self.catch_up()
        totals: Totals = defaultdict(dict)
        for measure, label, amount in await self._journal.read(
            "SELECT measure, label, amount FROM totals WHERE step = 0"
        ):
            totals[measure][label] = amount
        return totals

    async def series(self, window: Window) -> dict[int, Totals]:
        """The totals of each of a window's periods, by its start."""
        await self.catch_up()
        periods: dict[int, Totals] = {start: defaultdict(dict) for start in window.starts(clock.now())}
        sql = "SELECT start, measure, label, amount FROM totals WHERE step = ? AND start BETWEEN ? AND ?"
        for start, measure, label, amount in await self._journal.read(
            sql, (window.step, min(periods), max(periods))
        ):
            periods[start][measure][label] = amount
        return periods

    async def expire(self, now: int) -> None:
        """Delete the periods that no window shows any more."""
        await self._journal.change((_EXPIRE, [(each.step, each.starts(now)[0]) for each in WINDOWS.values()]))

    async def catch_up(self) -> None:
        async with self._counting:
            for name, cursor in await self._journal.read(_BEHIND):
                more = True
                while more:
                    sums, seq, more = await self._add_up(name, cursor)
                    try:
                        await self._journal.change((_MOVE_CURSOR, [(name, seq, cursor)]), *_writes(sums))
                    except StoreError:
                        rows = await self._journal.read("SELECT seq FROM counted WHERE chain = ?", (name,))
                        if not rows or rows[0][0] == cursor:
                            raise
                        seq, more = rows[0][0], True
                    cursor = seq

    async def _add_up(self, name: str, seq: int) -> tuple[Sums, int, bool]:
        """The sums of a chain's entries after `seq`, the last one counted, and whether more wait."""
        sums: Sums = defaultdict(int)
        for _ in range(_BATCHES):
            rows = await self._journal.read(_NEXT, (name, seq, _BATCH))
            longest = max([len(text or "") for _, _, text in rows], default=0)
            await Work("totals").compute(longest, _add, sums, rows)
            seq = rows[-1][0] if rows else seq
            if len(rows) < _BATCH:
                return sums, seq, False
            await asyncio.sleep(0)
        return sums, seq, True


def _add(sums: Sums, rows: list[Row]) -> None:
    for _, event, text in rows:
        if text and event in ("request", "restore", "reply"):
            entry = entries.decode(text)
            start = entry.time - entry.time % _FINEST
            for measure, label, amount in measures(entry):
                if 0 < amount < _MOST:
                    sums[start, measure, label] += amount


def _writes(sums: Sums) -> list[Write]:
    oldest = {window.step: window.starts(clock.now())[0] for window in WINDOWS.values()}
    rows: defaultdict[tuple[int, int, str, str], int] = defaultdict(int)
    for (time, measure, label), amount in sums.items():
        if measure not in _UNBOUNDED:
            rows[0, 0, measure, label] += amount
        for step, start in oldest.items():
            if time >= start:
                rows[step, time - time % step, measure, label] += amount
    # In one order, so that two replicas cannot each hold a row that the other waits for.
    added = [(*key, amount) for key, amount in sorted(rows.items())]
    return [(_ADD, added)] if added else []
