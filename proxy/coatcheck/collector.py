"""The garbage collector's settings, for processes that are Coatcheck's own."""

import gc


def collect_less() -> None:
    """Imports and parsed bodies make thousands of objects and no garbage cycles. What exists by now is
    never looked at again, and the rest less often. A collection stops every thread, so all but the
    rare full one look at few objects."""
    gc.freeze()
    gc.set_threshold(10_000, 1, 200)
