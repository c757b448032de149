"""`coatcheck demo`."""

import click


@click.command()
def demo() -> None:
    """Show the proxy at work, offline, in front of a scripted model."""
    import asyncio

    from coatcheck.cli.demo.run import run

    asyncio.run(run())
