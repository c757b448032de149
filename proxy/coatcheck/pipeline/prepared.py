"""A round that is ready to leave, with all that must be committed first."""

from collections.abc import Sequence

import msgspec

from coatcheck import tokens
from coatcheck.handles.fold import Fold
from coatcheck.history.model import Conversation
from coatcheck.history.render import render
from coatcheck.masking.findings import Findings
from coatcheck.pipeline import packs, values
from coatcheck.pipeline.session import Session
from coatcheck.store.database import Write
from coatcheck.store.entries import Folded
from coatcheck.store.manifest import Manifest
from coatcheck.store.turn import StoredTurn
from coatcheck.store.vault import Original


class Report(msgspec.Struct, frozen=True):
    """What was done to a round's text, for its audit entry."""

    findings: Sequence[Findings] = ()
    folded: Sequence[Folded] = ()
    moved: int = 0  # volatile lines
    rewritten: str = ""  # why turns that were already sent changed
    tightened: int = 0  # estimated tokens that respelling saved


class Writes(msgspec.Struct, frozen=True):
    statements: list[Write] = []
    turns: Sequence[StoredTurn] = ()  # those that the statements store or touch, to cache once they have


class Prepared(msgspec.Struct, frozen=True):
    conversation: Conversation
    body: bytes
    manifest: Manifest
    writes: Writes
    report: Report


async def render_round(
    session: Session,
    conversation: Conversation,
    unstored: list[StoredTurn],
    writes: list[Write],
    report: Report,
    folds: Sequence[Fold] = (),
) -> Prepared:
    """Render the body, and add to `writes` those for new turns, new values, folded texts and retention."""
    body, manifest = render(conversation)
    turns = [*conversation.everything, *[turn for _, turn in conversation.head.sent]]
    if to_touch := session.store.turns.unused_today(turns):
        new = {turn.id for turn in unstored}
        to_touch = [turn for turn in to_touch if turn.id not in new]
    writes = [*writes, *_touch(session, to_touch), *store_originals(session, folds, turns)]
    stored = await writes_with_turns(session, unstored, writes)
    return Prepared(conversation, body, manifest, Writes(stored.statements, unstored + to_touch), report)


async def writes_with_turns(session: Session, turns: list[StoredTurn], writes: list[Write]) -> Writes:
    """`writes`, and those that store `turns` with the values behind their tokens."""
    return Writes([*writes, *await values.new_values(session), session.store.turns.put(turns)], turns)


def store_originals(session: Session, folds: Sequence[Fold], turns: Sequence[StoredTurn] = ()) -> list[Write]:
    """Each names the packs of the turn that it came in, since a handle outlasts its conversation."""
    originals = {}
    for fold in folds:
        packed = packs.named_by(turn for turn in turns if fold.entry.handle in turn.mentions.handles)
        originals[fold.entry.handle] = Original(fold.original, session.policy.fingerprint, packed)
    return [session.store.vault.put_originals(session.owner, originals)] if folds else []


def _touch(session: Session, turns: list[StoredTurn]) -> list[Write]:
    """Retention counts from the last use, of a turn and of what its tokens and handles stand for."""
    if not turns:
        return []
    held = {token for t in turns for token in (*t.mentions.tokens, *t.mentions.arrived, *t.mentions.handles)}
    names = {token if tokens.kind(token) == tokens.HANDLE_PREFIX else tokens.ticket(token) for token in held}
    names.update(packs.named_by(turns))
    return [session.store.turns.touch(turns), session.store.vault.touch(session.owner, names)]
