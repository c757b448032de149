"""`demo` and `serve`, as processes."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

COATCHECK = Path(sys.executable).with_name("coatcheck")


@contextmanager
def running(folder, *words, until, stop=signal.SIGINT):
    """What the command printed up to a line, and its process. Its temporary files go in `folder`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [COATCHECK, *words], env=os.environ | {"TMPDIR": str(folder)}, **options
    ) as process:
        try:
            said = ""
            while until not in said:
                said += process.stdout.readline() or pytest.fail(process.stderr.read())
            yield said, process
        finally:
            process.send_signal(stop)
            process.rest = "".join(process.communicate(timeout=30))


def get(url, key):
    with httpx2.Client(verify=False, trust_env=False) as client:
        return client.get(url, headers={"authorization": f"Bearer {key}"}).raise_for_status().text


def test_the_demo_tells_its_story_and_ends():
    done = subprocess.run([COATCHECK, "demo"], capture_output=True, text=True, timeout=60, check=True)
    assert "Real values that reached the provider: 0 of 302." in done.stdout
    assert 'tool received  charge_card({"card_number": "4111 1111 1111 1111", "amount": 1194})' in done.stdout
    assert not done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_demo_fills_the_console_and_leaves_nothing_behind(tmp_path, stop):
    with running(tmp_path, "demo", "--console", until="Ctrl-C", stop=stop) as (said, process):
        overview = get(re.search(r"http://\S+", said)[0], re.search(r"coatcheck-admin-\w+", said)[0])
    assert 'class="empty"' not in overview
    for shown in ("support-bot", "coding-agent", "iban", "secret", "blocked_kind", "^Customers waiting:"):
        assert shown in overview
    assert (process.returncode, process.rest, list(tmp_path.iterdir())) == (0, "", [])


def test_serve_says_how_to_get_in_and_never_prints_the_key(tmp_path):
    words = "serve", "--port", "0", "--data-dir", tmp_path / "my data", "--log-level", "debug"
    with running(tmp_path, *words, until="console") as (said, process):
        command = shlex.split(said.partition("run: coatcheck")[2])
        key = subprocess.check_output([COATCHECK, *command], text=True).strip()
        assert "Overview" in get(re.search(r"http://\S+/console", said)[0], key)
    assert key not in said + process.rest


def test_the_template_and_metrics_libraries_wait_for_their_first_use():
    code = "import sys, coatcheck.server.app; print({'jinja2', 'prometheus_client'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
