"""`coatcheck ops`."""

from typing import TYPE_CHECKING

import click

from coatcheck.cli.options import with_store
from coatcheck.errors import CoatcheckError

if TYPE_CHECKING:
    from coatcheck.store.store import Store


@click.group()
def ops() -> None:
    """The ledger of tools that policy marks `once`."""


@ops.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@with_store()
async def list_operations(store: "Store", as_json: bool) -> None:
    """List the operations that would not be released again now."""
    import json
    from datetime import UTC, datetime

    for operation in await store.ledger.current():
        line = {
            "id": operation.id,
            "time": datetime.fromtimestamp(operation.time / 1000, UTC).isoformat(timespec="seconds"),
            "state": "unknown" if operation.result is None else "done",
            "client": operation.client,
            "request": operation.request,
            "tool": operation.tool,
            "arguments": operation.arguments,
        }
        text = "  ".join(filter(None, line.values()))
        click.echo(json.dumps(line) if as_json else "".join(c if c.isprintable() else " " for c in text))


@ops.command()
@click.argument("operation", metavar="ID")
@with_store()
async def clear(store: "Store", operation: str) -> None:
    """Let an operation run again, once you know that it should."""
    from coatcheck.store.entries import Operated, new_id

    if not await store.ledger.clear(operation):
        raise CoatcheckError("There is no such operation. `coatcheck ops list` shows their ids.")
    await store.journal.commit((), Operated(id=new_id(), action="ops clear", detail=operation))
    click.echo(f"Operation {operation} may run again.")
