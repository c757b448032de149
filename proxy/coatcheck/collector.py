"""The settings of the garbage collector and the allocator, for processes that are Coatcheck's own."""

import gc
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def collect_less() -> None:
    """Imports and parsed bodies make thousands of objects and no garbage cycles. What exists by now is
    never looked at again, and the rest less often. A collection stops every thread, so all but the
    rare full one look at few objects."""
    gc.freeze()
    gc.set_threshold(10_000, 1, 200)


def return_big_blocks() -> None:
    """Once glibc has seen a big block freed, it keeps all of that size for itself, up to 32 MB each.
    The passing copies of one big text then add up, unless its limits are fixed."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # another C library
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_THRESHOLD, 2 << 20)
            mallopt(_M_TRIM_THRESHOLD, 8 << 20)
