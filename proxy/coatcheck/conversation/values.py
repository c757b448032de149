"""Between the masker and the vault."""

from collections.abc import Collection, Iterable

from coatcheck.conversation.scope import Scope
from coatcheck.outbound.mask import CODE, check_collision, looked_for
from coatcheck.tokens import Value


class Values:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._saved: set[str] = set()

    async def learn(self, tickets: Iterable[str]) -> None:
        """Teach the masker these values, those behind tokens in new text, and those restored lately."""
        scope = self._scope
        vault, owner, cache = scope.store.vault, scope.owner, scope.memory.values
        scope.resolved = await vault.get(owner, scope.masker.mentioned)
        wanted = {*tickets, *await vault.recent(owner)}
        known = {ticket: value for ticket in wanted if (value := cache.get((owner, ticket)))}
        loaded = await vault.get(owner, wanted - known.keys())
        self._remember(loaded)
        scope.masker.learn([*known.values(), *loaded.values(), *scope.resolved.values()])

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
