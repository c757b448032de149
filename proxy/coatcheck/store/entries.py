"""Audit entries. They hold tokens, kinds and places, and never a value."""

import os

import msgspec

from coatcheck.store import clock


class Part(msgspec.Struct, kw_only=True, omit_defaults=True):
    pass


class Entry(Part, kw_only=True, tag_field="event"):
    id: str  # shared by all the entries of one exchange
    time: int = msgspec.field(default_factory=clock.now)
    client: str = ""


class Folded(Part):
    handle: str
    place: str
    tokens: int  # estimated, of the original
    kept: int


class Cache(Part):
    """How much of the conversation's previous request this one starts with, in bytes."""

    reused: int = 0
    previous: int = 0
    place: str = ""  # of a break
    cause: str = ""
    pattern: str = ""  # for `prefix.volatile`, if one would mend the break


class Sent(Entry, kw_only=True, tag="request"):
    """One round on its way to the provider."""

    round: int = 0
    conversation: str = ""
    route: str
    model: str = ""
    provider: str
    policy: str
    monitor: bool = False  # the client's own body was sent, and this entry says what would have been
    no_allow: bool = False  # the policy ignores `coatcheck allow`
    sha256: str
    bytes: int
    original_bytes: int = 0
    follows: tuple[str, int] | None = None  # the id and round of a request whose dialogue this one resends
    tokens: list[str] = []  # in the dialogue, beyond those of the request it follows
    head_tokens: list[str] = []  # in tools, system prompt and parameters
    masked: dict[str, list[str]] = {}  # place: tokens issued for new text, also inside handles
    redacted: dict[str, list[str]] = {}  # place: kinds
    clear: dict[str, list[str]] = {}  # place: tokens of the values that policy let leave
    withheld: dict[str, list[str]] = {}  # place: media replaced by a note
    uninspected: dict[str, list[str]] = {}  # place: media that policy let leave unread
    folded: list[Folded] = []
    spared: int = 0  # estimated tokens behind the handles of this request and those it follows
    moved: int = 0  # volatile lines
    rewritten: str = ""  # why items that were already sent changed
    cache: Cache | None = None
    users: tuple[str, ...] = ()  # a keyed digest of each id that it gives for its end user
    owner: str = ""  # in hex, if it is that end user's alone


class Restore(Part):
    token: str
    tool: str  # empty for prose
    argument: str = ""
    call: str = ""
    part: str = ""  # the selector, if it got only that of the value


class Denial(Part):
    code: str
    tool: str = ""
    tokens: list[str] = []


class Restored(Entry, kw_only=True, tag="restore"):
    """Values about to reach the client in streamed text."""

    restored: list[Restore]


class Ended(Entry, kw_only=True, tag="reply"):
    """How an exchange ended."""

    route: str
    model: str = ""
    outcome: str  # ok, refused, upstream_error, failed or abandoned
    status: int = 200
    code: str = ""
    message: str = ""
    rounds: int = 0
    slices: int = 0
    prompt_tokens: int = 0  # all rounds, as the provider counts them
    cached_tokens: int = 0
    written_tokens: int = 0
    output_tokens: int = 0
    hidden_tokens: int = 0  # the part of `prompt_tokens` that rounds after the first took
    spared_tokens: int = 0  # estimated: how much shorter the first round was than the client's request
    restored: list[Restore] = []
    denied: list[Denial] = []
    monitor: bool = False  # so nothing in `denied` was stopped
    ms: int = 0
    kept_as: str = ""  # the provider's id for the file or conversation that it filled


class Operated(Entry, kw_only=True, tag="operator"):
    """Something that a person did to the store, or read from it."""

    action: str
    actor: str = ""
    tokens: list[str] = []
    detail: str = ""
    heads: dict[str, tuple[int, str]] = {}  # chain: the seq and hash that it had reached
    exchanges: list[str] = []  # those that an erasure took whole
    user: str = ""  # whose they were, as in `Sent.users`


AnyEntry = Sent | Restored | Ended | Operated
decode = msgspec.json.Decoder(AnyEntry).decode


def named(entry: AnyEntry) -> list[str]:
    """Every token and handle that an entry names, with repeats."""
    if isinstance(entry, Sent):
        placed = (
            token for table in (entry.masked, entry.clear) for found in table.values() for token in found
        )
        return [*entry.tokens, *entry.head_tokens, *placed]
    if isinstance(entry, Operated):
        return entry.tokens
    denied = entry.denied if isinstance(entry, Ended) else []
    return [*(each.token for each in entry.restored), *(token for each in denied for token in each.tokens)]


def new_id() -> str:
    """Ids sort by time."""
    return f"{clock.now():011x}{os.urandom(5).hex()}"
