"""Play conversations through the real pipeline, in this process and on a throwaway store."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from coatcheck import tokens
from coatcheck.cli.replay.meter import Bill, Meter
from coatcheck.cli.replay.model import RecordedModel
from coatcheck.cli.replay.recordings import Recording
from coatcheck.conversation.ports import Client, Headers, Incoming
from coatcheck.conversation.scope import Caller, Memory, Scope
from coatcheck.exchange import Exchange
from coatcheck.outbound.inspector import Inspector
from coatcheck.store import entries
from coatcheck.store.store import Store, open_store
from coatcheck.wire import marks
from coatcheck.wire.chat import Chat
from coatcheck.wire.json import dumps, loads
from coatcheck.wire.model import Messages


@dataclass(slots=True)
class Played:
    """What became of one conversation."""

    name: str
    direct: Bill
    proxied: Bill
    handles: int = 0
    masked: set[str] = field(default_factory=set)  # tokens
    redacted: Counter[str] = field(default_factory=Counter)
    refused_calls: Counter[str] = field(default_factory=Counter)  # by tool and cause
    breaks: Counter[str] = field(default_factory=Counter)  # of the prefix, by place and cause
    refusal: str = ""  # of a request, which ended the replay

    @property
    def kinds(self) -> Counter[str]:
        return Counter(map(tokens.kind, self.masked)) + self.redacted


class _Caught:
    """The client's end of an exchange that is not streamed."""

    streaming = False
    body = b""

    async def respond(self, status: int, headers: Headers, body: bytes) -> None:
        self.body = body

    def hush(self) -> None:
        pass


async def replay(
    recordings: Iterable[Recording], inspector: Inspector, count: Callable[[str], int], reads: str = "needed"
) -> list[Played]:
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(Path(folder))
        try:
            return [
                await _play(store, Caller("", str(number), inspector), recording, count, reads)
                for number, recording in enumerate(recordings)
            ]
        finally:
            await store.close()


async def _play(
    store: Store, caller: Caller, recording: Recording, count: Callable[[str], int], reads: str
) -> Played:
    api, memory, client, direct, proxied = Chat(), Memory(), _Caught(), Meter(count), Meter(count)
    owner = Scope(store, memory, caller, api.parse(recording.request(recording.messages), False).user).owner
    model = RecordedModel(store.vault, owner, proxied, reads)
    played = Played(recording.name, Bill(), Bill())
    recorded: Messages = []
    history: Messages = []
    for added, reply in recording.steps():
        direct.request(recording.request([*recorded, *added]))
        body = dumps(recording.request([*history, *added]))
        request = api.parse(loads(body), marks.present(body))
        incoming = Incoming(entries.new_id(), "/v1/chat/completions", api, caller, body, request)
        model.will_say(reply)
        exchange = Exchange(store, memory, incoming, model, cast(Client, client))
        await exchange.run()
        ended = exchange.trail.ended
        if ended.outcome != "ok":
            played.refusal = ended.message
            break
        await _note(played, store, ended)
        given = loads(client.body)["choices"][0]["message"]
        # The recording goes on as if a refused call had run.
        history += *added, reply if ended.denied else given
        recorded += *added, reply
    played.direct, played.proxied = direct.bill, proxied.bill
    return played


async def _note(played: Played, store: Store, ended: entries.Ended) -> None:
    played.refused_calls.update({f"{denial.tool}: {denial.code}" for denial in ended.denied})
    for logged in await store.audit.exchange(ended.id):
        if isinstance(sent := logged.entry, entries.Sent):
            played.handles += len(sent.folded)
            played.masked.update(*sent.masked.values())
            played.redacted.update(kind for kinds in sent.redacted.values() for kind in kinds)
            if sent.cache and sent.cache.cause:
                played.breaks[f"{sent.cache.place}: {sent.cache.cause}"] += 1
