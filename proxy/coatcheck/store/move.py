"""Moving a SQLite store into PostgreSQL."""

from contextlib import closing
from pathlib import Path

from coatcheck.errors import CoatcheckError
from coatcheck.store.migrations import migrate
from coatcheck.store.postgres import Postgres
from coatcheck.store.sqlite import tables


def move(file: Path, url: str) -> dict[str, int]:
    """Copy every row or none, and count them by table. Both stores must have the newest format."""
    with closing(Postgres(url)) as target, tables(file) as source:
        migrate(target)
        if target.query("SELECT 1 FROM meta"):
            raise CoatcheckError("That database already holds a store. Move into an empty one.")
        return target.load((name, rows) for name, rows in source if name != "migrations")
