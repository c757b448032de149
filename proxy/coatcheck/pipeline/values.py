"""Load the values that the masker and the gate need from the vault, and save the new ones there."""

from collections.abc import Mapping, Sequence

from coatcheck.detect import Known
from coatcheck.masking import parts
from coatcheck.masking.copies import ClientCopies
from coatcheck.masking.findings import becomes_known
from coatcheck.masking.issuer import check_collision
from coatcheck.masking.known_set import KnownSet
from coatcheck.pipeline.attachments import with_files
from coatcheck.pipeline.session import Session
from coatcheck.store import clock
from coatcheck.store.database import Write
from coatcheck.store.turn import arrivals
from coatcheck.tokens import Value

_HOUR_MS = 3_600_000
_BYTES_A_VALUE = 100  # adding one to a search is about as much work as scanning this
_NOTHING = KnownSet()


async def learn(
    session: Session,
    typed: Mapping[str, Value],
    size: int,
    own: KnownSet = _NOTHING,
    packed: Sequence[Known] = (),
) -> None:
    """Teach the masker the known values: a conversation's `own` and `packed` ones, those behind the
    tokens that are `typed` in its `size` bytes of new text, and those that were restored for this owner:
    into a call in the last day, or ever into prose. So too those that this process has redacted for them."""
    recent = await _recent(session)
    redacted = await _redacted(session) if session.inspector.unstored else _NOTHING
    values = {**own.newest, **typed, **recent.newest, **redacted.newest}.values()
    size += session.masker.issuer.files.size
    searches = [own.search, recent.search, redacted.search, *packed]
    await session.work.compute(size, session.masker.learn, values, filter(None, searches))


async def resolve(session: Session, copies: ClientCopies, tickets: set[str]) -> dict[str, Value]:
    """The values that this caller may have, by ticket. What the vault lacks may still be in the request:
    a card code always, and anything else after retention or erasure."""
    issued = session.masker.issuer.issued
    missing = tickets - issued.keys()
    found = await session.store.vault.get(session.owner, missing) if missing else {}
    if missing := missing - found.keys():
        names = {f"{prefix}-{ticket}" for prefix in session.inspector.prefixes for ticket in missing}
        arrived = arrivals(copies.history.everything(()))
        await with_files(
            session,
            0,
            copies.mask_again,
            session.masker,
            lambda turn: not names.isdisjoint(arrived(turn)),
        )
    return found | {ticket: issued[ticket] for ticket in tickets & issued.keys()}


async def resolve_with_parts(session: Session, copies: ClientCopies, tickets: set[str]) -> dict[str, Value]:
    """The same, for tickets that may end in a selector."""
    found = await resolve(session, copies, {ticket.partition(".")[0] for ticket in tickets})
    for ticket in tickets:
        whole, _, selector = ticket.partition(".")
        if selector and whole in found and (part := parts.part(found[whole], selector)):
            found[ticket] = part
    return {ticket: found[ticket] for ticket in tickets & found.keys()}


async def new_values(session: Session) -> list[Write]:
    """What puts the values that were masked since the last call into the vault."""
    vault, owner = session.store.vault, session.owner
    if not (new := session.masker.issuer.take_new()):
        return []
    stored = await vault.get(owner, new)
    for ticket, value in stored.items():
        check_collision(new.pop(ticket), value)
    return [vault.put(owner, new), vault.touch(owner, stored)]


async def of_conversation(
    session: Session, conversation: str, tickets: set[str]
) -> tuple[KnownSet, set[str]]:
    """Its known values, and the tickets of those that the vault has lost to retention or erasure."""
    if not tickets:
        return _NOTHING, set()
    key = session.owner, session.policy.fingerprint, conversation
    own = session.caches.known.get(key, _NOTHING)
    if (held := own.tickets()) == tickets:
        return own, set()
    own = await _with_loaded(session, own if held < tickets else _NOTHING, tickets, ())
    session.caches.known.put(key, own)
    absent = tickets - own.tickets()  # also those that policy no longer hides
    return own, absent.difference(await session.store.vault.get(session.owner, absent))


async def _recent(session: Session) -> KnownSet:
    """The day's window moves by whole hours. Within an hour the set only grows, so it is added to."""
    vault, key = session.store.vault, (session.owner, session.policy.fingerprint)
    since = (clock.now() - clock.DAY_MS) // _HOUR_MS * _HOUR_MS
    recent = session.caches.recent.get(key, _NOTHING)
    if (stamp := (since, *await vault.recent_stamp(session.owner, since))) != recent.stamp:
        recent = recent if recent.stamp[:1] == (since,) else _NOTHING
        recent = await _with_loaded(session, recent, await vault.recent(session.owner, since), stamp)
        session.caches.recent.put(key, recent)
    return recent


async def _redacted(session: Session) -> KnownSet:
    """After a summary, or where the provider keeps the history, no copy of these comes with a request."""
    key, kinds = (session.owner, session.policy.fingerprint), session.inspector.unstored
    held = session.caches.redacted.get(key, _NOTHING)
    found = (v for v in session.masker.issuer.found.values() if v.kind in kinds and becomes_known(v))
    new = {v.token: v for v in found if v.token not in held.settled and v.token not in held.newest}
    if not new:
        return held
    grown = await session.work.compute(_BYTES_A_VALUE * (len(held.settled) + len(new)), held.adding, new, ())
    if session.caches.redacted.get(key, _NOTHING) is not held:  # another exchange has added its own
        return await _redacted(session)
    session.caches.redacted.put(key, grown)
    return grown


async def _with_loaded(
    session: Session, known: KnownSet, tickets: set[str], stamp: tuple[int | None, ...]
) -> KnownSet:
    loaded = await session.store.vault.get(session.owner, tickets - known.tickets())
    new = {t: value for t, value in loaded.items() if session.inspector.hides(value)}
    return await session.work.compute(_BYTES_A_VALUE * len(tickets), known.adding, new, stamp)
