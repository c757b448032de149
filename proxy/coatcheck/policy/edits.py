"""Tell an edit of a policy from a file that was read while it was being written."""

from pathlib import Path
from typing import Any

import msgspec

from coatcheck.policy.schema import Policy, Source

_CLOSED = (b"\n", b"}", b"]", b"'", b'"')
_NOTHING = Source(b"")


def cut_off(old: Policy, new: Policy) -> Path | None:
    """A file that nobody would save as it is."""
    for path, before, after in _changed(old, new):
        shortened = before.content.startswith(after.content)
        around = before.content[len(after.content) - 1 : len(after.content) + 1]
        if shortened and before.content.endswith(b"\n") and b"\n" not in around and b"\r" not in around:
            return path
        if after.dangling and (shortened or not before.dangling) and _lacks(old, new):
            return path
    return None


def may_be_partial(old: Policy, new: Policy) -> bool:
    """Whether only time can tell: a file that lost its last lines is also a deliberate removal."""
    return any(not after.content.endswith(_CLOSED) for _, _, after in _changed(old, new)) or _lacks(old, new)


def _changed(old: Policy, new: Policy) -> list[tuple[Path, Source, Source]]:
    pairs = ((path, old.sources.get(path, _NOTHING), after) for path, after in new.sources.items())
    return [(path, before, after) for path, before, after in pairs if before.content != after.content]


def _lacks(old: Policy, new: Policy) -> bool:
    """Whether `new` is without something that `old` has, other than by saying so."""

    def stating(policy: Policy, keys: tuple[str, ...]) -> set[Path]:
        return {path for path, source in policy.sources.items() if keys in source.keys}

    def lacks(before: Any, after: Any, keys: tuple[str, ...]) -> bool:
        if before == after:
            return False
        if isinstance(before, dict):
            return any(key not in after or lacks(before[key], after[key], (*keys, key)) for key in before)
        if isinstance(before, (list, tuple)):
            # A new rule or upstream that lacks its last key is wider than was meant.
            widens = any(isinstance(item, dict) and item not in before for item in after)
            return widens or not {str(item) for item in before} <= {str(item) for item in after}
        return not stating(old, keys) <= stating(new, keys) or str(before).startswith(str(after))

    return lacks(msgspec.to_builtins(old), msgspec.to_builtins(new), ())
