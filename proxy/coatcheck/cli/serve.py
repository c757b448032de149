"""`coatcheck serve`."""

from pathlib import Path
from typing import Any

import click

from coatcheck.cli.options import option, store_options


def _base_url(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    if url and not url.startswith(("http://", "https://")):
        raise click.BadParameter("give a base URL with its /v1, such as https://api.openai.com/v1")
    return url


@click.command()
@option("--host", default="127.0.0.1", show_default=True)
@option("--port", type=click.IntRange(0, 65535), default=8787, show_default=True)
@option(
    "--upstream",
    metavar="URL",
    callback=_base_url,
    help="The provider's base URL, with its /v1.  [default: OpenAI, and Anthropic for /v1/messages]",
)
@option("--policy", metavar="NAME|FILE", default="default", show_default=True)
@store_options
@option(
    "--timeout", type=float, default=600, show_default=True, help="Seconds that a provider may stay silent."
)
@option(
    "--keepalive",
    type=click.FloatRange(0.01),
    default=10,
    show_default=True,
    help="Seconds between pings on a quiet stream.",
)
@option("--ca-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Also trust this CA.")
@option("--log-level", type=click.Choice(["debug", "info", "warning", "error"], False), default="info")
def serve(host: str, port: int, log_level: str, **settings: Any) -> None:
    """Run the proxy."""
    from coatcheck.server import logs
    from coatcheck.server.run import build_server, listen
    from coatcheck.server.settings import Settings

    logs.configure(log_level)
    server = build_server(Settings(**settings))
    with listen(host, port) as listener:
        address = f"[{host}]" if ":" in host else host
        click.echo(
            f"Coatcheck is ready. Set your client's base_url to http://{address}:{listener.getsockname()[1]}/v1"
        )
        server.run([listener])
