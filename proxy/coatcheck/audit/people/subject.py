"""What is held about a person and who received it: the answer to a request for access."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import msgspec

from coatcheck import tokens
from coatcheck.audit.matchers import TokenMatcher
from coatcheck.audit.people.about import about_many
from coatcheck.audit.people.part import Part
from coatcheck.audit.people.selection import Selection, vault_name
from coatcheck.history.bodies import decode
from coatcheck.pipeline import slips
from coatcheck.store import lifetimes
from coatcheck.store.entries import Ended, Restored, Sent
from coatcheck.store.store import Store
from coatcheck.store.turn import HASH_SIZE, StoredTurn, time_of
from coatcheck.tokens import Value
from coatcheck.wire.api import Dialogue
from coatcheck.wire.registry import APIS

_RECORD = re.compile(r"[^\n{}]+")  # a line, or the fields of one JSON object


class Text(msgspec.Struct):
    time: int
    role: str
    text: str


class Conversation(msgspec.Struct):
    id: str
    client: str
    own: bool  # else it is about other people too: only the lines with the value are given
    texts: list[Text]


class Held(msgspec.Struct):
    kind: str
    token: str
    value: str


class Recipient(msgspec.Struct):
    name: str
    sort: str  # provider, tool or client
    first: int
    last: int
    times: int = 0
    as_tokens: list[str] = []  # kinds
    in_clear: list[str] = []


class Subject(msgspec.Struct):
    values: list[Held]
    conversations: list[Conversation]
    recipients: list[Recipient]
    retention_days: dict[str, int]
    notes: list[str]


async def gather(store: Store, chosen: Selection) -> Subject:
    """The conversations of a clerk are the clerk's own, and the values in them are not."""
    parts = [part for part in chosen.parts if part.turns or part.entries]
    plain = [part for part in parts if part.own and not about_many(part, set())]
    names = {vault_name(token) for part in plain for token in part.tokens()}
    if chosen.value:
        names |= {
            name for name, _ in chosen.holders.values if name[: tokens.TICKET_LENGTH] in chosen.value.tickets
        }
    handles = {t for part in parts if part.own for t in part.tokens() if vault_name(t) == t}
    values, originals = await _load(store, chosen, names | handles | {h for h, _ in chosen.holders.originals})
    theirs = {value.token for value in values.values()}
    conversations = [await _conversation(store, part, chosen.value, values, originals) for part in parts]
    notes = list(chosen.notes)
    if len(plain) < len(parts):
        notes.append(
            f"{len(parts) - len(plain):,} conversation(s) seem to be about other people too. "
            "The values that may be theirs are left as tokens."
        )
    if gone := sum(not request.stored for part in parts for request in part.requests):
        notes.append(f"The bodies of {gone:,} request(s) have expired or were erased.")
    if parts:
        notes.append("A provider also got all the text that was not masked. That can name other people.")
    retention = await lifetimes.recorded(store.journal)
    return Subject(
        [Held(v.kind, v.token, v.text) for v in sorted(values.values(), key=lambda value: value.token)],
        [conversation for conversation in conversations if conversation.texts],
        _recipients(parts, lambda part, token: part.own or token in theirs or _is(chosen.value, token)),
        {"values": retention.vault_days, "texts": retention.audit_days} if retention else {},
        notes,
    )


def _is(value: TokenMatcher | None, token: str) -> bool:
    return bool(value and value.among([token]))


async def _load(store: Store, chosen: Selection, names: set[str]) -> tuple[dict[str, Value], dict[str, str]]:
    """Values by ticket, and the masked texts of handles."""
    values: dict[str, Value] = {}
    originals = {}
    for owner, held in chosen.held.items():
        if (wanted := names.intersection(held)) and (not chosen.owners or owner in chosen.owners):
            handles = {name for name in wanted if name.startswith(tokens.HANDLE_PREFIX + "-")}
            values |= await store.vault.get(owner, wanted - handles)
            for handle in handles:
                if original := await store.vault.original(owner, handle):
                    originals[handle] = original.text
    async for _, _, pack in store.vault.packs(chosen.owners or None):
        values |= {tokens.ticket(value.token): value for value in pack.with_tickets(names)}
    return values, originals


async def _conversation(
    store: Store, part: Part, value: TokenMatcher | None, values: dict[str, Value], originals: dict[str, str]
) -> Conversation:
    sent = [entry for entry in part.entries if isinstance(entry, Sent)]
    api = APIS.get(sent[0].route) if sent else None
    found: dict[tuple[str, str, bytes], int] = {}  # a turn can be stored twice, as after a retry
    if isinstance(api, Dialogue):
        heads = await store.turns.many({head for turn in part.turns for head in turn.origin.head})
        dialogue = sorted([*part.opening, *part.turns], key=lambda turn: turn.id[HASH_SIZE:])
        for turn in [*heads, *dialogue]:
            time = max(time_of(turn.id), sent[0].time)
            for role, text in _texts(api, turn):
                found.setdefault((role, text, turn.prefix_hash), time)
            for handle in originals.keys() & turn.mentions.handles:
                found.setdefault((f"result {handle}", originals[handle], b""), time)
    for request in part.requests if not isinstance(api, Dialogue) else ():
        if (manifest := (await store.audit.at(*request.position)).manifest) and manifest.parameters():
            found["request", msgspec.json.format(manifest.parameters().decode()), b""] = sent[0].time
    texts = []
    for (role, text, _), time in found.items():
        if value and not part.own:
            text = "\n".join(filter(value.in_text, _RECORD.findall(text)))
        if text:
            texts.append(Text(time, role, tokens.unmasked(text, values)))
    return Conversation(part.conversation, sent[0].client if sent else "", part.own, texts)


def _texts(api: Dialogue, turn: StoredTurn) -> Iterator[tuple[str, str]]:
    if turn.body and turn.role not in ("tools", slips.ROLE):
        messages = decode(turn)
        yield from (("result", slot.text) for slot in api.results(messages) if turn.role == "user")
        yield from ((turn.role, slot.text) for slot in api.texts(messages))
        for call in api.calls(messages) if turn.role == "assistant" else ():
            yield f"call to {call.name}", call.arguments


def _recipients(parts: list[Part], is_theirs: Callable[[Part, str], bool]) -> list[Recipient]:
    events: dict[tuple[str, str], list[tuple[int, set[str], set[str]]]] = defaultdict(list)
    for part in parts:

        def kinds(*lists: list[str], part: Part = part) -> set[str]:
            found = {tokens.kind(token) for each in lists for token in each if is_theirs(part, token)}
            return found - {tokens.HANDLE_PREFIX}

        for entry in part.entries:
            if isinstance(entry, Sent):
                masked, clear = kinds(entry.tokens, entry.head_tokens), kinds(*entry.clear.values())
                if entry.monitor:
                    masked, clear = set(), masked | clear | kinds(*entry.masked.values())
                events["provider", entry.provider].append((entry.time, masked, clear))
            for restore in entry.restored if isinstance(entry, Ended | Restored) else ():
                if got := kinds([restore.token]):
                    who = ("tool", restore.tool) if restore.tool else ("client", entry.client or "the client")
                    events[who].append((entry.time, set(), got))
    recipients = []
    for (sort, name), own in sorted(events.items()):
        times, masked_kinds, clear_kinds = zip(*own, strict=True)
        as_tokens, in_clear = sorted(set().union(*masked_kinds)), sorted(set().union(*clear_kinds))
        recipients.append(Recipient(name, sort, min(times), max(times), len(own), as_tokens, in_clear))
    return recipients
