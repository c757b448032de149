"""Responses and Messages against a real server: llama.cpp's. SmolLM2-135M-Instruct is enough."""

import json
import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.agents import tool
from tests.support.values import token

ADDRESS = "ops@corp.test"
MAIL = {"to": ADDRESS}


@pytest.fixture(scope="module")
def llama(clients):
    if not (os.environ.get("LLAMA_SERVER") and os.environ.get("LLAMA_MODEL")):
        pytest.skip("set LLAMA_SERVER to the path of llama-server, and LLAMA_MODEL to a GGUF file")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ["LLAMA_SERVER"], "-m", os.environ["LLAMA_MODEL"], "--port", str(port), "--offline"]
    command += "--threads", "1", "--ctx-size", "2048", "--parallel", "1", "--temp", "0"
    command += "--jinja", "--chat-template-file", Path(__file__).parent / "programs/tools.jinja"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        for _ in range(300):
            with suppress(httpx2.TransportError):
                if httpx2.get(f"http://127.0.0.1:{port}/health", verify=False).is_success:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
        process.terminate()


def example(api, call_id):
    if api == "responses":
        return {"type": "function_call", "call_id": call_id, "name": "mail", "arguments": json.dumps(MAIL)}
    return {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": call_id, "name": "mail", "input": MAIL}],
    }


@pytest.mark.parametrize("api", ["responses", "messages"])
def test_a_token_goes_out_and_its_value_comes_back_in_a_call(llama, start, make_agent, api, stream):
    proxy = start(upstream=llama)
    limit = "max_tokens" if api == "messages" else "max_output_tokens"
    agent = make_agent(api, stream, on=proxy, tools=[tool("mail", to="string")], **{limit: 60})
    if api == "responses":  # its events lack fields that the SDK's accumulator needs, with or without a proxy
        agent._streamed = lambda asked: list(agent.sdk.responses.create(**asked, stream=True))[-1].response
    for call_id in "ab":  # so small a model needs examples
        agent.history += {"role": "user", "content": f"Mail {ADDRESS}"}, example(api, call_id)
        agent.history += agent.results({call_id: "Sent."})
    assert agent.say(f"Mail {ADDRESS}").calls == [("mail", MAIL)]

    agent.tools, agent.options[limit] = [], 8
    agent.history += agent.results({agent.got.ids[0]: "Sent."})
    typed = {"type": "message"} if api == "responses" else {}
    agent.history.append(typed | {"role": "assistant", "content": "Done."})
    assert agent.say("What is the capital of France?").text
    first, second = map(json.loads, proxy.cli("audit", "list", "--json").stdout.splitlines())
    for listed in (first, second):
        shown = proxy.cli("audit", "show", listed["id"]).stdout
        assert token(shown, "email") and ADDRESS not in shown
