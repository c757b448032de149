"""The audit chain. Each process writes a chain of its own, so replicas share no lock."""

import time
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec

from coatcheck.store import entries
from coatcheck.store.database import Row, Write
from coatcheck.store.entries import Entry, Sent
from coatcheck.store.keys import Keys
from coatcheck.store.manifest import Manifest

CHECKPOINT_SECONDS = 1.0
_decode_manifest = msgspec.msgpack.Decoder(Manifest).decode
_APPEND = "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
_CHECKPOINT = """INSERT INTO checkpoints VALUES (?, ?, ?, ?) ON CONFLICT (chain)
    DO UPDATE SET seq = excluded.seq, hash = excluded.hash, signature = excluded.signature"""


def link(previous: bytes, chain: str, seq: int, entry: str) -> bytes:
    hasher = sha256(previous + f"{chain} {seq} ".encode())
    hasher.update(entry.encode())  # which may be huge
    return hasher.digest()


def statement(chain: str, seq: int, head: str) -> bytes:
    """What a checkpoint signs."""
    return f"coatcheck checkpoint {chain} {seq} {head}".encode()


def columns(entry: Entry) -> Row:
    """What a row repeats from its entry, for queries: id, conversation, time and event."""
    conversation = entry.conversation or None if isinstance(entry, Sent) else None
    return entry.id, conversation, entry.time, entry.__struct_config__.tag


def open_manifest(keys: Keys, entry_id: str, sealed: bytes) -> Manifest:
    return _decode_manifest(keys.decrypt(sealed, entry_id.encode()))


class Position(NamedTuple):
    seq: int = 0
    head: bytes = b""
    signed: int = 0  # the seq of the last checkpoint
    signed_at: float = -CHECKPOINT_SECONDS


class Chain:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._name = entries.new_id()
        self.position = Position()

    @property
    def unsigned(self) -> bool:
        return self.position.seq > self.position.signed

    def append(self, additions: Sequence[tuple[Entry, Manifest | None]], sign: bool) -> list[Write]:
        name, rows = self._name, []
        seq, head, signed, signed_at = self.position
        for entry, manifest in additions:
            text = msgspec.json.encode(entry).decode()
            seq += 1
            head = link(head, name, seq, text)
            sealed = manifest and self._keys.encrypt(msgspec.msgpack.encode(manifest), entry.id.encode())
            rows.append((name, seq, *columns(entry), text, head, sealed))
        writes: list[Write] = [(_APPEND, rows)]
        if seq > signed and (sign or time.monotonic() - signed_at >= CHECKPOINT_SECONDS):
            signed, signed_at = seq, time.monotonic()
            signature = self._keys.signer.sign(statement(name, seq, head.hex()))
            writes.append((_CHECKPOINT, [(name, seq, head, signature)]))
        self.position = Position(seq, head, signed, signed_at)
        return writes
