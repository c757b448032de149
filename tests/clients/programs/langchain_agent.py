"""LangChain, with its summarising middleware."""

import sys

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.chat_models import init_chat_model
from workspace import read_file, shell, write_file

variant, prompt = sys.argv[1:]
if variant == "messages":
    model = init_chat_model("anthropic:claude-opus-5-5")
else:
    model = init_chat_model("openai:gpt-5.5", use_responses_api=variant == "responses")
tools = [read_file, write_file, shell]


def subagent(prompt: str) -> str:
    """Hand a task to another agent."""
    return create_agent(model, tools).invoke({"messages": [prompt]})["messages"][-1].text


options = {"tools": [*tools, subagent], "system_prompt": "You look after a service."}
events = create_agent(model, **options).stream({"messages": [prompt]}, stream_mode=["messages", "values"])
history = [event for mode, event in events if mode == "values"][-1]["messages"]
summarising = SummarizationMiddleware(
    model, trigger=("messages", 8), keep=("messages", 1), trim_tokens_to_summarize=None
)
agent = create_agent(model, middleware=[summarising], **options)
print(agent.invoke({"messages": [*history, "Go on."]})["messages"][-1].text)
