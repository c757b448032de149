"""A stored turn: one turn of a conversation, as the provider saw it. `history` explains how they chain."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec

HASH_SIZE = 16


class Claim(NamedTuple):
    """An entry in the run ledger."""

    operation: str
    request: str  # the audit id of the exchange that made it


class Mentions(msgspec.Struct, frozen=True, gc=False):
    """The tokens and handles that a turn has to do with."""

    tokens: tuple[str, ...] = ()  # all that its body holds, handles too
    arrived: tuple[str, ...] = ()  # tokens that masking put in, as the client's copy held their values
    typed: tuple[str, ...] = ()  # tickets of tokens in the client's copy that the vault does not know
    known: tuple[str, ...] = ()  # tickets of the values to look for in later text
    handles: tuple[str, ...] = ()  # those that its results were folded into
    # The pack of its values, if they are many. Those are in `arrived` unless a handle hides them, and
    # are known without being in `known`.
    packs: tuple[str, ...] = ()
    read: tuple[tuple[str, str], ...] = ()  # a pack, and a token of it that the model has read in a slice

    def __or__(self, other: "Mentions") -> "Mentions":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Mentions(*[tuple(dict.fromkeys((*ours, *theirs))) for ours, theirs in pairs])


class Origin(msgspec.Struct, frozen=True, gc=False):
    """The request that first sent a turn. The next request must start in the same way."""

    conversation: str = ""
    head: tuple[bytes, ...] = ()  # the ids of its tools and system prompt
    notice: bool = False
    slices: bool = False  # it declared the slice tool
    inline: bool = False  # its notice stood in the first user message, as it had no system prompt
    keeps_json: bool = False  # a turn of it asked for JSON replies until further notice
    wording: str = ""  # names the text of the notice and the slice tool


class ReplyInfo(msgspec.Struct, frozen=True, gc=False):
    """What is kept of a turn of the model's, beside its body."""

    digest: bytes = b""  # of the copy that the client sent back
    calls: tuple[tuple[str, str, str, bool], ...] = ()  # in order: id, tool, form, and whether code made it
    signed: bool = False  # the client holds its signed reasoning
    delivered: dict[str, bytes] | None = None  # digests of its text and arguments, as the client got them
    restored: tuple[str, ...] = ()  # tokens whose values went into it
    pending: dict[str, str] | None = None  # by call id: the proxy's answers to calls that the client lacks
    operations: dict[str, list[Claim]] | None = None  # by call id; a script can hold several
    resumes: str = ""  # the provider's id for the history that ends here


class StoredTurn(msgspec.Struct, frozen=True, gc=False):
    """Several can share a `prefix_hash` (a retry, a stricter policy), so each names its exact `parent`.

    A hidden turn with no body and no parent is not part of any conversation. The pipeline uses those
    to keep small facts under a hash, with a turn's retention: see `receipts`, `refusals`, `hidden_ids`.
    """

    prefix_hash: bytes  # a keyed hash of the client's conversation, up to and with this turn
    role: str
    body: bytes  # the messages, as JSON without the brackets around them
    policy: str = ""  # the fingerprint of the policy that masked it
    mentions: Mentions = Mentions()
    reply: ReplyInfo = ReplyInfo()
    state: bytes = b""  # a digest of the volatile lines in force after it
    readable: bool = True  # the model could have read a handle in it
    last: bool = False  # a request ended with it
    hidden: bool = False  # the client has no copy of it
    origin: Origin = Origin()
    id: bytes = b""  # empty until it is about to be stored
    parent: bytes = b""


def arrivals(turns: Sequence[StoredTurn]) -> Callable[[StoredTurn], tuple[str, ...]]:
    """For any of a conversation's turns: the tokens that arrived in it, as far as the model has seen them."""
    read = [pair for turn in turns if turn.mentions.read for pair in turn.mentions.read]

    def arrived(turn: StoredTurn) -> tuple[str, ...]:
        own, packs = turn.mentions.arrived, turn.mentions.packs
        return tuple({*own, *(token for pack, token in read if pack in packs)}) if packs else own

    return arrived


def size_of(turns: Iterable[StoredTurn]) -> int:
    return sum([len(turn.body) for turn in turns])


def new_id(prefix_hash: bytes) -> bytes:
    """Ids sort by their prefix hash, and then by age."""
    return prefix_hash + time.time_ns().to_bytes(8) + os.urandom(2)


def time_of(turn_id: bytes) -> int:
    """When a turn was stored, in milliseconds."""
    return int.from_bytes(turn_id[HASH_SIZE : HASH_SIZE + 8]) // 1_000_000
