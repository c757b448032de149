"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from coatcheck.policy import load_policy
from coatcheck.store import master
from tests.support.values import card

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Examples with these words start a server, or need another machine or program. Other tests run those.
ELSEWHERE = re.compile(
    r"coatcheck serve|--database|docker|\buv |python |sqlite3 |curl |\bID\b|^export ", re.M
)


def examples(*languages):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (language, text) in enumerate(
            re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
        )
        if language in languages
    ]


def shell(script, proxy, folder):
    env = os.environ | {"COATCHECK_DATA_DIR": str(proxy.settings.data_dir)}
    env.setdefault("COATCHECK_KEY", master.find(proxy.settings.data_dir))
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(
        command, env=env, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def used(start):
    """A proxy whose store has some traffic in it."""
    proxy = start(database=None)
    message = {"role": "user", "content": f"ops@corp.test, PESEL 44051401359, card {card()}"}
    proxy.post("/chat/completions", json={"model": "m", "messages": [message]}).raise_for_status()
    return proxy


@pytest.mark.parametrize("text", [e for e in examples("yaml") if "apiVersion" not in e.values[0]])
def test_a_policy_loads(text, tmp_path):
    (tmp_path / "policy.yaml").write_text(text, "utf-8")
    assert tmp_path / "policy.yaml" in load_policy(str(tmp_path / "policy.yaml")).sources


@pytest.mark.parametrize("text", examples("toml"))
def test_a_clients_settings_parse(text):
    assert "127.0.0.1:8787" in str(tomllib.loads(text))


def commands_by_page():
    scripts = {}
    for example in examples("sh"):
        if not ELSEWHERE.search(example.values[0]):
            scripts.setdefault(example.id.rpartition("-")[0], []).append(example.values[0])
    return [pytest.param("".join(parts), id=page) for page, parts in scripts.items()]


@pytest.mark.parametrize("script", commands_by_page())
def test_a_pages_commands_run_in_order(script, used, tmp_path):
    assert shell(script, used, tmp_path)


@pytest.mark.parametrize("text", [e for e in examples("console") if "scan" in e.values[0]])
def test_a_session_prints_what_it_shows(text, used, tmp_path):
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
        assert shell(command, used, tmp_path) == shown


@pytest.mark.parametrize("text", examples("python"))
def test_a_client_is_served(text, proxy, provider):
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
