"""A person's part of one conversation.

People who open with the same words are in one conversation, each on a branch of their own, unless they are
different owners. They are not where requests name no end user, nor under `coatcheck run`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from coatcheck.audit.people.index import Request
from coatcheck.store import entries
from coatcheck.store.entries import AnyEntry
from coatcheck.store.turn import StoredTurn


@dataclass(slots=True)
class Part:
    """The requests and turns of one conversation that are the person's."""

    conversation: str
    requests: list[Request]
    turns: list[StoredTurn]
    entries: list[AnyEntry]  # of those requests' exchanges
    own: bool = True  # else it is about other people too, and the part is only what holds the value
    opening: list[StoredTurn] = field(default_factory=list)  # turns that other branches go on from too
    aliases: set[str] = field(default_factory=set)  # tokens of other forms of a name that it has

    def tokens(self) -> set[str]:
        """Every token and handle that it has to do with."""
        return {token for entry in self.entries for token in entries.named(entry)} | mentioned(self.turns)

    def and_before(self, start: Iterable[bytes]) -> set[bytes]:
        return _reach(start, {turn.id: [turn.parent] for turn in self.turns}) - {b""}

    def and_after(self, start: Iterable[bytes]) -> set[bytes]:
        children = defaultdict(list)
        for turn in self.turns:
            children[turn.parent].append(turn.id)
        return _reach(start, children)

    def narrowed(self, requests: list[Request], turns: set[bytes], opening: Iterable[bytes] = ()) -> "Part":
        ids, shared = {request.id for request in requests}, set(opening) - turns
        return replace(
            self,
            requests=requests,
            turns=[turn for turn in self.turns if turn.id in turns],
            entries=[entry for entry in self.entries if entry.id in ids],
            opening=[turn for turn in self.turns if turn.id in shared],
        )

    def sent_by(self, is_theirs: Callable[[Request], bool]) -> "Part":
        """One end user's requests, with the turns that nobody else has sent."""
        others = [r for r in self.requests if (r.users or r.stored) and not is_theirs(r)]
        if not others:
            return self
        requests = list(filter(is_theirs, self.requests))
        line = self.and_before(request.tail for request in requests)
        return self.narrowed(requests, self.and_after(line - self.and_before(r.tail for r in others)), line)


def mentioned(turns: Iterable[StoredTurn]) -> set[str]:
    return {name for t in turns for name in (*t.mentions.tokens, *t.mentions.arrived, *t.mentions.handles)}


def _reach(start: Iterable[bytes], steps: dict[bytes, list[bytes]]) -> set[bytes]:
    queue = list(reached := set(start))
    for turn_id in queue:
        queue += (new := [each for each in steps.get(turn_id, ()) if each not in reached])
        reached.update(new)
    return reached
