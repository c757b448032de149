"""The way out: from the client's request to the first round that the provider gets."""

from msgspec.structs import replace

from coatcheck.handles.compact import compact
from coatcheck.handles.fold import Fold
from coatcheck.handles.tighten import Tightened, Tightener
from coatcheck.history import prefix
from coatcheck.history.extend import Note, link
from coatcheck.history.head import complete_head
from coatcheck.history.model import Conversation, History, NewTurn
from coatcheck.history.reasoning import drop_stale_reasoning
from coatcheck.masking.request import Masked, mask_note, masks_dates, widen
from coatcheck.pipeline import packs
from coatcheck.pipeline.attachments import with_files
from coatcheck.pipeline.matching import match_and_mask
from coatcheck.pipeline.prepared import Prepared, Report, render_round, store_originals
from coatcheck.pipeline.session import Session
from coatcheck.pipeline.setup import Setup, set_up
from coatcheck.store.turn import Origin, StoredTurn, size_of
from coatcheck.wire.api import Dialogue
from coatcheck.wire.marks import CACHEABLE_BYTES
from coatcheck.wire.model import Request


async def prepare(
    session: Session, api: Dialogue, request: Request, host: str, *, folding: bool, toolless: bool
) -> Prepared:
    """Run this through `Work.run`, so that all of it leaves the event loop once a part does."""
    setup = await session.work.attempt(0, set_up, session, api, request, folding=folding, toolless=toolless)
    masked, writes = await match_and_mask(session, setup)
    tight = await _tighten(session, setup, masked)
    turns, folds = await _fold(session, setup, masked, tight.turns)
    turns = list(map(session.masker.packs.listed, turns))
    note = await _volatile_note(session, setup, masked)
    history, outcomes = session.extender(setup.api).extend(masked.match, turns, setup.ending, note)
    history, compacted = await _compact(session, setup, history, note)
    conversation, unstored = await _order_prefix(session, setup, masked, history, host)

    # A tool result that answers a `once` call goes into the run ledger, as that operation's outcome.
    writes += [session.store.ledger.settle(*claim, result) for claim, result in outcomes]
    writes += packs.store(session, conversation.id, conversation.everything, unstored)
    writes += store_originals(session, tight.respelled)
    moved = len(setup.volatile.lines) if note.text else 0
    folds = [*tight.folds, *folds, *compacted]
    report = Report(
        masked.findings, [fold.entry for fold in folds], moved, conversation.history.cause, tight.spared
    )
    return await render_round(session, conversation, unstored, writes, report, folds)


async def _tighten(session: Session, setup: Setup, masked: Masked) -> Tightened:
    if not (setup.request.has_tools and setup.offer.folding and session.policy.handles.tighten):
        return Tightened(masked.turns)
    earlier = masked.match.history.everything(())
    tightener = Tightener(setup.handles, earlier, setup.ending.readable, setup.request.kept)
    size = sum([len(turn.body) for turn in masked.turns])
    return await session.work.compute(size, tightener.tighten, masked.turns)


async def _fold(
    session: Session, setup: Setup, masked: Masked, turns: list[NewTurn]
) -> tuple[list[NewTurn], list[Fold]]:
    if not setup.ending.readable or (setup.request.fixed_head and not masked.match.history.keeps_slice_tool):
        return turns, []
    size, head = sum([len(turn.body) for turn in turns]), [turn for _, turn in masked.head]
    return await session.work.compute(size, setup.handles.fold, turns, head, masked.match.history)


async def _volatile_note(session: Session, setup: Setup, masked: Masked) -> Note:
    """The volatile lines, unless the turn that takes them is stored with them already."""
    wanted = setup.volatile.lines and (setup.ending.index or 0) >= masked.match.covered
    return await with_files(session, 0, mask_note, session.masker, setup.volatile.text) if wanted else Note()


async def _compact(
    session: Session, setup: Setup, history: History, note: Note
) -> tuple[History, list[Fold]]:
    budget, prefixes = session.policy.compact.above_tokens, session.inspector.prefixes
    if not budget or not setup.ending.readable or history.kept:
        return history, []
    size = size_of(history.turns)
    return await session.work.compute(size, compact, history, budget, setup.handles, note.text, prefixes)


async def _order_prefix(
    session: Session, setup: Setup, masked: Masked, history: History, host: str
) -> tuple[Conversation, list[StoredTurn]]:
    """Add the notice, the slice tool and cache marks. Also returns the turns that the store lacks."""
    api, match, prefixes = setup.api, masked.match, session.inspector.prefixes
    request = _with_kept_json_mode(replace(setup.request, head=match.head.given), history)
    everything = history.everything([turn for _, turn in masked.head])

    added = prefix.choose_additions(api, request, setup.offer, everything, match.history)
    history = prefix.apply_additions(api, request, history, match.history, added, prefixes)
    head, new_head = await complete_head(session.store.turns, api, setup.root, masked.head, history, added)
    history = drop_stale_reasoning(api, request, match, setup.ending, head, history, prefixes)

    origin = Origin(
        conversation=_conversation_id(session, match.conversation, history),
        head=tuple([turn.id for turn in head.turns]),
        notice=bool(added.notice),
        slices=bool(added.tool),
        inline=added.inline,
        keeps_json=bool(request.keeps_json),
        wording=added.wording,
    )
    history, new_turns = link(history, origin)

    params = api.resume(masked.params, history.kept[-1].reply.resumes) if history.kept else masked.params
    if added.notice:
        widen([api.reply_schema(params)], session.masker, masks_dates(session.masker))
        if session.policy.prefix.breakpoints and size_of(everything) > CACHEABLE_BYTES:
            params = params | api.mark_for_cache(request, host, [turn.body for _, turn in head.sent])
    tool = added.tool.name if added.tool else ""
    conversation = Conversation(
        api, request, match.hashes, setup.ending, match.contested, origin, tool, params, head, history
    )
    return conversation, new_head + new_turns


def _with_kept_json_mode(request: Request, history: History) -> Request:
    """A turn that the provider keeps may have asked for JSON replies from then on. That still holds."""
    if request.keeps_json is None and history.kept and history.kept[-1].origin.keeps_json:
        return replace(request, keeps_json=True, structured=request.structured or {})
    return request


def _conversation_id(session: Session, found: str, history: History) -> str:
    """A conversation is named after its first exchange. Many open with the same words, and so find the
    same stored turns. They must not share a budget, so under one, each opening gets a new id."""
    budget = session.policy.budget
    if (budget.steps or budget.tokens) and not history.kept:
        answered = any(turn.role == "assistant" for turn in history.turns)
        return found if found and answered else session.id
    return found or session.id
