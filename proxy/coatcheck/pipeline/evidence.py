"""What the gate needs to know about a conversation. Each part is worked out when it is first asked for."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise, takewhile

from coatcheck import tokens
from coatcheck.formats.attachments import is_attachment
from coatcheck.formats.tight import ROWS_KEY
from coatcheck.gate import Context, suspects, wanted
from coatcheck.gate.text.blocks import Block, Splitter
from coatcheck.gate.text.calls import call_of
from coatcheck.gate.text.forms import Forms, asked_for, may_ask, split_relayed
from coatcheck.handles.fold import result_prefix
from coatcheck.history import bodies
from coatcheck.history.model import Conversation
from coatcheck.masking import parts
from coatcheck.masking.copies import ClientCopies
from coatcheck.pipeline import values
from coatcheck.pipeline.session import Session
from coatcheck.store.turn import StoredTurn, arrivals
from coatcheck.tokens import Value
from coatcheck.wire.call import Call
from coatcheck.wire.json import Json
from coatcheck.wire.model import Messages, text_of

_FILE_HEADING = re.compile(r"^(?:\+\+\+|==>|-{3,}|={3,}) \S.*", re.M)  # of a diff, `tail` or a loop's `echo`
# What coding agents add to a user's message: project notes, and files that changed.
_ADDED = re.compile(r"<(system-reminder|INSTRUCTIONS|environment_context)>.*?(?:</\1>|\Z)", re.S)


class Evidence:
    def __init__(self, session: Session, conversation: Conversation) -> None:
        self.session = session
        self.conversation = conversation

    @cached_property
    def copies(self) -> ClientCopies:
        api, request, history = self.conversation.api, self.conversation.request, self.conversation.history
        head = list(zip(request.head, self.conversation.head.turns, strict=True))
        return ClientCopies(api, head, request.turns, self.conversation.hashes.sizes, history)

    async def resolve(self, tickets: set[str]) -> dict[str, Value]:
        return await values.resolve(self.session, self.copies, tickets) if tickets else {}

    @cached_property
    def arrived(self) -> set[str]:
        """The tokens whose values the client has sent in this conversation, but for those in a pack
        that the model has not seen."""
        return set().union(*map(self._arrived_in, self._everything))

    @cached_property
    def _arrived_in(self) -> Callable[[StoredTurn], tuple[str, ...]]:
        return arrivals(self._everything)

    @cached_property
    def issued(self) -> set[str]:
        """The real tokens that the model has seen. It may have made up those in its own turns, and the
        proxy's answers repeat them."""
        seen = [t.mentions.tokens for t in self._everything if t.role != "assistant" and not t.hidden]
        return self.arrived | {
            token
            for token in set[str]().union(*seen) - self.arrived
            if tokens.kind(token) != tokens.HANDLE_PREFIX and tokens.ticket(token) not in self._typed
        }

    async def context(self, call: Call) -> Context:
        tickets = wanted(call)
        found = await self.resolve(tickets)
        missing = tickets - found.keys()
        texts: dict[str, str] = {}

        def unmasked(text: str) -> str:
            return texts.get(text) or texts.setdefault(text, _unmasked(text, found))

        def supplier(value: Value) -> str:
            value = found.get(tokens.ticket(tokens.whole(value.token)), value)
            results = map(unmasked, self._results.get(value.token, ()))
            return "\n".join(text for text in results if value.source in text)

        structured = self.conversation.request.structured
        return Context(
            values=found,
            issued=self.issued,
            typed=self._typed,
            sent=self._sent,
            foreign=await self.session.store.vault.issued(missing) if missing else set(),
            arrived=self._with_parts(self.arrived, found),
            trusted=lambda: unmasked(self._trusted),
            typed_by_user=lambda: list(map(unmasked, self._typed_by_user)),
            source=lambda value: self._source(value, supplier(value)),
            supplier=supplier,
            tightened=self._tightened,
            schema={"response": structured}.get if call.structured else self._schema,
        )

    def _sent(self, word: str) -> bool:
        return any(
            word.encode() in t.body for t in self._everything if t.role != "assistant" and not t.hidden
        )

    def _tightened(self) -> bool:
        """Whether the model has seen records as a table, in a form that the client's own data never had."""
        request = self.conversation.request
        seen = (turn.body for turn in self._everything if turn.role == "user")
        sent = (bodies.encode(turn.messages) for turn in (*request.head, *request.turns))
        return _holds_table(seen) and not _holds_table(sent)

    def _with_parts(self, arrived: set[str], found: dict[str, Value]) -> set[str]:
        """A part arrived with its value."""
        if self.session.policy.restore.scope != "conversation":
            return arrived
        return arrived | {
            v.token + s for v in found.values() if v.token in arrived for s in parts.selectors(v)
        }

    def stood(self, value: Value, tail: str) -> bool:
        """Whether the value arrived with `tail` after it."""
        return any(
            value.source + tail in text for text in (self._trusted, *self._results.get(value.token, ()))
        )

    def first_text(self, wanted: Sequence[Value], host: str) -> str:
        """The text of the turn in which a link's values all first arrived. A link in a later turn may be
        one that the model made up and had a tool repeat. So may one whose host it wrote beside a value."""
        api, names = self.conversation.api, {value.token for value in wanted}
        earlier = takewhile(lambda turn: names.isdisjoint(self._arrived_in(turn)), self._everything)
        if any(turn.reply.restored and host.lower().encode() in turn.body.lower() for turn in earlier):
            return ""
        for turn, messages in self._turns:
            if here := names.intersection(self._arrived_in(turn)):
                if here != names or turn.role not in ("system", "user"):
                    break
                text = "\n".join(slot.text for slot in (*api.results(messages), *api.texts(messages)))
                masked = (
                    self.conversation.history.kept
                )  # the provider keeps it, and the client did not send it
                return _unmasked(text, {tokens.ticket(v.token): v for v in wanted}) if masked else text
        return ""

    def suspects(self) -> Callable[[str], bool]:
        return suspects(self.session.policy, Context(issued=self.issued, typed=self._typed))

    @cached_property
    def forms(self) -> Forms | None:
        """The forms of call as text that the system prompt or the first user message asks for."""
        api, history, cache = self.conversation.api, self.conversation.history, self.session.caches.forms
        first = next((turn for turn in history.kept or history.turns if turn.role == "user"), None)
        prompt = [
            turn for turn in (*self.conversation.head.turns, *history.kept_head) if turn.role == "system"
        ]
        if not (prompt := [turn for turn in (*prompt, first) if turn and may_ask(turn.body)]):
            return None
        has_tools = self.conversation.request.has_tools
        if (key := b"".join([bytes([has_tools]), *(turn.id for turn in prompt)])) not in cache:
            pieces = (p.value for turn in prompt for s in api.texts(bodies.decode(turn)) for p in s.pieces())
            text = "\n".join(piece for piece in pieces if not is_attachment(piece))  # a file asks for nothing
            cache.put(key, asked_for(text, has_tools))
        return cache[key]

    def _schema(self, tool: str) -> Json:
        return self._head_schemas[tool] if tool in self._head_schemas else self._added_schemas.get(tool)

    @cached_property
    def _head_schemas(self) -> dict[str, Json]:
        api, head = self.conversation.api, self.conversation.request.head
        slots = (slot for turn in head if turn.role == "tools" for slot in api.schemas(turn.messages))
        return {slot.name: slot.holder.get(slot.key) for slot in slots}

    @cached_property
    def _added_schemas(self) -> dict[str, Json]:
        api, turns = self.conversation.api, self.conversation.request.turns
        return {
            slot.name: slot.holder.get(slot.key)
            for turn in turns
            for slot in api.added_schemas(turn.messages)
        }

    @cached_property
    def _everything(self) -> list[StoredTurn]:
        return self.conversation.everything

    @cached_property
    def _typed(self) -> set[str]:
        return set().union(*[turn.mentions.typed for turn in self._everything if turn.mentions.typed])

    @cached_property
    def _turns(self) -> list[tuple[StoredTurn, Messages]]:
        """The client's own messages. For history that it only names, the masked ones stand in."""
        history = self.conversation.history
        kept = [t for t in (*history.kept_head, *history.kept) if t.role != "assistant" and not t.hidden]
        sent = [(turn, given.messages) for given, turn in self.copies.pairs() if turn]
        return [(turn, bodies.decode(turn)) for turn in kept] + sent

    @cached_property
    def _trusted(self) -> str:
        """The system prompt and what the user typed. Tool results are left out: anyone may write those."""
        turns = (messages for turn, messages in self._turns if turn.role in ("system", "user"))
        return "\n".join(self.split_at_result(messages)[0] for messages in turns)

    @cached_property
    def _typed_by_user(self) -> list[str]:
        turns = (messages for turn, messages in self._turns if turn.role == "user")
        return [_ADDED.sub("", self.split_at_result(messages)[0]) for messages in turns]

    def _source(self, value: Value, results: str) -> str:
        """Whatever may name the file that a value was read from: the calls whose results held it, the
        heading above it, and the starts of the lines on which it stood, where a search puts the name."""
        api, history = self.conversation.api, self.conversation.history
        named = [line.partition(value.source)[0] for line in results.split("\n") if value.source in line]
        for before in results.split(value.source)[:-1]:
            named += _FILE_HEADING.findall(before)[-1:]
        if self.forms and value.source in results:  # a relayed file has its name on the line before its fence
            listed = results.partition(value.source)[0].rpartition("\n```")[0]
            named.append(listed.rpartition("\n")[2])
        reply = None
        for turn in (*history.kept, *history.turns):
            if turn.role == "assistant" and turn.body:
                reply = turn
            elif reply and turn.role == "user" and value.token in self._arrived_in(turn):
                asked, answers = bodies.decode(reply), api.results(bodies.decode(turn))
                empty = {slot.name for slot in answers if not tokens.TICKET.search(slot.text)}
                calls = [call.arguments for call in api.calls(asked) if call.id not in empty]
                named += calls if answers else [text_of(api.texts(asked))]
        return "\n".join(named).replace("\\n", "\n")

    @cached_property
    def _results(self) -> dict[str, list[str]]:
        """By token, the tool results of each turn in which its value arrived."""
        found: dict[str, list[str]] = {}
        for turn, messages in self._turns:
            if turn.role == "user" and (arrived := self._arrived_in(turn)):
                texts = [slot.text for slot in self.conversation.api.results(messages)]
                texts.append(self.split_at_result(messages)[1])
                for token in arrived:
                    found.setdefault(token, []).extend(texts)
        return found

    def split_at_result(self, messages: Messages) -> tuple[str, str]:
        """A turn's text that a person wrote, and the rest of it from the first `Tool result:` on.
        An attached file is neither."""
        pieces = [piece.value for slot in self.conversation.api.texts(messages) for piece in slot.pieces()]
        pieces = [text for text in pieces if not is_attachment(text)]
        typed = list(takewhile(lambda text: not result_prefix(self.session.policy, text), pieces))
        text, results = "\n".join(typed), "\n".join(pieces[len(typed) :])
        if (answers_a_call := self._relaying.get(id(messages))) is None:
            return text, results
        text, relayed = ("", text) if answers_a_call else split_relayed(text)
        return text, f"{relayed}\n{results}"

    @cached_property
    def _relaying(self) -> dict[int, bool]:
        """A client whose calls are text sends files and output as user text. By the identity of the
        messages of each of its user turns: whether the turn follows a call, and so is all result."""
        if not ((forms := self.forms) and forms.runs_tools):
            return {}
        api, history, answers = self.conversation.api, self.conversation.history, set()
        visible = (turn for turn in (*history.kept, *history.turns) if not turn.hidden)
        for reply, turn in pairwise(visible):
            if reply.role == "assistant":
                blocks = Splitter(forms).feed(text_of(api.texts(bodies.decode(reply))), final=True)
                if any(isinstance(block, Block) and call_of(block, forms) for block in blocks):
                    answers.add(turn.id)
        return {id(messages): turn.id in answers for turn, messages in self._turns if turn.role == "user"}


def _holds_table(turns: Iterable[bytes]) -> bool:
    return any(ROWS_KEY.search(body.decode(errors="replace")) for body in turns)


def _unmasked(text: str, by_ticket: dict[str, Value]) -> str:
    """`text` with values for its tokens, for the gate's comparisons only."""
    pieces, at = list[str](), 0
    for start, value in tokens.located(text, by_ticket):
        if not parts.selector_at(value.kind, text, start + len(value.token)):
            pieces += text[at:start], value.source
            at = start + len(value.token)
    return "".join([*pieces, text[at:]])
