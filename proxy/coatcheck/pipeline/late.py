"""A reply that is fetched after its exchange has ended: a batch's result, or a stored response.

It is judged each time, by that day's policy and vault. The model can no longer be asked again, so there
is no hidden turn. The run ledger is asked only until the client has had the reply once.
"""

from collections.abc import Collection
from functools import partial

import msgspec
from msgspec.structs import replace

from coatcheck import tokens
from coatcheck.errors import Refused
from coatcheck.gate import Refusal, Release
from coatcheck.history import bodies
from coatcheck.history.hashes import Hashes
from coatcheck.history.model import Conversation, Head, History
from coatcheck.masking import parts
from coatcheck.pipeline import slips
from coatcheck.pipeline.budget import Budget, relayed_usage
from coatcheck.pipeline.evidence import Evidence
from coatcheck.pipeline.judge import Judge
from coatcheck.pipeline.ledger import Claims
from coatcheck.pipeline.prepare import prepare
from coatcheck.pipeline.prepared import Prepared, Writes, writes_with_turns
from coatcheck.pipeline.prose import load_prose_values
from coatcheck.pipeline.recorder import Recorder
from coatcheck.pipeline.replies import turns_for_reply
from coatcheck.pipeline.session import Session
from coatcheck.pipeline.setup import set_up
from coatcheck.pipeline.slips import Found, Slip
from coatcheck.pipeline.text_calls import text_calls_of
from coatcheck.store.entries import Restore
from coatcheck.store.turn import Claim, StoredTurn
from coatcheck.tokens import Value
from coatcheck.wire.api import Dialogue
from coatcheck.wire.call import Call
from coatcheck.wire.json import Json, dumps, loads
from coatcheck.wire.model import Request, Turn, Usage
from coatcheck.wire.registry import APIS, DIALOGUES
from coatcheck.wire.responses.stored import rewritten


async def prepare_for_later(
    session: Session, recorder: Recorder, api: Dialogue, request: Request, host: str
) -> Prepared:
    """Mask and record a request whose reply will be fetched. Nobody could answer a slice call, so nothing
    folds, and turns that were folded for a live request are not reused."""
    preparing = prepare(session, api, request, host, folding=False, toolless=not request.resumes)
    prepared = await session.work.run(preparing)
    name = prepared.conversation.id
    await recorder.round(prepared, name, await Budget(session, name).start_round())
    return prepared


async def charge_output(session: Session, name: str, found: Found, body: Json) -> Found:
    """Count a reply's output towards the budgets, once. Returns its slip, which says so."""
    slip, turn = found
    budget = Budget(session, turn.origin.conversation)
    if slip.charged or not budget.counts:
        return found
    await budget.charge(Usage(output=relayed_usage(APIS[slip.route], b"", dumps(body)).output))
    turn = slips.turn_for(session, name, replace(slip, charged=True), turn.parent, turn.origin)
    await keep(session, [turn])
    return slips.opened(turn)


class _Claims(Claims):
    def __init__(self, session: Session, slip: Slip) -> None:
        super().__init__(replace(session, id=slip.exchange))
        self._refused = slip.refused

    async def claim(self, call: Call, release: Release) -> list[Claim] | Refusal:
        if self._refused is None:
            return await super().claim(call, release)
        return Refusal("refused_before", self._refused[call.id]) if call.id in self._refused else []


class Given(msgspec.Struct):
    """Puts values back into text that the client itself wrote."""

    session: Session
    values: dict[str, Value] = {}  # by ticket
    restored: dict[str, Restore] = {}

    async def load(self, arrived: Collection[str], packs: Collection[str] = ()) -> set[str]:
        """Not those that policy has since come to redact or block. Returns the tokens of both sorts."""
        vault, owner, action = self.session.store.vault, self.session.owner, self.session.inspector.action
        packed = await vault.packed(owner, packs)
        found = packed | await vault.get(owner, {tokens.ticket(tokens.whole(t)) for t in arrived})
        self.values |= {t: v for t, v in found.items() if action(v.kind) not in ("redact", "block")}
        return {*arrived, *(value.token for value in packed.values())}

    def text(self, text: str, arrived: Collection[str]) -> str:
        pieces, at = list[str](), 0
        for start, value in tokens.located(text, self.values):
            end, selector = start + len(value.token), ""
            if value.token not in arrived:
                selector = parts.selector_at(value.kind, text, end) or ""
                if f"{value.token}.{selector}" not in arrived or not (part := parts.part(value, selector)):
                    continue
                value, end = part, end + 1 + len(selector)
            end += len(hint) if text.startswith(hint := tokens.hint(value), end) else 0
            if value.quote and text.endswith(value.quote, 0, start) and text.startswith(value.quote, end):
                start, end = start - len(value.quote), end + len(value.quote)
            pieces += text[at:start], value.source
            at = end
            self.restored[value.token] = Restore(token=tokens.whole(value.token), part=selector, tool="")
        return "".join([*pieces, text[at:]])


async def deliver(
    session: Session,
    recorder: Recorder,
    name: str,
    found: Found,
    body: Json,
    *,
    final: bool = True,
    all_or_nothing: bool = False,
) -> Json:
    """The reply as its owner may have it, once its restores are on record. `name` is that of its slip.

    Unless the reply is `final`, nothing is kept of it. With `all_or_nothing`, a refused call raises.
    """
    slip, given = found.slip, Given(session)
    conversation = await _conversation(session, found, given)
    evidence, claims = Evidence(session, conversation), _Claims(session, slip)
    in_prose = await load_prose_values(evidence)
    in_text = text_calls_of(evidence, in_prose.prose)
    relay = conversation.api.relay(conversation.request, in_text.filter if in_text else in_prose.prose)
    relay.begin(b"{}")
    if in_text:
        in_text.begin(b"{}")
    relay.load(dumps(body))
    reply, judge, decisions = relay.reply(), Judge(session, claims), []
    for written in reply.choices:
        choice = in_text.with_calls(written) if in_text else written
        decisions.append(decision := await judge.decide(evidence, choice))
        if in_text:
            in_text.settle(choice, decision)
        recorder.ended.denied += decision.denied
    if all_or_nothing and (refused := next((each for each in decisions if each.denied), None)):
        await claims.withdraw()
        raise Refused("call_refused", refused.verdict.text)

    finished, delivered = relay.finish([decision.verdict for decision in decisions], reply.usage, None)
    restored = [*given.restored.values(), *in_prose.take()]
    writes, turns = [in_prose.keep_known(session)] if in_prose.restored else [], []
    first = final and slip.refused is None
    for choice, messages, decision in zip(reply.choices, delivered, decisions, strict=True):
        restored += decision.restored
        if (values := [*decision.values, *in_prose.restored.values()]) or (first and slip.kept):
            ids = name, reply.id
            new, more = await turns_for_reply(session, conversation, choice, messages, values, decision, ids)
            turns += [*slips.of_calls(session, conversation, choice), *new] if first else []
            writes += more
    if first and (turns or any(each.operations for each in decisions)):
        slip, parent = slips.answered(slip, reply.choices, decisions), turns[-1].id if turns else slip.tail
        turns += slips.filed(session, [name], slip, parent, conversation.origin)
    if restored or turns:
        await recorder.reading(restored, await writes_with_turns(session, turns, writes))
    return loads(finished)


async def keep(session: Session, turns: list[StoredTurn]) -> None:
    """Commit slips, which no audit entry depends on."""
    writes: Writes = await writes_with_turns(session, turns, [])
    await session.store.journal.commit(writes.statements)
    session.store.turns.remember(turns)


async def _conversation(session: Session, found: Found, given: Given) -> Conversation:
    """The request's round, from what the store still has of it. Masked turns stand in for the client's."""
    slip, origin, stored = found.slip, found.turn.origin, session.store.turns
    api, head, own = DIALOGUES[slip.route], [], []
    for turn_id, field in zip(origin.head, slip.fields, strict=False):
        if turn := await stored.get(turn_id):
            declared = turn.role == "tools" and await stored.get(slips.declared_id(session, turn))
            messages, arrived = bodies.decode(declared or turn), turn.mentions.arrived
            if arrived and field != api.field and api.echoed:  # the reply repeats it
                await given.load(arrived)
                messages = rewritten(messages, partial(given.text, arrived=arrived))
            head.append(turn)
            own.append(Turn("tools" if turn.role == "tools" else "system", field, messages))
    chain = await stored.chain(slip.tail, whole=False)
    request = Request(
        slip.params,
        head=own,
        turns=[Turn(t.role, api.field, bodies.decode(t)) for t in chain if not t.hidden],  # type: ignore[arg-type]
        structured=slip.structured,
        choices=slip.choices,
        resumes=slip.appends_to,
        kept=slip.kept,
        appends=bool(slip.appends_to),
    )
    live = set_up(
        session, api, request, folding=False, toolless=False
    )  # as a request that resumes it will be
    hashes = Hashes(api, live.root, found.turn.id, request.turns, session.caches.hashes)
    history = History(chain, kept_head=await stored.many(slip.kept_head) if slip.kept_head else [])
    ending = replace(live.ending, state=chain[-1].state if chain else b"")
    return Conversation(
        api, request, hashes, ending, False, origin, slip.slice_tool, {}, Head(head, []), history
    )
