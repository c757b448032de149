"""Values that must not leave, and text that masking must not damage."""

import base64
import gc
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from coatcheck.detect import Detector
from coatcheck.tokens import TICKET
from coatcheck.wire.model import Request
from tests.support.agents import API_ERRORS, tool
from tests.support.media import FILES, IMAGES, PDF, PNG, data_url
from tests.support.script import Say, call
from tests.support.values import api_key, card, password, token, tokens

MAIL = "ops@corp.test"
TOOLS = [tool("run", value="string")]


def chat(proxy, *messages, **fields):
    return proxy.post("/chat/completions", json={"model": "m", "messages": list(messages), **fields})


def user(content):
    return {"role": "user", "content": content}


def test_every_field_is_masked(proxy, provider):
    arguments = json.dumps({"id": api_key(1), "signature": api_key(2), "type": "base64", "data": api_key(3)})
    past_call = {"id": "c1", "type": "function", "function": {"name": "run", "arguments": arguments}}
    reply = chat(
        proxy,
        {"role": "system", "content": f"Write to {MAIL}."},
        {"role": "user", "name": MAIL, "content": [{"type": "text", "text": MAIL, "x_note": MAIL}]},
        {"role": "assistant", "content": None, "refusal": MAIL, "tool_calls": [past_call]},
        {"role": "tool", "tool_call_id": "c1", "content": MAIL},
        {"role": "critic", "content": [{"type": "novel", "body": MAIL, "number": int(card())}]},
        tools=[{"type": "function", "function": {"name": "run", "description": MAIL}}],
        user=MAIL,
        metadata={MAIL: MAIL},
        stop=[MAIL],
        prediction={"type": "content", "content": MAIL},
    )
    assert reply.status_code == 200
    assert not any(value in provider.everything for value in (MAIL, card(), *map(api_key, (1, 2, 3))))
    assert len(tokens(provider.last.text, "email")) == 1
    assert (
        json.loads(provider.last.body["messages"][2]["tool_calls"][0]["function"]["arguments"])["type"]
        == "base64"
    )


def test_names_inside_tool_input_exempt_nothing(proxy, provider):
    data = {"id": api_key(1), "type": "thinking", "signature": api_key(2), "pin": 4821, "card": int(card())}
    messages = [
        user("go"),
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "run", "input": data}]},
        user(
            [
                {
                    "type": "tool_result",
                    "tool_use_id": "t1",
                    "content": [{"type": "thinking", "thinking": MAIL}],
                }
            ]
        ),
    ]
    assert (
        proxy.post("/messages", json={"model": "m", "max_tokens": 1, "messages": messages}).status_code == 200
    )
    assert not any(value in provider.everything for value in (api_key(1), api_key(2), card(), MAIL))


def test_a_request_with_nothing_to_change_is_unchanged(proxy, provider):
    raw = '{"model":"m","temperature":1.10,"seed":12345678901234567890123,'
    raw += '"messages":[{"role":"user","content":"hi"}]}'
    proxy.post("/chat/completions", content=raw)
    assert provider.last.raw.decode() == raw
    proxy.post("/responses", json={"model": "m", "input": "hi", "instructions": "Be brief."})
    assert provider.last.body == {"model": "m", "input": "hi", "instructions": "Be brief."}


def test_parts_keep_their_shape_and_offsets(proxy, provider):
    parts = [
        {"type": "text", "text": "first", "x": 1},
        {"type": "text", "text": f"🧥🧥 mail {MAIL} now", "y": [2]},
    ]
    chat(proxy, {"role": "system", "content": "Be brief."}, user(parts))
    mail = token(provider.last.text, "email")
    assert provider.last.body["messages"][-1] == user(
        [parts[0], parts[1] | {"text": f"🧥🧥 mail {mail} now"}]
    )


def test_opaque_fields_pass_byte_for_byte(proxy, provider):
    signature = {"google": {"thought_signature": api_key()}}
    past_call = {
        "id": api_key(),
        "type": "function",
        "function": {"name": "run", "arguments": "{}"},
        "extra_content": signature,
    }
    turn = {"role": "assistant", "tool_calls": [past_call], "reasoning_details": [{"data": api_key()}]}
    chat(proxy, user("go"), turn, {"role": "tool", "tool_call_id": api_key(), "content": "done"})
    assert provider.last.body["messages"][1] == turn

    item = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": api_key()}
    mcp = {
        "type": "mcp",
        "server_label": "x",
        "authorization": api_key(),
        "headers": {"Authorization": api_key()},
    }
    proxy.post("/responses", json={"model": "m", "tools": [mcp], "input": [user("go"), item, user("on")]})
    assert item in provider.last.body["input"]
    assert mcp in provider.last.body["tools"]


@pytest.mark.parametrize("secret", [password(), "abcde", "postgres"])
def test_a_restored_value_is_masked_again_without_its_label(any_agent, provider, secret):
    agent = any_agent(tools=TOOLS)
    provider.will(lambda seen: call("run", value=token(seen.text, "secret")))
    assert agent.say(f"DB_PASSWORD={secret}").calls == [("run", {"value": secret})]

    agent.answer(f"logged in with {secret} just now")

    assert secret not in provider.everything
    assert provider.last.results == [f"logged in with {token(provider.seen[0].text, 'secret')} just now"]


@pytest.mark.parametrize("opening", ["A summary.", "An edit.\nDB_PASSWORD=abcde"])
def test_a_short_value_stays_masked_in_its_call_when_earlier_turns_change(make_agent, api, provider, opening):
    agent = make_agent(api, False, tools=TOOLS)
    provider.will(lambda seen: call("run", value=token(seen.text, "secret")))
    agent.say("DB_PASSWORD=abcde")
    agent.answer("logged in with abcde")
    agent.history[0] = user(opening)
    agent.say("Go on.")
    assert "abcde" not in provider.everything


def test_a_short_value_is_masked_in_a_result_out_of_place_and_no_further(proxy, provider):
    arguments = json.dumps({"password": "postgres"})
    past_call = {"id": "a", "type": "function", "function": {"name": "run", "arguments": arguments}}
    turns = [{"role": "assistant", "tool_calls": [past_call]}, {"role": "system", "content": "Hurry."}]
    turns += {"role": "tool", "tool_call_id": "a", "content": "used postgres"}, user("import postgres")
    chat(proxy, user("Go."), *turns)
    provider.rejected.clear()  # the strict provider wants each result right after its call
    assert provider.last.text.count("postgres") == provider.last.text.count("import postgres") == 1


def test_a_plain_word_spreads_no_further(agent, provider):
    agent = agent()
    agent.say("DB_PASSWORD=postgres")
    agent.say("import postgres")
    assert "import postgres" in provider.last.text
    assert "=postgres" not in provider.everything


def test_a_value_is_masked_where_it_stands_bare(agent, provider):
    agent = agent(system=f"Mention {password()} to nobody.")
    agent.say(f"I tried {password()} first.\npassword: {password()}")
    agent.say(f"Was {password()} right?")
    assert password() not in provider.everything


def test_a_password_that_looks_like_an_address_stays_a_secret(agent, provider):
    agent = agent()
    agent.say('password: "Winter24@corp.test"')
    agent.say("Was Winter24@corp.test right?")
    assert f"Was {tokens(provider.last.text, 'secret')[-1]} right?" in provider.last.text
    assert not tokens(provider.last.text, "email")


def test_each_of_a_long_conversations_values_stays_known(agent, provider):
    agent, passwords = agent(), [f"{password()}-{letter}" for letter in "abcdefghijklmnop"]
    for number, new in enumerate(passwords):
        agent.say(f"I tried {' and '.join(passwords[:number])}.\npassword: {new}")
    assert password() not in provider.everything


def test_a_requests_text_is_freed_as_soon_as_it_ends(start, provider):
    proxy = start()
    gc.collect()
    gc.disable()
    try:
        chat(proxy, user(MAIL), tools=[{"type": "function", "function": {"name": "run"}}]).raise_for_status()
        proxy.stop()
        assert not [each for each in gc.get_objects() if type(each) is Request]
    finally:
        gc.enable()


def test_a_phone_number_is_masked_without_its_country_code_too(proxy, provider):
    chat(
        proxy, user("Try +48 601 234 567."), {"role": "assistant", "content": "ok"}, user("601234567 is busy")
    )
    assert TICKET.sub("", provider.last.body["messages"][-1]["content"]) == "phone is busy"


@pytest.mark.parametrize(
    ("question", "answer", "sent"),
    [
        ("What is your PESEL?", "44051401358", "pesel"),
        ("Proszę podać numer PESEL.", "To 44051401358, dziękuję", "To pesel, dziękuję"),
        ("Thanks. And your password?", " sunshine\n", " secret\n"),
        ("Podaj hasło do konta", "Wiosna2024!", "secret"),
        ("Please enter the password for staging.", "Sure, it is Tr0ub4dor&3.", "Sure, it is secret."),
        ("I need:\n- your phone number\n- the **CVV**", "601 234 567 and 737", "phone and card_code"),
        ("What is your API key?", "abcd1234efgh", "secret"),
        ("What is your password?", "Tr0ub4dor&3; thanks", "secret; thanks"),
        ("What is your password?", "No.", None),
        ("What is your password?", "I do not remember it", None),
        ("What password hash do you use?", "argon2", None),
        ("Should I reset your password?", "absolutely", None),
        ("Your phone is on its way. What is the order number?", "601234567", None),
    ],
)
def test_a_question_labels_its_answer(proxy, provider, question, answer, sent):
    chat(proxy, user("Hello."), {"role": "assistant", "content": question}, user(answer))
    assert TICKET.sub("", provider.last.body["messages"][-1]["content"]) == (sent or answer)


@pytest.mark.parametrize("kind", ["chat", "messages", "previous_id"])
def test_an_answer_restores(make_agent, provider, kind):
    agent = make_agent(kind, False, tools=[*TOOLS, tool("get_password")])
    provider.will(Say("What is the CVV?"), lambda seen: call("run", value=token(seen.text, "card_code")))
    agent.say("Pay.")
    assert agent.say("737").calls == [("run", {"value": "737"})]
    provider.will(call("get_password"), lambda seen: call("run", value=token(seen.text, "secret")))
    agent.answer("Paid.")
    assert agent.answer("sunshine").calls == [("run", {"value": "sunshine"})]
    assert "sunshine" not in provider.everything


@pytest.mark.parametrize(
    "data",
    [
        {"password": {"value": "abcde"}},
        {"env": [{"name": "DB_PASSWORD", "value": "abcde"}]},
        {"command": ["mysql", "--password", "abcde"]},
    ],
)
def test_a_neighbour_in_the_body_labels_a_value(proxy, provider, data):
    chat(proxy, user("Hello."), metadata=data)
    assert TICKET.sub("", json.dumps(provider.last.body["metadata"])) == json.dumps(data).replace(
        "abcde", "secret"
    )


def test_a_seed_that_looks_like_a_card_stays_a_number(proxy, provider):
    chat(proxy, user("Hello."), seed=int(card()))
    assert type(provider.last.body["seed"]) is int
    assert card() not in provider.everything


def test_a_system_prompt_that_was_sent_before_is_masked_once_a_value_in_it_is_known(agent, provider):
    system = f"Mention {password()} to nobody."
    agent(system=system).say("Hello.")
    agent(system=system).say(f"password: {password()}")
    assert password() not in provider.last.text


def test_a_subagent_gets_the_same_token(agent, provider):
    provider.will(lambda seen: call("run", value=token(seen.text, "secret")))
    handed = agent(tools=TOOLS).say(f"password: {password()}").calls[0][1]["value"]
    agent().say(f"Try {handed} on the staging box.")
    assert f"Try {token(provider.seen[0].text, 'secret')} on" in provider.last.text


def test_a_token_is_not_masked_twice(agent, provider):
    agent().say(f"password={password()}")
    secret = token(provider.last.text, "secret")
    provider.will(call("run", value=secret))
    got = agent(tools=TOOLS).say(f"Summary: password={secret}, also written {password()} once.")
    assert provider.last.text.count(secret) == 2
    assert got.calls == [("run", {"value": password()})]


def test_the_master_key_is_never_sent_or_restorable(proxy, provider):
    key = (proxy.settings.data_dir / "master.key").read_text().strip()
    chat(proxy, user(f"COATCHECK_KEY={key} and bare {key}"))
    assert provider.last.body["messages"][-1] == user(
        "COATCHECK_KEY=[redacted secret] and bare [redacted secret]"
    )
    chat(proxy, user(base64.b64encode(f"COATCHECK_KEY={key}".encode()).decode()))
    assert provider.last.body["messages"][-1] == user("[redacted secret]")


def test_a_history_of_many_new_turns_is_masked_as_one_turn_would_be(proxy, provider):
    key = (proxy.settings.data_dir / "master.key").read_text().strip()
    filler = "Nothing else in this turn is of any interest to anybody at all."
    turns = [user(f"{filler} Turn {number} is from ann{number}@corp.test") for number in range(20)]

    chat(proxy, *turns, user(f"{filler} Here it is, bare: {key}"))

    assert "@corp.test" not in provider.last.text
    assert len(set(tokens(provider.last.text, "email"))) == 20
    assert provider.last.body["messages"][-1] == user(f"{filler} Here it is, bare: [redacted secret]")


def test_a_failing_detector_refuses_the_request(agent, provider, monkeypatch, caplog):
    def fail(self, text, **options):
        raise RuntimeError(text)

    monkeypatch.setattr(Detector, "scan", fail)
    with pytest.raises(API_ERRORS) as error:
        agent().say(f"Please write to {MAIL} " * 10)
    assert not provider.seen
    assert (
        MAIL
        not in f"{error.value} {[vars(record) for record in caplog.records if record.name == 'coatcheck']}"
    )


def test_only_new_text_is_scanned(agent, provider, monkeypatch):
    agent = agent(system="You are careful. " * 20, tools=TOOLS)
    for number in range(5):
        provider.will(Say(f"Answer {number}. " * 20))
        agent.say(f"Question {number} from {MAIL}. " * 20)
    scanned, scan = [], Detector.scan_all
    monkeypatch.setattr(
        Detector, "scan_all", lambda self, texts, names: scanned.extend(texts) or scan(self, texts, names)
    )

    agent.say("The last question. " * 20)

    assert {text[:8] for text, _, _ in scanned if len(text) > 64} <= {"Answer 4", "The last"}


def test_a_long_scan_holds_up_no_other_request(proxy, provider, monkeypatch):
    began, go_on, scan = threading.Event(), threading.Event(), Detector.scan

    def slow(self, text, **options):
        if "Lengthy" in text:
            began.set()
            assert go_on.wait(10)
        return scan(self, text, **options)

    monkeypatch.setattr(Detector, "scan", slow)
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(chat, proxy, user("Lengthy words. " * 50_000))
        assert began.wait(10)
        assert chat(proxy, user("Brief.")).status_code == 200
        go_on.set()
    assert long.result().status_code == 200


def test_a_card_code_restores_but_is_never_stored(agent, provider, proxy):
    key = "sk-codes"
    first = agent(tools=TOOLS, key=key)
    first.say(f"card {card()}, CVV 737")
    code = token(provider.last.text, "card_code")
    provider.will(call("run", value=code))
    assert first.say("Pay now.").calls == [("run", {"value": "737"})]
    first.answer("paid with 737")
    assert provider.last.results == [f"paid with {code}"]
    assert provider.is_append_only()

    async def stored(store):
        return await store.vault.issued([code.partition("-")[2]]), await store.journal.read(
            "SELECT count(*) FROM items"
        )

    before = proxy.with_store(stored)
    provider.will(Say("ok"), call("run", value=code))
    second = agent(tools=TOOLS, key=key)
    second.say(f"card {card()}, CVV 848")
    assert proxy.with_store(stored) == before  # the same items: nothing stored depends on the code
    assert before[0] == set()
    assert second.say("Pay again.").calls == [("run", {"value": "848"})]


TEXT = f"name,mail\nA,{MAIL}\n".encode("utf-8-sig")


def test_an_attached_text_file_goes_as_masked_text(make_agent, api, provider):
    make_agent(api, False).say([FILES[api](TEXT)])
    assert f"name,mail\nA,{token(provider.last.text, 'email')}" in provider.last.text


def test_media_is_refused_when_new_and_withheld_when_old(make_agent, api, provider):
    for part in (IMAGES[api], FILES[api](PDF)):
        agent = make_agent(api, False)
        with pytest.raises(API_ERRORS, match="media: allow") as error:
            agent.say([part])
        assert error.value.status_code == 400
        agent.history.append({"role": "assistant", "content": "I see."})
        agent.say("And now?")
        assert "Coatcheck withheld" in provider.last.text
    assert len(provider.seen) == 2
    assert "base64" not in provider.everything


def test_policy_can_allow_media(make_agent, api, provider, start):
    make_agent(api, False, on=start("media: allow")).say([IMAGES[api]])
    assert json.dumps(IMAGES[api]) in provider.last.text


def test_media_in_an_unknown_field_is_media_too(proxy, provider):
    message = user("What is this?") | {"images": [data_url("image/png", PNG)]}
    assert chat(proxy, message).json()["error"]["code"] == "media"
    chat(proxy, message, {"role": "assistant", "content": "A cat."}, user("Thanks."))
    assert "withheld an image" in provider.last.body["messages"][0]["content"]


def test_every_value_restored_lately_is_known_on_another_proxy(make_agent, provider, start):
    first, second = start(), start()
    provider.default = lambda seen: call("run", value=token(seen.text, "secret"))
    for number in range(25):
        make_agent("chat", False, on=first, tools=TOOLS).say(f"password: {password(number)}")
        provider.will(Say("ok"))
        make_agent("chat", False, on=second).say(f"Try {password(number)} or {password(number // 2)}.")
    assert not any(password(number) in provider.everything for number in range(25))
