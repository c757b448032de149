"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import tomllib
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from coatcheck import vocabulary
from coatcheck.handles import slices
from coatcheck.policy import load_policy
from tests.support import database, reference
from tests.support.agents import tool
from tests.support.script import Say, call
from tests.support.values import TOKEN, orders_json, token

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The only lines that are left out. Settings for Codex and for Kubernetes are parsed, and not applied.
UNRUN = {
    r"^coatcheck run ": "needs a coding agent; tests/clients runs them",
    r"--oidc-": "needs an identity provider; tests/console signs in through one on loopback",
    r"^docker ": "needs a Docker engine",
    r"^uv tool install ": "needs a package index; test_install.py installs the package",
    r"^uv run --with atheris ": "needs a package index",
    r"benchmarks[/.]detection": "needs other scanners, and data that is not in the repository",
    r"benchmarks\.speed .*--(wide|profile)": "takes minutes, or a profiler; the plain form runs",
}
# What an example needs beyond the package. .ci/run provides all of it.
NEEDS = {
    r"--database|pg_dump|--postgres": (database.URL, database.SKIPPED),
    r"benchmarks\.": (database.URL, "the benchmarks are slow, so they run only in the pass with PostgreSQL"),
    r"tiktoken": (vocabulary.cached("cl100k_base"), "set TIKTOKEN_CACHE_DIR to a folder with the vocabulary"),
}
# What would run for long is cut short: a server stops once it is ready.
PRELUDE = r"""
coatcheck() {
  [ "$1" = serve ] || { command coatcheck "$@"; return; }
  exec 3< <(exec coatcheck "$@" --port 0)
  local server=$! said status=0
  read -r said <&3
  said=${said##* }
  curl --fail --silent "${said%/v1}/readyz" || status=$?
  kill "$server"; cat <&3
  return $status
}
uv() (
  cd "$ROOT"; shift
  case "$*" in
    pytest) pytest --collect-only --quiet tests/test_help.py ;;
    *benchmarks.speed*) "$@" -w chat --seconds 0.05 --rounds 1 ;;
    *benchmarks.trials.*) "${@:1:3}" 1 "${@:4}" ;;
    *) "$@" ;;
  esac
)
"""


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    return [(language, text) for language, text in found if not languages or language in languages]


def examples(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (_, text) in enumerate(blocks(page, language))
    ]


def unchanging(output):
    """The words of each line, without what differs from run to run. Lines of one millisecond may swap."""
    varying = rf"\d{{4}}-\d\d-\d\d [\d:]+Z|\b[0-9a-f]{{21}}\b|(?<=127.0.0.1:)\d+|{TOKEN.pattern}"
    return sorted(line.split() for line in re.sub(varying, "…", output).splitlines())


@pytest.fixture
def store(start, make_agent, provider, tmp_path):
    """The default store of a home folder, after a value went to one tool and was kept from another."""
    proxy = start("tools: {find_customer: {once: true}}", data_dir=tmp_path / ".coatcheck", database=None)
    provider.will(
        lambda seen: call("find_customer", pesel=token(seen.text, "pesel")),
        lambda seen: call("http_request", url=f"https://other.test/{token(seen.text, 'pesel')}"),
        Say("Done."),
    )
    tools = tool("find_customer", pesel="string"), tool("http_request", url="string")
    agent = make_agent("chat", False, on=proxy, tools=tools)
    agent.say("Find PESEL 44051401359, or ops@corp.test.")
    agent.answer("Found.")
    proxy.stop()
    return proxy


@pytest.fixture
def databases():
    """Whole empty databases, since pg_dump takes every schema."""
    with ExitStack() as stack:

        def create():
            import psycopg

            admin = stack.enter_context(psycopg.connect(database.URL, autocommit=True))
            admin.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
            stack.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
            return urlsplit(database.URL)._replace(path=f"/{name}").geturl()

        yield create


@pytest.fixture
def shell(store, proxy, provider, databases, tmp_path):
    """Runs an example in a home folder of its own, with servers on loopback in place of those it names."""
    env = {
        name: value for name, value in os.environ.items() if not re.match("COATCHECK_|(?i:.*_proxy)", name)
    }
    env |= {"HOME": tmp_path, "ROOT": ROOT, "COATCHECK": proxy.origin, "COATCHECK_UPSTREAM": provider.url}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    if vocabularies := os.environ.get("TIKTOKEN_CACHE_DIR"):
        (tmp_path / ".cache").mkdir()
        (tmp_path / ".cache/tiktoken").symlink_to(Path(vocabularies).resolve())
    stand_ins = {
        r"http://127\.0\.0\.1:8787": lambda _: proxy.origin,
        r"--host 0\.0\.0\.0": lambda _: "--host 127.0.0.1",
        r"https://api\.\w+\.com": lambda _: proxy.origin,
        r"postgresql://[^\s\"]+": lambda _: databases(),
        r"(?<=ops clear )ID": lambda _: store.cli("ops", "list").stdout.split()[0],
    }

    def run(script):
        script = re.sub(r"(?m)(^|\s)# .*", "", script)
        for pattern, stand_in in stand_ins.items():
            script = re.sub(pattern, stand_in, script)
        assert set(re.findall(r"://(?:\S*@)?([\w.$-]+)", script)) <= {"127.0.0.1", "localhost"}
        env.update({name: databases() for name in re.findall(r"\$(\w*URL)\b", script) if name not in env})
        for name in re.findall(r"^export (\w+_BASE_URL)=", script, re.M):
            script += f'curl --fail --silent "${{{name}%/v1}}/readyz"\n'
        command = ["bash", "-euo", "pipefail", "-c", f"{PRELUDE}\n{{ {script}\n}} 2>&1"]
        done = subprocess.run(
            command, env=env, cwd=tmp_path, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == 0, script + done.stdout + done.stderr
        return re.sub(r"(?m)^\w+: [\d,]+ of [\d,]+ rows\n", "", done.stdout)  # progress, when slow

    return run


def test_the_generated_files_are_current():
    for name, text in reference.generated().items():
        assert (ROOT / name).read_text("utf-8") == text, f"{name} is stale. Run: {reference.RENEW}"


def test_every_language_has_a_test():
    used = {language for page in PAGES for language, _ in blocks(page)}
    assert used <= {"sh", "console", "python", "yaml", "toml", "sql", "text"}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.stem)
def test_a_pages_commands_run_in_order(page, shell):
    lacking = set()
    for _, text in blocks(page, "sh"):
        script = "".join(
            line for line in text.splitlines(True) if not any(re.search(unrun, line) for unrun in UNRUN)
        )
        if missing := {why for words, (had, why) in NEEDS.items() if re.search(words, script) and not had}:
            lacking |= missing
        elif script:
            shell(script)
    if lacking:
        pytest.skip(f"The other examples ran. {'; '.join(sorted(lacking))}")


@pytest.mark.parametrize("text", examples("console"))
def test_a_session_prints_what_it_shows(text, shell):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        assert unchanging(shell(command)) == unchanging(shown)


@pytest.mark.parametrize("text", examples("yaml"))
def test_a_policy_loads(text, tmp_path):
    if "apiVersion" in (parsed := yaml.safe_load(text)):
        assert parsed["kind"] == "NetworkPolicy"
        return
    (tmp_path / "policy.yaml").write_text(text, "utf-8")
    assert tmp_path / "policy.yaml" in load_policy(str(tmp_path / "policy.yaml")).sources


@pytest.mark.parametrize("text", examples("toml"))
def test_a_clients_settings_parse(text):
    assert "127.0.0.1:8787" in str(tomllib.loads(text))


@pytest.mark.parametrize("text", examples("sql"))
def test_a_query_gives_the_answer_shown(text):
    answer = slices.answer(orders_json(), {"sql": text}).strip()
    assert any(f"```text\n{answer}\n```" in page.read_text("utf-8") for page in PAGES)


# tests/transport runs the examples of the library, and tests/kept that of a batch.
@pytest.mark.parametrize(
    "text", [each for each in examples("python") if not re.search(r"Transport\(|batches\.", each.values[0])]
)
def test_a_client_is_served(text, proxy, provider):
    assert "http://127.0.0.1:8787" in text  # or it would call the provider itself
    program = text.replace("http://127.0.0.1:8787", proxy.origin)
    env = os.environ | {"OPENAI_API_KEY": "sk-test"}
    assert subprocess.run([sys.executable, "-c", program], env=env, capture_output=True).stdout == b"ok\n"
    assert "@corp.test" not in provider.everything


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor
