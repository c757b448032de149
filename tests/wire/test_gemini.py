"""What is particular to Gemini's API. The promise tests run on it too."""

import base64
import json
import threading

import httpx2
import pytest
from google import genai
from google.genai import errors, types

import coatcheck
from tests.support.agents import tool
from tests.support.script import Fail, Say, call
from tests.support.values import card, password, token

LOOKUP = [tool("lookup", value="string")]
LOG = "\n".join(f"line {n} of the log from user{n}@corp.test went through" for n in range(400))
PNG = b"\x89PNG\r\n\x1a\n" + b"\xfb\xff" * 20


@pytest.fixture
def gemini(make_agent, stream):
    return lambda **options: make_agent("gemini", stream, **{"tools": LOOKUP} | options)


def lookup(prefix, **more):
    return lambda seen: Say(calls=[("lookup", {"value": token(seen.text, prefix)})], **more)


def post(proxy, path, body, **options):
    return httpx2.post(proxy.origin + path, json=body, verify=False, **options)


def test_the_sdks_own_chat_runs_a_python_function(gemini, provider, stream):
    charged = []

    def charge(card_number: str) -> dict:
        """Charges a card."""
        charged.append(card_number)
        return {"charged": card_number, "ok": True}

    provider.will(
        lambda seen: call("charge", card_number=token(seen.text, "k")), Say("It is paid."), Say("Bye.")
    )
    chat = gemini().sdk.chats.create(model="scripted", config={"tools": [charge]})
    for text in (f"Charge {card()}", "Thanks."):
        list(chat.send_message_stream(text)) if stream else chat.send_message(text)

    assert charged == [card()] and card() not in provider.everything
    assert "It is paid." in provider.last.text and provider.is_append_only()


@pytest.mark.parametrize("ids", [None, ["a", "b", "c"]])
def test_a_withheld_first_call_keeps_its_signature_at_the_provider(gemini, provider, ids):
    client = gemini()
    calls = [("fetch_slice", {"handle": "none"}), ("lookup", {"value": "one"}), ("lookup", {"value": "two"})]
    provider.will(Say(calls=calls, ids=ids))
    got = client.say("Go.")
    assert got.calls == calls[1:] and got.raw["parts"][0].thought_signature

    if ids:  # which lets results come in any order
        got.calls.reverse(), got.ids.reverse()
    client.answer(*(f"got {arguments['value']}" for _, arguments in got.calls))
    assert (
        provider.last.results[1:] == ["got one", "got two"] and "no such handle" in provider.last.results[0]
    )


def test_a_refused_call_is_answered_in_its_own_place_among_calls_to_one_tool(gemini, provider):
    client = gemini()
    provider.will(*[Say(calls=[("lookup", {"value": "k-2aaaaaaaaaaa"}), ("lookup", {"value": "fine"})])] * 3)
    got = client.say("Go.")
    assert got.calls == [("lookup", {"value": "fine"})] and "did not release" in got.text
    client.answer("it ran")
    assert "k-2aaaaaaaaaaa" in provider.last.results[-2] and provider.last.results[-1] == "it ran"


def test_two_conversations_that_call_the_same_tool_stay_apart(gemini, provider):
    first, second = gemini(), gemini()
    provider.will(call("lookup", value="one"), call("lookup", value="two"))
    first.say("Go."), second.say("Go.")
    for client, value in ((first, "one"), (second, "two")):
        client.answer("ok")
        assert provider.last.body["contents"][1]["parts"][0]["functionCall"]["args"] == {"value": value}


def test_a_result_that_is_an_object_becomes_a_handle_in_an_object(gemini, provider):
    client = gemini()
    rows = [{"id": n, "mail": f"user{n}@corp.test", "note": "all is well with it"} for n in range(400)]
    provider.will(
        call("lookup"), lambda seen: call("fetch_slice", handle=token(seen.text, "w"), search="399")
    )
    client.say("Go.")
    client.answer({"rows": rows, "total": 400})
    assert len(provider.last.results[0]) < 4000 and "399" in provider.last.results[1]
    assert "@corp.test" not in provider.everything


def test_geminis_own_schemas_are_widened_in_their_own_spelling(gemini, provider):
    fields = {"card_number": {"type": "INTEGER"}, "iban": {"type": "STRING", "max_length": 12}}
    declared = {"name": "pay", "parameters": {"type": "OBJECT", "properties": fields}}
    provider.will(lambda seen: call("pay", card_number=token(seen.text, "k")))
    reply = gemini().sdk.models.generate_content(
        model="scripted", contents=f"card {card()}", config={"tools": [{"function_declarations": [declared]}]}
    )
    sent = provider.last.body["tools"][0]["functionDeclarations"][0]["parameters"]["properties"]
    assert sent == {
        "card_number": {"anyOf": [{"type": "INTEGER"}, {"type": "STRING"}]},
        "iban": {"type": "STRING"},
    }
    assert reply.function_calls[0].args == {"card_number": int(card())}


def test_a_json_reply_is_judged_as_a_call(gemini, provider):
    client = gemini(tools=[])
    client.bind({"type": "object", "properties": {"card": {"type": "string"}}})
    provider.will(lambda seen: Say(json.dumps({"card": token(seen.text, "k")})))
    assert json.loads(client.say(f"card {card()}").text) == {"card": card()}

    provider.will(*[Say('{"card": "k-2aaaaaaaaaaa"}')] * 3)
    got = client.say("Again.")
    assert (got.text, got.raw["candidates"][0]["finish_reason"]) == ("", "OTHER")
    assert card() not in provider.everything


def test_prose_is_restored_where_policy_says(start, gemini, provider):
    client = gemini(on=start("restore: {text: [email]}"))
    provider.will(lambda seen: Say(f"Write to {token(seen.text, 'email')}", piece=3))
    assert client.say("I am anna@corp.test").text == "Write to anna@corp.test"
    client.say("Thanks.")
    assert "anna@" not in provider.everything and provider.is_append_only()


def test_a_value_that_a_stream_cut_in_two_is_found_in_the_history(gemini, provider):
    client = gemini()
    client.history = [{"role": "user", "parts": [{"text": "Hello."}]}]
    client.history += [{"role": "model", "parts": [{"text": piece}]} for piece in (card()[:8], card()[8:])]
    client.say("Go on.")
    assert card()[8:] not in provider.everything


@pytest.mark.parametrize("kind", ["gemini", "vertex_gemini"])
def test_an_explicit_cache_gets_the_notice_and_the_slice_tool_and_its_tokens_restore(
    make_agent, provider, kind
):
    client = make_agent(kind, False, tools=LOOKUP, system=f"DB_PASSWORD={password()}\nCurrent time: 09:00")
    head = {key: client.config()[key] for key in ("system_instruction", "tools")}
    cache = client.sdk.caches.create(
        model="scripted", config=head | {"contents": f"card {card()}", "ttl": "9s"}
    )
    assert provider.last.tools == ["lookup", "fetch_slice"] and "09:00" in provider.last.text
    assert len(provider.last.body["systemInstruction"]["parts"]) == 2

    client.tools, client.system, client.options = [], "", {"cached_content": cache.name}
    provider.will(
        lookup("secret"), lambda seen: call("fetch_slice", handle=token(seen.text, "w"), search="399")
    )
    assert client.say(f"Is {password()} in use?").calls == [("lookup", {"value": password()})]
    client.answer(LOG)
    assert "line 399" in provider.last.results[-1] and provider.is_append_only()
    assert password() not in provider.everything and card() not in provider.everything

    client.sdk.caches.update(name=cache.name, config={"ttl": "99s"})
    assert (provider.last.method, provider.last.body) == ("PATCH", {"ttl": "99s"})
    client.sdk.caches.delete(name=cache.name)
    assert provider.last.method == "DELETE" and provider.last.path.endswith(cache.name)


@pytest.mark.parametrize("held", [{"contents": "A long manual."}, {"system_instruction": "A long manual."}])
def test_beside_a_cache_with_no_notice_it_goes_into_the_first_message(gemini, provider, held):
    client = gemini(tools=[])
    client.options["cached_content"] = client.sdk.caches.create(model="scripted", config=held).name
    client.say(f"card {card()}, and w-2aaaaaaaaaaa")
    assert provider.last.body["contents"][0]["parts"][0]["text"].startswith("[")
    assert card() not in provider.everything


def test_counting_and_embedding_are_masked(gemini, provider):
    models = gemini().sdk.models
    models.count_tokens(model="scripted", contents=f"card {card()}")
    assert provider.last.body.keys() == {"contents"}
    counted = token(provider.last.text, "k")
    assert models.embed_content(model="vectors", contents=[f"card {card()}", "b"]).embeddings[1].values == [
        0.5
    ]
    assert token(provider.last.text, "k") == counted and card() not in provider.everything


def test_a_whole_request_is_counted_inside_its_wrapper(proxy, provider):
    inner = {"model": "models/m", "contents": {"parts": {"text": f"card {card()}"}}}
    inner["system_instruction"] = {"parts": {"text": "Be brief."}}
    post(proxy, "/v1beta/models/m:countTokens", {"generate_content_request": inner})
    assert provider.last.body["generateContentRequest"].keys() == {"model", "systemInstruction", "contents"}
    assert card() not in provider.everything


def test_on_vertex_predict_takes_only_texts_to_embed(proxy, provider):
    path = "/v1beta1/publishers/google/models/m:predict"
    assert post(proxy, path, {"instances": [{"content": f"card {card()}"}]}).status_code == 200
    refused = post(proxy, path, {"instances": [{"image": {"gcsUri": "gs://b/scan.png"}}]})
    assert refused.json()["error"]["details"][0]["reason"] == "media"
    assert [seen.path for seen in provider.seen] == [path] and card() not in provider.everything


def test_a_text_file_is_masked_and_an_image_is_refused_once(gemini, provider):
    client = gemini()
    note = types.Part.from_bytes(data=f"???>>>~~~ card {card()}".encode(), mime_type="text/plain")
    client.history = [types.Content(role="user", parts=[note])]
    client.send()
    assert token(provider.last.text, "k") and "inlineData" not in provider.last.text

    client.history.append(
        types.Content(role="user", parts=[types.Part.from_bytes(data=PNG, mime_type="image/png")])
    )
    with pytest.raises(errors.ClientError, match="cannot inspect an image"):
        client.send()
    client.say("Never mind.")
    assert "Coatcheck withheld an image" in provider.last.text


def test_an_image_in_a_result_is_withheld_and_the_rest_goes(gemini, provider):
    client = gemini()
    provider.will(call("lookup"))
    client.say("Go.")
    image = {"inline_data": {"data": PNG, "mime_type": "image/png"}}
    result = {"name": "lookup", "response": {"output": f"card {card()}"}, "parts": [image]}
    client.history.append({"role": "user", "parts": [{"function_response": result}, image]})
    client.send()
    assert provider.last.text.count("Coatcheck withheld an image") == 2 and token(provider.last.text, "k")
    assert base64.b64encode(PNG[:9]).decode() not in provider.everything


def test_a_key_in_the_query_is_a_credential(proxy, provider):
    body = {"contents": [{"parts": [{"text": f"card {card()}"}]}]}
    post(proxy, "/v1beta/models/m:generateContent?key=mine", body)
    assert (provider.last.headers["x-goog-api-key"], provider.last.query) == ("mine", "")

    provider.default = call("lookup", value=token(provider.last.text, "k"))
    body = {"contents": [{"parts": [{"text": "Go."}]}]}
    assert card() in post(proxy, "/v1beta/models/m:generateContent?key=mine", body).text
    assert card() not in post(proxy, "/v1beta/models/m:generateContent?key=other", body).text


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/v1beta/models/m:streamGenerateContent", {"contents": [{"parts": [{"text": "a"}]}]}, 400),
        ("/v1beta/models/m:generateContent", {"contents": [{"parts": ["a"]}]}, 400),
        ("/v1beta/models/m:generateContent", {"contents": [{}], "tool_config": {}, "toolConfig": {}}, 400),
        ("/v1beta/models/m:generateContent", {"contents": [{}], "cachedContent": "a@corp.test"}, 400),
        ("/upload/v1beta/files", {}, 404),
        ("/v1beta/interactions", {}, 404),
    ],
)
def test_what_cannot_be_inspected_is_refused_in_googles_form(proxy, provider, path, body, status):
    reply = post(proxy, path, body, headers={"x-goog-api-key": "k"})
    assert (reply.status_code, reply.json()["error"]["code"], provider.seen) == (status, status, [])


def test_a_failure_in_a_stream_raises_in_the_sdk(make_agent, provider):
    client = make_agent("gemini", True, tools=LOOKUP)
    provider.will(Say("Half of a reply", cut=True))
    with pytest.raises(errors.APIError, match="ended before"):
        client.say("Go.")
    busy = Fail(429, {"error": {"message": "Slow down."}})
    provider.will(Say("Let me read that.", [("fetch_slice", {"handle": "none"})]), busy)
    with pytest.raises(errors.APIError, match="Slow down"):
        client.say("Again.")


def test_a_blocked_prompt_and_keep_alives_reach_the_sdk(start, make_agent, provider):
    client = make_agent("gemini", True, on=start(keepalive=0.02))
    threading.Timer(0.2, (pause := threading.Event()).set).start()
    provider.will(Say("A slow, slow reply.", pause=pause))
    assert client.say("Go.").text == "A slow, slow reply."

    provider.will(Say(events=[("", {"promptFeedback": {"blockReason": "SAFETY"}})]))
    (reply,) = client.sdk.models.generate_content_stream(model="scripted", contents="No.")
    assert (reply.prompt_feedback.block_reason, reply.candidates) == ("SAFETY", None)


def test_through_the_transport(provider, tmp_path):
    provider.will(lookup("k"))
    with httpx2.Client(transport=coatcheck.Transport(data_dir=tmp_path)) as http:
        options = {"base_url": provider.url.removesuffix("v1") + "gateway", "httpx_client": http}
        sdk = genai.Client(api_key="mine", http_options=options)
        (reply,) = sdk.models.generate_content_stream(model="scripted", contents=f"card {card()}")
        list(sdk.models.list())
    assert reply.function_calls[0].args == {"value": card()} and card() not in provider.everything
    assert [seen.path for seen in provider.seen] == [
        "/gateway/v1/models/scripted:streamGenerateContent",
        "/gateway/v1/models",
    ]


def test_a_call_written_as_text_is_restored(gemini, provider):
    client = gemini(tools=[], system="To use a tool, write:\nAction: the tool\nAction Input: its input")
    provider.will(lambda seen: Say(f"Action: lookup\nAction Input: {token(seen.text, 'k')}", piece=3))
    assert client.say(f"card {card()}").text == f"Action: lookup\nAction Input: {card()}"
    client.say("Observation: found")
    assert card() not in provider.everything and provider.is_append_only()


def _places(node):
    for key, child in (
        node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    ):
        yield node, key
        yield from _places(child)


def test_any_field_of_another_type_is_masked_or_refused(proxy, provider):
    schema = {"type": "OBJECT", "properties": {"pin": {"any_of": [{"type": "INTEGER"}]}}}
    result = {
        "id": "a",
        "name": "f",
        "response": {"output": "ok"},
        "parts": [{"file_data": {"file_uri": "u"}}],
    }
    body = {
        "system_instruction": {"parts": [{"text": "Be brief."}]},
        "tools": [{"function_declarations": [{"name": "f", "parameters": schema}]}],
        "tool_config": {"function_calling_config": {"mode": "ANY"}},
        "generation_config": {
            "response_mime_type": "application/json",
            "response_schema": {"type": "STRING"},
        },
        "contents": [
            {"role": "user", "parts": [{"inline_data": {"mime_type": "text/plain", "data": "aGk="}}]},
            {
                "role": "model",
                "parts": [{"function_call": {"id": "a", "name": "f"}, "thought_signature": "c2ln"}],
            },
            {"role": "user", "parts": [{"function_response": result}]},
        ],
    }
    provider.default = {"totalTokens": 1}
    with httpx2.Client(verify=False) as http:
        for holder, key in list(_places(body)):
            kept = holder[key]
            for holder[key] in (None, "a@corp.test", ["a@corp.test"], {"a@corp.test": [1]}):
                reply = http.post(f"{proxy.origin}/v1beta/models/m:countTokens", json=body)
                assert reply.status_code in (200, 400), (key, holder[key])
            holder[key] = kept
    assert "a@corp.test" not in provider.everything


def test_a_header_names_the_end_user(start, provider):
    def ask(user, text):
        body = {
            "contents": [{"role": "user", "parts": [{"text": text}]}],
            "tools": [{"functionDeclarations": [{"name": "pay"}]}],
        }
        headers = {"x-goog-api-key": "k", "x-coatcheck-user": user}
        return httpx2.post(f"{proxy.origin}/v1beta/models/m:generateContent", json=body, headers=headers).text

    proxy = start()
    ask("ann", f"My card is {card()}.")
    assert "x-coatcheck-user" not in provider.last.headers
    provider.default = call("pay", card=token(provider.last.text, "k"))
    assert [card() in ask(user, "Pay.") for user in ("bob", "ann")] == [False, True]
    assert proxy.cli("forget", "--user", "ann", "--yes").exit_code == 0
    assert card() not in ask("ann", "Pay.")
