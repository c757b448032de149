"""llama-server's own cached-token counts, with a clock in the system prompt, direct and proxied.

uv run python -m benchmarks.model_cache LLAMA_SERVER MODEL.gguf
"""

import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import openai

from benchmarks.transcripts import serving

RULES = "\n".join(f"Rule {n}: answer questions about shelf {n} briefly and politely." for n in range(60))
TURNS = 6


@contextmanager
def llama(program, model, *options):
    """llama-server on one thread. Yields an SDK client for it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["nice", program, "-m", model, "--host", "127.0.0.1", "--port", str(port), "--offline"]
    command += ["-c", "4096", "-np", "1", "-t", "1", *options]
    sdk = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process, sdk:
        try:
            while process.poll() is None:
                with suppress(openai.APIError):
                    sdk.models.list()
                    break
                time.sleep(0.2)
            yield sdk
        finally:
            process.kill()


def converse(sdk, stream):
    """Each turn's prompt tokens, and how many of them were cached."""
    history = []
    for turn in range(TURNS):
        system = {"role": "system", "content": f"Current time: 2027-01-02 10:{turn:02}:07\n{RULES}"}
        history.append({"role": "user", "content": f"What is on shelf {turn}? Write to ada@corp.test."})
        request = {"model": "local", "messages": [system, *history], "max_tokens": 12, "temperature": 0}
        if stream:
            with sdk.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                reply = events.until_done().current_completion_snapshot
        else:
            reply = sdk.chat.completions.create(**request)
        history.append({"role": "assistant", "content": reply.choices[0].message.content})
        yield reply.usage.prompt_tokens, reply.usage.prompt_tokens_details.cached_tokens


def report(name, turns):
    prompt, cached = map(sum, zip(*turns[1:], strict=True))
    print(f"{name}: {cached} of {prompt} tokens cached after the first turn. (prompt, cached): {turns}")


def main(program, model):
    with llama(program, model) as direct:
        report("direct", list(converse(direct, False)))
    for stream in (False, True):
        with (
            llama(program, model) as direct,
            tempfile.TemporaryDirectory() as folder,
            serving(str(direct.base_url), folder) as proxied,
        ):
            report("proxied" + ", streamed" * stream, list(converse(proxied, stream)))


if __name__ == "__main__":
    main(*sys.argv[1:])
