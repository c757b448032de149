"""What of a person's can be erased without harm to anyone else, and what remains."""

from collections import Counter
from dataclasses import replace

from coatcheck import tokens
from coatcheck.audit import mentions
from coatcheck.audit.bodies import Holders
from coatcheck.audit.erasure import ERASED, Erasure
from coatcheck.audit.people.part import Part, mentioned
from coatcheck.audit.people.selection import Selection, vault_name
from coatcheck.store import entries
from coatcheck.store.entries import Sent
from coatcheck.store.ledger import Operation
from coatcheck.store.store import Store

_MOST_LISTED = 10


async def plan(store: Store, chosen: Selection) -> Erasure:
    own = [part for part in chosen.parts if part.own]
    turns = {turn.id for part in chosen.parts for turn in part.turns} | set(chosen.holders.turns)
    requests = {r.position: r for part in chosen.parts for r in part.requests}
    exchanges = {request.id for part in own for request in part.requests}
    in_use = set()
    for others in chosen.index.requests.values():
        for request in others:
            if request.tail in turns:  # a request to count tokens, which names no conversation
                requests[request.position] = request
                exchanges |= {request.id} if request.conversation == request.id else set()
            elif request.position not in requests:
                in_use.add(request.head)
    turns |= await _unused_heads(store, chosen, own, in_use)

    theirs = {vault_name(token): token for part in own for token in part.tokens()}
    needed = await _needed_elsewhere(store, chosen, set(theirs), exchanges)
    holders = Holders(dict(chosen.holders.values), [], sorted(turns))
    holders.requests = [position for position, request in requests.items() if request.stored]
    rows, kept = set(chosen.holders.originals), set()
    for owner, names in chosen.held.items():
        for name in names if owner in chosen.owners else theirs.keys() & names:
            if owner in chosen.owners or name not in needed:
                rows.add((name, owner))
            elif (name, owner) not in holders.values and (name, owner) not in rows:
                kept.add(theirs[name])
    for name, owner in sorted(rows):
        if name.startswith(tokens.HANDLE_PREFIX + "-"):
            holders.originals.append((name, owner))
        else:
            holders.values.setdefault((name, owner), theirs.get(name, ""))
    operations = await _operations(store, chosen, exchanges)
    return Erasure(
        holders,
        operations,
        by=chosen.by,
        client=chosen.client,
        user=chosen.user,
        exchanges=sorted(exchanges),
        conversations=[p.conversation for p in own if p.turns or any(r.stored for r in p.requests)],
        remains=_remains(chosen, kept, operations),
    )


async def _unused_heads(
    store: Store, chosen: Selection, own: list[Part], in_use: set[tuple[bytes, ...]]
) -> set[bytes]:
    """An owner's conversations share their tools and system prompt, which go with the last of them."""
    ours = Counter(turn.origin.head for part in own for turn in (*part.opening, *part.turns))
    heads = set[bytes]().union(*ours, *(request.head for part in own for request in part.requests))
    return {turn.id for turn in await store.turns.many(heads.difference(*in_use, *chosen.index.heads - ours))}


async def _needed_elsewhere(
    store: Store, chosen: Selection, names: set[str], exchanges: set[str]
) -> set[str]:
    """Entries outlive erasure, so those of exchanges that were erased earlier do not count."""
    gone = exchanges.union(*(each.exchanges for each in chosen.index.erasures))
    named = mentioned(turn for part in chosen.parts for turn in part.opening)
    for entry in await mentions.naming(store, names):
        if isinstance(entry, Sent) and entry.id not in gone:
            named.update(entries.named(entry))
    return set(map(vault_name, named))


async def _operations(store: Store, chosen: Selection, exchanges: set[str]) -> list[Operation]:
    """As they will be afterwards."""

    def holds(text: str) -> bool:
        return bool(chosen.value and chosen.value.in_text(text))

    erased = []
    for old in await store.ledger.current():
        theirs = old.request in exchanges or old.owner in chosen.owners
        new = replace(
            old,
            arguments=ERASED if theirs or holds(old.arguments) else old.arguments,
            result=ERASED if old.result and (theirs or holds(old.result)) else old.result,
        )
        erased += [new] * (new != old)
    return erased


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _remains(chosen: Selection, kept: set[str], operations: list[Operation]) -> list[str]:
    said = []
    if kept:
        said.append(f"{len(kept):,} value(s) that other conversations still need: {_listed(sorted(kept))}.")
    if shared := [part.conversation for part in chosen.parts if not part.own]:
        said.append(
            f"The rest of {len(shared):,} conversation(s) that seem to be about other people too: "
            f"{_listed(shared)}. If one is this person's own, erase it with --conversation."
        )
    if opened := [part.conversation for part in chosen.parts if part.opening]:
        said.append(
            f"The first turns and the other branches of {_listed(opened)}. Those may be "
            "other people's, who began with the same words. --conversation erases them all."
        )
    if operations:
        said.append(f"{len(operations):,} operation(s) in the ledger, with no text, so that none runs twice.")
    sent = [entry for part in chosen.parts for entry in part.entries if isinstance(entry, Sent)]
    if sent:
        said.append("The audit entries, which prove what left. They hold tokens and times, and no value.")
    for provider, count in sorted(Counter(entry.provider for entry in sent).items()):
        said.append(
            f"Copies at {provider}, which got {count:,} request(s), with all that was not masked. "
            "Ask the provider to erase them."
        )
    if ids := sorted({turn.reply.resumes for part in chosen.parts for turn in part.turns} - {""}):
        said.append(f"Replies that the provider was asked to keep. Delete them there: {', '.join(ids)}.")
    return said + chosen.notes
