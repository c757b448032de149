"""Time as the store counts it."""

import time

DAY_MS = 86_400_000


def now() -> int:
    """Milliseconds since 1970."""
    return time.time_ns() // 1_000_000


def today() -> int:
    return now() // DAY_MS
