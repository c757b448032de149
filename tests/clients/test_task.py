"""Each client reads `.env`, edits it, runs a long command, delegates and compacts, through the proxy."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.clients.task import ENV, PROMPT, Model, Tools
from tests.support.values import api_key, password, tokens

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def origin(serve, provider, work):
    (work / ".env").write_text(ENV)
    return serve(provider.url)


@pytest.mark.parametrize(
    ("program", "variant"),
    [
        ("openai_agents", "responses"),
        ("openai_agents", "previous_id"),
        ("openai_agents", "chat"),
        ("langchain_agent", "chat"),
        ("langchain_agent", "responses"),
        ("langchain_agent", "messages"),
        ("pydantic_agent", "openai:gpt-5.5"),
        ("pydantic_agent", "openai-chat:gpt-5.5"),
        ("pydantic_agent", "anthropic:claude-opus-5-5"),
    ],
)
def test_a_python_framework(clients, origin, provider, work, run, program, variant):
    provider.default = model = Model(Tools())
    settings = {"OPENAI_BASE_URL": f"{origin}/v1", "ANTHROPIC_BASE_URL": origin}
    settings |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "ANTHROPIC_OPEN_TELEMETRY": "false"}
    output = run(clients / "python/bin/python", "-B", PROGRAMS / f"{program}.py", variant, PROMPT, **settings)
    model.check(provider, work, output)


@pytest.mark.parametrize("api", ["responses", "chat", "messages"])
def test_the_vercel_ai_sdk(clients, origin, provider, work, run, tmp_path, api):
    provider.default = model = Model(Tools())
    (tmp_path / "node_modules").symlink_to(clients / "node_modules")
    program = shutil.copy(PROGRAMS / "vercel.mjs", tmp_path)
    output = run(
        "node", program, api, PROMPT, OPENAI_BASE_URL=f"{origin}/v1", ANTHROPIC_BASE_URL=f"{origin}/v1"
    )
    model.check(provider, work, output)


class ClaudeTools(Tools):
    pauses = False

    def __init__(self, work):
        self.path = str(work / ".env")

    def read(self):
        return "Read", {"file_path": self.path}

    def edit(self, old, new):
        return "Edit", {"file_path": self.path, "old_string": old, "new_string": new}

    def shell(self, command):
        return "Bash", {"command": command}

    def delegate(self, prompt):
        return [("Agent", {"description": "Save it", "prompt": prompt, "run_in_background": False})]


@pytest.mark.parametrize(
    "permissions", ["--permission-mode=auto", "--allowedTools=Read,Edit,Bash,Agent"], ids=["auto", "listed"]
)
def test_claude_code(clients, origin, provider, work, run, permissions):
    provider.default = model = Model(ClaudeTools(work))
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    claude = clients / "node_modules/.bin/claude"
    model.check(provider, work, run(claude, "-p", PROMPT, permissions, ANTHROPIC_BASE_URL=origin, **quiet))
    # It keeps its last turn's thinking after a summary, and drops that once the provider objects.
    assert provider.rejected in ([], ["thinking is bound to a different conversation"])
    assert provider.seen.index(model.threads["summary"][-1]) + 1 + len(
        provider.rejected
    ) == provider.seen.index(model.threads["compacted"][0])
    provider.rejected.clear()


class CodexTools(Tools):
    """Its default model runs everything from JavaScript, in one custom tool."""

    pauses = False

    def _exec(self, source):
        return None, {"type": "custom_tool_call", "name": "exec", "input": source}

    def read(self):
        return self.shell("cat .env")

    def edit(self, old, new):
        lines = [f" {line}" for line in old.splitlines()[:-1]] + ["-LOG_LEVEL=info", "+LOG_LEVEL=debug"]
        patch = "\n".join(["*** Begin Patch", "*** Update File: .env", "@@", *lines, "*** End Patch"])
        return self._exec(f"text(await tools.apply_patch({json.dumps(patch)}));")

    def shell(self, command):
        return self._exec(
            f"const r = await tools.exec_command({{cmd: {json.dumps(command)}}});\ntext(r.output);"
        )

    def delegate(self, prompt):
        calls = {
            "spawn_agent": {"task_name": "save", "message": prompt, "fork_turns": "none"},
            "wait_agent": {},
        }
        item = {"type": "function_call", "namespace": "collaboration"}
        return [(None, item | {"name": name, "arguments": json.dumps(its)}) for name, its in calls.items()]


@pytest.mark.parametrize("setting", ["model_providers", "openai_base_url"])
def test_codex(clients, origin, provider, work, run, tmp_path, setting):
    """With `openai_base_url`, Codex tries a WebSocket first and has the provider compact its history."""
    provider.default = model = Model(CodexTools())
    route = {
        "model_providers": f"""model_provider = "coatcheck"
            [model_providers.coatcheck]
            name = "Coatcheck"
            base_url = "{origin}/v1"
            env_key = "OPENAI_API_KEY"
        """,
        "openai_base_url": f'openai_base_url = "{origin}/v1"',
    }
    quiet = "analytics.enabled = false\nfeedback.enabled = false\ncheck_for_update_on_startup = false\n"
    (tmp_path / "home/.codex/config.toml").write_text(quiet + route[setting])
    command = clients / "node_modules/.bin/codex", "exec", "--skip-git-repo-check", "-s", "workspace-write"
    model.check(provider, work, run(*command, PROMPT, CODEX_API_KEY="a-test-key"))


def test_langchains_embeddings(clients, origin, provider, run):
    settings = {"OPENAI_BASE_URL": f"{origin}/v1", "TIKTOKEN_CACHE_DIR": os.environ["TIKTOKEN_CACHE_DIR"]}
    output = run(
        clients / "python/bin/python", PROGRAMS / "langchain_embeddings.py", ENV, "Hello.", **settings
    )
    assert output.strip() == "[[0.5], [0.5]]"
    key, secret = tokens(provider.last.text, "secret")
    assert provider.last.body["input"] == [ENV.replace(api_key(), key).replace(password(), secret), "Hello."]
