"""What one exchange works with, and what it has yet to write."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from coatcheck.cache import Cache
from coatcheck.conversation.recent import Recent
from coatcheck.outbound.inspector import Inspector
from coatcheck.outbound.mask import Findings, Masker
from coatcheck.store.database import Write
from coatcheck.store.entries import Folded
from coatcheck.store.store import Store
from coatcheck.tokens import Value

T = TypeVar("T")
_INLINE_BYTES = 256 << 10


@dataclass(frozen=True, slots=True)
class Caller:
    client: str  # a named client, or empty for the deployment
    credential: str
    inspector: Inspector


class Memory:
    """What a process remembers to save work. Losing it changes no result."""

    def __init__(self) -> None:
        self.values: Cache[tuple[bytes, str], Value] = Cache(16 << 20, lambda v: 500 + 3 * len(v.source))
        self.codeless: Cache[bytes, bytes] = Cache(4 << 20, lambda _: 200)  # digests without card codes
        self.links: Cache[bytes, bytes] = Cache(8 << 20, lambda _: 200)  # the digest of a reply's identity
        self.recent: Cache[tuple[bytes, str], Recent] = Cache(256 << 20, Recent.size)  # by owner and policy
        self.toolless: Cache[tuple[str, str], bool] = Cache(1 << 20, lambda _: 1000)  # providers and models


@dataclass(slots=True)
class Changes:
    """What was done to the text of the next round, for its audit entry."""

    masked: dict[str, list[str]] = field(default_factory=dict)
    redacted: dict[str, list[str]] = field(default_factory=dict)
    clear: dict[str, list[str]] = field(default_factory=dict)
    withheld: dict[str, list[str]] = field(default_factory=dict)
    folded: list[Folded] = field(default_factory=list)
    moved: int = 0
    rewritten: str = ""

    def add(self, place: str, found: Findings) -> None:
        pairs = (self.masked, found.values), (self.redacted, found.redacted)
        for table, names in (*pairs, (self.clear, found.clear), (self.withheld, found.withheld)):
            if names:
                table.setdefault(place, []).extend(names)

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}


class Scope:
    def __init__(self, store: Store, memory: Memory, caller: Caller, user: str) -> None:
        self.store = store
        self.memory = memory
        self.client = caller.client
        self.inspector = caller.inspector
        self.policy = caller.inspector.policy
        self.owner = store.keys.digest(f"{caller.client}\0{caller.credential}\0{user}".encode())
        self.masker = Masker(caller.inspector, store.keys, caller.client, store.master_key)
        self.resolved: dict[str, Value] = {}  # behind the tokens in new text, by ticket
        self.changes = Changes()
        self.writes: list[Write] = []  # go into the next commit

    async def compute(self, size: int, work: Callable[[], T]) -> T:
        """Do the work here if it is small, and otherwise where it holds up no other stream."""
        if size < _INLINE_BYTES and not self.inspector.detector.slow:
            return work()
        return await asyncio.to_thread(work)
