"""Media is whatever is not text, under any name."""

import base64
import uuid

import pytest

from tests.support.values import token

MAIL = "ops@corp.test"
ASK = {"role": "user", "content": "Go on."}
PDF, ZIP, NOISE, CSV = (
    base64.b64encode(data).decode()
    for data in (b"%PDF-1.7\n\xff" * 9, b"PK\3\4\x14\0" * 9, bytes(range(256)), f"A,{MAIL}".encode())
)
DOCX = f"data:application/vnd.openxmlformats-officedocument.wordprocessingml.document;base64,{ZIP}"
ROUTES = {"/chat/completions": "messages", "/responses": "input", "/messages": "messages"}
ENCODED = [
    *({"type": "file_url", "file_url": {"url": url}} for url in (PDF, ZIP, DOCX)),
    {"type": "file_url", "file_url": f"data:application/pdf;base64,{PDF}", "file_name": "a.pdf"},
    {"type": "x_scan", "pages": [{"pixels": NOISE}]},
    {"type": "x_scan", "text": "A scan.", "data": NOISE},
    {"type": "x_scan", "source": {"type": "url", "url": "https://files.test/a"}},
    {"type": "x_scan", "raw": list(range(99))},
    {"type": "x_sound", "samples": [n / 100 for n in range(99)]},
    {"inline_data": {"mime_type": "image/heic", "data": NOISE[:40]}},
]
LINKED = [
    {"type": "file_url", "file_url": {"url": "https://files.test/a.pdf"}},
    {"type": "video", "video": ["https://files.test/1.jpg"]},
    {"type": "x_upload", "file_id": "file-1"},
]
CASES = [(route, part) for route in ROUTES for part in ENCODED + LINKED * (route != "/messages")]


def send(proxy, route, *turns, **more):
    return proxy.post(route, uuid.uuid4().hex[:8], json={"model": "m", ROUTES[route]: list(turns)} | more)


@pytest.mark.parametrize(("route", "part"), CASES)
def test_a_part_that_is_not_text_is_refused_when_new_and_withheld_when_old(proxy, provider, route, part):
    turn = {"role": "user", "content": [part]}
    assert "media: allow" in send(proxy, route, turn).json()["error"]["message"]
    assert send(proxy, route, turn, {"role": "assistant", "content": "I see."}, ASK).status_code == 200
    (note,) = provider.last.body[ROUTES[route]][0]["content"]
    assert note.keys() == {"type", "text"}
    assert "withheld" in note["text"]


def test_policy_lets_each_through_as_it_is(start, provider):
    turn = {"role": "user", "content": ENCODED + LINKED}
    send(start("media: allow"), "/chat/completions", turn)
    assert provider.last.body["messages"] == [turn]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "part",
    [
        {"type": "x_note", "note": MAIL},
        {"type": "audio_transcript", "transcript": f"Write to {MAIL}."},
        {"type": "document", "source": {"type": "text", "data": MAIL}, "id": "doc-1"},
        {"type": "x_quote", "text": MAIL, "url": "https://docs.test/a", "data": "minutes"},
        {"type": "file_url", "file_url": {"url": f"data:text/csv;base64,{CSV}"}},
    ],
)
def test_an_unfamiliar_part_that_holds_only_text_is_masked_and_sent(proxy, provider, route, part):
    assert send(proxy, route, {"role": "user", "content": [part]}).status_code == 200
    assert token(provider.last.text, "email")
    assert MAIL not in provider.everything


@pytest.mark.parametrize("data", [PDF, ZIP, DOCX])
def test_a_file_in_an_unknown_parameter_does_not_leave(proxy, provider, data):
    send(proxy, "/chat/completions", ASK, attachments=[{"body": data}])
    assert data not in provider.everything


def test_an_inline_skill_is_refused_unless_policy_allows_it(proxy, start, provider):
    source = {"type": "base64", "media_type": "application/zip", "data": ZIP}
    skill = {"type": "inline", "name": "report", "description": "Writes one.", "source": source}
    tools = [{"type": "shell", "environment": {"type": "container_auto", "skills": [skill]}}]
    assert send(proxy, "/responses", ASK, tools=tools).json()["error"]["code"] == "media"
    assert not provider.seen
    send(start("media: allow"), "/responses", ASK, tools=tools)
    assert provider.last.body["tools"] == tools


def test_a_withheld_image_beside_the_content_leaves_a_note_in_it(proxy, provider):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{NOISE}"}}
    send(proxy, "/chat/completions", ASK, {"role": "assistant", "content": "Here.", "images": [image]}, ASK)
    reply = provider.last.body["messages"][1]
    assert reply.keys() == {"role", "content"}
    assert reply["content"].startswith("Here.\n\n[Coatcheck withheld an image")
