"""Serving the application."""

import socket

import uvicorn

from coatcheck.errors import CoatcheckError
from coatcheck.server.app import create_app
from coatcheck.server.settings import Settings


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise CoatcheckError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def build_server(settings: Settings) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(settings),
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        backlog=4096,
    )
    return uvicorn.Server(config)
