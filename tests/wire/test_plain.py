"""The APIs with no dialogue."""

import openai
import pytest

from coatcheck import vocabulary
from tests.support.agents import tool
from tests.support.script import call
from tests.support.values import card, token

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the SDK, on completions
TEXT = f"Write to ops@corp.test about the card {card()}."
MODEL = "text-embedding-3-small"


@pytest.fixture
def sdk(make_agent):
    return make_agent("chat", False).sdk


@pytest.fixture
def encode():
    if (encoding := vocabulary.cached("cl100k_base")) is None:
        pytest.skip("TIKTOKEN_CACHE_DIR does not hold the cl100k_base vocabulary (.ci/run fetches it)")
    return encoding.encode


def masked(seen):
    return f"Write to {token(seen.text, 'email')} about the card {token(seen.text, 'k')}."


def test_embeddings_are_masked_and_audited(sdk, proxy, provider):
    reply = sdk.embeddings.with_raw_response.create(model=MODEL, input=[TEXT, "plain"])
    assert len(reply.parse().data) == 2
    assert provider.last.body["input"] == [masked(provider.last), "plain"]
    assert masked(provider.last) in proxy.cli("audit", "show", reply.headers["x-coatcheck-id"]).stdout


def test_a_token_from_an_embedding_restores_in_a_chat_of_the_same_user(sdk, agent, provider):
    sdk.embeddings.create(model=MODEL, input=TEXT, user="ann")
    provider.default = call("pay", card=token(provider.last.text, "k"))
    assert agent(tools=[tool("pay")], user="ann").say("Pay.").calls == [("pay", {"card": card()})]


def test_token_ids_go_on_as_masked_text(sdk, provider, encode):
    assert len(sdk.embeddings.create(model=MODEL, input=[encode(TEXT), encode("plain")]).data) == 2
    assert provider.last.body["input"] == [masked(provider.last), "plain"]
    sdk.embeddings.create(model="my-deployment", input=encode(TEXT))
    assert provider.last.body["input"] == [masked(provider.last)]


@pytest.mark.parametrize("given", [[10**7], [-1], [[1.5]], [[1], None], [[[1]]], [1, "a"]], ids=str)
def test_what_is_not_token_ids_is_refused(sdk, provider, encode, given):
    with pytest.raises(openai.BadRequestError, match="token ids"):
        sdk.embeddings.create(model=MODEL, input=given)
    assert not provider.seen


def test_token_ids_are_refused_without_their_vocabulary(sdk, provider, monkeypatch, tmp_path):
    with pytest.raises(openai.BadRequestError, match="Send text"):
        sdk.completions.create(model="llama", prompt=[1, 2])
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length"):
        sdk.embeddings.create(model=MODEL, input=[[1, 2]])
    assert not provider.seen


def test_a_confidential_text_is_not_embedded(sdk, provider):
    with pytest.raises(openai.BadRequestError, match="confidential"):
        sdk.embeddings.create(model=MODEL, input=["plain", "CONFIDENTIAL\n\nWe buy the rival in May."])
    assert not provider.seen


def test_moderations_are_masked_and_their_images_refused(sdk, provider):
    for given in (TEXT, [TEXT], [{"type": "text", "text": TEXT}]):
        sdk.moderations.create(input=given)
        assert masked(provider.last) in provider.last.text
    with pytest.raises(openai.BadRequestError, match="media: allow"):
        sdk.moderations.create(input=[{"type": "image_url", "image_url": {"url": "https://a.test/a.png"}}])


def test_completions_are_masked_and_their_reply_passes(sdk, provider):
    provider.will({"choices": [{"index": 0, "text": " Yes."}]})
    assert sdk.completions.create(model="m", prompt=TEXT, suffix=TEXT).choices[0].text == " Yes."
    assert provider.last.body == {"model": "m"} | dict.fromkeys(("prompt", "suffix"), masked(provider.last))


def test_models_are_listed(sdk, provider):
    assert [model.id for model in sdk.models.list()] == ["scripted"]
    sdk.models.retrieve("org/name:v1")
    assert (provider.last.method, provider.last.path) == ("GET", "/v1/models/org/name:v1")
