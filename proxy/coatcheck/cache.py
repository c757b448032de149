"""A cache that is bounded in bytes, and as quick to read as the dict that it is."""

from collections.abc import Callable
from threading import Lock
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Cache(dict[K, V]):
    """Write with `put`. When it is full, the older half goes."""

    def __init__(self, limit: int, size: Callable[[V], int]) -> None:
        self._limit = limit
        self._size = size
        self._used = 0
        self._lock = Lock()

    def put(self, key: K, value: V) -> None:
        if (size := self._size(value)) > self._limit // 4:
            return
        with self._lock:
            if key in self:
                self._used -= self._size(self.pop(key))
            if self._used + size > self._limit:
                for old in list(self):
                    self._used -= self._size(self.pop(old))
                    if self._used < self._limit // 2:
                        break
            self[key] = value
            self._used += size

    def clear(self) -> None:
        with self._lock:
            super().clear()
            self._used = 0
