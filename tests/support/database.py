"""Empty PostgreSQL stores, on the server that COATCHECK_TEST_DATABASE names. Each is a schema."""

import os
import uuid
from contextlib import contextmanager

URL = os.environ.get("COATCHECK_TEST_DATABASE")
SKIPPED = "PostgreSQL is not tested: set COATCHECK_TEST_DATABASE to a URL, or run .ci/run"


@contextmanager
def empty_database(url=URL):
    """Yields its URL, or None if there is no server."""
    if not url:
        yield None
        return
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {name}")
        try:
            yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{name}"
        finally:
            admin.execute(f"DROP SCHEMA {name} CASCADE")


def give_key(data_dir):
    """A store on PostgreSQL generates no key, so put one where a store on SQLite keeps its own."""
    from coatcheck.store import master

    data_dir.mkdir(parents=True, exist_ok=True)
    master.create(data_dir / master.FILE, master.generate())
