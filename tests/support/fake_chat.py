"""A strict Chat Completions provider."""

from tests.support.script import CUT, PAUSE, plain, raw_arguments, require, text_in


class FakeChat:
    def check(self, seen):
        body = seen.body
        seen.prefix = [plain(body.get("tools")), *plain(body["messages"])]
        seen.tools = [tool[tool["type"]]["name"] for tool in body.get("tools") or ()]
        require(len(set(seen.tools)) == len(seen.tools), "duplicate tool name")
        waiting = []
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a result answers no call")
                waiting.remove(message["tool_call_id"])
                seen.results.append(text_in(message["content"]))
            else:
                require(not waiting, "a call has no result")
                require(message.get("tool_calls") != [], "empty tool_calls")
                waiting = [call["id"] for call in message.get("tool_calls") or ()]
        require(not waiting, "a call has no result")

    def _parts(self, says, number):
        usage = {"prompt_tokens": says[0].prompt_tokens, "completion_tokens": 10}
        usage["total_tokens"] = says[0].prompt_tokens + 10
        calls = [
            [
                {
                    "id": say.ids[n] if say.ids else f"call_{number}_{choice}_{n}",
                    "type": "function",
                    "function": {"name": name, "arguments": raw_arguments(arguments)},
                }
                for n, (name, arguments) in enumerate(say.calls)
            ]
            for choice, say in enumerate(says)
        ]
        return (
            {"id": f"chatcmpl-{number}", "created": 1, "model": "scripted", "x_vendor": "kept"},
            calls,
            usage,
        )

    def whole(self, seen, says, number):
        base, calls, usage = self._parts(says, number)
        choices = [
            {
                "index": index,
                "message": {"role": "assistant", "content": say.text or None, "refusal": None}
                | ({"tool_calls": calls[index]} if say.calls else {}),
                "finish_reason": "tool_calls" if say.calls else "stop",
            }
            for index, say in enumerate(says)
        ]
        return base | {"object": "chat.completion", "choices": choices, "usage": usage}

    def stream(self, seen, says, number):
        base, calls, usage = self._parts(says, number)
        base["object"] = "chat.completion.chunk"

        def chunk(index, delta, finish=None):
            return "", base | {"choices": [{"index": index, "delta": delta, "finish_reason": finish}]}

        for index, say in enumerate(says):
            yield chunk(index, {"role": "assistant", "content": ""})
            for piece in say.pieces(say.text):
                yield chunk(index, {"content": piece})
                yield PAUSE
            for n, call in enumerate(calls[index]):
                opening = call | {"index": n, "function": call["function"] | {"arguments": ""}}
                yield chunk(index, {"tool_calls": [opening]})
                yield PAUSE
            pieces = [say.pieces(call["function"]["arguments"]) for call in calls[index]]
            for step in range(max(map(len, pieces), default=0)):  # parallel calls arrive interleaved
                for n, own in enumerate(pieces):
                    for piece in own[step : step + 1]:
                        yield chunk(index, {"tool_calls": [{"index": n, "function": {"arguments": piece}}]})
            yield CUT
            yield chunk(index, {}, "tool_calls" if say.calls else "stop")
        if seen.body.get("stream_options", {}).get("include_usage"):
            yield "", base | {"choices": [], "usage": usage}
        yield "", "[DONE]"
