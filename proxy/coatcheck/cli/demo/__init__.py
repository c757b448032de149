"""`coatcheck demo`."""

import click

from coatcheck.cli.options import option


@click.command()
@option("--console", is_flag=True, help="Then add more traffic, and leave the console open on it.")
def demo(console: bool) -> None:
    """Show the proxy at work, offline, in front of a scripted model."""
    import asyncio

    from coatcheck.cli.demo.run import run

    asyncio.run(run(console))
