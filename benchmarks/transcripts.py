"""Replays recorded conversations through `coatcheck serve` and the openai SDK, and checks the promises.

    uv run python -m benchmarks.transcripts DATA [--wide]

DATA is a folder with `transcripts/*.jsonl`. Every conversation runs plain and streamed, under one
key, and the proxy is killed and restarted when each is half done. The scripted model gives the recorded
replies, with a token wherever they hold a value that it saw only as one. Few recorded calls hold what
the default policy masks, so `--wide` also masks names, birth dates, ids and file names.
"""

import asyncio
import json
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import openai

from coatcheck import tokens
from coatcheck.cli.replay import recordings
from coatcheck.cli.replay.tokenise import tokenise
from coatcheck.store.store import open_store
from tests.support.process import Served
from tests.support.provider import Provider
from tests.support.script import Say

WIDE = r"""
extends: gdpr
kinds:
  account: {pattern: '\b[a-z]+_[a-z]+_\d{4,7}\b'}
  flight: {pattern: '\b[A-Z]{3}\d{3}\b'}
  file: {pattern: '\b\w+\.(?:py|md|pdf|docx|xlsx|csv)\b'}
"""


@contextmanager
def serving(upstream, folder, policy="default"):
    """The installed command, on a free port. Yields an SDK client for it."""
    with (
        Served(upstream=upstream, data_dir=folder, policy=policy) as served,
        openai.OpenAI(base_url=served.url, api_key="sk-benchmark", max_retries=0) as sdk,
    ):
        yield sdk


def calls_of(message):
    return [
        (c["id"], c["function"]["name"], c["function"]["arguments"]) for c in message.get("tool_calls", ())
    ]


def parsed(message):
    return [(*call, json.loads(arguments, strict=False)) for *call, arguments in calls_of(message)]


class Player:
    """Both ends of one conversation."""

    def __init__(self, recording, stream, store, tally):
        self.recording, self.stream, self.store, self.tally = recording, stream, store, tally
        self.steps = list(recording.steps())
        self.history, self.values, self.last = [], {}, None

    def fault(self, what):
        self.tally[what] += 1
        print(f"{self.recording.name}, message {len(self.history)}: {what}")

    def model(self, seen, recorded):
        for ticket in tokens.tickets(seen.text) - self.values.keys():
            for owner, body in self.store.database.query(
                "SELECT owner, body FROM vault WHERE ticket = ?", (ticket,)
            ):
                self.values[ticket] = self.store.vault.open(owner, ticket, body)
        if self.last and not seen.extends(self.last):
            self.fault("FAULT: requests that do not extend the one before")
        self.last = seen
        written = tokenise(recorded, self.values.values(), seen.text)
        calls = calls_of(written)
        self.tokenised = sum(call not in calls_of(recorded) for call in calls)
        return Say(written["content"] or "", [c[1:] for c in calls], ids=[c[0] for c in calls], piece=23)

    def ask(self, sdk):
        # Sent as `extra_body`, because the SDK takes longer to check a history than the proxy to carry it.
        request = {"model": "", "messages": [], "extra_body": self.recording.request(self.history)}
        if not self.stream:
            return sdk.chat.completions.create(**request).choices[0].message
        with sdk.chat.completions.stream(**request) as events:
            return events.get_final_completion().choices[0].message

    def play(self, sdk, provider, steps):
        for added, recorded in steps:
            self.history += added
            provider.default = lambda seen, recorded=recorded: self.model(seen, recorded)
            reply = self.ask(sdk).model_dump(exclude_none=True)
            self.tally["requests"] += 1
            self.tally["calls"] += len(calls_of(recorded))
            self.tally["calls written with tokens"] += self.tokenised
            if calls_of(recorded) and not calls_of(reply):
                self.fault("refused calls")
                print(f"  {reply['content'][-300:]}")
                reply, self.last = recorded, None  # the recording goes on as if the call had run
            elif calls_of(reply) != calls_of(recorded):
                # A token stands for a value, not for how JSON escaped it: `\u00e9` comes back as `é`.
                same = self.tokenised and parsed(reply) == parsed(recorded)
                self.fault(
                    "calls escaped otherwise" if same else "FAULT: calls that differ from the recording"
                )
            self.history.append(reply)


async def rebuilt(store):
    logged = await store.audit.every("request")
    return Counter([sha256(await store.turns.rebuild(each.manifest) or b"").digest() for each in logged])


def run(conversations, stream, folder, wide):
    (folder / "policy.yaml").write_text(WIDE if wide else "extends: default")
    provider, store, tally, received = Provider(), open_store(folder), Counter(), Counter()
    players = [Player(recording, stream, store, tally) for recording in conversations]
    for second_half in (False, True):
        with serving(provider.url, folder, folder / "policy.yaml") as sdk:
            for player in players:
                half = len(player.steps) // 2
                player.play(sdk, provider, player.steps[half:] if second_half else player.steps[:half])
                received.update(sha256(seen.raw).digest() for seen in provider.seen)
                provider.seen.clear()
    provider.close()
    tally["values masked"] = len({ticket for player in players for ticket in player.values})
    tally["bodies received"] = received.total()
    tally["FAULT: bodies that the audit does not rebuild"] = (received - asyncio.run(rebuilt(store))).total()
    asyncio.run(store.close())
    return tally


def main(data, *options):
    files = sorted(Path(data, "transcripts").glob("*.jsonl"))
    conversations = [recording for file in files for recording in recordings.read(file)]
    if not conversations:
        sys.exit(
            f"There are no recordings in {Path(data, 'transcripts')}. Name the folder above `transcripts`."
        )
    faults = []
    for stream in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            tally = run(conversations, stream, Path(folder), "--wide" in options)
        print("streamed" if stream else "plain", len(conversations), "conversations", json.dumps(tally))
        faults += [name for name in tally if name.startswith("FAULT") and tally[name]]
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(*sys.argv[1:])
