"""`forget` and `reveal`: the two things that an operator can do to one value."""

from dataclasses import dataclass, field, replace

from coatcheck import tokens
from coatcheck.audit import bodies, operators, terms
from coatcheck.audit.scans import Meter, Progress
from coatcheck.errors import CoatcheckError
from coatcheck.store.ledger import Operation
from coatcheck.store.store import Store

ERASED = "[erased]"
NAMES = {  # of what `counts` counts
    "conversations": "conversations",
    "values": "vault values (each owner and spelling counts)",
    "handles": "originals of handles",
    "turns": "stored turns",
    "requests": "bodies of requests",
    "operations": "texts of ledger operations",
}
_LONGEST_LABEL = 3  # in words


@dataclass(frozen=True, slots=True)
class Erasure:
    """All that holds a value, or is one person's. Nothing is erased until `carry_out`."""

    holders: bodies.Holders
    operations: list[Operation]  # as they will be afterwards
    searched: list[str] = field(default_factory=list)  # the values in the input that this erases
    spared: list[str] = field(default_factory=list)  # other parts of the input, which the store holds too
    unsearched: int = 0  # requests with images or files
    by: str = ""  # how a person was named. The rest is for a person too.
    client: str = ""
    user: str = ""
    exchanges: list[str] = field(default_factory=list)  # those that are erased whole
    conversations: list[str] = field(default_factory=list)
    remains: list[str] = field(default_factory=list)  # what is not erased, and why

    def counts(self) -> dict[str, int]:
        return ({"conversations": len(self.conversations)} if self.by else {}) | {
            "values": len(self.holders.values),
            "handles": len(self.holders.originals),
            "turns": len(self.holders.turns),
            "requests": len(self.holders.requests),
            "operations": len(self.operations),
        }


def _meant(read: terms.Terms, part: terms.Term) -> bool:
    """Whether to erase it. That is final, so a part is erased only if the input is plainly a list."""
    if part is read.whole:
        return True
    if read.known or part.kind == terms.TEXT:
        return False
    return read.other_words <= (0 if part.kind == terms.KNOWN else _LONGEST_LABEL * len(read.parts))


async def plan(store: Store, typed: str, progress: Progress | None = None) -> Erasure:
    read, meter = await terms.read(store, typed), Meter(progress)
    if not read.whole:
        raise CoatcheckError("That is a token. Give the value itself: `coatcheck reveal TOKEN` prints it.")
    scan = await bodies.scan(store, [term.matcher for term in read.every], meter)
    holders, meant, spared = bodies.Holders(), [], []
    for term, own in zip(read.every, scan.holders, strict=True):
        if _meant(read, term):
            meant.append(term)
            holders.add(own)
    for term, own in zip(read.every, scan.holders, strict=True):
        if not holders.covers(own):
            spared.append(str(term))
    text_matcher = [term.matcher.text_matcher for term in meant if term.matcher.text_matcher]
    operations = []
    for operation in await store.ledger.current():
        texts = {"arguments": operation.arguments, "result": operation.result or ""}
        if erased := {
            name: ERASED for name, text in texts.items() if any(w.stands_in(text) for w in text_matcher)
        }:
            operations.append(replace(operation, **erased))  # type: ignore[arg-type]
    return Erasure(holders, operations, list(map(str, meant)), spared, scan.uninspected)


async def carry_out(store: Store, erasure: Erasure, actor: str = "") -> None:
    """One transaction, with its audit entry. An operation stays in the ledger, or it could run twice."""
    holders = erasure.holders
    writes = [
        *await store.vault.remove_packed(holders.values),
        *store.vault.remove([*holders.values, *holders.originals]),
        store.allowed.remove_rows(holders.values),
        *store.turns.remove(holders.turns),
        store.audit.drop_manifests(holders.requests),
        store.ledger.rewrite(erasure.operations),
        store.ledger.remove_expired(),
        store.erasures.announce(),
    ]
    detail = ", ".join(f"{count} {name}" for name, count in erasure.counts().items())
    await operators.record(
        store,
        "forget",
        writes=writes,
        actor=actor,
        tokens=sorted(set(holders.values.values()) - {""}),
        detail=f"by {erasure.by}: {detail}" if erasure.by else detail,
        client=erasure.client,
        user=erasure.user if erasure.exchanges else "",
        exchanges=erasure.exchanges,
    )
    while writes := await store.vault.remove_packed(holders.values):
        await store.journal.change(*writes)
    await store.scrub()


async def reveal(store: Store, token: str) -> str:
    """The value behind a token, or a handle's masked text. The attempt is on record first."""
    token = token.strip().partition("[")[0]  # without a hint
    if not tokens.TOKEN.fullmatch(token):
        raise CoatcheckError("That is no token. One looks like k-3fqa2mx5d7bc.")
    is_handle = tokens.kind(token) == tokens.HANDLE_PREFIX
    ticket = token if is_handle else tokens.ticket(token)
    row = await store.vault.of_any_owner(ticket)
    owner, body = row or (b"", b"")
    text = None
    if body and is_handle:
        text = store.vault.open_original(owner, ticket, body).text
    elif not is_handle:
        text = next((value.text for value in (await store.vault.holding(token)).values()), None)
    named = [token] if row or text else []
    await operators.record(store, "reveal", tokens=named, detail="" if text else "not found")
    if text is not None:
        return text
    if row and not body:
        raise CoatcheckError("The value of that token has expired or was erased.")
    raise CoatcheckError(
        "The vault has no such token. Card codes and values that policy allows are never stored."
    )
