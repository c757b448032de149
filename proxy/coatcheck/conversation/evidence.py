"""What the gate and the slice tool need to know about a conversation."""

from functools import cached_property

from coatcheck import tokens
from coatcheck.conversation.conversation import Conversation
from coatcheck.inbound.gate import Context, wanted
from coatcheck.outbound import edits
from coatcheck.outbound.handles import result_prefix
from coatcheck.outbound.mask import Place
from coatcheck.store.record import Record
from coatcheck.tokens import Value
from coatcheck.wire.call import Call
from coatcheck.wire.model import Messages, text_of
from coatcheck.wire.walk import TEXT


class Evidence:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._scope = conversation.scope
        self._intake = conversation.intake
        self.resolve = self._intake.resolve
        self._values: dict[str, Value] = {}

    @cached_property
    def arrived(self) -> set[str]:
        return {token for record in self._conversation.everything for token in record.arrived}

    @cached_property
    def _typed(self) -> set[str]:
        return {ticket for record in self._conversation.everything for ticket in record.typed}

    @cached_property
    def issued(self) -> set[str]:
        """The model may have made up the tokens in its own turns, and our answers repeat them."""
        records = (r for r in self._conversation.everything if r.role != "assistant" and not r.hidden)
        seen = (
            token
            for record in records
            for token in record.tokens
            if tokens.kind(token) != tokens.HANDLE_PREFIX
        )
        return self.arrived | {token for token in seen if tokens.ticket(token) not in self._typed}

    async def context(self, call: Call) -> Context:
        tickets = wanted(call)
        values = await self.resolve(tickets)
        self._values |= values
        schemas = (
            self._intake.schemas | {"response": self._conversation.request.structured}
            if call.structured
            else self._intake.schemas
        )
        return Context(
            values=values,
            issued=self.issued,
            typed=self._typed,
            foreign=await self._scope.store.vault.issued(tickets - values.keys()),
            arrived=self.arrived,
            trusted=self._trusted,
            supplier=self._supplier,
            schema=schemas.get,
        )

    def _turns(self) -> list[tuple[Record, Messages]]:
        """The client's own messages. For history that it only names, ours stand in."""
        past = [(record, edits.decode(record)) for record in self._intake.past if not record.hidden]
        return past + [(record, turn.messages) for turn, record, _ in self._intake.sources()]

    def _trusted(self) -> str:
        api, policy = self._conversation.api, self._scope.policy
        texts = (
            piece.value
            for record, messages in self._turns()
            if record.role in ("system", "user")
            for slot in api.texts(messages)
            for piece in slot.pieces()
        )
        return self._unmasked("\n".join(text for text in texts if not result_prefix(policy, text)))

    def _supplier(self, value: Value) -> str:
        api, policy = self._conversation.api, self._scope.policy
        texts = []
        for record, messages in self._turns():
            if record.role == "user" and value.token in record.arrived:
                texts += [slot.text for slot in api.results(messages)]
                texts += [text] if result_prefix(policy, text := text_of(api.texts(messages))) else []
        return "\n".join(text for text in map(self._unmasked, texts) if value.source in text)

    def _unmasked(self, text: str) -> str:
        for value in sorted(self._values.values(), key=lambda value: -len(value.token)):
            text = text.replace(value.token, value.source)
        return text

    async def original(self, handle: str) -> str | None:
        """A handle's text, masked by today's policy and with the values known today."""
        scope, intake = self._scope, self._intake
        if stored := await scope.store.vault.original(scope.owner, handle):
            text, policy = stored
            scope.writes.append(scope.store.vault.touch(scope.owner, [handle]))
            if policy != scope.policy.fingerprint:
                place = Place("a stored result", sealing=False)
                return str((await scope.compute(len(text), lambda: scope.masker.mask(text, TEXT, place)))[0])
            return await scope.compute(len(text), lambda: scope.masker.mask_known(text))
        for turn, record, place in intake.sources():
            if handle in record.handles:
                messages, _ = scope.masker.mask(turn.messages, self._conversation.api.rule(turn.field), place)
                intake.folder.fold(messages, (), place.name, True, 1)
        return intake.folder.originals.get(handle)

    def handles(self) -> list[str]:
        return [handle for record in self._conversation.everything for handle in record.handles]
