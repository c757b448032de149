"""The package as a user installs it: outside the checkout, with none of the development tools."""

import os
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support.values import card, token

ROOT = Path(__file__).parent.parent

pytestmark = pytest.mark.skipif(
    not os.environ.get("COATCHECK_TEST_INSTALL"),
    reason="installing needs a package index: set COATCHECK_TEST_INSTALL=1",
)


def run(*words, cwd):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path):
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        run("uv", "build", "--out-dir", tmp_path, cwd=ROOT)  # by way of the sdist
        [source] = tmp_path.glob("*.whl")
    run("uv", "venv", "venv", cwd=tmp_path)
    run("uv", "pip", "install", "--python", "venv", source, cwd=tmp_path)
    return tmp_path / "venv/bin/coatcheck"


def test_demo_and_serve_run(installed, provider, tmp_path):
    assert "charge_card" in run(installed, "demo", cwd=tmp_path)

    command = [installed, "serve", "--port", "0", "--upstream", provider.url, "--policy", "strict"]
    with subprocess.Popen(command, cwd=tmp_path, env={"HOME": tmp_path}, stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().split()[-1].decode()
            request = {"model": "m", "messages": [{"role": "user", "content": f"Pay with {card()}"}]}
            assert httpx2.post(f"{url}/chat/completions", json=request, timeout=30).status_code == 200
        finally:
            server.terminate()
    assert token(provider.last.text, "k")
    assert card() not in provider.everything
    assert (tmp_path / ".coatcheck/master.key").exists()
