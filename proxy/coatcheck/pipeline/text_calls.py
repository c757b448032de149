"""Calls written as text, on their way through the judge.

A relay passes text on as it comes, and cannot take it back. So in a stream a second relay reads
ahead. From the event that completes a call on, the first relay waits until the round is judged.
"""

from msgspec.structs import replace

from coatcheck.gate.text.calls import TextCall
from coatcheck.gate.text.forms import Forms
from coatcheck.gate.text.stream import TextFilter
from coatcheck.pipeline.evidence import Evidence
from coatcheck.pipeline.judge import Decision
from coatcheck.wire.model import Choice
from coatcheck.wire.relay import Prose, Relay

_WRITE_AGAIN = " None of that reply was delivered. Write all of it again."
_WRITE_THE_REST = " That reply was delivered only up to {}. Write that block and all after it again."


class TextCalls:
    def __init__(self, evidence: Evidence, forms: Forms, prose: Prose | None) -> None:
        conversation, policy = evidence.conversation, evidence.session.policy
        suspects = evidence.suspects()
        limited = any(tool.deny or tool.once for tool in policy.tools.values())

        def needs_judging(call: TextCall) -> bool:
            return (limited and not call.structured) or suspects(call.block.text)

        self.filter = TextFilter(forms, prose, needs_judging)
        self._watching = TextFilter(forms, None, needs_judging)
        self._ahead = conversation.api.relay(conversation.request, self._watching)
        self._waiting: list[tuple[str, str]] = []  # the events that the client's relay has not had
        self._api, self._streamed = conversation.api, conversation.request.stream

    def begin(self, sent: bytes) -> None:
        self.filter.begin()
        self._watching.begin()
        self._ahead.begin(sent)

    def lets_pass(self, event: str, data: str) -> bool:
        self._ahead.feed(event, data)
        if self._watching.met_call:
            self._ahead.hold(data)
            self._waiting.append((event, data))
        return not self._watching.met_call

    def leading(self, relay: Relay) -> Relay:
        """The relay that has had the whole round so far."""
        return self._ahead if self._waiting else relay

    def with_calls(self, choice: Choice) -> Choice:
        texts = (piece.value for slot in self._api.texts(choice.messages) for piece in slot.pieces())
        return replace(choice, calls=[*choice.calls, *(c for text in texts for c in self.filter.calls(text))])

    def settle(self, choice: Choice, decision: Decision) -> None:
        """Move what was decided of the calls in a choice's text from its verdict to the filter."""
        calls = {position: call for position, call in enumerate(choice.calls) if isinstance(call, TextCall)}
        for position, call in calls.items():
            if (text := decision.verdict.arguments.pop(position, None)) is not None:
                self.filter.released[call.block] = text
        self.filter.discarding = decision.hidden
        if calls and decision.hidden:
            first = next(iter(calls.values()))
            where = f"its first block for {first.block.path or first.name} that holds a token"
            answer = decision.answers.pop("", "") + (
                _WRITE_THE_REST.format(where) if self._streamed else _WRITE_AGAIN
            )
            other = next(
                iter(decision.answers), ""
            )  # beside a call on the wire, it goes into that one's result
            decision.answers[other] = f"{decision.answers.get(other, '')}\n{answer}".lstrip()

    def catch_up(self, relay: Relay) -> bytes:
        """The frames of the events that waited."""
        waiting, self._waiting = self._waiting, []
        frames = b"".join([relay.feed(event, data) for event, data in waiting])
        if waiting:
            relay.reply()
        return frames


def text_calls_of(evidence: Evidence, prose: Prose | None) -> TextCalls | None:
    """None unless the prompt asks for calls as text, and the gate could have something to do with one."""
    if evidence.conversation.request.structured is not None or not (forms := evidence.forms):
        return None
    has_tokens = any(turn.mentions.tokens for turn in evidence.conversation.everything)
    policy, redacts = evidence.session.policy, evidence.session.inspector.unstored
    return TextCalls(evidence, forms, prose) if has_tokens or redacts or policy.tools else None
