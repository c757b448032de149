"""`keys rotate` and `keys retire`."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from coatcheck.audit import rotation
from coatcheck.server import upkeep
from coatcheck.store import master
from tests.support.script import call
from tests.support.values import card, token


@pytest.fixture
def local(desk, monkeypatch):
    monkeypatch.setattr(upkeep, "TICK_SECONDS", 0.01)
    desk = desk(database=None)
    desk.file = desk.proxy.settings.data_dir / master.FILE
    return desk


def test_a_key_file_rotates_under_a_running_proxy(local, provider):
    old = local.file.read_text()
    ((wrapped,),) = local.read("SELECT value FROM meta WHERE name = 'secret'")
    client = local.look_up(f"card {card()}", "k")
    ticket, public_key = token(provider.last.text, "k"), local.json("audit", "verify")["public_key"]

    local.run("keys", "rotate")
    new = local.file.read_text()
    assert (new != old, local.file.stat().st_mode & 0o777, wrapped in local.files()) == (True, 0o600, False)
    time.sleep(0.1)
    client.say(f"The file says {new}")
    assert "The file says [redacted secret]" in provider.last.text
    local.proxy.restart()
    provider.will(call("lookup", value=ticket))
    assert client.say("Again.").calls == [("lookup", {"value": card()})]
    assert provider.is_append_only()
    local.run("audit", "verify", "--public-key", public_key)
    assert "keys rotate" in local.run("audit", "actions").stdout
    assert "Wrong master key" in local.run("audit", "list", env={master.VARIABLE: old}, code=1).output


@pytest.mark.parametrize(("owner", "step"), [(master, "replace"), (master, "sync"), (rotation, "retire")])
def test_a_rotation_that_stops_half_way_locks_nobody_out(local, monkeypatch, owner, step):
    def stop(*_):
        raise OSError(28, "No space left on device")

    local.agent().say(f"card {card()}")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, stop)
        assert "still works" in local.run("keys", "rotate", code=1).output
    local.run("audit", "verify")
    local.run("keys", "rotate")
    assert len(local.read("SELECT name FROM meta WHERE name LIKE 'secret%'")) == 1


def test_rotations_at_once_leave_a_key_that_works(local):
    def rotate(_):
        local.proxy.with_store(lambda store: rotation.rotate_file(store, local.file, master.generate()))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(rotate, range(18)))
    local.run("audit", "verify")


@pytest.mark.parametrize("chosen", [False, True])
def test_with_a_variable_both_keys_work_until_the_old_one_is_retired(desk, provider, monkeypatch, chosen):
    old, new = master.generate(), master.generate()
    monkeypatch.setenv(master.VARIABLE, old)
    desk = desk()
    desk.agent().say(f"card {card()}")
    for bad, cause in (("short", "at least"), (old, "in use")):
        assert cause in desk.run("keys", "rotate", env={"COATCHECK_NEW_KEY": bad}, code=1).output

    printed = desk.run("keys", "rotate", env={"COATCHECK_NEW_KEY": new} if chosen else {}).stdout.strip()
    assert bool(printed) != chosen
    assert "new key" in desk.run("keys", "retire", code=1).output
    desk.proxy.restart()
    monkeypatch.setenv(master.VARIABLE, printed or new)
    desk.run("keys", "retire")
    assert desk.run("reveal", token(provider.last.text, "k")).stdout.strip() == card()
    desk.run("audit", "verify")
    assert "Wrong master key" in desk.run("audit", "list", env={master.VARIABLE: old}, code=1).output
