"""Who is calling, and under which policy."""

import time
from collections.abc import Mapping

from coatcheck.errors import CoatcheckError, Refused
from coatcheck.pipeline.session import Caller
from coatcheck.server.policies import Policies
from coatcheck.store.clients import KEY_PREFIX, Clients, NamedClient, key_hash
from coatcheck.wire.registry import CREDENTIAL_HEADERS

_REFRESH_SECONDS = 1.0


def stranger() -> Refused:
    message = (
        "This proxy serves named clients only. Use a key from `coatcheck clients add NAME` as the API key."
    )
    return Refused("unknown_client", message, 401)


class Callers:
    def __init__(self, clients: Clients, policies: Policies, default_policy: str) -> None:
        self._clients = clients
        self._policies = policies
        self._default_policy = default_policy
        self._named: dict[bytes | None, NamedClient] = {}
        self._names: set[str] = set()  # of revoked clients too
        self._read_at = -_REFRESH_SECONDS

    async def identify(self, headers: Mapping[str, str]) -> Caller:
        """Once there is a named client, nobody else is served: dropping a key must not escape its policy."""
        if headers.get("origin", "").startswith(("http", "null")):
            raise Refused("browser", "Coatcheck does not serve web pages' requests.", 403)
        keys = [
            headers[name].rpartition(" ")[2]
            for name in ("x-coatcheck-key", *CREDENTIAL_HEADERS)
            if name in headers
        ]
        ours = next((key_hash(key) for key in keys if key.startswith(KEY_PREFIX)), None)
        if time.monotonic() - self._read_at > _REFRESH_SECONDS or (ours and ours not in self._named):
            every = await self._clients.every()
            self._named = {key: each for each in every for key in each.key_hashes()}
            self._names = {each.name for each in every}
            self._read_at = time.monotonic()
        if not (ours or self._named):
            return Caller(
                "", " ".join(sorted(set(keys))), await self._policies.for_request(self._default_policy)
            )
        if not ours or not (client := self._named.get(ours)):
            raise stranger()
        try:
            policy = client.policy or self._default_policy
            caller = Caller(
                client.name, "", await self._policies.for_request(policy, client=bool(client.policy))
            )
            if caller.tokens_of != client.name and caller.tokens_of not in self._names:
                # A search of the audit log tries each client's tokens, and would miss these.
                raise CoatcheckError(f"It shares tokens, and there is no client named {caller.tokens_of}.")
            return caller
        except CoatcheckError as error:
            raise Refused(
                "bad_policy", f"The policy of client {client.name} cannot be used. {error}", 500
            ) from None
