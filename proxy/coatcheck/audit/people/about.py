"""One person's part of the store, found by a value such as their e-mail address.

A conversation that holds the value is the person's own unless its values show that it is about others
too. Erasing is final, and an answer goes to the person, so in doubt it is not their own.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from coatcheck import tokens
from coatcheck.audit import bodies, mentions, terms
from coatcheck.audit.matchers import TokenMatcher
from coatcheck.audit.people import index
from coatcheck.audit.people.index import Index, Request
from coatcheck.audit.people.part import Part, mentioned
from coatcheck.audit.people.selection import Selection, whole, with_errands
from coatcheck.audit.scans import Meter, Progress
from coatcheck.errors import CoatcheckError
from coatcheck.store.entries import Sent
from coatcheck.store.store import Store
from coatcheck.store.turn import StoredTurn

_IMPERSONAL = {tokens.HANDLE_PREFIX, tokens.CARD_CODE, "secret", "trace", "confidential"}
_ONE_EACH = {"pesel", "birth_date"}  # kinds of which nobody has two
_TWO_EACH = {"phone", "card", "iban"}  # and of which many people have


async def select(store: Store, typed: str, progress: Progress | None = None) -> Selection:
    read = await terms.read(store, typed)
    detected = [part for part in read.parts if part.kind != terms.TEXT]
    if len(detected) > 1 and not read.known:
        raise CoatcheckError(f"That text holds {len(detected)} values. Give one, and nothing else.")
    value = (detected[0] if detected and not read.known else read.every[0]).matcher
    if not value.text_matcher:
        raise CoatcheckError("The vault has no value for that token. Give the value itself.")
    holders = await bodies.in_vault(store, value)
    value.containing = {*holders.values.values(), *(handle for handle, _ in holders.originals)}
    found = await index.read(store, Meter(progress), value.text_matcher)
    holders.turns = list(found.holding)

    naming = [
        e for e in await mentions.naming(store, value.tickets | value.containing) if isinstance(e, Sent)
    ]
    in_head = {entry.id for entry in naming if value.among(entry.head_tokens)} | {
        request.id
        for requests in found.requests.values()
        for request in requests
        if request.holds or not found.holding.keys().isdisjoint(request.head)
    }
    conversations = {entry.conversation or entry.id for entry in naming} | set(found.holding.values())
    conversations |= {r.conversation for each in found.requests.values() for r in each if r.id in in_head}
    named = {entry.id for entry in naming}

    candidates = []
    for conversation in sorted(conversations - {""}):
        part = await whole(store, found, conversation)
        holding = [t for t in part.turns if t.id in found.holding or value.among(mentioned([t]))]
        line = _line(part, holding, in_head, named)
        candidates.append((line, _holding_only(part, holding, in_head, named)))
    own = [line for line, _ in candidates if _about_one(line, value, in_head)]
    if _several_people(store, own):
        own = []
    names = {line.conversation for line in own}
    parts = [line if line.conversation in names else least for line, least in candidates]
    parts = await with_errands(store, found, parts)
    heads = {head for p in parts for r in p.requests if r.id in in_head for head in r.head}
    heads |= {head for part in parts for turn in part.turns for head in turn.origin.head}
    holders.turns += (t.id for t in await store.turns.many(heads) if value.among(t.mentions.tokens))
    selection = Selection("about", found, parts, await store.vault.names(), value=value, holders=holders)
    if others := _other_conversations(store, found, own):
        selection.notes.append(
            f"The same end user has {others:,} other conversation(s), without this value. Use --user."
        )
    return selection


def _holding_only(part: Part, holding: list[StoredTurn], in_head: set[str], named: set[str]) -> Part:
    after, ids = part.and_after(seeds := {turn.id for turn in holding}), in_head | named
    requests = [request for request in part.requests if request.id in ids or request.tail in after]
    return replace(part.narrowed(requests, seeds), own=False)


def _line(part: Part, holding: list[StoredTurn], in_head: set[str], named: set[str]) -> Part:
    """The branch that holds the value."""
    carrying = _holding_only(part, holding, in_head, named).requests
    if users := {request.users or request.sent_user for request in carrying or part.requests} - {""}:
        return part.sent_by(lambda request: (request.users or request.sent_user) in users)
    seeds = {turn.id for turn in holding}
    line = part.and_before(part.and_after(seeds) | {request.tail for request in carrying})
    words = {turn.prefix_hash for turn in part.turns if turn.id in line}  # rewritten copies have the same
    line |= {turn.id for turn in part.turns if turn.prefix_hash in words}
    if not (elsewhere := {request.tail for request in part.requests} - line - {b""}):
        return part
    kept = part.and_before(elsewhere) - seeds
    own, ids = part.and_after(line - kept), {request.id for request in carrying}
    requests = [request for request in part.requests if request.tail in own or request.id in ids]
    return part.narrowed(requests, own, line)


def _counts(parts: list[Part], in_head: set[str]) -> Counter[str]:
    """How many different personal values of each kind there are. A system prompt's are the
    organisation's, such as its own address, unless the person's value stands there too."""
    found = set()
    for part in parts:
        sent = [entry for entry in part.entries if isinstance(entry, Sent) and entry.id not in in_head]
        found |= part.tokens().difference(part.aliases, *(entry.head_tokens for entry in sent))
    distinct = {(tokens.kind(token), tokens.ticket(token)[: tokens.TICKET_LENGTH]) for token in found}
    return Counter(kind for kind, _ in distinct if kind not in _IMPERSONAL)


def _kinds_of(value: TokenMatcher, parts: list[Part]) -> set[str]:
    named = (token for part in parts for token in part.tokens())
    return {tokens.kind(t) for t in named if tokens.ticket(t)[: tokens.TICKET_LENGTH] in value.tickets}


def _about_one(part: Part, value: TokenMatcher, in_head: set[str]) -> bool:
    kinds = _kinds_of(value, [part])
    if not kinds and value.among(part.tokens()):  # undetected, in a big result or a sealed document
        return False
    return not about_many(part, in_head, kinds)


def about_many(part: Part, in_head: set[str], single: Iterable[str] = ()) -> bool:
    """One person may have a second value of one kind, unless that is `single`. They may have a second
    telephone, card and account all at once, if there is only one of something else."""
    counts = _counts([part], in_head)
    doubled = {kind for kind, count in counts.items() if count > 1}
    if doubled & {*single, *_ONE_EACH} or max(counts.values(), default=0) > 2:
        return True
    return len(doubled) > 1 and not (doubled <= _TWO_EACH and counts.keys() - _TWO_EACH)


def _end_users(store: Store, requests: list[Request]) -> set[tuple[str, str]]:
    return {
        (r.client, r.users[0] if r.users else store.keys.user(r.sent_user.partition("\0")[0]))
        for r in requests
        if r.users or r.sent_user
    }


def _several_people(store: Store, parts: list[Part]) -> bool:
    """Whether different people gave the value, as they would a shop's address or a relative's."""
    users = _end_users(store, [request for part in parts for request in part.requests])
    counts = _counts(parts, set())
    return len(users) > len(dict(users)) or any(
        count > (1 if kind in _ONE_EACH else 2) for kind, count in counts.items()
    )


def _other_conversations(store: Store, found: Index, own: list[Part]) -> int:
    if not (users := _end_users(store, [part.requests[0] for part in own if part.requests])):
        return 0
    names = {part.conversation for part in own}
    others = (requests[-1] for name, requests in found.requests.items() if name not in names)
    return sum(request.stored and bool(users & _end_users(store, [request])) for request in others)
