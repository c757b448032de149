"""The cache that is bounded in bytes."""

from coatcheck.cache import Cache


def test_clearing_frees_all_its_room():
    cache = Cache(100, len)
    for _ in range(3):
        cache.clear()
        for key in range(10):
            cache.put(key, "x" * 10)
        assert list(cache) == list(range(10))
