"""What one exchange works with: the store, its caller's policy, and a masker."""

from functools import lru_cache

import msgspec

from coatcheck.cache import Cache
from coatcheck.detect import Known
from coatcheck.documents.jobs import Failure, Opened, size_in_memory
from coatcheck.gate.text.forms import Forms
from coatcheck.history.extend import Extender
from coatcheck.history.hashes import HashCache
from coatcheck.masking.inspector import Inspector
from coatcheck.masking.issuer import Issuer
from coatcheck.masking.known_set import KnownSet
from coatcheck.masking.masker import Masker
from coatcheck.meter import CPU_LIMIT
from coatcheck.policy import Policy
from coatcheck.scheduler import Work
from coatcheck.store.store import Store
from coatcheck.wire.api import Dialogue

LOCAL = "\nlocal"  # the credential of `coatcheck run`, which has one owner. No header can spell it


class Caller(msgspec.Struct, frozen=True):
    client: str  # a named client, or empty for the deployment
    credential: str
    inspector: Inspector

    @property
    def tokens_of(self) -> str:
        """The client whose tokens its values get."""
        return self.client and (self.inspector.policy.share_tokens_with or self.client)

    def work(self, limit: float = CPU_LIMIT) -> Work:
        """Its end users share its part of the processor, since it may name as many as it likes."""
        return Work((self.client, self.credential), limit, slow=self.inspector.detector.slow)

    def owner(self, store: Store, user: str) -> bytes:
        return store.keys.owner(self.client, self.credential, "" if self.credential == LOCAL else user)


class Caches:
    """What a process remembers to save work. Losing it changes no result, except for `redacted`."""

    def __init__(self) -> None:
        self.hashes = HashCache()
        # By a stored turn's id and a later policy's fingerprint: that policy leaves the turn as it is.
        self.rechecked: Cache[tuple[bytes, str], bool] = Cache(8 << 20, lambda _: 200)
        # By owner and policy: the values restored lately, and those of each conversation.
        self.recent: Cache[tuple[bytes, str], KnownSet] = Cache(256 << 20, KnownSet.size)
        self.known: Cache[tuple[bytes, str, str], KnownSet] = Cache(32 << 20, KnownSet.size)
        # By owner and policy: the redacted and blocked values, which the store may not hold.
        self.redacted: Cache[tuple[bytes, str], KnownSet] = Cache(64 << 20, KnownSet.size)
        # By owner, policy, conversation and a pack's name: the search for its values.
        self.packs: Cache[tuple[bytes, str, str, str], Known] = Cache(256 << 20, Known.size)
        # By a policy's inspector and an owner's allowed tokens.
        self.allowing = lru_cache(256)(Inspector.allowing)
        # By owner, policy, a file's digest, and whether it came as an image.
        self.opened: Cache[tuple[bytes, str, bytes, bool], Opened | Failure] = Cache(
            128 << 20, size_in_memory
        )
        # By the ids of a system prompt and a first message: the forms of call that they ask for.
        self.forms: Cache[bytes, Forms | None] = Cache(4 << 20, lambda _: 500)
        # An owner, a provider and a model that has rejected the slice tool.
        self.toolless: Cache[tuple[bytes, str, str], bool] = Cache(1 << 20, lambda _: 1000)

    def clear(self) -> None:
        for cache in (*vars(self).values(), *vars(self.hashes).values()):
            if isinstance(cache, Cache):
                cache.clear()
        self.allowing.cache_clear()


class Session(msgspec.Struct, frozen=True):
    """It lasts for one exchange, not for a conversation."""

    id: str  # of the exchange, in the audit log
    store: Store
    caches: Caches
    client: str
    owner: bytes  # a digest of the client, its credential and its end user: whom tokens restore for
    inspector: Inspector
    policy: Policy
    masker: Masker
    account: bytes  # the owner of the caller's requests that name no end user
    work: Work

    @classmethod
    async def start(
        cls,
        exchange_id: str,
        store: Store,
        caches: Caches,
        caller: Caller,
        user: str,
        owner: bytes = b"",
        work: Work | None = None,
    ) -> "Session":
        """`owner` is given where a slip names it, and not the request, and `work` if it has begun."""
        inspector, account = caller.inspector, caller.owner(store, "")
        owner = owner or (caller.owner(store, user) if user else account)
        if inspector.policy.allow and (allowed := await store.allowed.of(owner)):
            inspector = caches.allowing(inspector, allowed)
        masker = Masker(Issuer(inspector, store.keys, caller.tokens_of, store.master_key))
        work = work or caller.work()
        return cls(
            exchange_id,
            store,
            caches,
            caller.client,
            owner,
            inspector,
            inspector.policy,
            masker,
            account,
            work,
        )

    def extender(self, api: Dialogue) -> Extender:
        return Extender(api, self.policy.fingerprint, self.inspector.prefixes)
