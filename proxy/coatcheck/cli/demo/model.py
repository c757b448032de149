"""A scripted stand-in for a provider. Like a real model, it knows only what it is sent."""

import json
import re
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route, Router

from coatcheck import tokens
from coatcheck.estimate import estimate_tokens

TOP_THREE = "SELECT kwota FROM data ORDER BY kwota DESC LIMIT 3"


class ScriptedModel:
    def __init__(self) -> None:
        self.requests: list[dict[str, Any]] = []
        self.replies: list[dict[str, Any]] = []
        self.app = Router([Route("/v1/chat/completions", self._complete, methods=["POST"])])

    async def _complete(self, request: Request) -> JSONResponse:
        body = await request.json()
        message = _next_step(body["messages"])
        self.requests.append(body)
        self.replies.append(message)
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "stop" if message["content"] else "tool_calls",
        }
        usage = {"prompt_tokens": estimate_tokens(json.dumps(body)), "completion_tokens": 30}
        return JSONResponse(
            {"id": "scripted", "object": "chat.completion", "choices": [choice], "usage": usage}
        )


def _next_step(messages: list[dict[str, Any]]) -> dict[str, Any]:
    def token(prefix: str) -> str:
        return tokens.find(json.dumps(messages), [prefix])[0]

    results = [message["content"] for message in messages if message["role"] == "tool"]
    if len(results) == 3:
        return {"role": "assistant", "content": f"I charged card {token('k')} for the three largest orders."}
    arguments: dict[str, object]
    if not results:
        name, arguments = "list_orders", {"pesel": token("pesel")}
    elif len(results) == 1:
        name, arguments = "fetch_slice", {"handle": token(tokens.HANDLE_PREFIX), "sql": TOP_THREE}
    else:
        amounts = re.findall(r"\d+", results[1].partition("\n")[2])
        name, arguments = "charge_card", {"card_number": token("k"), "amount": sum(map(int, amounts))}
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{len(results)}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}
