"""Mask what a request holds and its stored history does not."""

import re
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from coatcheck.history import bodies, volatile
from coatcheck.history.extend import Note
from coatcheck.history.match import Match
from coatcheck.history.model import NewTurn
from coatcheck.masking import schemas
from coatcheck.masking.findings import Findings, Place
from coatcheck.masking.masker import Masker, Scanned
from coatcheck.masking.places import PARAMETERS, Places, head_place
from coatcheck.masking.recheck import Stale
from coatcheck.meter import tick
from coatcheck.store.turn import StoredTurn
from coatcheck.tokens import Value
from coatcheck.wire.api import THOUGHT, Dialogue
from coatcheck.wire.json import Json
from coatcheck.wire.model import Messages, Request, Slot, Turn
from coatcheck.wire.walk import TEXT

EARLIER_REPLY = -1  # in place of an index: the stored reply that the new turns answer
# How version 0.1 widened a number's schema. Gemini rejects it, so a new conversation does not reuse it.
_WIDENED_AS_LIST = re.compile(rb'"type":\["(?:integer|number)"(?:,"null")?,"string"\]')


class Scan(msgspec.Struct, frozen=True):
    head: dict[int, Scanned]  # by index, like `turns`
    params: Scanned
    turns: dict[int, Scanned]

    def typed_tickets(self) -> set[str]:
        pieces = (*self.head.values(), self.params, *self.turns.values())
        return set().union(*[piece.findings.typed_tickets() for piece in pieces if piece.findings.typed])

    def newest(self, request: Request) -> list[tuple[Turn, Findings]]:
        """The turns since the last reply."""
        return [(request.turns[i], each.findings) for i, each in self.turns.items() if each.place.newest]


class FromVault(msgspec.Struct, frozen=True):
    """The values from the vault that a request's new text needs, beside the known ones."""

    typed: Mapping[str, Value]  # by ticket: those behind the tokens in the text
    received: Mapping[int, list[Value]]  # by the index of a new reply, or `EARLIER_REPLY`: what its calls got


class Masked(msgspec.Struct, frozen=True):
    match: Match  # with the fields that the client added to its last reply
    head: list[tuple[Turn, StoredTurn]]
    params: dict[str, Json]
    turns: list[NewTurn]
    findings: list[Findings]
    without_codes: dict[int, Messages]  # the turns that hold card codes, with those taken out


def scan_request(masker: Masker, api: Dialogue, request: Request, match: Match, stale: list[Stale]) -> Scan:
    """The turns since the last reply are scanned even if they are stored, as they may refuse the request."""
    head, stale_ids = match.head, {turn.id for turn, _, _ in stale}
    in_head = {
        index: (turn.messages, api.layout(turn.field), head_place(turn, index))
        for index, (turn, found) in enumerate(zip(head.given, head.found, strict=True))
        if found is None or found.id in stale_ids
    }
    params = request.params, api.params_layout, PARAMETERS
    places, layout = Places(api, request.turns, match.hashes.sizes, match.history), api.layout(api.field)
    newest = places.first_newest()
    turns = {
        index: (request.turns[index].messages, layout, places.of(index, index >= newest))
        for index in range(min(match.covered, newest), len(request.turns))
    }
    masker.foresee([*in_head.values(), params, *turns.values()])
    return Scan(
        {index: masker.scan(*piece) for index, piece in in_head.items()},
        masker.scan(*params),
        {i: masker.scan(*piece, packing=request.turns[i].role == "user") for i, piece in turns.items()},
    )


def mask_request(
    masker: Masker, api: Dialogue, request: Request, match: Match, scan: Scan, vault: FromVault
) -> Masked:
    head, findings = _mask_head(masker, api, match, scan, vault)
    params, found = masker.finish(scan.params)
    echoes = vault.received.get(EARLIER_REPLY, [])
    match, in_reply = _adopt_added_fields(masker, api, request, match, vault, echoes)
    findings += found, *in_reply

    turns, without_codes = [], {}
    after_reply = not (last := match.history.last()) or last.role == "assistant"
    for index, turn in enumerate(request.turns[match.covered :], match.covered):
        tick()
        is_reply, scanned = turn.role == "assistant", scan.turns[index]
        if is_reply:
            echoes = vault.received[index]
        # Echoes are the values in the last reply's calls. One such as a PIN is too short to be looked
        # for everywhere, so it is looked for only in that reply and in what answers it.
        nearby = echoes if echoes and (is_reply or after_reply or api.results(turn.messages)) else ()
        messages, found = masker.finish(scanned, nearby)
        if found.codes:
            without_codes[index] = masker.without_codes(scanned, nearby)
        if unsigned := is_reply and _reasoning_holds_a_value(masker, api, messages, scanned.place):
            messages = api.unsigned(messages)
        if is_reply:
            echoes = [*echoes, *found.values.values()]
        else:
            widen(api.added_schemas(messages), masker, masks_dates(masker))
        mentions = found.mentions(vault.typed)
        turns.append(NewTurn(index, turn.role, messages, bodies.encode(messages), mentions, unsigned))
        findings.append(found)
        after_reply = is_reply
    return Masked(match, head, params, turns, findings, without_codes)


def mask_note(masker: Masker, lines: str) -> Note:
    masked, found = masker.mask(lines, TEXT, Place("the system prompt", sealing=False))
    return Note(volatile.note(masked), found.value_mentions())


def widen(slots: Sequence[Slot | None], masker: Masker, dates: bool = False) -> None:
    """Let the model write a token wherever these schemas take a sensitive value."""
    for slot in slots:
        if slot and slot.key in slot.holder:
            slot.value = schemas.widen(slot.value, masker.issuer.inspector.detector.masks_number)
            if dates:
                slot.value = schemas.widen_dates(slot.value)


def masks_dates(masker: Masker) -> bool:
    return masker.issuer.inspector.action("birth_date") == "token"


def _mask_head(
    masker: Masker, api: Dialogue, match: Match, scan: Scan, vault: FromVault
) -> tuple[list[tuple[Turn, StoredTurn]], list[Findings]]:
    head, policy = match.head, masker.issuer.inspector.policy.fingerprint
    turns, findings = [], []
    for index, (given, turn) in enumerate(zip(head.given, head.found, strict=True)):
        if turn is None or (turn.id not in head.used and _is_outdated(masker, turn)):
            if index in scan.head:
                messages, found = masker.finish(scan.head[index])
            else:
                messages, found = masker.mask(
                    given.messages, api.layout(given.field), head_place(given, index)
                )
            widen(api.schemas(messages) if given.role == "tools" else (), masker, masks_dates(masker))
            body, mentions = bodies.encode(messages), found.mentions(vault.typed)
            turn = StoredTurn(head.hashes[index], given.role, body, policy, mentions)
            findings.append(found)
        turns.append((given, turn))
    return turns, findings


def _is_outdated(masker: Masker, turn: StoredTurn) -> bool:
    """Another conversation stored it, and may not have known a value that this one knows."""
    narrow = turn.role == "tools" and (
        _WIDENED_AS_LIST.search(turn.body) or (masks_dates(masker) and b'"format":"date"' in turn.body)
    )
    return bool(narrow or (masker.known and masker.known.find(turn.body.decode())))


def _adopt_added_fields(
    masker: Masker, api: Dialogue, request: Request, match: Match, vault: FromVault, echoes: list[Value]
) -> tuple[Match, list[Findings]]:
    """A reply that comes back for the first time may carry fields that the client added."""
    turns, index = match.history.turns, match.covered - 1
    if not turns or turns[-1].reply.delivered is None:
        return match, []
    ours = bodies.decode(reply := turns[-1])
    if (merged := api.adopt(ours, request.turns[index].messages)) == ours:
        return match, []
    place = Place(f"turn {index + 1}", index, sealing=False)
    messages, found = masker.mask(merged, api.layout(api.field), place, echoes)
    adopted = bodies.with_body(reply, bodies.encode(messages), masker.issuer.inspector.prefixes)
    if adopted is reply:
        return match, []
    adopted = replace(adopted, mentions=adopted.mentions | found.mentions(vault.typed))
    return replace(match, history=match.history.with_turns([*turns[:-1], adopted])), [found]


def _reasoning_holds_a_value(masker: Masker, api: Dialogue, messages: Messages, place: Place) -> bool:
    """Signed reasoning cannot be masked, only dropped."""
    thoughts = api.thoughts(messages)
    return bool(thoughts) and masker.mask(thoughts, THOUGHT, place)[0] != thoughts
