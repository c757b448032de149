"""What is sent. A workload makes the requests of one client, all new, before any is timed."""

import itertools
import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from benchmarks.speed import text

MODEL = "gpt-4o-mini"
STEP = 3500  # characters in a tool result: 4 KB on the wire with its call, and too small to be folded
MAX_TURNS = 25  # in which a conversation grows from 100 to 200 KB
_KINDS = (text.prose, text.code, text.log, text.records)
_CALLS = {
    "search_docs": {"query": "refund rules for an order paid twice"},
    "read_file": {"path": "billing/refunds.py"},
    "find_customer": {"email": "{email}", "phone": "{phone}"},
    "charge_card": {"card": "{card}", "receipt": "{email}"},
}
_TOOLS = [
    {
        "name": name,
        "description": text.prose(200),
        "parameters": {"type": "object", "properties": {key: {"type": "string"} for key in arguments}},
    }
    for name, arguments in _CALLS.items()
]
_SYSTEM = {"role": "system", "content": "You are a support agent for an online shop. Answer briefly."}
_tickets = itertools.count(1)


@dataclass
class Request:
    """One request, the answer that the provider will give, and what each end then saw."""

    ticket: int = field(default_factory=lambda: next(_tickets))
    values: text.Values = field(default_factory=text.values)
    earlier: tuple[str, ...] = ()  # the values in its history
    path: str = "/chat/completions"
    body: bytes = b""
    timed: bool = True
    tool: str = ""  # to call; else the answer is text
    chunks: int = 0  # to stream the answer in
    pause: float = 0  # seconds between chunks
    seen: list[bytes] = field(default_factory=list)
    reply: bytes = b""
    seconds: float = 0

    @property
    def line(self) -> str:
        card, email, phone = self.values
        return f"Ticket t{self.ticket}: card {card} ; mail {email} ; phone {phone} ; thanks."

    def arguments(self, values: text.Values) -> str:
        return json.dumps({key: form.format(**values._asdict()) for key, form in _CALLS[self.tool].items()})

    def send(self, messages: list[dict[str, Any]]) -> "Request":
        body: dict[str, Any] = {"model": MODEL, "messages": [_SYSTEM, *messages]}
        if self.tool:
            body["tools"] = [{"type": "function", "function": tool} for tool in _TOOLS]
        if self.chunks:
            body["stream"] = True
        self.body = json.dumps(body).encode()
        return self


Workload = Callable[[int], list[Request]]


def chat(turns: int, **settings: Any) -> list[Request]:
    requests = [Request(**settings) for _ in range(turns)]
    return [one.send([{"role": "user", "content": f"{text.prose(750)}\n{one.line}"}]) for one in requests]


def _conversation(first: int, last: int, **settings: Any) -> list[Request]:
    """The requests that hold from `first` to `last` tool results."""
    requests, messages, earlier = [], [], []
    message: dict[str, Any] = {"role": "user"}
    start = random.randrange(len(_KINDS))
    for n in range(last + 1):
        request = Request(tool=list(_CALLS)[(last - n - 1) % len(_CALLS)], earlier=tuple(earlier), **settings)
        content = _KINDS[(start + n) % len(_KINDS)](STEP) if n else text.prose(300)
        messages.append(message | {"content": f"{content}\n{request.line}"})
        if n >= first:
            requests.append(request.send(messages))
        function = {"name": request.tool, "arguments": request.arguments(request.values)}
        call = {"id": f"call_{request.ticket}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        message = {"role": "tool", "tool_call_id": call["id"]}
        earlier += request.values
    return requests


def agent(turns: int, **settings: Any) -> list[Request]:
    """With fewer turns, it is the middle of the conversation, so that the mean size stays the same."""
    first = MAX_TURNS + (MAX_TURNS - turns) // 2
    requests = _conversation(first, first + turns, **settings)
    requests[0].timed = False  # its history is new to the proxy, which is what `cold` measures
    return requests


def cold(turns: int, results: int = 2 * MAX_TURNS, **settings: Any) -> list[Request]:
    return [_conversation(results, results, **settings)[0] for _ in range(turns)]


def stream(turns: int, **settings: Any) -> list[Request]:
    return chat(turns, chunks=300, **settings)


MAIN: dict[str, Workload] = {"chat": chat, "agent": agent, "cold": cold, "stream": stream}
WIDE: dict[str, Workload] = {}
