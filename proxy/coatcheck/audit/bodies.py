"""The scan of everything encrypted for a value that stands there as it is."""

from collections import defaultdict
from dataclasses import dataclass, field

from coatcheck import tokens
from coatcheck.audit.scans import Meter, pages
from coatcheck.audit.wanted import Recogniser, Wanted
from coatcheck.store.chain import open_manifest
from coatcheck.store.entries import Sent
from coatcheck.store.record import Manifest, Record
from coatcheck.store.store import Store

TABLES = ("vault", "items", "audit")


@dataclass(slots=True)
class Holders:
    """The rows that hold the value."""

    values: dict[tuple[str, bytes], str] = field(default_factory=dict)  # ticket and owner: token
    originals: list[tuple[str, bytes]] = field(default_factory=list)  # handle and owner
    items: list[bytes] = field(default_factory=list)
    requests: list[tuple[str, int]] = field(default_factory=list)  # chain and seq
    replies: list[Record] = field(default_factory=list)  # those of the items that gave the client calls
    gone: int = 0  # requests whose bodies cannot be searched


async def scan(store: Store, recogniser: Recogniser, meter: Meter) -> Holders:
    holders, wanted = Holders(), recogniser.wanted
    await _vault(store, recogniser, holders, meter)
    distances = await _items(store, wanted, holders, meter)
    items = set(holders.items)
    async for rows in pages(store, "audit", "chain, seq", "id, event, manifest"):
        for chain, seq, entry_id, event, sealed in rows:
            if sealed is None:
                holders.gone += event == "request"
                continue
            manifest = open_manifest(store.keys, entry_id, sealed)
            if manifest.template == [b""]:  # monitor mode keeps nothing of a request that it would refuse
                (logged,) = await store.audit.select("WHERE chain = ? AND seq = ?", chain, seq)
                holders.gone += isinstance(logged.entry, Sent) and bool(logged.entry.original_bytes)
            if (
                distances.get(manifest.tail, manifest.length) < manifest.length
                or not items.isdisjoint(manifest.head)
                or wanted.stands_in(_literal(manifest))
            ):
                holders.requests.append((chain, seq))
        meter.add(len(rows))
    return holders


def _literal(manifest: Manifest) -> str:
    return b"".join(part for part in manifest.template if isinstance(part, bytes)).decode()


async def _vault(store: Store, recogniser: Recogniser, holders: Holders, meter: Meter) -> None:
    wanted = recogniser.wanted
    async for rows in pages(store, "vault", "ticket, owner", "body"):
        for ticket, owner, body in rows:
            if not body:
                continue
            if ticket.startswith(tokens.HANDLE_PREFIX + "-"):
                if wanted.stands_in(store.vault.open_original(owner, ticket, body)[0]):
                    holders.originals.append((ticket, owner))
                continue
            value = store.vault.open(owner, ticket, body)
            if recogniser.among([value.token]) or wanted.stands_in(value.source):
                holders.values[ticket, owner] = value.token
        meter.add(len(rows))


async def _items(store: Store, wanted: Wanted, holders: Holders, meter: Meter) -> dict[bytes, int]:
    """Returns how far back, from each item that has one, the nearest item with the value is."""
    children: dict[bytes, list[bytes]] = defaultdict(list)
    async for rows in pages(store, "items", "id", "parent, body"):
        for item_id, parent, body in rows:
            children[parent].append(item_id)
            record = store.items.unpack(item_id, body)
            if any(map(wanted.stands_in, (record.body.decode(), *(record.pending or {}).values()))):
                holders.items.append(item_id)
                if record.calls and record.leaves is not None:
                    holders.replies.append(record)
        meter.add(len(rows))
    distances = dict.fromkeys(holders.items, 0)
    queue = list(holders.items)
    for item_id in queue:
        for child in children.get(item_id, ()):
            if child not in distances:
                distances[child] = distances[item_id] + 1
                queue.append(child)
    return distances
