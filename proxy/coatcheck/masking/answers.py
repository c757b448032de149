"""Values whose label stands in the turn before: "What is your PESEL?", or a call to `get_password`."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from coatcheck.detect import Detector, Span
from coatcheck.wire.api import Dialogue
from coatcheck.wire.model import Messages, text_of

LONGEST_TURN = 600  # bytes; a longer one is no bare answer
_QUESTION_LENGTH = 400
_ASKING = re.compile(
    r"(?i)\b(?:what|enter|type|provide|give|send|share|tell|paste|confirm|need|(?:i|we) have|get|read|fetch"
    r"|choose|poda|wpis|prześl|potrzeb|(?:po)?prosz|jak[ia])"
    r"|(?:^|(?<=[.!?] )|(?<=\n))(?:\S+ ){0,3}\S+[?:]\W*$"
)
# What may follow a label in its phrase. "Which password hash?" asks for no password.
_PHRASE_END = re.compile(
    r"(?i)\w*(?=[ \t]*(?:[^\w \t]|$)| (?:number|code|and|or|for|to|of|on|from|so|that|you|please|here|again"
    r"|is|do|i|oraz|lub|dla|z|aby)\b)"
)
_LAST_WORD = re.compile(r"(?:\w+ )?\w*$")
_VALUE = re.compile(r"(?<!\S)(?:[+(]?\d[\d ()./-]+\d|(?=\S*[\d@#$%^&*])\S{3,}?)(?=[.,;]?(?:\s|$))")
_NO_VALUE = re.compile(
    r"(?i)(?:yes|no|nope|ok|okay|sure|why|what|skip|cancel|stop|continue|done|thanks|sorry|help|wait|forgot"
    r"|none|null|error|tak|nie|dlaczego|anuluj)?\W*"
)


def questions(api: Dialogue, reply: Messages, turn: Messages) -> dict[str, str]:
    """For each text of `turn`, the words of the `reply` before it that may say what it is."""
    if results := api.results(turn):
        tools = {call.id: call.name.replace("_", " ") for call in api.calls(reply)}
        texts = ((piece.value, slot.name) for slot in results for piece in slot.pieces())
        return {text: tools.get(call, "") for text, call in texts if " " not in text.strip()}
    question = text_of(api.texts(reply))[-_QUESTION_LENGTH:]
    return {piece.value: question for slot in api.texts(turn) for piece in slot.pieces()}


def answered(detector: Detector, question: str, text: str) -> list[Span]:
    """The values in `text` that `question` asks for."""
    if _NO_VALUE.fullmatch(whole := text.strip()) or not (labels := list(_labels(detector, question))):
        return []

    def read(part: str, at: int) -> list[Span]:
        spans = [span for label in labels for span in detector.scan(part, label=label, sealing=False)]
        # Anything can be a password, so other kinds go first, and a sentence is none.
        spans = [s for s in spans if s.kind != "secret"] or ([] if " " in part else spans)
        return [replace(span, start=at + span.start, end=at + span.end) for span in spans]

    spans = read(whole, text.index(whole))
    if " " in whole:
        spans += (span for match in _VALUE.finditer(text) for span in read(match[0], match.start()))
    return spans


def _labels(detector: Detector, question: str) -> Iterator[str]:
    if (cues := detector.labels(question)) and (asking := _ASKING.search(question)):
        for start, end in cues:
            if start >= asking.start() and (rest := _PHRASE_END.match(question, end)):
                before = _LAST_WORD.search(question, max(0, start - 30), start)
                yield question[start : rest.end()]
                yield question[before.start() if before else start : rest.end()]
