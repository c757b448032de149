"""A signed-in visitor for a proxy's console."""

import httpx2
import pytest


@pytest.fixture
def visit():
    clients = []

    def visit(proxy, signed_in=True):
        clients.append(client := httpx2.Client(base_url=proxy.origin, verify=False, trust_env=False))
        if signed_in:
            key = proxy.settings.admin_key or proxy.cli("admin-key").stdout.strip()
            assert client.post("/console/sign-in", data={"key": key}).status_code == 303
        return client

    yield visit
    for client in clients:
        client.close()
