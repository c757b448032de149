"""`coatcheck move`."""

from pathlib import Path

import click

from coatcheck.cli.options import store_options


@click.command()
@store_options
def move(data_dir: Path, database: str | None) -> None:
    """Copy a SQLite store into PostgreSQL.

    The store is the one in --data-dir, and the --database must be empty.
    """
    import asyncio

    from coatcheck.store import master, move, store

    if not database:
        raise click.UsageError("Name the database to move into with --database.")
    asyncio.run(store.open_store(data_dir, create=False).close())  # checks its key, and upgrades its format
    for table, count in move.move(data_dir / store.FILE, database).items():
        click.echo(f"{table}: {count:,} rows")
    click.echo(
        f"Moved. Give every replica this --database, and this store's master key as {master.VARIABLE}."
    )
