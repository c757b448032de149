"""One person's part of the store, found by their end-user id or by a conversation's."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from coatcheck import tokens
from coatcheck.audit import mentions
from coatcheck.audit.bodies import Holders
from coatcheck.audit.matchers import SHORTEST, TextMatcher, TokenMatcher, length
from coatcheck.audit.people import index
from coatcheck.audit.people.index import Index, Request
from coatcheck.audit.people.part import Part
from coatcheck.audit.scans import Meter, Progress
from coatcheck.errors import CoatcheckError
from coatcheck.store.entries import Sent
from coatcheck.store.store import Store

_MOST_NAMES = 30  # with more, a conversation is about many people however they are counted
_TOKEN = re.compile(rf"((?:[a-z]+_)*?[a-z]+{tokens.TICKET.pattern})(?:\[[^\s\]]*\])?")


@dataclass(slots=True)
class Selection:
    by: str  # user, conversation or about
    index: Index
    parts: list[Part]
    held: dict[bytes, list[str]]  # all of the vault's tickets and handles, by owner
    owners: set[bytes] = field(default_factory=set)  # those that are the person's alone
    client: str = ""
    user: str = ""  # a digest
    value: TokenMatcher | None = None
    holders: Holders = field(default_factory=Holders)  # of the value
    notes: list[str] = field(default_factory=list)  # what the search could not tell


def vault_name(token: str) -> str:
    return token if tokens.kind(token) == tokens.HANDLE_PREFIX else tokens.ticket(token)


async def whole(store: Store, found: Index, conversation: str) -> Part:
    requests = found.requests.get(conversation, [])
    turns = await store.turns.many(found.turns.get(conversation, []))
    part = Part(conversation, requests, turns, await store.audit.of_exchanges({r.id for r in requests}))
    part.aliases = await _aliases(store, sorted(t for t in part.tokens() if tokens.kind(t) == "person"))
    return part


async def _aliases(store: Store, names: list[str]) -> set[str]:
    """`Anna` and `Anny Nowak` add no person to `Anna Nowak`. Words are compared by their first letters."""
    stems = {}
    for token in names[:_MOST_NAMES]:
        if (row := await store.vault.of_any_owner(ticket := tokens.ticket(token))) and row[1]:
            stems[token] = {
                word[:3] for word in store.vault.open(row[0], ticket, row[1]).text.lower().split()
            }
    ranked = sorted(stems, key=lambda token: -len(stems[token]))
    return {token for at, token in enumerate(ranked) if any(stems[token] <= stems[t] for t in ranked[:at])}


async def with_errands(store: Store, found: Index, parts: list[Part]) -> list[Part]:
    """And the uploads, and additions to a provider's conversation, that only these parts make use of."""
    own = [part for part in parts if part.own]
    turns, taken = {turn.id for part in own for turn in part.turns}, {part.conversation for part in parts}
    errands = {e for name, users in found.using.items() if users <= turns for e in found.errands[name]}
    return [*parts, *[await whole(store, found, exchange) for exchange in sorted(errands - taken)]]


async def by_conversation(store: Store, conversation: str, progress: Progress | None = None) -> Selection:
    found = await index.read(store, Meter(progress))
    if (conversation := conversation.strip()) not in found.requests:
        raise CoatcheckError(
            "There is no conversation with that id. `coatcheck audit show ID` prints a request's."
        )
    part = await whole(store, found, conversation)
    client = part.requests[0].client
    parts = await with_errands(store, found, [part])
    return Selection("conversation", found, parts, await store.vault.names(), client=client)


async def by_user(store: Store, user: str, client: str | None, progress: Progress | None = None) -> Selection:
    """`client` is empty for callers that are no named client, and None for whichever has this end user."""
    if not user.strip() or not user.isprintable():
        raise CoatcheckError("Give the end user's id as the client sends it.")
    named = [each.name for each in await store.clients.every()]
    if client and client not in named:
        raise CoatcheckError(f"There is no client named {client}.")
    found, held = await index.read(store, Meter(progress)), await store.vault.names()
    digest, was_sent = store.keys.user(user), cache(_SentUser(store, user, ["", *named]).matches)

    def names_them(request: Request) -> bool:
        return digest in request.users or bool(request.sent_user and was_sent(request.sent_user))

    theirs: dict[str, set[str]] = defaultdict(set)  # conversations, by client
    owners: dict[str, set[bytes]] = defaultdict(set)
    for requests in found.requests.values():
        for request in requests:
            if names_them(request):
                theirs[request.client].add(request.conversation)
                owners[request.client] |= {bytes.fromhex(request.owner)} - {b""}
    for name in named:  # a named client's owners need no credential
        if (owner := store.keys.owner(name, "", user)) in held:
            owners[name].add(owner)
    if client is None:
        # One that was erased counts too, or running the same command again would erase the other.
        clients = sorted({*owners, *(each.client for each in found.erasures if each.user == digest)})
        if len(clients) > 1:
            listed = ", ".join(name or "'' (callers with no name)" for name in clients)
            raise CoatcheckError(f"Several clients have this end user: {listed}. Say which with --client.")
        client = clients[0] if clients else ""
    unread = {
        conversation
        for conversation, requests in found.requests.items()
        if requests[0].client == client and not any(r.stored or r.users for r in requests)
    }
    theirs[client] |= await _by_their_values(store, unread, held, owners[client])
    parts = [(await whole(store, found, each)).sent_by(names_them) for each in sorted(theirs[client])]
    parts += [await whole(store, found, each) for each in _added_for(found, owners[client])]
    parts = await with_errands(store, found, parts)
    selection = Selection("user", found, parts, held, owners[client], client, digest)
    if unknown := [each for each in unread - theirs[client] if each in found.turns]:
        selection.notes.append(
            f"{len(unknown):,} conversation(s) still have turns, but no record of an end user, since their "
            "requests' bodies are gone. --about finds them by a value."
        )
    return selection


def _added_for(found: Index, owners: set[bytes]) -> list[str]:
    """The exchanges that name no end user, but whose items the proxy could tell were these owners'."""
    first = (requests[0] for requests in found.requests.values())
    return [r.conversation for r in first if not r.users and bytes.fromhex(r.owner) in owners]


async def _by_their_values(
    store: Store, conversations: set[str], held: dict[bytes, list[str]], owners: set[bytes]
) -> set[str]:
    """Of conversations whose end user is not on record: those that brought a value only these owners hold."""
    if not (conversations and owners):
        return set()
    theirs = {name for owner in owners for name in held.get(owner, ())}
    theirs.difference_update(*(names for owner, names in held.items() if owner not in owners))
    return conversations & {
        entry.conversation or entry.id
        for entry in await mentions.naming(store, theirs)
        if isinstance(entry, Sent)
        and any(tokens.ticket(token) in theirs for placed in entry.masked.values() for token in placed)
    }


class _SentUser:
    """Recognises an end user's id as it was sent, when all or part of it may have become a token."""

    def __init__(self, store: Store, user: str, clients: list[str]) -> None:
        self._user = user
        self._matcher = cache(lambda text: TokenMatcher(store.keys, TextMatcher(text), clients))

    def matches(self, sent: str) -> bool:
        return any(each == self._user or self._as_token(each) for each in sent.split("\0"))

    def _as_token(self, sent: str) -> bool:
        if not (token := _TOKEN.search(sent)):
            return False
        before, after, user = sent[: token.start()], sent[token.end() :], self._user
        value = user[len(before) : len(user) - len(after)]
        fits = user == before + value + after and length(value) >= SHORTEST
        return fits and bool(self._matcher(value).among([token[1]]))
