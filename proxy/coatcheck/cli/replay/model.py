"""A provider that says what was recorded, after reading the slices that it would have needed."""

import httpx2

from coatcheck import tokens
from coatcheck.cli.replay import reader
from coatcheck.cli.replay.meter import Meter
from coatcheck.cli.replay.recordings import wording
from coatcheck.cli.replay.tokenise import tokenise
from coatcheck.formats.tight import loosen
from coatcheck.store.vault import Vault
from coatcheck.tokens import Value
from coatcheck.wire.json import Json, dumps, loads


class RecordedModel:
    """Answers the rounds of one conversation."""

    def __init__(self, vault: Vault, owner: bytes, meter: Meter, reads: str) -> None:
        self.folded: dict[str, reader.Folded] = {}
        self._vault, self._owner, self._meter, self._reads = vault, owner, meter, reads
        self._values: dict[str, Value] = {}
        self._items: list[Json] = []  # of the last request: its tools, then each message
        self._texts: list[str] = []  # what each request added
        self._shown: set[str] = set()
        self._indexed = 0  # how many of the texts `_shown` covers
        self._unread: list[reader.Folded] = []
        self._recorded: Json = None
        self._said: Json = None  # in this step

    def will_say(self, recorded: Json) -> None:
        self._recorded, self._said = recorded, None

    async def answer(self, sent: httpx2.Request) -> httpx2.Response:
        request = loads(sent.content)
        self._meter.request(request)
        await self._take_in([{"content": dumps(request.get("tools")).decode()}, *request["messages"]])
        reply = tokenise(self._recorded, self._values.values(), "\n".join(self._texts))
        if self._said:
            self._meter.hidden_reply(self._said)
        elif reads := self._plan(reply):
            name = request["tools"][-1]["function"]["name"]
            functions = ({"name": name, "arguments": dumps(arguments).decode()} for arguments, _ in reads)
            calls = [{"id": f"slice_{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
            reply = {"role": "assistant", "content": None, "tool_calls": calls}
        self._said = reply
        choice = {"index": 0, "message": reply, "finish_reason": "stop"}
        return httpx2.Response(200, content=dumps({"choices": [choice]}))

    async def _take_in(self, items: list[Json]) -> None:
        if items[: len(self._items)] != self._items:
            self._items, self._texts, self._shown, self._indexed = [], [], set(), 0
        # A model that sees a table has its records too.
        self._texts.append(new := "\n".join(loosen(wording(item)) for item in items[len(self._items) :]))
        self._items = items
        tickets = tokens.tickets(new)
        for handle in tokens.find(new, [tokens.HANDLE_PREFIX]):
            if handle not in self.folded and (stored := await self._vault.original(self._owner, handle)):
                self.folded[handle] = reader.Folded(handle, stored.text)
                self._unread.append(self.folded[handle])
                tickets |= tokens.tickets(stored.text)
                self._values |= await self._vault.packed(self._owner, stored.packs)
        self._values |= await self._vault.get(self._owner, tickets - self._values.keys())

    def _plan(self, reply: Json) -> list[reader.Read]:
        unread, self._unread = self._unread, []
        if self._reads != "needed" or not self.folded:
            return [read for result in unread if self._reads == "all" for read in result.pages()]
        self._shown.update(*map(reader.shown, self._texts[self._indexed :]))
        self._indexed = len(self._texts)
        missing = reader.terms(wording(reply)) - self._shown
        reads = []
        for result in reversed(self.folded.values()):
            if wanted := missing & result.places.keys():
                reads += result.reads(wanted)
                missing -= wanted
        return reads
