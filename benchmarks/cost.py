"""What the proxy saves at cache prices, by the method of `coatcheck replay`.

    uv run python -m benchmarks.cost DATA [--headroom]

DATA is a folder with `transcripts/*.jsonl`. With --headroom, the same conversations also go through
Headroom, over HTTP, and meet the same meter.
"""

import asyncio
import json
import random
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import httpx2

from benchmarks.speed import contenders, peers
from coatcheck import vocabulary
from coatcheck.cli.demo import story
from coatcheck.cli.replay import recordings
from coatcheck.cli.replay.meter import Meter
from coatcheck.cli.replay.recordings import Recording
from coatcheck.cli.replay.report import compare
from coatcheck.cli.replay.run import replay
from coatcheck.masking.inspector import Inspector
from coatcheck.policy import load_policy
from coatcheck.policy.schema import Price
from tests.support.provider import Provider
from tests.support.script import Say

COUNT, COUNTING = vocabulary.counter()
GROUPS = {"MCP": "livemcp*", "coding": "swe-*", "support": "tau-*"}


@dataclass
class Restless(Recording):
    """A client that puts a clock at the top of its system prompt, and shuffles its tools."""

    def request(self, messages):
        system, *rest = messages
        clock = f"Current time: 2027-01-02 10:{len(rest) // 60:02}:{len(rest) % 60:02}"
        system = system | {"content": f"{clock}\n{system['content']}"}
        tools = random.Random(len(rest)).sample(self.tools, len(self.tools))
        return super().request([system, *rest]) | {"tools": tools}


def step(number, name, result, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    yield {"role": "assistant", "content": None, "tool_calls": [call]}
    yield {"role": "tool", "tool_call_id": call["id"], "content": result}


def long_story(lookups):
    """The demo's story, and ten more steps. Those in `lookups` need an order that is still folded."""
    messages = [{"role": "user", "content": story.QUESTION}]
    messages += step(0, "list_orders", json.dumps(story.ORDERS), pesel=story.PESEL)
    for n in range(11):
        orders = [299, 298, 297] if n == 0 else [20 * n] if n in lookups else []
        names = [story.ORDERS[order]["numer"] for order in orders]
        messages += step(n + 1, "charge_card", "charged", card_number=story.CARD, orders=names)
    return Recording("story", story.TOOLS, messages)


def ours(conversations, reads="needed", least=1024):
    inspector = Inspector(load_policy("default"))
    return asyncio.run(
        replay(conversations, inspector, lambda: Meter(COUNT, Price(cache_minimum=least)), reads)
    )


def headroom(conversations):
    """Its bills. The scripted model never asks it for an original, so no retrieval is charged."""
    provider = Provider()
    with contenders.running("headroom", provider.url.removesuffix("/v1")) as peer:
        client = httpx2.Client(base_url=peer.url, headers=contenders.HEADERS, timeout=300)
        for recording in conversations:
            history, meter = [], Meter(COUNT, Price())
            for added, reply in recording.steps():
                calls = reply.get("tool_calls", [])
                said = [(call["function"]["name"], call["function"]["arguments"]) for call in calls]
                provider.reset()
                provider.default = Say(reply["content"] or "", said, ids=[call["id"] for call in calls])
                request = recording.request([*history, *added]) | {"model": "gpt-4o-mini"}
                client.post("/chat/completions", json=request).raise_for_status()
                for seen in provider.seen:
                    meter.request(seen.body)
                history += *added, reply
            yield meter.bill


def cell(played):
    sums = compare(played, Price())
    direct, proxied = sums["direct"], sums["proxied"]
    tokens = proxied["input_tokens"] / direct["input_tokens"]
    return f"cost {1 - sums['saving']:.1%}, tokens {tokens:.1%}, reuse {proxied['prefix_reuse']:.1%}"


def main(data, *options):
    if compared := "--headroom" in options:
        peers.isolate(["headroom"])
    groups = {
        name: [r for file in sorted(Path(data, "transcripts").glob(pattern)) for r in recordings.read(file)]
        for name, pattern in GROUPS.items()
    }
    everything = [recording for group in groups.values() for recording in group]
    groups |= {"story": [long_story(())], "story with three lookups": [long_story((3, 6, 9))]}
    groups["clock and shuffled tools"] = [Restless(r.name, r.tools, r.messages) for r in everything]
    print(f"Shares of the direct bill. Tokens are {COUNTING}.")
    totals = {"Coatcheck": [], "Headroom": []}
    for name, conversations in groups.items():
        runs = {"Coatcheck": ours(conversations)}
        split = not isinstance(conversations[0], Restless)
        folds = [split and played.handles > 0 for played in runs["Coatcheck"]]
        if any(folds):
            runs |= {f"reading {reads}": ours(conversations, reads) for reads in ("none", "all")}
        if name.startswith("story"):
            runs["no minimum"] = ours(conversations, least=0)
        if compared:
            pairs = zip(runs["Coatcheck"], list(headroom(conversations)), strict=True)
            runs["Headroom"] = [replace(played, proxied=bill) for played, bill in pairs]
        for who in totals if name in GROUPS else ():
            totals[who] += runs.get(who, [])
        for folded in sorted(set(folds), reverse=True):
            print(f"{name}{', with handles' * folded}: {folds.count(folded)} conversations")
            for who, played in runs.items():
                if folded or not who.startswith("reading"):
                    print(f"  {who:14}{cell([p for p, f in zip(played, folds, strict=True) if f == folded])}")
    for who, played in totals.items():
        if played:
            print(f"All {len(played)} recorded conversations, {who}: {cell(played)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
