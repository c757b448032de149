"""`coatcheck serve`."""

from pathlib import Path
from typing import Any

import click

from coatcheck.cli.console import console_options, way_in
from coatcheck.cli.oidc import oidc_options, take_oidc
from coatcheck.cli.options import Number, option, policy_option, store_options
from coatcheck.meter import CPU_LIMIT

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


ca_file_option = option("--ca-file", type=_FILE, help="Also trust this CA for the provider.")


def check_base_url(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    if url and not url.startswith(("http://", "https://")):
        raise click.BadParameter("give a base URL with its /v1, such as https://api.openai.com/v1")
    return url


@click.command()
@option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@option("--port", type=click.IntRange(0, 65535), default=8787, show_default=True, help="0 picks a free port.")
@option(
    "--admin-port", type=click.IntRange(0, 65535), help="Serve the console and /metrics only on this port."
)
@option(
    "--upstream",
    metavar="URL",
    callback=check_base_url,
    help="The provider's base URL, with its /v1.  [default: OpenAI, Anthropic or Google, by route]",
)
@policy_option
@store_options
@option(
    "--workers", type=click.IntRange(1), default=1, show_default=True, help="Processes that share the port."
)
@option(
    "--timeout",
    type=Number(0.01),
    default=600,
    show_default=True,
    help="Seconds that a provider may stay silent.",
)
@option(
    "--cpu-limit",
    type=Number(0.01),
    default=CPU_LIMIT,
    show_default=True,
    help="Seconds of CPU that one request may take. One text in it may take a quarter.",
)
@option(
    "--keepalive",
    type=Number(0.01),
    default=10,
    show_default=True,
    help="Seconds between pings on a quiet stream.",
)
@option(
    "--drain",
    type=click.IntRange(0),
    default=120,
    show_default=True,
    help="Seconds that requests in flight get to finish after SIGTERM.",
)
@ca_file_option
@option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate chain.")
@option("--tls-key", type=_FILE, help="Its key, unless the same file holds it.")
@console_options
@oidc_options
@option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    show_default=True,
)
def serve(host: str, port: int, admin_port: int | None, workers: int, **options: Any) -> None:
    """Run the proxy."""
    from coatcheck.server import run
    from coatcheck.server.settings import Settings

    oidc = take_oidc(options)
    settings = Settings(**options, oidc=oidc)
    if settings.tls_key and not settings.tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert.")
    origin = f"{'https' if settings.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}"

    def announce(port: int, admin_port: int | None = None) -> None:
        click.echo(f"Coatcheck is ready. Set your client's base_url to {origin}:{port}/v1")
        click.echo(way_in(f"{origin}:{admin_port or port}", settings))

    run.serve(settings, host, [port] if admin_port is None else [port, admin_port], workers, announce)
