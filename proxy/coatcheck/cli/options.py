"""Options that several commands share. Each is also a COATCHECK_* variable."""

from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from coatcheck.store.store import Store

Command = Callable[..., Any]


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "COATCHECK_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **settings)


json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
policy_option = option(
    "--policy",
    metavar="NAME|FILE",
    default="default",
    show_default=True,
    help="A built-in policy, or a file.",
)


def store_options(command: Command) -> Command:
    database = option("--database", metavar="URL", help="A postgresql:// URL, in place of SQLite.")
    data_dir = option(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default=Path("~/.coatcheck"),
        callback=lambda _context, _option, path: path.expanduser(),
        show_default=True,
        help="The folder of the SQLite store and the master key.",
    )
    return data_dir(database(command))


def with_store(*, create: bool = False) -> Callable[[Callable[..., Awaitable[None]]], Command]:
    """Run an async command with the store as its first argument."""

    def decorate(command: Callable[..., Awaitable[None]]) -> Command:
        async def main(store: "Store", arguments: dict[str, Any]) -> None:
            try:
                await command(store, **arguments)
            finally:
                await store.close()

        @wraps(command)
        def run(data_dir: Path, database: str | None, **arguments: Any) -> None:
            import asyncio

            from coatcheck.store.store import open_store

            asyncio.run(main(open_store(data_dir, database, create=create), arguments))

        return store_options(run)

    return decorate
