"""Requests of any size, for each route and format, and those that are made to be slow."""

import base64
import csv
import gzip
import io
import json
import os
import random
import zipfile
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from benchmarks.speed import text
from tests.support.script import Say
from tests.support.values import card

CHAT = "/v1/chat/completions"
GEMINI = "/v1beta/models/m"
_SCHEMA = {"type": "object", "properties": {"card": {"type": "string"}, "order": {"type": "integer"}}}
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


class Input(NamedTuple):
    path: str
    body: bytes
    headers: dict[str, str] | None = None
    say: Say | None = None  # the reply, in place of "ok". `TOKEN` in a call stands for the request's card

    def anew(self) -> "Input":
        """For another end user, so that nothing of it is stored yet."""
        return self._replace(body=self.body.replace(b"NOBODY..", os.urandom(4).hex().encode(), 1))


def post(path: str, **body: object) -> Input:
    return Input(path, json.dumps(body).encode())


def filled(size: int, piece: Callable[[int], object]) -> list:
    """Pieces, until their text has about this size."""
    pieces, numbers = [], count()
    while size > 0:
        pieces.append(piece(next(numbers)))
        size -= len(str(pieces[-1])) + 1
    return pieces


def lines(size: int, line: Callable[[int], str]) -> str:
    return "\n".join(filled(size, line))


def paragraph(_: int = 0) -> str:
    return f"{text.prose(900)} Write to {text.values().email}."


def prose(size: int) -> str:
    return lines(size, paragraph)


def word(_: int = 0) -> str:
    """A new one each time. Words that recur would come from a cache, in a small request alone."""
    return os.urandom(3).hex()


def password(_: int = 0) -> str:
    return f"Zq{random.getrandbits(48):x}!x"


def customer(number: int) -> dict[str, object]:
    return {"id": number, **text.values()._asdict(), "spent": random.randrange(10**5) / 100}


def table(size: int, delimiter: str) -> str:
    writer = csv.writer(written := io.StringIO(), delimiter=delimiter)
    writer.writerows([customer(0), *(row.values() for row in filled(3 * size // 2, customer))])
    return written.getvalue()


def chat(*messages: dict, **more: object) -> Input:
    tools = [{"type": "function", "function": {"name": "show", "parameters": _SCHEMA}}]
    return post(CHAT, **{"user": "NOBODY..", "model": "m", "tools": tools, "messages": messages} | more)


def user(content: object) -> dict:
    return {"role": "user", "content": content}


def call(number: int, arguments: str = "{}") -> dict:
    return {"id": f"call_{number}", "type": "function", "function": {"name": "show", "arguments": arguments}}


def results(contents: list[str]) -> list[dict]:
    answers = ({"role": "tool", "tool_call_id": f"call_{n}", "content": c} for n, c in enumerate(contents))
    return [{"role": "assistant", "tool_calls": list(map(call, range(len(contents))))}, *answers]


def returned(content: str) -> Input:
    return chat(user("Look."), *results([content]))


def system(content: str) -> Input:
    return chat({"role": "system", "content": content}, user("Hello."))


def dialogue(size: int, say: Callable[[int], str] = paragraph) -> list[dict]:
    turns = filled(size, lambda n: {"role": ("user", "assistant")[n % 2], "content": say(n)})
    return turns[: len(turns) - 1 | 1]


def contents(size: int) -> list[dict]:
    roles = {"user": "user", "assistant": "model"}
    return [{"role": roles[turn["role"]], "parts": [{"text": turn["content"]}]} for turn in dialogue(size)]


def attached(name: str, data: bytes) -> Input:
    url = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    return chat(user([{"type": "file", "file": {"filename": name, "file_data": url}}]))


def docx(size: int) -> bytes:
    body = "".join(
        f"<p><r><t>{p.replace('&', '').replace('<', '')}</t></r></p>" for p in filled(size, paragraph)
    )
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(
            "_rels/.rels", '<links><link Type="officeDocument" Target="word/document.xml"/></links>'
        )
        archive.writestr("word/document.xml", f'<document xmlns="{_WORD}"><body>{body}</body></document>')
    return data.getvalue()


def upload(purpose: str, content: str) -> Input:
    part = '--b\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n{}\r\n'.format
    form = part("purpose", "", purpose) + part("file", '; filename="a.txt"', content) + "--b--\r\n"
    return Input("/v1/files", form.encode(), {"content-type": "multipart/form-data; boundary=b"})


def batch(size: int, field: str, **more: str) -> Iterator[dict]:
    for number, content in enumerate(filled(size, paragraph)):
        yield {"custom_id": str(number), field: {"model": "m", "messages": [user(content)]}} | more


def replied(say: Say, stream: bool) -> Input:
    return chat(user(f"Please show order 1 with {card()}"), stream=stream)._replace(say=say)


def writing(size: int) -> Say:
    return Say(calls=[("show", {"path": "a.txt", "content": f"Card: TOKEN\n{prose(size)}"})], piece=70)


def zipped(plain: Input) -> Input:
    return Input(plain.path, gzip.compress(plain.body, 1), {"content-encoding": "gzip"})


Shapes = dict[str, Callable[[int], Input]]

ROUTES: Shapes = {
    "chat": lambda n: chat(*dialogue(n)),
    "chat, gzip": lambda n: zipped(chat(*dialogue(n))),
    "responses": lambda n: post("/v1/responses", model="m", input=dialogue(n)),
    "responses/compact": lambda n: post("/v1/responses/compact", model="m", input=dialogue(n)),
    "responses/input_tokens": lambda n: post("/v1/responses/input_tokens", model="m", input=dialogue(n)),
    "conversations": lambda n: post("/v1/conversations", items=dialogue(n)),
    "messages": lambda n: post("/v1/messages", model="m", max_tokens=9, messages=dialogue(n)),
    "messages/count_tokens": lambda n: post("/v1/messages/count_tokens", model="m", messages=dialogue(n)),
    "bedrock": lambda n: post("/model/anthropic.claude/invoke", max_tokens=9, messages=dialogue(n)),
    "vertex": lambda n: post(
        "/v1/projects/p/locations/global/publishers/anthropic/models/m:rawPredict", messages=dialogue(n)
    ),
    "gemini": lambda n: post(f"{GEMINI}:generateContent", contents=contents(n)),
    "gemini countTokens": lambda n: post(f"{GEMINI}:countTokens", contents=contents(n)),
    "gemini cachedContents": lambda n: post("/v1beta/cachedContents", model="m", contents=contents(n)),
    "gemini embeddings": lambda n: post(
        f"{GEMINI}:batchEmbedContents", requests=[{"content": each} for each in contents(n)]
    ),
    "embeddings": lambda n: post("/v1/embeddings", model="m", input=filled(n, paragraph)),
    "completions": lambda n: post("/v1/completions", model="m", prompt=prose(n)),
    "moderations": lambda n: post("/v1/moderations", input=filled(n, paragraph)),
    "rerank": lambda n: post("/v1/rerank", model="m", query="Who?", documents=filled(n, paragraph)),
    "file": lambda n: upload("user_data", prose(n)),
    "batch file": lambda n: upload(
        "batch", "\n".join(map(json.dumps, batch(n, "body", method="POST", url=CHAT)))
    ),
    "messages/batches": lambda n: post("/v1/messages/batches", requests=list(batch(n, "params"))),
}

FORMATS: Shapes = {
    "typed prose": lambda n: chat(user(prose(n))),
    "prose": lambda n: returned(prose(n)),
    "records": lambda n: returned(text.records(n)),
    "customers, JSON": lambda n: returned(json.dumps(filled(n, customer))),
    "customers, JSON lines": lambda n: returned(lines(n, lambda i: json.dumps(customer(i)))),
    "customers, CSV": lambda n: returned(table(n, ",")),
    "customers, TSV": lambda n: returned(table(n, "\t")),
    "customers, Markdown": lambda n: returned(table(n, "|").replace("\r\n", "\n-|-|-|-|-\n", 1)),
    "customers, XML": lambda n: returned(
        "<all>{}</all>".format(
            lines(n, lambda i: "<c id='{id}'><mail>{email}</mail></c>".format(**customer(i)))
        )
    ),
    "customers, HTML": lambda n: returned(
        "<html><table>{}</table></html>".format(
            lines(n, lambda i: "<tr><td>{id}</td><td>{email}</td></tr>".format(**customer(i)))
        )
    ),
    "customers, YAML": lambda n: returned(
        lines(n, lambda i: "- id: {id}\n  email: {email}\n  phone: {phone}".format(**customer(i)))
    ),
    "customers, SQL": lambda n: returned(
        "INSERT INTO c (id, email, card) VALUES\n"
        + lines(n, lambda i: "({id}, '{email}', '{card}'),".format(**customer(i)))
    ),
    "log": lambda n: returned(
        lines(n, lambda i: f"2026-03-01T10:{i % 60:02}:00Z INFO order {i} for {text.values().email}")
    ),
    "numbered code": lambda n: returned(lines(n, lambda i: f"{i + 1:6}\tdef f{i}(x): return x + {i}")),
    "base64": lambda n: returned(base64.b64encode(prose(3 * n // 4).encode()).decode()),
    "docx": lambda n: attached("a.docx", docx(n)),
    "e-mail": lambda n: attached("a.eml", f"From: a@corp.test\nSubject: Hello\n\n{prose(n)}".encode()),
}

REPLIES: Shapes = {
    "reply": lambda n: replied(Say(prose(n)), False),
    "reply, streamed": lambda n: replied(Say(prose(n), piece=70), True),
    "reply with a call": lambda n: replied(writing(n), False),
    "reply, streamed call": lambda n: replied(writing(n), True),
    "reply with a script": lambda n: replied(
        Say(calls=[("bash", {"command": lines(n // 2, lambda i: f"echo 'TOKEN' \"$(cat f{i})\" > out{i}")})]),
        False,
    ),
}

CRAFTED: Shapes = {
    "spaced digits": lambda n: chat(user("2 " * (n // 2))),
    "password labels": lambda n: chat(user('"password": {' * (n // 13))),
    "near-addresses": lambda n: chat(user("Suite 4 4 4 A " * (n // 14))),
    "passwords": lambda n: chat(user(lines(n, lambda _: f"password={password()}"))),
    "e-mail addresses": lambda n: chat(user(lines(n, lambda _: text.values().email))),
    "typed tokens": lambda n: chat(
        user(lines(n, lambda i: f"k-2{i:011}".translate({48: "a", 49: "b", 56: "c", 57: "d"})))
    ),
    "clock lines": lambda n: system(lines(n, lambda i: f"Current time: {i // 60 % 24}:{i % 60:02}")),
    "near-clock lines": lambda n: system(
        lines(n, lambda i: f"Time of {password()}. Now {i % 24}:{i % 60:02}. Step {i}")
    ),
    "empty lines": lambda n: system("\n" * (n // 2)),
    "tiny turns": lambda n: chat(*dialogue(n, word)),
    "tiny parts": lambda n: chat(user(filled(n, lambda _: {"type": "text", "text": word()}))),
    "parallel calls": lambda n: chat(user("Look."), *results([word() for _ in range(n // 150)])),
    "rounds of calls": lambda n: chat(
        user("Look."), *(each for p in filled(n, paragraph) for each in results([p]))
    ),
    "tools": lambda n: chat(
        user("Hello."),
        tools=filled(n, lambda _: {"type": "function", "function": {"name": word(), "parameters": _SCHEMA}}),
    ),
    "empty lists": lambda n: chat(user("Hello."), more=[[]] * (n // 4)),
    "decimals": lambda n: chat(user("Hello."), more=[1.5] * (n // 5)),
    "lists in a result": lambda n: returned(json.dumps([[]] * (n // 4))),
}

SHAPES = ROUTES | FORMATS | REPLIES | CRAFTED
