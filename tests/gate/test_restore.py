import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coatcheck.gate import Restored
from tests.gate.helpers import CARD, EMAIL, PESEL, PHONE, ask, policy_from, refused, released, value


def test_a_call_with_no_token_is_the_very_same_string():
    text = '{"a": 1.10, "b": "arr[k-1] secret-distribution email-verification task-2345abcdefgh"'
    verdict = ask("tool", text, raw=True)
    assert verdict.arguments is text
    assert verdict.restored == []


def test_restoring_keeps_json_valid_and_all_else_as_it_was_spelled():
    odd = value("secret", 'a"b\\c\nd')
    text = '{ "n":1.10, "s": "\\u0142\\ud83e\\udde5\\/ %s!", "p" : "%s" }'
    restored = released("tool", text % (odd.token, odd.token), odd, raw=True)
    assert restored == text % (('a\\"b\\\\c\\nd',) * 2)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(min_size=1), st.text(), st.text(), st.booleans())
def test_any_value_arrives_exactly(secret, before, after, ascii_only):
    odd = value("secret", secret)
    text = json.dumps({"a": [odd.token], "note": f"> {before} {odd.token} {after}"}, ensure_ascii=ascii_only)
    restored = json.loads(released("tool", text, odd, raw=True))
    assert restored == {"a": [secret], "note": f"> {before} {secret} {after}"}


def test_each_restore_is_reported_with_its_argument():
    verdict = ask("pay", {"payment": {"cards": [CARD.token]}, EMAIL.token: 1})
    assert verdict.restored == [Restored(CARD, "payment.cards"), Restored(EMAIL, "")]
    assert json.loads(verdict.arguments) == {"payment": {"cards": [CARD.text]}, EMAIL.text: 1}
    assert CARD.text not in repr(verdict)


def test_a_token_written_with_escapes_is_restored():
    escaped = "".join(f"\\u{ord(char):04x}" for char in CARD.token)
    assert released("pay", f'{{"card": "no. {escaped}."}}', raw=True) == f'{{"card": "no. {CARD.text}."}}'


def test_a_restored_value_is_not_read_again():
    nested = value("secret", f"x{CARD.token}")
    assert released("tool", {"a": nested.token}, nested) == {"a": nested.text}


@pytest.mark.parametrize("form", ["\\n{}", "{}_data.csv", "{}_2024.pdf", "x{}", "{}-old", "({})"])
def test_a_token_is_restored_beside_other_text(form):
    assert released("tool", {"a": form.format(PESEL.token)}) == {"a": form.format(PESEL.text)}


@pytest.mark.parametrize(
    "damaged",
    [
        CARD.token[:-1],
        CARD.token[:7] + "…",
        CARD.token + "x",
        CARD.token + "_x7q2",
        CARD.token[:6] + "0" + CARD.token[7:],
        CARD.token[:6] + CARD.token[7:],
        CARD.token[:8] + " " + CARD.token[8:],
        CARD.token.upper(),
        CARD.token[2:],
        CARD.token.replace("-", "_"),
        CARD.token.replace("-", "\u2011"),
        CARD.token.replace("-", "%2D"),
        CARD.token.replace("k-", "card-"),
        CARD.token.replace("k-3", "k-e"),
        CARD.token.replace("k-3", "k-4"),
    ],
)
def test_a_damaged_token_is_refused_with_the_real_one(damaged):
    verdict = ask("write_file", {"path": ".env", "content": f"CARD={damaged}\n"})
    assert verdict.code in ("mangled", "unknown")
    assert CARD.token in verdict.message


@pytest.mark.parametrize("damaged", [PHONE.token[:-5], PHONE.token[:-1], PHONE.token[:-1] + "3"])
def test_a_damaged_suffix_is_refused(damaged):
    canonical = value("phone", PHONE.canonical)
    assert PHONE.token in ask("sms", {"to": damaged}).message
    if damaged != canonical.token:
        assert PHONE.token in ask("sms", {"to": damaged}, canonical).message


def test_text_that_followed_the_value_may_follow_the_token():
    assert released("tool", {"a": PESEL.token + "x"}, results=[PESEL.text + "x"]) == {"a": PESEL.text + "x"}


def test_a_token_with_no_value_is_refused_whoever_wrote_it():
    arguments = {"to": "email-2abcdefghijk"}
    assert refused("mail", arguments) == "unknown"
    assert refused("mail", arguments, issued=[]) == "unknown"
    assert refused("mail", arguments, typed={"2abcdefghijk"}) == "expired"
    assert refused("Bash", {"command": "mysql -psecret-2abcdefghijk"}, issued=[]) == "unknown"


def test_another_owners_token_reads_like_a_made_up_one():
    arguments = {"to": "email-2abcdefghijk"}
    foreign = ask("mail", arguments, foreign={"2abcdefghijk"}, typed={"2abcdefghijk"})
    assert foreign.code == "foreign"
    assert foreign.message == ask("mail", arguments, typed={"2abcdefghijk"}).message
    assert ask("mail", arguments, foreign={"2abcdefghijk"}).message == ask("mail", arguments).message


def test_an_issued_token_with_no_value_says_that_retrying_is_useless():
    verdict = ask("pay", {"card": CARD.token}, values={})
    assert (verdict.code, verdict.tokens) == ("expired", (CARD.token,))
    assert "useless" in verdict.message


@pytest.mark.parametrize("text", ['{"card": "%s', '{"card": %s}', '{"card": "%s"} x', "{'card': '%s'}"])
def test_broken_json_with_a_token_is_refused(text):
    assert refused("pay", text % CARD.token, raw=True) == "json"


def test_endless_nesting_is_refused():
    assert refused("pay", "[" * 50_000 + f'"{CARD.token}"' + "]" * 50_000, raw=True) == "limit"


@pytest.mark.parametrize("action", ["redact", "block"])
def test_a_kind_that_is_no_longer_tokenised_is_not_restored(tmp_path, action):
    policy = policy_from(tmp_path, f"kinds: {{card: {action}}}")
    assert refused("pay", {"card": CARD.token}, policy=policy) == "withheld"


def test_a_hint_goes_with_its_token(tmp_path):
    policy = policy_from(tmp_path, "extends: support")
    arguments = {"a": f"{CARD.token}[1111]", "b": f"{CARD.token}[1111][0]", "c": CARD.token}
    assert released("pay", arguments, policy=policy) == {
        "a": CARD.text,
        "b": CARD.text + "[0]",
        "c": CARD.text,
    }
    assert refused("pay", {"a": f"{CARD.token}[1112]"}, policy=policy) == "mangled"


def test_a_handles_description_is_never_written():
    description = "[Handle w-2abcdefghijk: 900 lines. Read more with fetch_slice]"
    assert refused("Write", {"file_path": "a.log", "content": description}) == "handle"
    assert refused("Bash", {"command": f"cat > a.log <<'E'\n{description}\nE"}) == "handle"
    assert refused("save", {"data": "w-2abcdefghijk"}) == "handle"
    assert refused("Write", {"content": description}, typed={"2abcdefghijk"}) == "handle"
    prompt = {"prompt": "Count the errors in w-2abcdefghijk"}
    assert released("Agent", prompt, issued=["w-2abcdefghijk"]) == prompt


@pytest.mark.parametrize(
    ("field", "token", "expected"),
    [
        ({"type": "integer"}, PESEL.token, 44051401359),
        ({"type": ["number", "null"]}, PESEL.token, 44051401359),
        ({"anyOf": [{"$ref": "#/$defs/n"}, {"type": "null"}]}, PESEL.token, 44051401359),
        ({"type": "array", "items": {"type": "integer"}}, [PHONE.token], [48601234567]),
        ({"type": ["integer", "string"]}, PESEL.token, "44051401359"),
        ({"type": "string"}, PHONE.token, PHONE.text),
        ({"type": "string", "pattern": r"^\+\d+$"}, PHONE.token, PHONE.canonical),
        ({"type": "string", "pattern": r"^\d+$"}, PHONE.token, "48601234567"),
        ({"type": "string", "pattern": r"(?<=x)"}, PHONE.token, PHONE.text),
        ({"$ref": "#/properties/a"}, PESEL.token, "44051401359"),
    ],
)
@pytest.mark.parametrize("tool", ["lookup", "response"])
def test_a_value_takes_its_declared_type(tool, field, token, expected):
    schema = {"type": "object", "properties": {"a": field}, "$defs": {"n": {"type": "integer"}}}
    assert released(tool, {"a": token}, schema=schema) == {"a": expected}


def test_a_value_that_is_no_number_is_refused_for_a_number():
    assert refused("lookup", {"a": EMAIL.token}, schema={"properties": {"a": {"type": "integer"}}}) == "type"


def test_a_bare_token_gives_the_value_without_the_encoding_that_it_arrived_in():
    escaped = value("secret", 'pa"ss', source='pa\\"ss')
    encoded = value("email", "jan%40corp.test", canonical="jan@corp.test")
    restored = released("login", {"password": escaped.token, "user": encoded.token}, escaped, encoded)
    assert restored == {"password": 'pa"ss', "user": "jan@corp.test"}


def test_a_redaction_is_never_written_over_the_value_that_it_hid(tmp_path):
    policy = policy_from(tmp_path, "kinds: {card: redact}")
    write = {"file_path": ".env", "content": "CARD=[redacted card]\n"}
    assert refused("Write", write, policy=policy) == "redacted"
    assert refused("pay", {"card": "[redacted card]"}, policy=policy) == "redacted"
    assert refused("Write", {"content": "COATCHECK_KEY=[redacted secret]"}) == "redacted"
    assert released("Write", write) == write
    note = {"text": "She gave [redacted card] by phone"}
    assert released("add_note", note, policy=policy) == note


def test_a_guess_at_a_hint_tells_nothing_where_policy_shows_none():
    assert released("pay", {"a": f"{CARD.token}[1111]"}) == {"a": f"{CARD.text}[1111]"}


def test_an_old_token_still_restores_once_its_kind_is_allowed(tmp_path):
    policy = policy_from(tmp_path, "kinds: {card: allow}")
    assert released("pay", {"card": CARD.token}, policy=policy) == {"card": CARD.text}


LOST = "card_code-2abcdefghijk"


@pytest.mark.parametrize("copy", [LOST[:-1], LOST[:-7] + "…", LOST + "x", f"cvv{LOST}00", LOST[:-2].upper()])
def test_a_token_with_no_value_is_refused_cut_or_glued(copy):
    assert refused("pay", {"note": f"use {copy} now"}, typed={LOST[-12:]}) == "expired"


def test_a_longer_word_that_the_client_sent_is_no_token():
    arguments, sent = {"name": "secret-2factorchallenge"}, "secret-2factorchallenge".__contains__
    assert released("get", arguments, typed={"2factorchall"}, sent=sent) == arguments


@pytest.mark.parametrize("user", ["", "a:", "an:", "ann:"])
@pytest.mark.parametrize("token", [LOST, CARD.token])
@pytest.mark.parametrize("before", ["Authorization: Basic ", "\n"])
def test_a_token_in_base64_is_refused(user, token, before):
    header = before + base64.b64encode((user + token).encode()).decode()
    assert refused("http", {"header": header}, typed={LOST[-12:]}) == "mangled"
    harmless = {"header": before + base64.b64encode(f"{user}k-7zzzzzzzzzzz".encode()).decode()}
    assert released("http", harmless, typed={LOST[-12:]}) == harmless
