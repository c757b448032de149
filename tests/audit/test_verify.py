"""`audit verify`, on a store and on an export."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from coatcheck.store.chain import link
from tests.support.values import card


@pytest.fixture
def log(desk):
    """A stopped proxy whose one chain has six entries."""
    desk = desk()
    desk.look_up(f"card {card()}", "k").say("Thanks.")
    desk.proxy.stop()
    ((desk.chain,),) = desk.read("SELECT DISTINCT chain FROM audit")
    return desk


def faults(desk, *options):
    return [
        (fault["seq"], fault["problem"]) for fault in desk.json("audit", "verify", *options, code=1)["faults"]
    ]


def keep(desk, path, *command):
    path.write_bytes(desk.run("audit", *command).stdout_bytes)
    return str(path)


def test_an_untouched_log_is_intact(log):
    verdict = log.json("audit", "verify")
    assert (verdict["ok"], verdict["entries"], verdict["unsigned"]) == (True, 6, 0)
    assert "another key" in log.run("audit", "verify", "--public-key", "ab" * 32, code=1).output


@pytest.mark.parametrize(
    ("statements", "seq", "word"),
    [
        (["UPDATE audit SET entry = replace(entry, 'scripted', 'other') WHERE seq >= 3"], 3, "changed"),
        (["UPDATE audit SET entry = 'x' WHERE seq = 2"], 2, "changed"),
        (["UPDATE audit SET id = 'hidden' WHERE seq = 4"], 4, "changed"),
        (["UPDATE audit SET time = 1 WHERE seq = 4"], 4, "changed"),
        (["UPDATE audit SET manifest = hash WHERE seq = 3"], 3, "body"),
        (["UPDATE items SET body = id"], 0, "turn"),
        (["DELETE FROM audit WHERE seq = 1"], 1, "missing"),
        (["DELETE FROM audit WHERE seq IN (3, 5)"], 3, "missing"),
        ([f"UPDATE audit SET seq = {b} WHERE seq = {a}" for a, b in ((2, 9), (4, 2), (9, 4))], 2, "moved"),
        (["DELETE FROM audit WHERE seq > 4"], 5, "cut off"),
        (["DELETE FROM audit"], 1, "whole chain"),
        (["DELETE FROM audit WHERE seq > 4", "UPDATE checkpoints SET seq = 4"], 4, "not signed"),
        (["DELETE FROM audit WHERE seq > 4", "DELETE FROM checkpoints"], 1, "no checkpoint"),
    ],
)
def test_the_first_faulty_entry_is_named(log, statements, seq, word):
    for statement in statements:
        log.write(statement)
    ((found, problem),) = faults(log)
    assert (found, word in problem) == (seq, True)
    assert "FAULT" in log.run("audit", "verify", code=1).stdout


def test_a_rewritten_tail_does_not_match_its_checkpoint(log):
    ((head,),) = log.read("SELECT hash FROM audit WHERE seq = 4")
    for seq, text in log.read("SELECT seq, entry FROM audit WHERE seq > 4 ORDER BY seq"):
        head = link(head, log.chain, seq, text := text.replace("scripted", "other"))
        log.write("UPDATE audit SET entry = ?, hash = ? WHERE seq = ?", text, head, seq)
    assert "rewritten" in faults(log)[0][1]


def remove_chain(desk):
    for table in ("audit", "checkpoints"):
        desk.write(f"DELETE FROM {table} WHERE chain = ?", desk.chain)


def test_a_removed_chain_is_missed_by_a_kept_checkpoint(log, tmp_path):
    kept = keep(log, tmp_path / "kept.jsonl", "checkpoint")
    log.run("audit", "verify", "--checkpoint", kept)
    remove_chain(log)
    assert "whole chain" in faults(log, "--checkpoint", kept)[0][1]


@pytest.mark.parametrize("later", ["proxy", "operator"])
def test_a_removed_chain_is_missed_by_a_later_chain(log, later):
    if later == "proxy":
        log.proxy.start()
        log.agent().say("hello")
    else:
        log.run("audit", "find", card())
    remove_chain(log)
    assert "whole chain" in faults(log)[0][1]


def test_a_store_in_use_verifies(desk):
    desk = desk()
    client = desk.agent()
    with ThreadPoolExecutor(1) as pool:
        traffic = pool.submit(lambda: [client.say(f"card {card(n)}") for n in range(60)])
        while not traffic.done():
            assert desk.proxy.cli("audit", "verify").exit_code == 0
    assert len(traffic.result()) == 60


def test_an_export_verifies_with_the_public_key_alone(log, tmp_path):
    key = log.json("audit", "verify")["public_key"]
    lines = log.run("audit", "export").stdout.splitlines()
    parsed = [json.loads(line) for line in lines]
    assert [line["event"] for line in parsed[:2]] == ["request", "reply"]
    assert parsed[0]["tokens"] == parsed[1]["tokens"] != []
    period = log.run("audit", "export", "--since", "1h").stdout.splitlines()
    log.proxy.settings = type(log.proxy.settings)(tmp_path / "nothing here")

    def check(lines, key=key, end="\n"):
        (tmp_path / "export").write_text(end.join(lines), newline="")
        return log.proxy.cli("audit", "verify", str(tmp_path / "export"), "--public-key", key)

    assert check(lines).exit_code == check(period).exit_code == 0
    assert check(["\ufeff" + lines[0], *lines[1:], "", ""], end="\r\n").exit_code == 0
    assert "entry 3" in check([*lines[:2], lines[2].replace("scripted", "other"), *lines[3:]]).stdout
    assert "not its key" in check(lines, "ab" * 32).stdout
    for whole in (lines, period):
        for index, line in enumerate(whole):
            assert check(whole[:index] + whole[index + 1 :]).exit_code == 1
            assert check([*whole[:index], line[:-9], *whole[index + 1 :]]).exit_code == 1
    assert check([lines[0].replace('"client":""', '"client":"x"'), *lines[1:]]).exit_code == 1
    assert log.proxy.cli("audit", "verify", str(tmp_path / "export")).exit_code == 2


def test_a_file_that_holds_no_checkpoints_is_no_proof(log, tmp_path):
    for content in (b"", b"hello", b"\xff", b'{"event": "checkpoint"}'):
        (tmp_path / "kept").write_bytes(content)
        assert (
            "no checkpoint"
            in log.run("audit", "verify", "--checkpoint", str(tmp_path / "kept"), code=1).output
        )
