"""Put new turns on the end of a history, and link them into its chain."""

import os
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from coatcheck.history import bodies
from coatcheck.history.match import Match
from coatcheck.history.model import Ending, History, NewTurn
from coatcheck.meter import tick
from coatcheck.store.turn import HASH_SIZE, Claim, Mentions, Origin, ReplyInfo, StoredTurn, new_id
from coatcheck.wire.api import Dialogue
from coatcheck.wire.model import Messages


class Note(msgspec.Struct, frozen=True):
    """The volatile lines, masked, as they stand at the end of a turn."""

    text: str = ""
    mentions: Mentions = Mentions()


class Extender(msgspec.Struct, frozen=True):
    api: Dialogue
    policy: str  # its fingerprint
    prefixes: Sequence[str]  # of tokens

    def extend(
        self, match: Match, new: Sequence[NewTurn], ending: Ending, note: Note
    ) -> tuple[History, list[tuple[Claim, str]]]:
        """The longer history, and the results that came for operations in the run ledger."""
        history, turns, results = match.history, [*match.history.turns], []
        previous = history.last()
        for turn in new:
            tick()
            if turn.role == "assistant":
                if previous and previous.reply.pending:
                    turns.append(previous := self._pending_answers(previous))
                if cause := _cause_of_rewrite(turn, match, previous):
                    history = history.rewritten(len(turns), cause)
                previous = self._reply(turn, match, previous)
            else:
                if previous and (operations := previous.reply.operations):
                    slots = self.api.results(turn.messages)
                    results += [
                        (claim, slot.text) for slot in slots for claim in operations.get(slot.name, ())
                    ]
                previous = self._message(turn, match, previous, ending, note)
            turns.append(previous)
        if previous and previous.reply.pending:
            turns.append(self._pending_answers(previous))
        return history.with_turns(turns), results

    def hidden_answers(self, messages: Messages, state: bytes = b"") -> StoredTurn:
        """A turn of the proxy's own. Its prefix hash is random: it is found as a later turn's ancestor."""
        body = bodies.encode(messages)
        mentions = Mentions(bodies.tokens_in(body, self.prefixes))
        return StoredTurn(
            os.urandom(HASH_SIZE), "user", body, self.policy, mentions, state=state, hidden=True
        )

    def _pending_answers(self, reply: StoredTurn) -> StoredTurn:
        """The proxy's answers to a reply's slice calls and refused calls, which the client never got.
        They usually join the client's next turn. Where none follows, they need a turn of their own."""
        messages = self.api.answer([], reply.reply.pending or {}, bodies.calls(reply))
        return self.hidden_answers(messages, reply.state)

    def _reply(self, turn: NewTurn, match: Match, previous: StoredTurn | None) -> StoredTurn:
        """A turn of the model's that the proxy has no record of, or that the client edited."""
        edited = match.edited if turn.index == match.covered else None
        info = ReplyInfo(
            match.hashes.digests[turn.index],
            bodies.outline(self.api.calls(turn.messages)),
            self.api.signed(turn.messages),
            operations=edited.reply.operations if edited else None,
        )
        prefix_hash, state = match.hashes.of_turn(turn.index), previous.state if previous else b""
        return StoredTurn(prefix_hash, turn.role, turn.body, self.policy, turn.mentions, info, state)

    def _message(
        self, turn: NewTurn, match: Match, previous: StoredTurn | None, ending: Ending, note: Note
    ) -> StoredTurn:
        """A turn of the user's, a tool's or the system's."""
        messages, body, mentions = turn.messages, turn.body, turn.mentions
        state, pending = (previous.state, previous.reply.pending) if previous else (b"", None)
        # Add the proxy's own answers to the client's results, all in the order of the calls.
        if previous and (pending or len(previous.reply.calls) > 1):
            body = bodies.encode(messages := self.api.answer(messages, pending or {}, bodies.calls(previous)))
        if last := turn.index == ending.index:
            if note.text and state != ending.state:  # otherwise an earlier note still holds
                self.api.append(messages, note.text)
                body, mentions = bodies.encode(messages), mentions | note.mentions
            state = ending.state
        if pending or mentions.handles:
            mentions = replace(mentions, tokens=bodies.tokens_in(body, self.prefixes))
        prefix_hash = match.hashes.of_turn(turn.index)
        return StoredTurn(
            prefix_hash,
            turn.role,
            body,
            self.policy,
            mentions,
            state=state,
            readable=ending.readable,
            last=last,
        )


def _cause_of_rewrite(reply: NewTurn, match: Match, previous: StoredTurn | None) -> str:
    """Why the provider had something else in this reply's place, if it did."""
    if (
        match.edited
        and reply.index == match.covered
        and match.edited.parent != (previous.id if previous else b"")
    ):
        return "the client edited a reply that followed hidden turns"
    return "a value in reasoning that the proxy has no record of" if reply.unsigned else ""


def link(history: History, origin: Origin) -> tuple[History, list[StoredTurn]]:
    """Give an id to each turn that has none, and a new one to each turn after it, since a turn names
    its parent. Also returns those turns, which are yet to be stored."""
    turns, unstored = [*history.turns], []
    parent = history.kept[-1].id if history.kept else b""
    for index, turn in enumerate(turns):
        if not turn.id or turn.parent != parent:
            tick()
            turns[index] = turn = linked(turn, parent, origin)
            unstored.append(turn)
        parent = turn.id
    return history.with_turns(turns), unstored


def linked(turn: StoredTurn, parent: bytes, origin: Origin) -> StoredTurn:
    return replace(turn, id=new_id(turn.prefix_hash), parent=parent, origin=origin)
