"""Pydantic AI."""

import asyncio
import sys

from pydantic_ai import Agent
from workspace import read_file, shell, write_file

model, prompt = sys.argv[1:]
tools = [read_file, write_file, shell]


async def subagent(prompt: str) -> str:
    """Hand a task to another agent."""
    return (await Agent(model, tools=tools).run(prompt)).output


async def streamed(_context, events):
    async for _ in events:
        pass


async def main():
    agent = Agent(model, instructions="You look after a service.", tools=[*tools, subagent])
    first = await agent.run(prompt, event_stream_handler=streamed)
    summary = await agent.run("Summarise.", message_history=first.all_messages())
    print((await agent.run(f"{summary.output} Go on.")).output)


asyncio.run(main())
