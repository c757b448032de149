"""A live policy that is read while cut off stands, and a deliberate edit applies."""

import itertools
import os
from types import SimpleNamespace

import pytest

from coatcheck.policy import load_policy
from coatcheck.server import policies

FILES = {
    "policy.yaml": """\
# Our policy
extends: base.yaml
kinds:
  customer:
    pattern: KL-\\d{4}-\\d
  email: block  # żółw
  project: {words: names.txt}
restore:
  rules:
    - tool: mail
      kinds: [email]
  publishing_tools:
    - tell_all
retention:
  vault_days: 365
""",
    "base.yaml": "# Shared\nkinds:\n  email: allow\ntools:\n  drop:\n    deny: true\nextends: strict\n",
    "names.txt": "Żubr\nElm Tree\nOak\n",
}


@pytest.fixture
def live(tmp_path, monkeypatch):
    now, stamps, path = [0.0], itertools.count(1), str(tmp_path / "policy.yaml")
    monkeypatch.setattr(policies, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(policies, "Inspector", lambda policy: SimpleNamespace(policy=policy))
    held = policies.Policies()

    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(tmp_path / name, (0, next(stamps)))

    def reloaded():
        held.get(path)
        if thread := held._loaded[path, False].reloading:
            thread.join()
        return held._loaded[path, False].inspector.policy

    def after(seconds):
        reloaded()
        now[0] += seconds
        return reloaded()

    for name, text in FILES.items():
        write(name, text)
    return SimpleNamespace(write=write, after=after, first=after(0), on_disk=lambda: load_policy(path))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_at_any_byte_changes_nothing(live, name, newline):
    whole = FILES[name].replace("\n", newline).encode()
    for cut in range(len(whole)):
        live.write(name, whole)
        assert live.after(0) == live.first
        live.write(name, whole[:cut])
        at_a_line_end = {*whole[max(cut - 1, 0) : cut + 1]} & {*b"\r\n"}
        assert live.after(policies.SETTLE_SECONDS - 0.1 if at_a_line_end else 1e6) == live.first, whole[:cut]


def test_a_new_version_cut_at_any_byte_changes_nothing(live):
    whole = FILES["policy.yaml"].replace("Our", "The").replace("365", "400").encode()
    for cut in range(len(whole)):
        live.write("policy.yaml", whole[:cut])
        assert live.after(policies.SETTLE_SECONDS - 0.1) == live.first, whole[:cut]
    live.write("policy.yaml", whole)
    assert live.after(0).retention.vault_days == 400


@pytest.mark.parametrize("text", ["# Our policy\n", "# New\n", "kinds:", "extends: base.yaml\nkinds:\n"])
def test_a_file_that_stops_before_a_value_never_applies(live, text):
    live.write("policy.yaml", text)
    assert live.after(1e6) == live.first


@pytest.mark.parametrize(
    ("name", "old", "new", "waits"),
    [
        ("names.txt", "Oak\n", "Oak\nAsh\n", False),
        ("policy.yaml", "email: block", "email: token", False),
        ("policy.yaml", "kinds:\n", "kinds:\n  phone: allow\n", False),
        ("names.txt", "Oak\n", "", True),
        ("names.txt", "Oak\n", "Oak\nAsh", True),
        ("policy.yaml", "retention:\n  vault_days: 365\n", "", True),
        ("policy.yaml", "365", "36", True),
        ("policy.yaml", "  rules:\n", "  rules:\n    - tool: pay\n", True),
        ("base.yaml", "extends: strict\n", "", True),
    ],
)
def test_a_deliberate_edit_applies(live, name, old, new, waits):
    live.write(name, FILES[name].replace(old, new))
    assert (live.after(0) == live.first) == waits
    assert live.after(policies.SETTLE_SECONDS) == live.on_disk() != live.first
