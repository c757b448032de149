"""The policies in force. Each follows its files, and an invalid edit leaves the old one in force."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from coatcheck.documents.jobs import ocr_warning
from coatcheck.errors import CoatcheckError
from coatcheck.masking.inspector import Inspector
from coatcheck.policy import Policy, edits, load_policy
from coatcheck.scheduler import LONG, Work
from coatcheck.server import logs

Stamps = dict[Path, tuple[int, int] | None]
SETTLE_SECONDS = 3.0
_SMALL_BYTES = 100_000
_PATIENCE_SECONDS = 0.5


@dataclass(slots=True)
class _Loaded:
    inspector: Inspector
    stamps: Stamps
    edited: Policy | None = None  # read from edited files, and in force from `due`
    due: float = 0.0
    reloading: Thread | None = None
    awaited_until: float = 0.0


class Policies:
    def __init__(self) -> None:
        self._loaded: dict[tuple[str, bool], _Loaded] = {}
        self._first_reading = defaultdict[tuple[str, bool], asyncio.Lock](asyncio.Lock)

    def get(self, name: str, client: bool = False) -> Inspector:
        """The one in force. If its files have changed, a thread starts to read them."""
        loaded = self._loaded.get((name, client))
        if loaded is None:
            policy = load_policy(name, client=client)
            loaded = self._loaded[name, client] = _Loaded(_compile(name, policy), _stamps(policy, {}))
            return loaded.inspector
        if loaded.reloading and loaded.reloading.is_alive():
            return loaded.inspector
        stamps = {path: _stamp(path) for path in loaded.stamps}
        if stamps != loaded.stamps or (loaded.edited and time.monotonic() >= loaded.due):
            small = sum(stamp[1] for stamp in stamps.values() if stamp) < _SMALL_BYTES
            loaded.awaited_until = time.monotonic() + _PATIENCE_SECONDS * small
            job = _reload, loaded, name, client, stamps
            loaded.reloading = Thread(target=_work().run_in_this_thread, args=job, daemon=True)
            loaded.reloading.start()
        return loaded.inspector

    async def for_request(self, name: str, client: bool = False) -> Inspector:
        """The same, without holding up the event loop for a first reading. A small edit applies to this
        very request, but a long list must not hold requests up."""
        if (name, client) not in self._loaded:
            async with self._first_reading[name, client]:
                return await _work().compute(LONG, self.get, name, client)
        self.get(name, client)
        loaded = self._loaded[name, client]
        while loaded.reloading and loaded.reloading.is_alive() and time.monotonic() < loaded.awaited_until:  # noqa: ASYNC110
            await asyncio.sleep(0.002)
        return loaded.inspector

    def drop_cached(self) -> None:
        for loaded in list(self._loaded.values()):
            loaded.inspector.drop_cached()

    def refresh(self) -> None:
        """Check for edits between requests, so that an edit's settling time starts at once."""
        for name, client in list(self._loaded):
            self.get(name, client)


def _work() -> Work:
    return Work("policies", math.inf)


def _reload(loaded: _Loaded, name: str, client: bool, stamps: Stamps) -> None:
    try:
        if stamps != loaded.stamps:
            _read_edit(loaded, name, client, stamps)
        if loaded.edited and time.monotonic() >= loaded.due:
            policy, loaded.edited = loaded.edited, None
            loaded.inspector = _compile(name, policy)
            loaded.stamps = _stamps(policy, loaded.stamps)
            logs.event(logging.INFO, "policy_reloaded", policy=policy.fingerprint)
    except CoatcheckError as error:
        logs.event(logging.ERROR, "policy_not_reloaded", cause=str(error))


def _read_edit(loaded: _Loaded, name: str, client: bool, stamps: Stamps) -> None:
    """`stamps` were taken before reading, so that an edit made meanwhile is read next time."""
    loaded.stamps, loaded.edited = stamps, None
    # An editor empties a file before it writes it, and an empty word list is a valid one.
    if any(stamp and not stamp[1] for stamp in stamps.values()):
        raise CoatcheckError("One of its files is empty.")
    old, new = loaded.inspector.policy, load_policy(name, client=client)
    loaded.stamps = stamps | _stamps(new, stamps)
    if path := edits.cut_off(old, new):
        raise CoatcheckError(
            f"{path} looks cut off: it stops within a line, at a key with no value, or before any key."
        )
    loaded.edited = new
    loaded.due = time.monotonic() + (SETTLE_SECONDS if edits.may_be_partial(old, new) else 0)


def _compile(name: str, policy: Policy) -> Inspector:
    if policy.mode == "monitor":
        logs.event(
            logging.WARNING, "monitor_mode", warning="REAL VALUES ARE BEING SENT TO THE PROVIDER", policy=name
        )
    if warning := ocr_warning(policy.media.images):
        logs.event(logging.WARNING, "ocr_missing", warning=warning, policy=name)
    return Inspector(policy)


def _stamps(policy: Policy, known: Stamps) -> Stamps:
    """A file that has grown since it was read gets no stamp, and so is read again."""
    stamps = {path: known.get(path) or _stamp(path) for path in policy.sources}
    return {
        path: stamp if stamp and stamp[1] == len(policy.sources[path].content) else None
        for path, stamp in stamps.items()
    }


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size
