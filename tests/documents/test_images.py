"""Images are painted over, and scanned pages are read."""

import base64
import io
import re

import pytest

from coatcheck.documents import jobs
from coatcheck.documents.jobs import Read
from coatcheck.documents.workers import run
from tests.documents.samples import CARD, FILES, MAILS
from tests.support.agents import API_ERRORS, tool
from tests.support.media import FILES as PARTS
from tests.support.media import data_url
from tests.support.script import Say, call
from tests.support.values import pesel, token

needs_ocr = pytest.mark.skipif(not jobs.has_ocr(), reason="needs the `ocr` extra")
INSPECT, SAVE = "media: {images: inspect}", tool("save", text="string")
SCREEN = (FILES / "statement.png").read_bytes()


def image(api, data, kind="image/png"):
    source = {"type": "base64", "media_type": kind, "data": base64.b64encode(data).decode()}
    return {
        "chat": {"type": "image_url", "image_url": {"url": data_url(kind, data), "detail": "high"}},
        "responses": {"type": "input_image", "image_url": data_url(kind, data), "detail": "high"},
        "messages": {"type": "image", "source": source},
    }[api]


def sent(provider):
    return base64.b64decode(max(re.findall(r"[A-Za-z\d+/=]{100,}", provider.last.text), key=len))


@needs_ocr
def test_values_are_painted_over_with_their_tokens(make_agent, provider, start):
    proxy, painted = start(INSPECT), set()
    for api in PARTS:
        make_agent(api, False, on=proxy).say([image(api, SCREEN)])
        painted.add(sent(provider))
    (data,) = painted
    text = run(Read(data, image=True, ocr=True)).text
    assert "Nowa Huta" in text
    assert re.search(r"Karta\W*k-", text)
    assert not re.search(r"43966|67429|55040|38088|23456|34567|corp|1090|2874", text)


@needs_ocr
def test_a_photo_leaves_upright_and_without_its_metadata(make_agent, provider, start):
    from PIL import Image

    exif, photo = Image.Exif(), io.BytesIO()
    exif.update({0x0112: 6, 0x010E: MAILS["notes"]})  # how it is turned, and its description
    Image.new("RGB", (80, 40), "grey").save(photo, "JPEG", exif=exif, comment=MAILS["notes"])
    make_agent("chat", False, on=start(INSPECT)).say(
        [image("chat", photo.getvalue() + b"tail", "image/jpeg")]
    )
    assert not re.search(b"corp|tail|Exif", sent(provider))
    with Image.open(io.BytesIO(sent(provider))) as left:
        assert (left.format, left.size) == ("JPEG", (40, 80))


@needs_ocr
def test_a_value_that_only_ocr_has_seen_restores_if_a_checksum_proves_it(make_agent, provider):
    agent = make_agent("chat", False, tools=[SAVE])
    agent.say([PARTS["chat"]((FILES / "scan.pdf").read_bytes())])
    assert "[Page 1, read by OCR]\nWyciąg" in provider.last.text
    assert pesel(1) not in provider.everything
    card, mail = token(provider.last.text, "k"), token(provider.last.text, "email")
    provider.will(call("save", text=mail), call("save", text=card))
    assert agent.say("Save them.").calls == [("save", {"text": CARD})]
    assert "ask the user" in provider.last.results[0]
    provider.will(Say("Which address?"), call("save", text=mail))
    agent.answer("ok")
    assert agent.say(f"It is {MAILS['body']}").calls == [("save", {"text": MAILS["body"]})]


@needs_ocr
def test_an_image_that_cannot_be_read_is_withheld(make_agent, provider, start):
    with pytest.raises(API_ERRORS, match="It is corrupt"):
        make_agent("chat", False, on=start(INSPECT)).say([image("chat", SCREEN[:2000])])
    assert not provider.seen


def test_without_the_extra_the_refusal_says_how_to_install_it(make_agent, start, monkeypatch):
    monkeypatch.setattr(jobs, "has_ocr", lambda: False)
    with pytest.raises(API_ERRORS, match=r"pip install '\.\[ocr\]"):
        make_agent("chat", False, on=start("extends: coding")).say([image("chat", SCREEN)])
