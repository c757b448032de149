"""What is sent. A workload makes the requests of one client, all new, before any is timed."""

import itertools
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from benchmarks.speed import text
from benchmarks.speed.bodies import BODIES, PATHS, SYSTEM, Json, Step, tool
from benchmarks.speed.corpus import Corpus, joined
from benchmarks.speed.planting import plant, renew_lines, renew_strings

MODEL = "gpt-4o-mini"
MAX_TURNS = 25  # in which a conversation grows from about 125 to 175 KB
PIECE = 4  # characters in a chunk: about one token
END = "~~~~"  # the last chunk of an answer in words
_STEP = 2000  # bytes in an average step that is short enough to end a request
_SPACING = 490  # characters of a result for each value that is planted in it
_UNFOLDED = 5000  # bytes of a result that the provider is sure to see whole, and so to find the ticket in
_CHARGE = tool("charge_card", "Charge a card, and send the receipt.", "card", "receipt")
_SPELLED = str.maketrans("0123456789", "abcdefghij")
UNSPELLED = bytes.maketrans(b"abcdefghij", b"0123456789")
_tickets = itertools.count(1)


@dataclass
class Request:
    """One request, the answer that the provider will give, and what each end then saw."""

    ticket: int = field(default_factory=lambda: next(_tickets))
    values: text.Values = field(default_factory=text.values)
    earlier: tuple[str, ...] = ()  # the values in its history
    api: str = "chat/completions"
    body: bytes = b""
    timed: bool = True
    reply_as: Step | None = None  # a recorded reply
    says: str = ""  # or else words to answer with; with neither, the answer charges the card
    hidden: bool = False  # the model first queries a handle
    chunks: int = 0  # to stream the answer in
    pause: float = 0  # seconds between chunks
    seen: list[bytes] = field(default_factory=list)
    reply: bytes = b""
    seconds: float = 0

    @property
    def line(self) -> str:
        card, email, phone = self.values
        ticket = str(self.ticket).translate(_SPELLED)  # a peer may take digits for a postcode
        return f"my ticket is {ticket}, for card {card}, mail {email}, phone {phone}, thanks."

    def url(self, base: str) -> str:
        paths = PATHS.get(self.api)
        return base.removesuffix("/v1") + paths[bool(self.chunks)] if paths else f"{base}/{self.api}"

    @property
    def charges(self) -> bool:
        return self.api in BODIES and not (self.reply_as or self.says)

    def answer(self, values: text.Values) -> Step:
        """What a model replies that was shown `values` in place of this request's."""
        if self.charges:
            arguments = json.dumps({"card": values.card, "receipt": values.email})
            return Step("", f"call_{self.ticket}", _CHARGE["name"], arguments, "Charged.")
        words = f"Charged {values.card}, wrote to {values.email}. {self.says}"
        return self.reply_as or Step(words[: len(self.says) - len(END)] + END, "", "", "", "")

    def holding(self, system: str, tools: list[Json], question: str, steps: list[Step]) -> "Request":
        body = {"model": MODEL, **BODIES[self.api](system, tools, question, steps)}
        if not tools:
            del body["tools"]
        self.body = msgspec.json.encode(body | ({"stream": True} if self.chunks else {}))
        return self


Workload = Callable[[Corpus, int], list[Request]]


def chat(corpus: Corpus, turns: int, size: int = 750, call: bool = False, **settings: Any) -> list[Request]:
    requests = [Request(**settings) for _ in range(turns)]
    for request in requests:
        request.says = "" if call else joined(corpus.answers, PIECE * (request.chunks or 60))
        request.holding(SYSTEM, [_CHARGE] * call, f"{joined(corpus.questions, size)}\n{request.line}", [])
    return requests


class _Conversation:
    """Real steps with values planted in them. No text of it was ever sent before."""

    def __init__(self, corpus: Corpus, size: int) -> None:
        self._source = map(self._renewed, corpus.steps())
        self._planted: list[str] = []
        self._tools = [
            tool | {"description": plant(tool.get("description", ""))} for tool in (*corpus.tools, _CHARGE)
        ]
        self._system = renew_lines(random.choice(corpus.systems))
        self._question = plant(joined(corpus.questions, 300))
        self._steps: list[Step] = []
        size -= len(msgspec.json.encode([self._system, self._tools, self._question]))
        while size > 0:
            self._add(next(self._source))
            size -= len(msgspec.json.encode(self._steps[-1])) + 150  # the names of the fields around it

    @staticmethod
    def _renewed(step: Step) -> Step:
        says, arguments = step.says and plant(step.says), step.tool and renew_strings(step.arguments)
        return step._replace(says=says, call_id=f"call_{random.getrandbits(64):x}", arguments=arguments)

    def _add(self, step: Step, note: str = "") -> None:
        count = int(len(step.result) / _SPACING + random.random())
        values = [random.choice(list(text.values()._asdict().items())) for _ in range(count)]
        self._planted += (value for _, value in values)
        self._steps.append(step._replace(result=plant(step.result, *values, note=note)))

    def requests(self, **settings: Any) -> Iterator[Request]:
        """Each holds one more step. The first of every four is answered with a charge."""
        short = (step for step in self._source if len(step.result.encode()) < _UNFOLDED)
        step = next(short)
        for number in itertools.count():
            request = Request(reply_as=next(short) if number % 4 else None, **settings)
            self._add(step, request.line)
            request.earlier = tuple(self._planted)
            self._planted += request.values
            yield request.holding(self._system, self._tools, self._question, self._steps)
            step = request.reply_as or request.answer(request.values)._replace(result=next(short).result)


def agent(corpus: Corpus, turns: int, **settings: Any) -> list[Request]:
    """However many the turns, their mean size is 150 KB."""
    conversation = _Conversation(corpus, 150_000 - _STEP * (turns + 6) // 2)
    requests = list(itertools.islice(conversation.requests(**settings), turns + 1))
    requests[0].timed = False  # its history is new to the proxy, which is what `cold` measures
    return requests


def cold(corpus: Corpus, turns: int, size: int = 200_000, **settings: Any) -> list[Request]:
    return [next(_Conversation(corpus, size - 3 * _STEP).requests(**settings)) for _ in range(turns)]


def folded(_: Corpus, turns: int, size: int, **settings: Any) -> list[Request]:
    tools = [tool("list_orders", "List all orders."), _CHARGE]
    return [
        request.holding(SYSTEM, tools, request.line, [Step("", "call_0", "list_orders", "{}", orders)])
        for request, orders in ((Request(**settings), text.records(size)) for _ in range(turns))
    ]


def embeddings(corpus: Corpus, turns: int, inputs: int) -> list[Request]:
    requests = []
    for _ in range(turns):
        parts = [Request(api="embeddings") for _ in range(inputs)]
        texts = [f"{joined(corpus.answers, 900)}\n{part.line}" for part in parts]
        parts[-1].body = msgspec.json.encode({"model": "text-embedding-3-small", "input": texts})
        parts[-1].earlier = tuple(value for part in parts[:-1] for value in part.values)
        requests.append(parts[-1])
    return requests


def rerank(corpus: Corpus, turns: int) -> list[Request]:
    requests = [Request(api="rerank") for _ in range(turns)]
    for request in requests:
        documents = [joined(corpus.answers, 150) for _ in range(5)]
        request.body = msgspec.json.encode({"model": MODEL, "documents": documents, "query": request.line})
    return requests


stream = partial(chat, chunks=300)
MAIN: dict[str, Workload] = {"chat": chat, "agent": agent, "cold": cold, "stream": stream}
WIDE: dict[str, Workload] = {
    f"{api.partition('/')[0]}-{name}": partial(workload, api=api)
    for name, workload in {
        "plain": chat,
        "stream": stream,
        "drip": partial(stream, pause=0.001),
        "agent": agent,
        "agent-stream": partial(agent, chunks=1),
        "hidden": partial(folded, size=30_000, hidden=True),
    }.items()
    for api in BODIES
} | {
    "call": partial(chat, call=True),
    "paste-200k": partial(chat, size=200_000),
    "cold-2m": partial(cold, size=2_000_000),
    "fold-2m": partial(folded, size=2_000_000),
    "hidden-2m": partial(folded, size=2_000_000, hidden=True),
    "rerank": rerank,
    "embed-1": partial(embeddings, inputs=1),
    "embed-100": partial(embeddings, inputs=100),
}
