"""Values that policy restores in the model's prose."""

from coatcheck import tokens
from coatcheck.detect.rules.providers import issuer
from coatcheck.gate.prose import Links, Prose
from coatcheck.masking.findings import becomes_known
from coatcheck.pipeline import packs
from coatcheck.pipeline.evidence import Evidence
from coatcheck.pipeline.session import Session
from coatcheck.store.database import Write
from coatcheck.store.entries import Restore
from coatcheck.tokens import Value


class ProseValues:
    """Which values have gone into the text of one reply."""

    def __init__(self, prose: Prose | None) -> None:
        self.prose = prose
        self.restored: dict[str, Value] = {}  # by token

    def take(self) -> list[Restore]:
        """Those that have done so for the first time since the last call."""
        if not (self.prose and self.prose.restored):
            return []
        new = {value.token: value for value in self.prose.restored if value.token not in self.restored}
        self.prose.restored.clear()
        self.restored |= new
        return [Restore(token=tokens.whole(token), part=token.partition(".")[2], tool="") for token in new]

    async def renew(self, evidence: Evidence) -> None:
        """After a hidden turn, in which the model may have read tokens out of a pack."""
        if self.prose and evidence.session.masker.packs.read:
            values, links = await _values(evidence)
            self.prose.use(values, evidence.stood, links)

    def keep_known(self, session: Session) -> Write:
        """A client keeps prose, in a summary or a file of notes, and may send it back at any time."""
        known = [
            tokens.ticket(tokens.whole(token))
            for token, value in self.restored.items()
            if becomes_known(value)
        ]
        return session.store.vault.note_restored(session.owner, known, lasting=True)


async def load_prose_values(evidence: Evidence) -> ProseValues:
    """Streamed text cannot wait for the vault, so every value that it may need is fetched first."""
    policy = evidence.session.policy
    if policy.restore.text or policy.restore.links:
        values, links = await _values(evidence)
        if values or links or packs.named_by(evidence.conversation.everything):
            hints = any(kind.hint for kind in policy.kinds.values())
            return ProseValues(Prose(values, hints=hints, stood=evidence.stood, links=links))
    return ProseValues(None)


async def _values(evidence: Evidence) -> tuple[dict[str, Value], Links | None]:
    """Those for any place in the text, and those for links. A vendor's key in a link is for no reader."""
    restore, action = evidence.session.policy.restore, evidence.session.inspector.action
    kinds = {kind for kind in (*restore.text, *restore.links) if action(kind) == "token"}
    allowed = evidence.arrived if restore.scope == "conversation" else evidence.issued
    found = (await evidence.resolve({tokens.ticket(t) for t in allowed if tokens.kind(t) in kinds})).items()
    linked = {
        t: v for t, v in found if v.kind in restore.links and not (v.kind == "secret" and issuer(v.text))
    }
    links = Links(linked, evidence.first_text) if linked else None
    return {ticket: value for ticket, value in found if value.kind in restore.text}, links
