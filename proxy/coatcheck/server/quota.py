"""What the requests in flight may hold of a worker."""

from collections.abc import Hashable

from coatcheck.errors import Refused


class Quota:
    """Once it is spent, a quarter more is kept for callers who hold under a sixteenth of it. So one
    caller can use it all, and still locks nobody out."""

    def __init__(self, limit: int, what: str) -> None:
        self.total = 0
        self._limit = limit
        self._what = what
        self._by_exchange: dict[str, tuple[Hashable, int]] = {}
        self._by_caller: dict[Hashable, int] = {}

    def hold(self, exchange_id: str, caller: Hashable, amount: int) -> None:
        """`amount` is all that the exchange holds now."""
        self.free(exchange_id)
        total, own = self.total + amount, self._by_caller.get(caller, 0) + amount
        if total > self._limit and (own > self._limit // 16 or total > self._limit * 1.25):
            raise Refused("overloaded", f"This worker has {self._what} in flight. Try again.", 503)
        self.total, self._by_caller[caller], self._by_exchange[exchange_id] = total, own, (caller, amount)

    def free(self, exchange_id: str) -> None:
        if held := self._by_exchange.pop(exchange_id, None):
            caller, amount = held
            self.total -= amount
            if rest := self._by_caller.pop(caller, 0) - amount:
                self._by_caller[caller] = rest
