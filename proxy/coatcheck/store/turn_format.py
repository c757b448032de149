"""A stored turn as bytes: one flat MessagePack array, whose positions are part of the store's format."""

import msgspec

from coatcheck.store.turn import Claim, Mentions, Origin, ReplyInfo, StoredTurn

_NO_MENTIONS, _NO_REPLY = Mentions(), ReplyInfo()


class Start(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """The first fields, which are enough for a scan of every turn."""

    prefix_hash: bytes
    body: bytes
    role: str
    policy: str
    id: bytes = b""
    parent: bytes = b""
    unused: int = 0
    conversation: str = ""
    head: tuple[bytes, ...] = ()


class _Row(Start, array_like=True, omit_defaults=True, gc=False):
    """Add new fields at the end, each with a default."""

    notice: bool = False
    slices: bool = False
    digest: bytes = b""
    state: bytes = b""
    readable: bool = True
    tokens: tuple[str, ...] = ()
    arrived: tuple[str, ...] = ()
    typed: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    calls: tuple[tuple[str, str, str, bool], ...] = ()
    hidden: bool = False
    signed: bool = False
    delivered: dict[str, bytes] | None = None
    restored: tuple[str, ...] = ()
    pending: dict[str, str] | None = None
    operations: dict[str, list[Claim]] | None = None
    resumes: str = ""
    last: bool = False
    inline: bool = False
    keeps_json: bool = False
    wording: str = ""
    packs: tuple[str, ...] = ()
    read: tuple[tuple[str, str], ...] = ()


_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Row).decode
decode_start = msgspec.msgpack.Decoder(Start).decode


def encode(t: StoredTurn) -> bytes:
    m, o, r = t.mentions, t.origin, t.reply
    row = _Row(
        t.prefix_hash, t.body, t.role, t.policy, t.id, t.parent, 0,
        o.conversation, o.head, o.notice, o.slices, r.digest, t.state, t.readable,
        m.tokens, m.arrived, m.typed, m.known, m.handles, r.calls, t.hidden,
        r.signed, r.delivered, r.restored, r.pending, r.operations, r.resumes, t.last,
        o.inline, o.keeps_json, o.wording, m.packs, m.read,
    )  # fmt: skip
    return _encode(row)


def decode(data: bytes) -> StoredTurn:
    r = _decode(data)
    mentions = Mentions(r.tokens, r.arrived, r.typed, r.known, r.handles, r.packs, r.read)
    reply = ReplyInfo(
        r.digest, r.calls, r.signed, r.delivered, r.restored, r.pending, r.operations, r.resumes
    )
    return StoredTurn(
        r.prefix_hash,
        r.role,
        r.body,
        r.policy,
        _NO_MENTIONS if mentions == _NO_MENTIONS else mentions,  # shared, as thousands of turns are cached
        _NO_REPLY if reply == _NO_REPLY else reply,
        r.state,
        r.readable,
        r.last,
        r.hidden,
        Origin(r.conversation, r.head, r.notice, r.slices, r.inline, r.keeps_json, r.wording),
        r.id,
        r.parent,
    )
