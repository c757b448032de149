"""Serving the application, in this process or in several."""

import logging
import signal
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

import uvicorn
from starlette.types import ASGIApp

from coatcheck.collector import collect_less, return_big_blocks
from coatcheck.errors import CoatcheckError
from coatcheck.server import logs
from coatcheck.server.app import create_app
from coatcheck.server.settings import Settings
from coatcheck.server.workers import supervise

_BACKLOG = 4096


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise CoatcheckError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio's own loop leaves it off
    return listener


def build_server(settings: Settings) -> uvicorn.Server:
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key, "")
        except OSError:
            raise CoatcheckError(
                "--tls-cert and --tls-key must be a PEM certificate and its unencrypted key."
            ) from None
    return uvicorn.Server(_config(create_app(settings), settings))


def serve(
    settings: Settings, host: str, ports: list[int], workers: int, announce: Callable[..., None]
) -> None:
    """Serve until a signal comes. `ports` are the clients' and perhaps the admin port.
    `announce` gets them as they were bound, once nothing can stop the start."""
    logs.configure(settings.log_level)
    allow_more_sockets()
    with ExitStack() as stack:
        listeners = [stack.enter_context(listen(host, port)) for port in ports]
        ports = [listener.getsockname()[1] for listener in listeners]
        settings = replace(settings, ports=(ports[0], ports[1]) if ports[1:] else None)
        server = build_server(settings)  # built here even for workers, so that a bad setting fails once
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn repeats the signal after draining
        announce(*ports)
        if workers == 1:
            collect_less()
            return_big_blocks()
            server.run(listeners)
            return
        server.should_exit = True  # this run only closes the store, which each worker opens for itself
        server.run([])
        supervise(partial(_worker, settings), listeners, workers)


def _config(app: ASGIApp, settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=settings.drain,
        backlog=_BACKLOG,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )


def _worker(settings: Settings, listeners: list[socket.socket]) -> None:
    logs.configure(settings.log_level)
    try:
        server = build_server(settings)
    except CoatcheckError as error:
        logs.event(logging.ERROR, "worker_not_started", message=str(error))
        sys.exit(1)  # the supervisor tries again
    collect_less()
    return_big_blocks()
    server.run(listeners)


def allow_more_sockets() -> None:
    """Raise the limit on open files. Each stream takes two sockets, and the usual limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in (hard, 10_240):  # the second is the most that macOS allows
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
                return
