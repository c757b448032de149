"""Play conversations through the real proxy, as a transport on a throwaway store."""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import httpx2

from coatcheck import tokens
from coatcheck.cli.replay.meter import Bill, Meter
from coatcheck.cli.replay.model import RecordedModel
from coatcheck.cli.replay.recordings import Recording
from coatcheck.masking.inspector import Inspector
from coatcheck.pipeline.session import Caller
from coatcheck.server.gateway import Gateway
from coatcheck.server.policies import Policies
from coatcheck.server.settings import Settings
from coatcheck.store import entries, master
from coatcheck.store.keys import Keys
from coatcheck.store.migrations import migrate
from coatcheck.store.sqlite import Sqlite
from coatcheck.store.store import FILE, Store
from coatcheck.transport.embedded import Embedded
from coatcheck.wire.chat import Chat
from coatcheck.wire.json import dumps, dumps_sorted, loads
from coatcheck.wire.model import Messages

_URL = httpx2.URL("http://replay.invalid/v1/chat/completions")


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


class _Fixed(Policies):
    """One policy, whatever becomes of its files."""

    def __init__(self, inspector: Inspector) -> None:
        super().__init__()
        self._inspector = inspector

    def get(self, name: str, client: bool = False) -> Inspector:
        return self._inspector

    async def for_request(self, name: str, client: bool = False) -> Inspector:
        return self._inspector


async def replay(
    recordings: Sequence[Recording],
    inspector: Inspector,
    meter: Callable[[], Meter],
    reads: str,
    advance: Callable[[int], object] = lambda _: None,
) -> list[Played]:
    # Keys that follow from the input make a report repeatable, and open nothing to anyone who lacks it.
    keys = Keys(sha256(dumps_sorted([recording.messages for recording in recordings])).digest())
    with tempfile.TemporaryDirectory() as folder:
        migrate(database := Sqlite(Path(folder, FILE), durable=False))
        gateway = Gateway(Settings(Path(folder)), Store(database, master.generate(), keys), _Fixed(inspector))
        try:
            played = []
            for number, recording in enumerate(recordings):
                played.append(
                    await _play(gateway, Caller("", str(number), inspector), recording, meter, reads)
                )
                advance(1)
            return played
        finally:
            await gateway.store.close()


async def _play(
    gateway: Gateway, caller: Caller, recording: Recording, meter: Callable[[], Meter], reads: str
) -> Played:
    api, store, direct, proxied = Chat(), gateway.store, meter(), meter()
    user = api.parse(recording.request(recording.messages)).user
    model = RecordedModel(store.vault, caller.owner(store, user), proxied, reads)
    # The model reads the vault, so the proxy runs on this loop, and not in a thread of its own.
    transport = Embedded(gateway, httpx2.MockTransport(model.answer))
    exchanges: list[entries.Ended] = []
    gateway.observers = [exchanges.append]
    played = Played(recording.name, Bill(), Bill())
    recorded: Messages = []
    history: Messages = []
    steps = list(recording.steps())
    for added, reply in steps:
        body = dumps(recording.request([*history, *added]))
        # A lone request's client knows that nothing follows, where the proxy has to guess.
        goes_on = len(steps) > 1 or api.parse(loads(body)).goes_on
        direct.writes = recording.marked or (len(steps) > 1 and not direct.needs_marks)
        marks = caller.inspector.policy.prefix.breakpoints and bool(recording.tools or played.masked)
        proxied.writes = recording.marked or (goes_on and (marks or not proxied.needs_marks))
        direct.request(recording.request([*recorded, *added]))
        model.will_say(reply)
        request = httpx2.Request("POST", _URL, headers={"authorization": caller.credential}, content=body)
        response = await transport.handle_async_request(request)
        ended = exchanges.pop()
        if ended.outcome != "ok":
            played.refusal = ended.message
            break
        await _note(played, store, ended)
        given = loads(await response.aread())["choices"][0]["message"]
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
