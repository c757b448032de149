"""What conversations and clients have spent of their budgets."""

from collections.abc import Iterable

from coatcheck.store import clock
from coatcheck.store.database import Write
from coatcheck.store.journal import Journal

_ADD = """INSERT INTO spending VALUES (?, ?, ?, ?) ON CONFLICT (account) DO UPDATE SET
    day = excluded.day, steps = spending.steps + excluded.steps, tokens = spending.tokens + excluded.tokens"""


async def spent(journal: Journal, account: str) -> tuple[int, int]:
    """Steps and tokens."""
    rows = await journal.read("SELECT steps, tokens FROM spending WHERE account = ?", (account,))
    return rows[0] if rows else (0, 0)


def add(accounts: Iterable[str], steps: int, tokens: int) -> Write:
    return _ADD, [(account, clock.today(), steps, tokens) for account in accounts]
