"""The OpenAI Agents SDK. On Responses, the provider compacts the history."""

import asyncio
import sys

from agents import Agent, Runner, function_tool, set_default_openai_api
from openai import AsyncOpenAI
from workspace import read_file, shell, write_file

variant, prompt = sys.argv[1:]
if variant == "chat":
    set_default_openai_api("chat_completions")
tools = [function_tool(tool) for tool in (read_file, write_file, shell)]


@function_tool
async def subagent(prompt: str) -> str:
    """Hand a task to another agent."""
    return (await Runner.run(Agent("helper", tools=tools), prompt)).final_output


async def main():
    agent = Agent("lead", instructions="You look after a service.", tools=[*tools, subagent])
    first = Runner.run_streamed(agent, prompt, auto_previous_response_id=variant == "previous_id")
    async for _ in first.stream_events():
        pass
    if variant == "chat":
        summary = await Runner.run(agent, [*first.to_input_list(), {"role": "user", "content": "Summarise."}])
        history = [{"role": "user", "content": summary.final_output}]
    else:
        stored = {"previous_response_id": first.last_response_id}
        given = stored if variant == "previous_id" else {"input": first.to_input_list()}
        compacted = await AsyncOpenAI().responses.compact(model="gpt-5.5", **given)
        history = [item.model_dump(exclude_none=True) for item in compacted.output]
    print((await Runner.run(agent, [*history, {"role": "user", "content": "Go on."}])).final_output)


asyncio.run(main())
