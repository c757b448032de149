"""Answer the model's calls to the slice tool."""

import re

from coatcheck import tokens
from coatcheck.handles import slices
from coatcheck.pipeline import packs
from coatcheck.pipeline.attachments import with_files
from coatcheck.pipeline.evidence import Evidence
from coatcheck.pipeline.facts import answer_facts
from coatcheck.pipeline.prepared import store_originals
from coatcheck.pipeline.setup import handles_of
from coatcheck.scheduler import LONG
from coatcheck.store.database import Write
from coatcheck.store.vault import Original
from coatcheck.wire.call import Call
from coatcheck.wire.json import loads

_HANDLE = re.compile(tokens.HANDLE_PREFIX + tokens.TICKET.pattern)


async def answer_slice(evidence: Evidence, call: Call) -> tuple[str, list[Write]]:
    try:
        arguments = loads(call.arguments)
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        return "The arguments must be one JSON object, with `handle` in it.", []
    session, turns = evidence.session, evidence.conversation.everything
    asked = tokens.find(str(arguments.get("handle")), session.inspector.prefixes)
    if asked and tokens.HANDLE_PREFIX not in map(tokens.kind, asked):
        answer = await answer_facts(evidence, asked)
        await packs.unpack_read(session, packs.named_by(turns), answer)
        return answer, []
    handle = named[0] if (named := _HANDLE.search(str(arguments.get("handle")))) else ""
    original, writes = await _original(evidence, handle) if handle else (None, [])
    if original:
        answer = await evidence.session.work.compute(LONG, slices.answer, original.text, arguments)
        packed = packs.named_by(turn for turn in turns if handle in turn.mentions.handles)
        await packs.unpack_read(session, {*packed, *original.packs}, answer)
        return answer, writes
    handles = [each for turn in turns for each in turn.mentions.handles]
    if handle in handles:
        return (
            "That result is no longer stored, so retrying is useless. Run the tool again if you need it.",
            [],
        )
    if handles:
        return f"There is no such handle. This conversation has: {', '.join(handles[-10:])}.", []
    return "There is no such handle, or it is no longer stored, so retrying is useless.", []


async def _original(evidence: Evidence, handle: str) -> tuple[Original | None, list[Write]]:
    """A handle's text, masked by today's policy and with the values known today."""
    session, conversation = evidence.session, evidence.conversation
    vault, masker = session.store.vault, session.masker
    if stored := await vault.original(session.owner, handle):
        text, policy, packed = stored
        if policy == session.policy.fingerprint:
            text = await session.work.compute(len(text), masker.mask_known, text)
        else:
            text = await session.work.compute(len(text), masker.mask_text, text, "a stored result")
        return Original(text, policy, packed), [vault.touch(session.owner, [handle, *packed])]
    # The vault has lost it, but the client may still send the result that it was made of.
    handles = handles_of(session, conversation.api, conversation.request)
    again = evidence.copies.mask_again
    for messages in await with_files(session, 0, again, masker, lambda turn: handle in turn.mentions.handles):
        for fold in handles.fold_results(messages, (), "", limit=1):
            if fold.entry.handle == handle:
                return Original(fold.original, session.policy.fingerprint), store_originals(session, [fold])
    return None, []
