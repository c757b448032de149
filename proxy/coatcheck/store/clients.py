"""Named clients. Only a hash of each key is kept."""

import secrets
from dataclasses import dataclass
from hashlib import sha256

from coatcheck.errors import CoatcheckError
from coatcheck.store.journal import Journal

KEY_PREFIX = "coatcheck-client-"


@dataclass(frozen=True, slots=True)
class NamedClient:
    name: str
    policy: str | None


def key_hash(key: str) -> bytes:
    return sha256(key.encode()).digest()


class Clients:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def by_key_hash(self) -> dict[bytes, NamedClient]:
        rows = await self._journal.read("SELECT key_hash, name, policy FROM clients ORDER BY name")
        return {hashed: NamedClient(name, policy) for hashed, name, policy in rows}

    async def add(self, name: str, policy: str | None) -> str:
        """Returns the new key, which cannot be shown again."""
        key = KEY_PREFIX + secrets.token_hex(24)
        sql = "INSERT INTO clients VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING name"
        if not await self._journal.change((sql, [(name, key_hash(key), policy)])):
            raise CoatcheckError(f"There is already a client named {name}.")
        return key
