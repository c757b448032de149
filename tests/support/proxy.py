"""The real proxy on a real socket, in a thread of the test's process."""

import asyncio
import threading
import time
from dataclasses import replace

import httpx2
from click.testing import CliRunner

from coatcheck.cli import main
from coatcheck.server.run import build_server, listen
from coatcheck.store.store import open_store


class Proxy:
    def __init__(self, settings):
        self.settings = settings
        self.port = 0
        self.start()

    def start(self):
        self._server = build_server(self.settings)
        listener = listen("127.0.0.1", self.port)
        self.port = listener.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            assert self._thread.is_alive()
            time.sleep(0.002)

    def stop(self):
        self._server.should_exit = True
        self._thread.join(30)

    def restart(self, **changes):
        self.stop()
        self.settings = replace(self.settings, **changes)
        self.start()

    def post(self, route, key="sk-test", headers=None, **request):
        headers = {"authorization": f"Bearer {key}"} | (headers or {})
        with httpx2.Client(verify=False, timeout=30) as client:
            return client.post(self.url + route, headers=headers, **request)

    def cli(self, *words, **options):
        """Run a command on this proxy's store."""
        where = ["--data-dir", str(self.settings.data_dir)]
        where += ["--database", self.settings.database] if self.settings.database else []
        return CliRunner().invoke(main, [*words, *where], catch_exceptions=False, **options)

    def with_store(self, work):
        """The result of `await work(store)`, through a connection of its own."""

        async def run():
            store = open_store(self.settings.data_dir, self.settings.database, create=False)
            try:
                return await work(store)
            finally:
                await store.close()

        return asyncio.run(run())
