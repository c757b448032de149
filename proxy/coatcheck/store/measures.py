"""What each audit entry adds to the totals: a measure, a label and an amount."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from coatcheck import tokens
from coatcheck.store import entries
from coatcheck.store.entries import Ended, Restored, Sent

DURATIONS_MS = (10, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 120_000, 300_000)
_CONTROLS = re.compile("[\0-\x1f]")


def values(entry: entries.AnyEntry) -> Iterator[tuple[str, str]]:
    """For each value in new text or given back: `held`, `clear` or `restored`, and its kind."""
    if isinstance(entry, Sent):
        held = "clear" if entry.monitor else "held"
        for fate, places in ((held, entry.masked), ("clear", entry.clear)):
            for found in places.values():
                for token in set(found):
                    yield fate, tokens.kind(token)
        for kind in chain(*entry.redacted.values()):
            yield held, kind
    elif isinstance(entry, (Restored, Ended)):
        for restore in entry.restored:
            yield "restored", tokens.kind(restore.token)


def measures(entry: entries.AnyEntry) -> Iterator[tuple[str, str, int]]:
    for (fate, kind), count in Counter(values(entry)).items():
        yield fate, kind, count
        if fate == "held":
            yield "client_held", entry.client, count
    if isinstance(entry, Sent):
        yield from _of_round(entry)
    elif isinstance(entry, Ended):
        yield from _of_exchange(entry)


def unread(sent: Sent) -> int:
    """How many new attachments left uninspected. Monitor mode sends even those that it calls withheld."""
    return sum(map(len, [*sent.uninspected.values(), *(sent.withheld.values() if sent.monitor else ())]))


def _of_round(sent: Sent) -> Iterator[tuple[str, str, int]]:
    yield "uninspected", "", unread(sent)
    if sent.folded and not sent.monitor:
        yield "handles", "", len(sent.folded)
    if cache := sent.cache:
        yield "prefix", "reused", cache.reused
        yield "prefix", "previous", cache.previous
        if cache.cause:
            part = cache.place.removeprefix("the ").partition(" ")[0]
            place = "a turn" if part == "turn" else cache.place
            yield "breaks", {"tools": "tool"}.get(part, part), 1
            texts = place[:200], cache.cause, cache.pattern  # a tool's name can hold what no database takes
            yield "break", "\n".join(_CONTROLS.sub(" ", text) for text in texts), 1


def _of_exchange(ended: Ended) -> Iterator[tuple[str, str, int]]:
    yield "requests", f"{ended.route} {ended.outcome}", 1
    yield "client", ended.client, 1
    yield "client_tokens", ended.client, ended.prompt_tokens + ended.output_tokens
    yield (
        "client_refusals",
        ended.client,
        (ended.outcome == "refused") + len(ended.denied) * (not ended.monitor),
    )
    yield "duration", str(next((limit for limit in DURATIONS_MS if ended.ms <= limit), "")), 1
    yield "ms", "", ended.ms
    if ended.outcome == "refused":
        yield "refused", ended.code, 1
    for denial in ended.denied:
        yield "would_deny" if ended.monitor else "denied", denial.code, 1
    if ended.prompt_tokens:
        yield "tokens", "fresh", max(0, ended.prompt_tokens - ended.cached_tokens - ended.written_tokens)
        yield "tokens", "cached", ended.cached_tokens
        yield "tokens", "written", ended.written_tokens
        yield "tokens", "output", ended.output_tokens
        yield "spared" if ended.spared_tokens > 0 else "added", "", abs(ended.spared_tokens)
        model = _CONTROLS.sub(" ", ended.model[:200])
        yield "model_saved", model, ended.spared_tokens - ended.hidden_tokens
    if ended.hidden_tokens:
        yield "hidden", "", ended.rounds - 1
        yield "added", "", ended.hidden_tokens
