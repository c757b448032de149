"""A whole exchange on any request and any reply, with a real store and no sockets.

An input is JSON: an API's name, a request, and the provider's reply or its events. Mutations keep it
JSON. A finding is an internal error, or an address that left from a field which is not opaque.
"""

import asyncio
import copy
import itertools
import json
import logging
import random
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import atheris
import httpx2

from coatcheck.server.gateway import Gateway
from coatcheck.server.policies import Policies
from coatcheck.server.settings import Settings
from coatcheck.store.store import open_store
from coatcheck.transport.embedded import Embedded
from coatcheck.wire import marks
from tests.support import fake_clouds
from tests.support.agents import STATELESS, tool
from tests.support.cloud_agents import GeminiAgent
from tests.support.provider import Provider
from tests.support.script import Say
from tests.support.values import orders_json, tokens

MAIL = "write to ops@corp.test now"
TOKEN = "<token>"  # in a reply, it stands for the first token of the request
ROUTES = {name: f"/v1/{name}" for name in ("responses", "messages", "embeddings", "rerank")} | {
    "chat": "/v1/chat/completions",
    "gemini": "/v1beta/models/m:generateContent",
    "gemini stream": "/v1beta/models/m:streamGenerateContent?alt=sse",
    "count": "/v1beta/models/m:countTokens",
    "embed": "/v1beta/models/m:embedContent",
    "cache": "/v1beta/cachedContents",
    "bedrock": "/model/m/invoke-with-response-stream",
}
CREDENTIALS = "authorization", "authorization_token", "headers", "server_url"  # for the provider
OWN_BLOCKS = "compaction", "fallback", "server_tool_use", "mcp_tool_use", "mcp_tool_listing"
ODD = None, True, 0, -1, 1.5, 1 << 70, "", MAIL, TOKEN, [], {}, [[]], [{}], [None], {"type": "text"}
WORDS = sorted(
    {
        word
        for file in (Path(marks.__file__).parent).rglob("*.py")
        for word in file.read_text("utf-8").split('"')
        if word.replace(".", "_").isidentifier()
    }
)

_folder = tempfile.TemporaryDirectory(dir="/dev/shm")
_data, _loop = Path(_folder.name), asyncio.new_event_loop()
_store, _policies = open_store(_data), Policies()
_gateways = [Gateway(Settings(_data, policy=name), _store, _policies) for name in ("default", "support")]
_callers = itertools.count()
_failures: list[dict] = []
logging.getLogger("coatcheck").addFilter(lambda record: _failures.append(record.fields))


def seeds() -> list[bytes]:
    """What the official SDKs send, with each kind of reply."""
    provider, found = Provider(), [["embeddings", {"model": "m", "input": [MAIL]}, {"data": []}]]
    content = {"role": "user", "parts": [{"text": MAIL}]}
    found += [[name, {"contents": [content]}, {"name": "cachedContents/a"}] for name in ("count", "cache")]
    found += [["embed", {"content": content}, {}], ["rerank", {"query": MAIL, "documents": [MAIL]}, {}]]
    calls = [("send", {"to": TOKEN}), ("fetch_slice", {"handle": "w-2aaaaaaaaaaa"})]
    for kind_name, kind in (STATELESS | {"gemini": GeminiAgent}).items():
        for stream in (False, True):
            name = "gemini stream" if kind is GeminiAgent and stream else kind_name
            where = SimpleNamespace(url=provider.url, origin=provider.url.removesuffix("/v1"))
            agent = kind(
                where,
                stream and kind is not GeminiAgent,
                [tool("send", to="string")],
                f"Current time: 10:00\n{MAIL}",
            )
            provider.reset()
            provider.will(Say("Sending.", [("send", {"to": MAIL}), ("send", {})], thinking=True))
            agent.say(MAIL)
            agent.answer(MAIL, orders_json(130) if stream else "sent")
            agent.say("Thanks.")
            for seen in provider.seen[:3]:
                api = next(api for route, api in provider.apis.items() if seen.path.endswith(route))
                for say in (Say(f"To {TOKEN}", thinking=True), Say("Hm.", calls, piece=99)):
                    events = [event for event in api.stream(seen, [say], 9) if isinstance(event, tuple)]
                    found.append([name, seen.body, events if stream else api.whole(seen, [say], 9)])
    provider.close()
    found += [["bedrock", *rest] for name, *rest in found if name == "messages" and rest[0].get("stream")]
    return [json.dumps(seed).encode() for seed in found]


def _places(node: object) -> list[tuple]:
    keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [place for key in keys for place in ((node, key), *_places(node[key]))]


def mutate(data: bytes, most: int, seed: int) -> bytes:
    rng = random.Random(seed)
    try:
        name, *root = json.loads(data)
    except ValueError:
        return data
    places = _places(root)
    (parent, key), (other, other_key) = rng.choice(places), rng.choice(places)
    new = copy.deepcopy(rng.choice((rng.choice(ODD), rng.choice(WORDS), other[other_key])))
    action = rng.randrange(5) if parent is not root else 0
    if action == 1:
        del parent[key]
    elif action == 2 and isinstance(parent, dict):
        parent[rng.choice((*WORDS, MAIL))] = new
    elif action == 2:
        parent.insert(key, new)
    elif action == 3 and isinstance(parent[key], str) and MAIL[9:-4] not in parent[key]:
        parent[key] = atheris.Mutate(parent[key].encode(), len(parent[key]) + 20).decode(errors="ignore")
    else:
        parent[key] = new
    mutated = json.dumps([name, *root]).encode()
    return mutated if len(mutated) <= most else data


def _leaks(node: object, path: str = "") -> list[str]:
    if isinstance(node, dict):
        kind = str(node.get("type"))
        return (
            []
            if kind in OWN_BLOCKS or kind.endswith("_tool_result")
            else [
                leak
                for key, value in node.items()
                if key not in CREDENTIALS
                for leak in _leaks(key, f"{path}.key") + _leaks(value, f"{path}.{key}")
            ]
        )
    if isinstance(node, list):
        return [leak for item in node for leak in _leaks(item, path)]
    return [path] if MAIL in str(node) else []


def _spoken(name: str, reply: object) -> bytes:
    """A list is the events of a stream."""
    if not isinstance(reply, list):
        return json.dumps(reply).encode()
    events = [event for event in reply if isinstance(event, list) and len(event) == 2]
    if name == "bedrock":
        return b"".join(fake_clouds.chunk(data) for _, data in events)
    lines = ((event, data if isinstance(data, str) else json.dumps(data)) for event, data in events)
    return "".join(f"event: {event}\ndata: {data}\n\n" for event, data in lines).encode()


def run(data: bytes) -> None:
    if not data.strip():  # the first inputs that libFuzzer tries
        return
    name, request, reply = json.loads(data)
    raw, sent, endings = json.dumps(request).encode(), [], []

    def answer(asked: httpx2.Request) -> httpx2.Response:
        sent.append(asked.content)
        token = [*tokens(asked.content.decode(), "email"), ""][0]
        return httpx2.Response(
            200, content=_spoken(name, json.loads(json.dumps(reply).replace(TOKEN, token)))
        )

    gateway, headers = _gateways[len(raw) % 2], {"authorization": f"Bearer {next(_callers)}"}
    gateway.observers = [endings.append]
    client = httpx2.AsyncClient(transport=Embedded(gateway, httpx2.MockTransport(answer)), headers=headers)
    for _ in ("as new", "from the store"):
        with suppress(httpx2.TransportError):  # a stream that was cut off
            _loop.run_until_complete(client.post(f"http://fuzz.invalid{ROUTES[name]}", content=raw))
    for ended in endings:
        assert ended.code != "internal_error", f"{_failures[-1]['where'][-1]} {_failures[-1]['type']}"
        assert MAIL[9:-4] not in ended.message, "an error quotes a value"
    _failures.clear()
    for path in _leaks([json.loads(body) for body in sent[:1]]):
        raise AssertionError(f"leak {name} {path[-40:]}")
