"""A long word list is compiled beside the requests, not in their way."""

from threading import Event

from coatcheck.server import policies


def test_the_old_list_serves_until_the_new_one_is_ready(tmp_path, monkeypatch):
    (path := tmp_path / "policy.yaml").write_text("kinds:\n  client: {words: clients.txt}\n")
    (listed := tmp_path / "clients.txt").write_text("Elm\n")
    held, compile_now, may_finish = policies.Policies(), policies.Inspector, Event()
    old = held.get(str(path))
    monkeypatch.setattr(policies, "Inspector", lambda policy: may_finish.wait(30) and compile_now(policy))
    listed.write_text("Elm\n" + "Oak Tree\n" * 20_000)
    assert held.get(str(path)) is old and held.get(str(path)) is old
    may_finish.set()
    held._loaded[str(path), False].reloading.join()
    assert [span.text for span in held.get(str(path)).scan("an oak tree")] == ["oak tree"]


def test_a_long_list_of_codes_finds_whole_entries_and_nothing_else(tmp_path):
    (path := tmp_path / "policy.yaml").write_text("kinds:\n  client: {words: clients.txt}\n")
    (tmp_path / "clients.txt").write_text("C++\n" + "".join(f"KL-{n * 7}\n" for n in range(30_000)))
    found = (
        policies.Policies().get(str(path)).scan("kl-7, KL-8, xKL-14, KL-14x, KL-209993, KL-209994, c++ KL-70")
    )
    assert [span.text for span in found] == ["kl-7", "KL-209993", "c++", "KL-70"]
