"""Lines of a system prompt that change with each request, such as a clock.

Where they stand they would break the prompt cache for the whole conversation. So a constant marker
takes their place, and they go to the model in a note at the end of the newest turn.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import lru_cache
from itertools import islice

import msgspec
from msgspec.structs import replace

from coatcheck.history.volatile_labels import LONGEST, Labelled
from coatcheck.meter import tick
from coatcheck.policy.schema import Labels
from coatcheck.wire.api import Dialogue
from coatcheck.wire.model import Request, Slot, Turn

_MARKER = "(See the current state at the end of the conversation.)"
_MINUTES = re.compile(r"\d:[0-5]\d")
_SENTENCE_END = re.compile(r"(?<=[.!] )(?=[A-Z])")
_MOST_LABELLED = 32  # more are a log or a table

_Parts = list[tuple[str, bool]]  # of one line, each with whether it moves


class Volatile(msgspec.Struct, frozen=True):
    head: list[Turn]  # with markers
    lines: list[str] = []
    other_heads: list[list[Turn]] = []  # with no markers, and as it came: an older conversation has one

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def note(lines: str) -> str:
    return f"[Current system state]\n{lines}"


def note_index(request: Request) -> int | None:
    """The last turn that can take a note. A request may end with a reply for the model to continue."""
    for index in reversed(range(len(turns := request.turns))):
        if turns[index].role != "assistant" and not turns[index].closed:
            return index
    return None


class VolatileLines:
    """A policy's `prefix.volatile`, compiled."""

    def __init__(self, entries: Sequence[str | Labels]) -> None:
        self._patterns = [re.compile(each) for each in entries if isinstance(each, str)]
        labelled = Labelled(each for each in entries if not isinstance(each, str))
        self._cached_subject = lru_cache(16384)(labelled.subject)  # the same lines come with every request

    def take(self, api: Dialogue, head: list[Turn]) -> Volatile:
        texts = [piece.value for piece in _pieces(api, head)]
        found = [self._find(text.split("\n")) for text in texts]
        if not any(found):
            return Volatile(head)
        parts = [parts for by_line in found for _, parts in sorted(by_line.items())]
        lines = [part.strip() for line in parts for part, moves in line if moves]
        marked, bare = (_with_texts(api, head, list(map(form, texts, found))) for form in (_marked, _bare))
        return Volatile(marked, lines, [bare, head])

    def _find(self, lines: list[str]) -> dict[int, _Parts]:
        """The volatile lines, by number."""
        found: dict[int, _Parts] = {}
        for pattern in self._patterns:
            found |= {number: [(line, True)] for number, line in enumerate(lines) if pattern.search(line)}
        labelled = list(islice(self._labelled(lines), _MOST_LABELLED + 1))
        if not 0 < len(labelled) <= _MOST_LABELLED:
            return found
        # There is only one current time. A subject with two values belongs to examples or records.
        stated = {(subject, part.strip()) for _, parts in labelled for part, subject in parts if subject}
        values = Counter(subject for subject, _ in stated)
        for number, parts in labelled:
            if any(values[subject] == 1 for _, subject in parts):
                found.setdefault(number, [(part, values[subject] == 1) for part, subject in parts])
        return found

    def _labelled(self, lines: list[str]) -> Iterator[tuple[int, list[tuple[str, str]]]]:
        """Lines outside code fences, in parts with their subjects. Of a longer one, only a clock moves."""
        fenced = False
        for number, line in enumerate(lines):
            tick()
            if line.count("```") % 2:
                fenced = not fenced
            elif fenced:
                continue
            elif subject := self._subject(line):
                yield number, [(line, subject)]
            elif _MINUTES.search(line) and len(sentences := _SENTENCE_END.split(line)) > 1:
                parts = [(each, self._subject(each) if _MINUTES.search(each) else "") for each in sentences]
                if any(subject for _, subject in parts):
                    yield number, parts

    def _subject(self, text: str) -> str:
        return self._cached_subject(text) if len(text) <= LONGEST else ""


def _pieces(api: Dialogue, head: list[Turn]) -> list[Slot]:
    slots = (slot for turn in head if turn.role == "system" for slot in api.texts(turn.messages))
    return [piece for slot in slots for piece in slot.pieces()]


def _with_texts(api: Dialogue, head: list[Turn], texts: list[str]) -> list[Turn]:
    copy = [
        replace(turn, messages=deepcopy(turn.messages)) if turn.role == "system" else turn for turn in head
    ]
    for piece, text in zip(_pieces(api, copy), texts, strict=True):
        piece.value = text
    return copy


def _marked(text: str, found: dict[int, _Parts]) -> str:
    lines: list[str] = []
    for number, line in enumerate(text.split("\n")):
        if parts := found.get(number):
            line = "".join(part.replace(part.strip(), _MARKER, 1) if moves else part for part, moves in parts)
            if len(parts) == 1 and lines[-1:] == [line]:
                continue  # a run of lines leaves one marker
        lines.append(line)
    return "\n".join(lines)


def _bare(text: str, found: dict[int, _Parts]) -> str:
    lines = (found.get(number, [(line, False)]) for number, line in enumerate(text.split("\n")))
    kept = ([part for part, moves in parts if not moves] for parts in lines)
    rest = "\n".join("".join(parts) for parts in kept if parts)
    return rest if rest.strip() or not found else _MARKER
