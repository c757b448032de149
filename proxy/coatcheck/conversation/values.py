"""Between the masker and the vault."""

from collections.abc import Collection, Iterable
from functools import partial

from coatcheck.conversation.recent import Recent
from coatcheck.conversation.scope import Scope
from coatcheck.outbound.mask import CODE, check_collision, looked_for
from coatcheck.store import clock
from coatcheck.tokens import Value

_HOUR_MS = 3_600_000


class Values:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._saved: set[str] = set()

    async def learn(self, tickets: Iterable[str]) -> None:
        """Teach the masker these values, those behind tokens in new text, and those restored lately."""
        scope = self._scope
        vault, owner, cache = scope.store.vault, scope.owner, scope.memory.values
        scope.resolved = await vault.get(owner, scope.masker.mentioned)
        wanted, recent = set(tickets), await self._recent()
        known = {ticket: value for ticket in wanted if (value := cache.get((owner, ticket)))}
        loaded = await vault.get(owner, wanted - known.keys())
        self._remember(loaded)
        values = known | loaded | scope.resolved | recent.newest
        scope.masker.learn(values.values(), recent.search)

    async def _recent(self) -> Recent:
        scope = self._scope
        vault, key = scope.store.vault, (scope.owner, scope.policy.fingerprint)
        since = (clock.now() - clock.DAY_MS) // _HOUR_MS * _HOUR_MS
        recent = scope.memory.recent.get(key)
        if recent is None or recent.since != since:
            recent = Recent(since)
        if (stamp := await vault.recent_stamp(scope.owner, since)) != recent.stamp:
            tickets = await vault.recent(scope.owner, since) - recent.settled.keys() - recent.newest.keys()
            loaded = await vault.get(scope.owner, tickets)
            new = {t: value for t, value in loaded.items() if scope.inspector.action(value.kind) != "allow"}
            recent = await scope.compute(recent.size() // 10, partial(recent.adding, new, stamp))
            scope.memory.recent.put(key, recent)
        return recent

    async def find(self, tickets: Collection[str]) -> dict[str, Value]:
        """Values to restore. They come from the request or the vault, so an erased one is gone."""
        issued = self._scope.masker.issued
        found = {ticket: issued[ticket] for ticket in tickets if ticket in issued}
        return found | await self._scope.store.vault.get(self._scope.owner, set(tickets) - found.keys())

    async def save(self) -> None:
        """Queue the values masked since the last call for the vault."""
        scope = self._scope
        vault, owner = scope.store.vault, scope.owner
        new = {t: v for t, v in scope.masker.issued.items() if v.kind != CODE and t not in self._saved}
        stored = await vault.get(owner, new)
        for ticket, value in stored.items():
            check_collision(new[ticket], value)
        scope.writes.append(
            vault.put(owner, (value for ticket, value in new.items() if ticket not in stored))
        )
        scope.writes.append(vault.touch(owner, [*stored, *scope.resolved]))
        self._saved |= new.keys()
        self._remember(new)

    def _remember(self, values: dict[str, Value]) -> None:
        for ticket, value in values.items():
            if looked_for(value):
                self._scope.memory.values.put((self._scope.owner, ticket), value)
