"""Decide what becomes of each call in a reply: the proxy answers it, refuses it, or releases it."""

import msgspec

from coatcheck import gate
from coatcheck.gate.text.calls import TextCall, restore
from coatcheck.history import bodies
from coatcheck.masking import parts
from coatcheck.pipeline.evidence import Evidence
from coatcheck.pipeline.ledger import Claims
from coatcheck.pipeline.session import Session
from coatcheck.pipeline.slices import answer_slice
from coatcheck.store.database import Write
from coatcheck.store.entries import Denial, Restore
from coatcheck.store.turn import Claim
from coatcheck.tokens import Value
from coatcheck.wire.call import Call
from coatcheck.wire.model import Choice, Verdict
from coatcheck.wire.relay import MAX_HELD, too_large

_MOST_CORRECTIONS = 2
_MOST_SLICES_A_ROUND = 16
_FORCED = -1  # slice rounds left, when the model has ignored being told that there are none
_NOT_RUN = "Not run, because another call in the same turn was refused. Make it again if you still need it."
_LAST_SLICE = "\n[That was the last slice for this step. Answer now, or use your other tools.]"
_NO_MORE = "No more slices can be read in this step. Answer with what you have."

_Outcomes = dict[int, gate.Release | gate.Refusal]  # by position among a choice's calls


class Decision(msgspec.Struct):
    """What becomes of one choice."""

    hidden: bool = False  # the client gets none of its calls, and the model is asked again
    answers: dict[str, str] = {}  # by call id: the proxy's own
    must_answer: bool = False  # the model has read enough, and may make no more calls
    verdict: Verdict = msgspec.field(default_factory=lambda: Verdict({}))  # what the client gets
    values: list[Value] = []  # restored into that
    operations: dict[str, list[Claim]] = {}
    writes: list[Write] = []
    # For the audit log:
    restored: list[Restore] = []
    denied: list[Denial] = []
    slices: int = 0


class Judge:
    """Decides the rounds of one exchange, and keeps their number within limits."""

    def __init__(self, session: Session, late: Claims | None = None) -> None:
        """A `late` reply brings its own claims. It is fetched, so the model cannot be asked again."""
        self._session = session
        self._late = late is not None
        self.claims = late or Claims(session)
        self._slice_rounds = 0
        self._corrections = 0

    async def decide(self, evidence: Evidence, choice: Choice) -> Decision:
        if sum(len(call.arguments) for call in choice.calls) > MAX_HELD:
            raise too_large()
        tool, decision = evidence.conversation.slice_tool, Decision()
        slice_calls: list[Call] = []
        outcomes: _Outcomes = {}  # of the other calls, which are meant for the client
        for position, call in enumerate(choice.calls):
            if tool and call.name == tool and not (call.structured or isinstance(call, TextCall)):
                slice_calls.append(call)
            else:
                outcomes[position] = await _check(evidence, call)
        may_hide = evidence.conversation.request.choices == 1 and not self._late
        may_correct = may_hide and self._corrections < _MOST_CORRECTIONS
        if not (may_correct and _refusals(outcomes)):  # otherwise no call of this turn is released
            outcomes |= await self._claim_operations(choice, outcomes, decision)
        for position, refusal in (refusals := _refusals(outcomes)).items():
            call = choice.calls[position]
            decision.answers[call.id] = self._session.masker.mask_text(
                refusal.message, "the reason for a refusal"
            )
            decision.denied.append(_denial(self._session, call, refusal))

        rounds_left = self._session.policy.handles.max_rounds - self._slice_rounds
        if refusals and may_correct:
            self._corrections += 1
            await self.claims.withdraw()
            decision.answers = {
                choice.calls[position].id: _NOT_RUN for position in outcomes
            } | decision.answers
            decision.hidden = True
        elif slice_calls and not outcomes and may_hide and rounds_left >= _FORCED:
            decision.hidden = True
        else:
            self._release(choice, outcomes, decision)
        if slice_calls:
            await self._answer_slices(evidence, slice_calls, rounds_left, decision)
        return decision

    async def _claim_operations(self, choice: Choice, outcomes: _Outcomes, decision: Decision) -> _Outcomes:
        """Enter the released calls in the run ledger. Returns a refusal for each that it has already."""
        repeats: _Outcomes = {}
        for position, outcome in outcomes.items():
            if isinstance(outcome, gate.Release):
                call = choice.calls[position]
                if isinstance(claimed := await self.claims.claim(call, outcome), gate.Refusal):
                    repeats[position] = claimed
                elif claimed:
                    decision.operations[call.id] = claimed
        return repeats

    def _release(self, choice: Choice, outcomes: _Outcomes, decision: Decision) -> None:
        reasons = []
        for position, outcome in outcomes.items():
            call = choice.calls[position]
            if isinstance(outcome, gate.Refusal):
                reasons.append(f"Coatcheck did not release the call to `{call.name}`. {outcome.message}")
                continue
            decision.verdict.arguments[position] = outcome.arguments
            for restored in outcome.restored:
                decision.values += parts.forms_given(restored.value)
                tool, argument = map(self._session.masker.mask_name, (call.name, restored.argument))
                token, _, part = restored.value.token.partition(".")
                decision.restored.append(
                    Restore(token=token, part=part, tool=tool, argument=argument, call=call.id)
                )
        if choice.calls and not outcomes:
            reasons.append(
                "Coatcheck stopped the model, which kept reading a long result and gave no answer."
            )
        decision.verdict.text = "\n".join(reasons)

    async def _answer_slices(
        self, evidence: Evidence, calls: list[Call], rounds_left: int, decision: Decision
    ) -> None:
        """The last round that gets slices says so. The next is told to answer, and the one after that
        is made to, by forbidding calls."""
        self._slice_rounds += 1
        decision.answers |= {call.id: _NO_MORE for call in calls}
        for call in calls[:_MOST_SLICES_A_ROUND] if rounds_left > 0 else ():
            decision.answers[call.id], writes = await answer_slice(evidence, call)
            decision.writes += writes
            decision.slices += 1
        if rounds_left == 1:
            decision.answers[calls[-1].id] += _LAST_SLICE
        decision.must_answer = rounds_left == _FORCED


async def review(evidence: Evidence) -> list[Denial]:
    """For monitor mode: what the gate would have said to the calls that the client has just run."""
    api, denied = evidence.conversation.api, []
    for turn in evidence.conversation.history.turns[-2:-1]:
        for call in api.calls(bodies.decode(turn)) if turn.reply.calls else ():
            if isinstance(refusal := await _check(evidence, call), gate.Refusal):
                denied.append(_denial(evidence.session, call, refusal))
    return denied


async def _check(evidence: Evidence, call: Call) -> gate.Release | gate.Refusal:
    session, context = evidence.session, await evidence.context(call)
    outcome = await session.work.attempt(len(call.arguments), gate.judge, call, session.policy, context)
    if isinstance(call, TextCall) and isinstance(outcome, gate.Release):
        return restore(call, outcome)
    return outcome


def _denial(session: Session, call: Call, refusal: gate.Refusal) -> Denial:
    return Denial(code=refusal.code, tool=session.masker.mask_name(call.name), tokens=list(refusal.tokens))


def _refusals(outcomes: _Outcomes) -> dict[int, gate.Refusal]:
    return {position: outcome for position, outcome in outcomes.items() if isinstance(outcome, gate.Refusal)}
