"""A result with many values keeps them in one row of the vault, and they work as any others do."""

from base64 import b64encode

import pytest

from coatcheck.masking.visitor import MANY
from tests.audit.traffic import Desk
from tests.support.agents import tool
from tests.support.script import Say, call
from tests.support.values import password, token

TOOLS = [tool("customers"), tool("use", value="string")]
ROWS = MANY // 3 + 50


def email(n):
    return f"client{n}@corp.test"


def table(note=""):
    rows = (f"{n},{email(n)},+48 601 {200 + n} 567,{password(n)},{note * (n == 90)}\n" for n in range(ROWS))
    return "id,email,phone,password,note\n" + "".join(rows)


def read(column, row, handle=None):
    sql = f"SELECT {column} FROM data WHERE id = {row}"
    return lambda seen: call("fetch_slice", handle=handle or token(seen.text, "w"), sql=sql)


def use(prefix):
    return lambda seen: call("use", value=token(seen.results[-1], prefix))


def vault_rows(proxy):
    return proxy.with_store(lambda store: store.vault.count())


@pytest.fixture
def given(make_agent, provider):
    """Makes an agent that has been given a table, to which the model replies with `steps`."""

    def make(*steps, text=None, api="chat", stream=False, **options):
        agent = make_agent(api, stream, tools=TOOLS, **options)
        provider.will(call("customers"), *steps)
        agent.say("List them.")
        agent.answer(text or table())
        return agent

    return make


def test_only_values_that_the_model_has_seen_get_a_row(given, provider, start, api):
    proxy = start("restore: {scope: conversation}")
    agent = given(read("password", 77), use("secret"), on=proxy, api=api)
    assert agent.got.calls == [("use", {"value": password(77)})]
    proxy.restart()
    provider.will(lambda seen: call("use", value=token(seen.results[0], "email")))
    assert agent.answer("ok").calls == [("use", {"value": email(0)})]  # from the description
    assert vault_rows(proxy) < 20
    assert provider.is_append_only()


@pytest.mark.parametrize("column", ["upper(email)", "replace(phone, '-', '')"])
def test_a_token_that_a_query_has_damaged_reaches_no_tool(given, provider, column):
    def use_cell(seen):
        return call("use", value=seen.results[-1].split('"')[-2])

    assert given(read(column, 77), use_cell, Say("No.")).got.calls == []
    assert "damaged copy" in provider.last.results[-1]


def test_a_request_that_is_sent_again_adds_no_rows(given, start):
    agent = given(on=(proxy := start()))
    del agent.history[-1]
    agent.send()
    assert vault_rows(proxy) < 20


def test_a_slice_beside_a_clients_call_restores_in_the_next_request(given, provider, start):
    proxy = start("restore: {scope: conversation}")
    agent = given(lambda seen: Say(calls=[*read("email", 77)(seen).calls, ("customers", {})]), on=proxy)
    provider.will(lambda seen: call("use", value=token(seen.results[-2], "email")))
    assert agent.answer("none").calls == [("use", {"value": email(77)})]


def test_a_slice_restores_in_prose(given, start, stream):
    def mention(seen):
        return Say(f"Write to {token(seen.results[-1], 'email')}.", piece=3)

    agent = given(read("email", 77), mention, on=start("restore: {text: [email]}"), stream=stream)
    assert agent.got.text == f"Write to {email(77)}."


def test_a_handle_and_its_values_outlast_a_summary(given, make_agent, provider):
    given()
    handle = token(provider.last.text, "w")
    provider.will(read("password", 78, handle), use("secret"))
    got = make_agent("chat", False, tools=TOOLS).say(f"Summary: the customers are in {handle}.")
    assert got.calls == [("use", {"value": password(78)})]


def test_a_query_cannot_bring_in_a_token_from_another_conversation(given, make_agent, provider, start):
    proxy = start("restore: {scope: conversation}")
    make_agent("chat", False, on=proxy).say("Mine is other@corp.test")
    other = token(provider.last.text, "email")
    agent = given(read(f"'{other}'", 1), use("email"), Say("No."), on=proxy)
    assert agent.got.calls == []


@pytest.mark.parametrize("headers", [{}, {"X-Coatcheck-Handles": "off"}])
def test_values_that_the_model_never_saw_stay_known(given, provider, start, headers):
    agent = given(on=(proxy := start()), extra_headers=headers)
    for row in (100, 200):
        spellings = [password(row), f"601{201 + row}567", b64encode(password(row + 2).encode()).decode()]
        start, end = password(row + 3)[:5], password(row + 3)[5:]
        agent.say(f"Seen: {' and '.join(spellings)} and \x1b[1m{start}\x1b[0m{end}")
        assert not [each for each in (*spellings, end) if each in provider.everything]
        proxy.restart()
    assert provider.is_append_only()


def test_a_value_is_masked_where_its_own_table_repeats_it(given, provider):
    given(read("note", 90), text=table(f"was {password(5)} once"))
    assert password(5) not in provider.everything
    assert "was secret-" in provider.last.results[-1]


def test_facts_compare_with_values_that_the_model_has_not_seen(given, provider):
    def ask(seen):
        return call("fetch_slice", handle=token(seen.results[-1], "email"))

    def use_peer(seen):
        return call("use", value=token(seen.results[-1].partition("same domain as")[2], "email"))

    text = table().replace(email(77), "a@rare.test").replace(email(88), "b@rare.test")
    assert given(read("email", 77), ask, use_peer, text=text).got.calls == [("use", {"value": "b@rare.test"})]


def test_a_part_that_comes_back_in_a_table_keeps_its_name(make_agent, provider):
    agent = make_agent("chat", False, tools=TOOLS)
    provider.will(lambda seen: call("use", value=token(seen.text, "address") + ".street"), read("note", 90))
    agent.say("I live at ul. Długa 5/7, 00-238 Warszawa")
    agent.answer(table("ul. Długa 5/7"))
    assert token(provider.last.text, "address") + ".street" in provider.last.results[-1]


def test_an_operator_finds_and_erases_one_packed_value(given, make_agent, provider, start):
    desk = Desk(start(), make_agent, provider)
    agent = given(on=desk.proxy)
    found = desk.json("audit", "find", email(77))
    assert [each["how"] for each in found["sightings"]] == ["handle"]
    (name,) = found["tokens"]
    assert desk.json("audit", "find", name)["bodies_searched"]
    assert email(77) in desk.run("reveal", name).stdout
    assert email(77) in [
        each["value"] for each in desk.json("audit", "subject", "--about", email(77))["values"]
    ]

    assert desk.json("forget", email(77))["values"] == 1
    assert desk.proxy.cli("reveal", name).exit_code
    provider.will(read("email", 78), use("email"))
    assert agent.say("Write to the next.").calls == [("use", {"value": email(78)})]


@pytest.mark.parametrize("how", ["erasure", "retention"])
def test_a_value_that_its_pack_has_lost_stays_known_while_the_client_sends_the_table(
    given, make_agent, provider, start, how
):
    desk = Desk(start(), make_agent, provider)
    agent = given(on=desk.proxy)

    async def expire(store):
        return [count async for count in store.vault.expire(1 << 30)]

    desk.run("forget", password(77)) if how == "erasure" else desk.proxy.with_store(expire)
    desk.proxy.restart()
    agent.say(f"Try {password(77)} or {password(78)} there.")
    assert password(77) not in provider.everything and password(78) not in provider.everything
    assert vault_rows(desk.proxy) < 20


def test_erasing_a_conversation_erases_its_pack(given, make_agent, provider, start):
    desk = Desk(start(), make_agent, provider)
    given(on=desk.proxy)
    assert desk.json("forget", "--conversation", desk.ids()[0])["values"] == 3 * ROWS
    assert desk.proxy.with_store(lambda store: store.vault.names()) == {}
