"""Find a request's stored history, and mask the rest. Between their steps, they read the store."""

from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.history.hashes import Hashes
from coatcheck.history.match import Match, find_history, find_kept
from coatcheck.history.model import History
from coatcheck.masking.copies import ClientCopies
from coatcheck.masking.findings import UNSTORED, Findings
from coatcheck.masking.recheck import Stale, find_stale, recheck
from coatcheck.masking.request import EARLIER_REPLY, FromVault, Masked, mask_request, scan_request
from coatcheck.pipeline import packs, parts, receipts, values
from coatcheck.pipeline.attachments import with_files
from coatcheck.pipeline.refusals import refuse_once
from coatcheck.pipeline.session import Session
from coatcheck.pipeline.setup import Setup
from coatcheck.store.database import Write
from coatcheck.store.turn import StoredTurn, size_of
from coatcheck.tokens import Value


async def match_and_mask(session: Session, setup: Setup) -> tuple[Masked, list[Write]]:
    """The loop runs once, unless masking finds a card code in a turn for the first time."""
    api, request, masker, stored = setup.api, setup.request, session.masker, session.store.turns
    kept, start = await find_kept(stored, api, setup.root, request)
    hashes = Hashes(api, setup.root, start, request.turns, session.caches.hashes)
    while True:
        match = await find_history(stored, api, request, setup.volatile, setup.ending, hashes, kept)
        if not (kept.kept or any(turn.role == "assistant" for turn in request.turns)):
            match = _opening_afresh(match, session.policy.fingerprint)
        size = _new_bytes(match)
        stale = find_stale(api, match, session.policy.fingerprint, session.caches.rechecked)
        scan = await with_files(session, size, scan_request, masker, api, request, match, stale)

        typed = await session.store.vault.get(session.owner, scan.typed_tickets())
        known = _known_tickets(match)
        own, lost = await values.of_conversation(session, match.conversation, known - {UNSTORED})
        copies = _copies(setup, match)
        unstored = await _unstored(session, match, copies, lost) if lost or UNSTORED in known else {}
        packed = await packs.searches(session, match.conversation, copies)
        await values.learn(session, typed | unstored, size, own, packed)
        received = await _received(session, match, copies)
        from_vault = FromVault(typed, parts.echoes(received))

        match, in_old_turns = await _recheck(session, match, stale)
        masked = await with_files(session, size, mask_request, masker, api, request, match, scan, from_vault)
        # A turn that turns out to hold a card code has another hash, and must be looked up again.
        if not (masked.without_codes and (rehashed := hashes.without_codes(masked.without_codes))):
            break
        hashes = rehashed

    if received:  # otherwise the model has not replied yet
        masked = await parts.with_parts_masked(session, _copies(setup, match), masked, received)
    await refuse_once(session, api, scan.newest(request), hashes.digests)
    writes = [session.store.vault.touch(session.owner, typed)] if typed else []
    return replace(masked, findings=in_old_turns + masked.findings) if in_old_turns else masked, writes


def _opening_afresh(match: Match, policy: str) -> Match:
    """A new conversation may open like an old one, but must not inherit another policy's tokens or notice."""

    def outdated(turn: StoredTurn | None) -> bool:
        if not turn or turn.policy == policy:
            return False
        return bool(turn.mentions.arrived or turn.mentions.packs or turn.origin.notice)

    if any(map(outdated, match.head.found)):
        found = [None if outdated(turn) else turn for turn in match.head.found]
        match = replace(match, head=replace(match.head, found=found))
    if any(map(outdated, match.history.turns)):
        match = replace(match, history=History(), covered=0, conversation="")
    return match


def _new_bytes(match: Match) -> int:
    """About how much is to be scanned. The last turn is, even if it is stored."""
    head = (size for size, found in zip(match.head.sizes, match.head.found, strict=True) if found is None)
    return sum(head) + sum(match.hashes.sizes[min(match.covered, len(match.hashes.sizes) - 1) :])


def _known_tickets(match: Match) -> set[str]:
    turns = match.history.everything([*filter(None, match.head.found)])
    return set().union(*[turn.mentions.known for turn in turns if turn.mentions.known])


def _copies(setup: Setup, match: Match) -> ClientCopies:
    head = list(zip(match.head.given, match.head.found, strict=True))
    return ClientCopies(setup.api, head, setup.request.turns, match.hashes.sizes, match.history)


async def _unstored(session: Session, match: Match, copies: ClientCopies, lost: set[str]) -> dict[str, Value]:
    size = sum(match.head.sizes) + sum(match.hashes.sizes)
    return await with_files(session, size, copies.unstored, session.masker, lost)


async def _recheck(session: Session, match: Match, stale: list[Stale]) -> tuple[Match, list[Findings]]:
    if not stale:
        return match, []
    size = size_of(turn for turn, _, _ in stale)
    match, findings, passed = await with_files(session, size, recheck, session.masker, match, stale)
    for turn_id in passed:
        session.caches.rechecked.put((turn_id, session.policy.fingerprint), True)
    return match, findings


async def _received(session: Session, match: Match, copies: ClientCopies) -> dict[int, list[Value]]:
    """By the index of a reply: the real values that were restored into its calls. The client's copy of
    those calls holds them with no label, and the results may echo them."""
    api, first = copies.api, match.covered
    new = enumerate(copies.turns[first:], first)
    calls = {index: api.calls(turn.messages) for index, turn in new if turn.role == "assistant"}
    tickets = await receipts.received(session, calls) if calls else {}
    if match.edited:
        tickets[first] |= _tickets_in(match.edited)
    elif first not in calls and (reply := match.history.last_reply()):
        tickets[EARLIER_REPLY] = _tickets_in(reply)
    if not (wanted := set[str]().union(*tickets.values())):
        return {index: [] for index in tickets}
    found = await values.resolve_with_parts(session, copies, wanted)
    return {index: [found[ticket] for ticket in own if ticket in found] for index, own in tickets.items()}


def _tickets_in(reply: StoredTurn) -> set[str]:
    return set(map(tokens.ticket, (*reply.reply.restored, *reply.mentions.arrived)))
