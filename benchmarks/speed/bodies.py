"""One conversation, in the words of each API."""

import json
from typing import Any, NamedTuple

Json = dict[str, Any]
SYSTEM = "You are a support agent for an online shop. Answer briefly."


class Step(NamedTuple):
    """A model's reply, and what came back: its call's result or, if it called no tool, the user's words."""

    says: str
    call_id: str
    tool: str
    arguments: str
    result: str


def tool(name: str, description: str, *arguments: str) -> Json:
    parameters = {"type": "object", "properties": {key: {"type": "string"} for key in arguments}}
    return {"name": name, "description": description, "parameters": parameters}


def _chat(system: str, tools: list[Json], question: str, steps: list[Step]) -> Json:
    messages: list[Json] = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    for says, call_id, name, arguments, result in steps:
        call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        calls = {"tool_calls": [call]} if name else {}
        author = {"role": "tool", "tool_call_id": call_id} if name else {"role": "user"}
        messages += [{"role": "assistant", "content": says or None, **calls}, {**author, "content": result}]
    return {"messages": messages, "tools": [{"type": "function", "function": tool} for tool in tools]}


def _messages(system: str, tools: list[Json], question: str, steps: list[Step]) -> Json:
    messages: list[Json] = [{"role": "user", "content": question}]
    for says, call_id, name, arguments, result in steps:
        reply: list[Json] = [{"type": "text", "text": says}] if says else []
        answer = {"type": "text", "text": result}
        if name:
            reply.append({"type": "tool_use", "id": call_id, "name": name, "input": json.loads(arguments)})
            answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": [answer]}]
    tools = [{key.replace("parameters", "input_schema"): tool[key] for key in tool} for tool in tools]
    return {"system": system, "max_tokens": 1024, "messages": messages, "tools": tools}


def _responses(system: str, tools: list[Json], question: str, steps: list[Step]) -> Json:
    items: list[Json] = [{"role": "user", "content": question}]
    for says, call_id, name, arguments, result in steps:
        if says:
            items.append({"role": "assistant", "content": says})
        if name:
            items.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments})
            items.append({"type": "function_call_output", "call_id": call_id, "output": result})
        else:
            items.append({"role": "user", "content": result})
    tools = [{"type": "function", **tool} for tool in tools]
    return {"instructions": system, "store": False, "input": items, "tools": tools}


def _gemini(system: str, tools: list[Json], question: str, steps: list[Step]) -> Json:
    contents: list[Json] = [{"role": "user", "parts": [{"text": question}]}]
    for says, _, name, arguments, result in steps:
        reply: list[Json] = [{"text": says}] if says else []
        answer: Json = {"text": result}
        if name:
            reply.append({"functionCall": {"name": name, "args": json.loads(arguments)}})
            answer = {"functionResponse": {"name": name, "response": {"output": result}}}
        contents += [{"role": "model", "parts": reply}, {"role": "user", "parts": [answer]}]
    tools = [{key.replace("parameters", "parametersJsonSchema"): tool[key] for key in tool} for tool in tools]
    instruction = {"parts": [{"text": system}]}
    return {
        "systemInstruction": instruction,
        "contents": contents,
        "tools": [{"functionDeclarations": tools}],
    }


BODIES = {
    "chat/completions": _chat,
    "messages": _messages,
    "responses": _responses,
    "gemini": _gemini,
    "vertex": _messages,
    "bedrock": _messages,
}
# Of the APIs that name the model in the path: the path of a whole reply, and that of a stream
_CLAUDE = "/v1/projects/shop/locations/global/publishers/anthropic/models/claude"
PATHS = {
    "gemini": ("/v1beta/models/flash:generateContent", "/v1beta/models/flash:streamGenerateContent?alt=sse"),
    "vertex": (f"{_CLAUDE}:rawPredict", f"{_CLAUDE}:streamRawPredict"),
    "bedrock": ("/model/claude/invoke", "/model/claude/invoke-with-response-stream"),
}
