"""Answer a call to the slice tool that names tokens."""

from coatcheck import tokens
from coatcheck.formats.attachments import is_attachment
from coatcheck.gate.facts import Facts, Passage
from coatcheck.history import bodies
from coatcheck.pipeline import packs
from coatcheck.pipeline.evidence import Evidence
from coatcheck.scheduler import LONG
from coatcheck.wire.model import text_of

_MOST_TOKENS = 100


async def answer_facts(evidence: Evidence, asked: list[str]) -> str:
    """Only a token that the model was given has facts. Any other gets the same words, whoever owns it."""
    allowed = evidence.arrived if evidence.session.policy.restore.scope == "conversation" else evidence.issued
    wanted = allowed.intersection(asked[:_MOST_TOKENS])
    kinds = set(map(tokens.kind, wanted))
    kinds |= {"person"} if "email" in kinds else set()
    values = await evidence.resolve({tokens.ticket(t) for t in allowed if tokens.kind(t) in kinds})
    session, packed = evidence.session, packs.named_by(evidence.conversation.everything)
    values |= await session.store.vault.packed(session.owner, packed)
    facts = Facts(await _passages(evidence), values)

    def line(token: str) -> str:
        value = values.get(tokens.ticket(token)) if token in wanted else None
        return facts.about(value) if value else f"{token}: no such token in this conversation"

    lines = await evidence.session.work.compute(LONG, lambda: list(map(line, asked[:_MOST_TOKENS])))
    more = [f"[Ask for at most {_MOST_TOKENS} tokens at once.]"] if asked[_MOST_TOKENS:] else []
    return "\n".join(lines + more)


async def _passages(evidence: Evidence) -> list[Passage]:
    """The conversation as the provider has it, with the text behind each handle."""
    api, session, passages = evidence.conversation.api, evidence.session, []
    for turn in evidence.conversation.everything:
        if not turn.body or turn.role == "tools" or (turn.hidden and turn.role != "assistant"):
            continue
        messages = bodies.decode(turn)
        if turn.role == "assistant":
            written = [text_of(api.texts(messages)), *(call.arguments for call in api.calls(messages))]
            passages.append(Passage("\n".join(written), "model"))
            continue
        typed, relayed = evidence.split_at_result(messages)
        files = (p.value for slot in api.texts(messages) for p in slot.pieces() if is_attachment(p.value))
        results = [relayed, *files, *(slot.text for slot in api.results(messages))]
        for handle in turn.mentions.handles:
            if stored := await session.store.vault.original(session.owner, handle):
                results.append(session.masker.mask_known(stored.text))
        passages += Passage("\n".join(results), "tool"), Passage(typed, "user")
    return passages
