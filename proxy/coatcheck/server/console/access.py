"""The admin key and its sessions. Both follow from the store's keys, so any worker honours them."""

import hmac
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken

from coatcheck.store.store import Store

SESSION_SECONDS = 12 * 3600


def derived_key(store: Store) -> str:
    """It depends on the master key, so that rotating that one withdraws it."""
    digest = hmac.digest(store.keys.secret, b"admin key " + store.master_key.encode(), "sha256")
    return f"coatcheck-admin-{digest[:24].hex()}"


class Access:
    def __init__(self, store: Store, key: str | None) -> None:
        self._key = (key or derived_key(store)).encode()
        secret = hmac.digest(store.keys.secret, b"sessions " + self._key, "sha256")
        self._sessions = Fernet(urlsafe_b64encode(secret))

    def is_key(self, key: str) -> bool:
        return hmac.compare_digest(key.strip().encode(), self._key)

    def new_session(self) -> str:
        return self._sessions.encrypt(b"").hex()

    def is_session(self, session: str) -> bool:
        try:
            self._sessions.decrypt(bytes.fromhex(session), SESSION_SECONDS)
        except (InvalidToken, ValueError):
            return False
        return True
