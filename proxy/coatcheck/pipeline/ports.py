"""What the server gives an exchange: the request, the provider's end and the client's."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Protocol

import msgspec

from coatcheck.pipeline.session import Caller
from coatcheck.pipeline.spool import Spool
from coatcheck.wire.api import Api
from coatcheck.wire.framing import Event, Framing
from coatcheck.wire.model import Request

Headers = list[tuple[bytes, bytes]]


class Upload(msgspec.Struct):
    """A large body. With a `name`, it is the file of a form."""

    content: Spool
    fields: dict[str, str] = {}
    name: str = ""
    media_type: str = ""


class Incoming(msgspec.Struct):
    id: str
    route: str
    api: Api
    caller: Caller
    body: bytes
    request: Request
    rounds: bool = True  # false where the reply holds no calls, and passes as it is
    folding: bool = True
    billed: bool = False  # it counts against budgets, as a request with rounds always does
    errand: str = ""  # its name, if the request is one
    upload: Upload | None = None
    alone: Callable[[], bool] = lambda: False  # whether the worker has no other exchange in flight


class Answer(Protocol):
    """The provider's answer to one round."""

    status: int
    headers: Headers  # those that the client may see

    async def read(self) -> bytes: ...

    def chunks(self) -> AsyncIterator[bytes]: ...

    def events(self, framing: Framing) -> AsyncGenerator[list[Event]]:
        """Those that arrived together come in one list."""


class Provider(Protocol):
    name: str
    tools: bool

    def send(self, body: bytes) -> AbstractAsyncContextManager[Answer]: ...


class Keeper(Provider, Protocol):
    """The provider's end of an errand."""

    def serves(self, api: Api, model: str, /) -> bool:
        """Whether policy sends that model to this upstream."""

    def upload(self, upload: Upload) -> AbstractAsyncContextManager[Answer]: ...

    def with_query(self, query: Mapping[str, str]) -> "Keeper": ...

    def parent(self) -> "Keeper":
        """At the same URL, without its last segment."""

    def instead(self, name: str, other: str) -> "Keeper":
        """At the same URL, with another id."""


class EventStream(Protocol):
    """A reply that the proxy writes event by event, and so can keep alive."""

    @property
    def framing(self) -> Framing: ...

    def keepalive(self) -> bytes: ...


class Client(Protocol):
    streaming: bool  # the status and headers have gone

    async def respond(self, status: int, headers: Headers, body: bytes) -> None: ...

    async def start(self, status: int, headers: Headers, stream: EventStream | None) -> None: ...

    def write(self, frames: bytes) -> None:
        """Queue frames. They leave before the next wait for the provider."""

    async def drain(self) -> None:
        """Send the queued frames now. If this is cancelled, they are lost."""

    def hush(self) -> None:
        """Until the next write, keep alive by padding only: an event would overtake numbered ones."""

    async def end(self, frames: bytes) -> None: ...
