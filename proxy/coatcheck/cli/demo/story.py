"""The demo's client: an ordinary agent loop, which knows nothing of the proxy."""

import json
from collections.abc import Callable
from typing import Any

import click
import httpx2

from coatcheck import vocabulary
from coatcheck.cli.demo.model import ScriptedModel

CARD, PESEL = "4111 1111 1111 1111", "44051401359"
QUESTION = f"My card is {CARD} and my PESEL is {PESEL}. Charge my three largest orders."
ORDERS = [
    {"numer": f"ZAM-{n:04}", "kwota": 100 + n, "status": "zrealizowane", "email": f"klient{n}@corp.test"}
    for n in range(300)
]
_SCHEMAS = {
    "read_file": {"path": "string"},
    "http_request": {"url": "string"},
    "list_orders": {"pesel": "string"},
    "charge_card": {"card_number": "string", "amount": "number"},
}
_COLOURS = {"client sent": "yellow", "provider saw": "green", "tool received": "yellow", "client got": "cyan"}


def tools(*names: str) -> list[dict[str, Any]]:
    def schema(name: str) -> dict[str, Any]:
        return {"type": "object", "properties": {key: {"type": kind} for key, kind in _SCHEMAS[name].items()}}

    return [{"type": "function", "function": {"name": name, "parameters": schema(name)}} for name in names]


TOOLS = tools("list_orders", "charge_card")


def _show(label: str, text: str) -> None:
    lines = [line if len(line) <= 130 else line[:129] + "…" for line in text.strip().split("\n")]
    click.echo(
        click.style(f"{label:>14}  ", fg=_COLOURS.get(label), bold=True) + ("\n" + " " * 16).join(lines)
    )


def _wording(message: dict[str, Any]) -> str:
    calls = (call["function"] for call in message.get("tool_calls", ()))
    return message["content"] or ", ".join(f"{call['name']}({call['arguments']})" for call in calls)


def _run_tool(name: str, arguments: dict[str, Any]) -> str:
    return (
        json.dumps(ORDERS)
        if name == "list_orders"
        else f"charged {arguments['amount']} to {arguments['card_number']}"
    )


async def tell(client: httpx2.AsyncClient, model: ScriptedModel) -> None:
    count, method = vocabulary.counter()
    messages: list[dict[str, Any]] = [{"role": "user", "content": QUESTION}]
    direct = 0
    while True:
        body = {"model": "scripted", "tools": TOOLS, "messages": messages}
        direct += count(json.dumps(body))
        before = len(model.requests)
        reply = (
            (await client.post("/chat/completions", json=body))
            .raise_for_status()
            .json()["choices"][0]["message"]
        )
        click.echo()
        _show("client sent", messages[-1]["content"])
        for request, said in zip(model.requests[before:], model.replies[before:], strict=True):
            _show("provider saw", request["messages"][-1]["content"])
            _show("model wrote" if said is model.replies[-1] else "hidden turn", _wording(said))
        messages.append(reply)
        if not reply.get("tool_calls"):
            _show("client got", reply["content"])
            return _sum_up(model, messages, direct, count, method)
        _show("tool received", _wording(reply))
        for call in reply["tool_calls"]:
            result = _run_tool(call["function"]["name"], json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def _sum_up(
    model: ScriptedModel,
    messages: list[dict[str, Any]],
    direct: int,
    count: Callable[[str], int],
    method: str,
) -> None:
    sent = json.dumps(model.requests)
    values = [CARD, PESEL, *(str(order["email"]) for order in ORDERS)]
    records, handle = (
        count(next(message["content"] for message in history if message["role"] == "tool"))
        for history in (messages, model.requests[-1]["messages"])
    )
    proxied = sum(count(json.dumps(request)) for request in model.requests)
    click.echo(
        f"\nReal values that reached the provider: {sum(value in sent for value in values)} of {len(values)}."
    )
    click.echo(
        f"The records: {records:,} tokens. Their handle: {handle:,} ({records // handle} times smaller)."
    )
    click.echo(f"Input in all: {proxied:,} tokens with the hidden turn, in place of {direct:,}.")
    click.echo(f"Tokens are {method}.")
