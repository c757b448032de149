"""Stored responses and conversations, read back through the official SDK."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.support.script import Say, call
from tests.support.values import TOKEN, card, orders_json, password, token

SCHEMA = {"type": "object", "properties": {"card": {"type": "integer"}}}
ASK = {"model": "m", "tools": [{"type": "function", "name": "pay", "parameters": SCHEMA}], "user": "ola"}
PAID = json.dumps({"card": int(card())})


@pytest.fixture
def sdk(make_agent):
    return make_agent("responses", False).sdk


def pay(seen):
    return call("pay", card=token(seen.text, "k"))


def miscopy(seen):
    return Say("One moment.", [("pay", {"card": token(seen.text, "k")[:-2] + "77"})])


def create(sdk, stream, **request):
    made = sdk.responses.create(**ASK | request, stream=stream)
    return list(made)[-1].response if stream else made


def said(item):
    item = item.to_dict(warnings=False)
    return item.get("arguments") or item.get("output") or "".join(part["text"] for part in item["content"])


def test_a_response_reads_back_as_it_came(sdk, make_agent, proxy, provider, stream):
    provider.will(miscopy, pay)
    first = create(sdk, stream, instructions="Copy ola@corp.test.", input=f"Pay with {card()}.")
    assert len(provider.seen) == 2
    for _ in range(2):
        again = sdk.responses.retrieve(first.id)
        assert (again.id, again.instructions, again.tools) == (first.id, first.instructions, first.tools)
        assert (again.output, said(again.output[-1])) == (first.output, PAID)
    assert list(map(said, sdk.responses.input_items.list(first.id))) == [f"Pay with {card()}."]
    with pytest.raises(openai.NotFoundError):
        make_agent("responses", False, key="sk-other").sdk.responses.retrieve(first.id)
    proxy.cli("forget", card(), "--yes")
    assert card() not in sdk.responses.retrieve(first.id).to_json(warnings=False)


def test_a_conversation_reads_back_without_what_the_proxy_added(sdk, provider, stream):
    name = sdk.conversations.create(items=[{"role": "user", "content": f"My card is {card()}."}]).id
    provider.will(miscopy, pay)
    made = create(sdk, stream, conversation=name, input="Pay.").output[-1]
    typed = f"Is it {token(provider.last.text, 'k')}?"
    provider.will(
        lambda seen: call("fetch_slice", handle=token(seen.text, "w"), search="ZAM-0222"), Say("Done.")
    )
    result = {"type": "function_call_output", "call_id": made.call_id, "output": orders_json()}
    create(sdk, stream, conversation=name, input=[result], instructions="Be brief.\nCurrent time: 10:15:00")
    sdk.conversations.items.create(name, items=[{"role": "user", "content": typed}])

    items = list(sdk.conversations.items.list(name, order="asc", limit=2))
    wanted = [f"My card is {card()}.", "Pay.", *["One moment."] * stream, PAID, orders_json(), "Done.", typed]
    assert list(map(said, items)) == wanted
    assert said(sdk.conversations.items.retrieve(made.id, conversation_id=name)) == PAID
    hidden = next(item for item in provider.kept.conversations[name] if item.get("name") == "fetch_slice")
    with pytest.raises(openai.NotFoundError):
        sdk.conversations.items.retrieve(hidden["id"], conversation_id=name)
    assert card() not in provider.everything + provider.bytes.decode()


def test_a_session_that_copies_its_history_into_a_conversation(sdk, provider):
    """As the Agents SDK's does. The call holds a password with no label."""
    name, given = (
        sdk.conversations.create(items=[]).id,
        {"role": "user", "content": f"password: {password()}"},
    )
    provider.will(lambda seen: call("pay", x=TOKEN.search(seen.text)[0]))
    made = create(sdk, False, input=[given], store=False).output[0]
    assert password() in made.arguments
    sdk.conversations.items.create(name, items=[made.to_dict(warnings=False)])
    assert list(map(said, sdk.conversations.items.list(name))) == [made.arguments]
    assert password() not in provider.everything + provider.bytes.decode()


def test_only_the_first_end_user_gets_a_conversations_values(sdk, provider):
    name = sdk.conversations.create(items=[{"role": "user", "content": f"My card is {card()}."}]).id
    create(sdk, False, conversation=name, input="Hi.")
    provider.default = lambda seen: call("look", card=token(seen.text, "k"))
    assert card() not in create(sdk, False, conversation=name, input="Pay.", user="eve").to_json(
        warnings=False
    )


def test_a_background_response_is_judged_when_it_is_fetched(sdk, provider):
    provider.will(pay)
    queued = create(sdk, False, input=f"Pay with {card()}.", background=True)
    assert (queued.status, queued.output, [tool.name for tool in queued.tools]) == ("queued", [], ["pay"])
    for read in (sdk.responses.retrieve, sdk.responses.cancel):
        (made,) = read(queued.id).output
        assert made.arguments == PAID
    provider.will(pay, Say("Paid already."))
    result = {"type": "function_call_output", "call_id": made.call_id, "output": "receipt 7"}
    assert create(sdk, False, input=[result], previous_response_id=queued.id).output_text == "Paid already."
    assert "receipt 7" in provider.last.results[-1]
    assert card() not in provider.everything


def test_additions_side_by_side_all_read_back(sdk):
    name, texts = sdk.conversations.create(items=[]).id, [f"Card {card(n)}." for n in range(40)]

    def add(text):
        sdk.conversations.items.create(name, items=[{"role": "user", "content": text}])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, texts))
    assert sorted(map(said, sdk.conversations.items.list(name))) == sorted(texts)


def test_replies_on_two_chains_all_read_back(sdk, provider):
    name = sdk.conversations.create(items=[]).id
    for number, user in enumerate(("ola", "jan")):
        provider.will(lambda seen: Say(TOKEN.findall(seen.text)[-1]))
        create(sdk, False, conversation=name, input=f"Card {card(number)}.", user=user)
    items = list(map(said, sdk.conversations.items.list(name, order="asc")))
    assert items[::2] == [f"Card {card(0)}.", f"Card {card(1)}."]


def test_forget_takes_the_additions_and_uploads_that_only_one_person_used(sdk, proxy, provider):
    def message(number):
        return [{"role": "user", "content": f"Note {number}: {card(number)}."}]

    def upload(number):
        file = sdk.files.create(
            file=("a.txt", f"Note {number}: {card(number)}.".encode()), purpose="user_data"
        )
        return {"type": "input_file", "file_id": file.id}

    hers, his, session = (sdk.conversations.create(items=message(number)).id for number in range(3))
    own, shared = upload(3), upload(4)
    create(sdk, False, conversation=hers, input=[{"role": "user", "content": [own, shared]}])
    create(sdk, False, conversation=his, input=[{"role": "user", "content": [shared]}], user="jan")
    sdk.conversations.items.create(hers, items=message(5))
    provider.will(lambda seen: call("pay", x=TOKEN.search(seen.text)[0]))
    made = create(sdk, False, input=f"password: {password()}", store=False).output[0]
    sdk.conversations.items.create(session, items=[made.to_dict(warnings=False)])

    held = proxy.cli("audit", "subject", "--user", "ola").stdout
    assert [number for number in range(6) if f"Note {number}" in held] == [0, 2, 3, 5]
    assert proxy.cli("forget", "--user", "ola", "--yes").exit_code == 0
    left = [json.loads(proxy.cli("forget", card(n), "--dry-run", "--json").stdout) for n in range(6)]
    assert [n for n, each in enumerate(left) if each["values"] or each["requests"] or each["turns"]] == [1, 4]


@pytest.mark.parametrize("instructions", ["Be brief.", "Be brief.\nCurrent time: 10:15:00"])
def test_a_tightened_result_reads_back_as_it_was_given(sdk, provider, instructions):
    name, given = sdk.conversations.create(items=[]).id, []
    provider.will(*[call("pay", card=number) for number in range(3)])
    last = create(sdk, False, conversation=name, input="Pay.")
    for value in ("none", card()):
        given.append(json.dumps([{"order": n, "card": value, "city": "Łódź"} for n in range(4)], indent=2))
        result = {"type": "function_call_output", "call_id": last.output[0].call_id, "output": given[-1]}
        last = create(sdk, False, conversation=name, input=[result], instructions=instructions)
        assert "$rows" in provider.last.results[-1]
    assert [said(item) for item in sdk.conversations.items.list(name, order="asc")][2::2] == given
    assert given[-1] in map(said, sdk.responses.input_items.list(last.id))
