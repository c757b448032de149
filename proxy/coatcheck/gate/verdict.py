"""What the gate is told about a conversation, and what it answers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from coatcheck.detect.reading import storable
from coatcheck.tokens import Value


@dataclass(frozen=True, slots=True)
class Context:
    """The callables may be slow the first time: the gate calls them only when a verdict needs them."""

    values: Mapping[str, Value] = field(default_factory=dict)  # by ticket: what this caller may restore
    issued: Collection[str] = ()  # tokens that the proxy put in this conversation
    typed: Collection[str] = ()  # tickets of token-shaped text that the client itself sent
    sent: Callable[[str], bool] = lambda word: False  # whether the client's own text holds a word
    foreign: Collection[str] = ()  # tickets that the vault holds only for another owner
    arrived: Collection[str] = ()  # tokens whose value arrived in this conversation
    trusted: Callable[[], str] = lambda: ""  # the system prompt and what the user typed
    typed_by_user: Callable[[], list[str]] = list  # the latter alone, turn by turn
    source: Callable[[Value], str] = lambda value: (
        ""
    )  # the calls that fetched a value, and the lines that held it
    supplier: Callable[[Value], str] = lambda value: ""  # the tool results that supplied a value
    tightened: Callable[[], bool] = lambda: False  # whether only the proxy has written `$rows`
    schema: Callable[[str], Any] = lambda tool: None  # the client's own schema for a tool


class Restored(Struct, frozen=True):
    value: Value
    argument: str  # a dotted path such as `payment.card`; empty for free text


@dataclass(frozen=True, slots=True)
class Release:
    arguments: str = field(repr=False)
    restored: list[Restored] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Refusal:
    code: str
    message: str  # for the model: it may hold tokens and the model's own words, never a value
    tokens: tuple[str, ...] = ()


class CallRefused(Exception):
    """Carries a refusal out of whichever stage finds the reason for it."""

    def __init__(self, code: str, reason: str, *tokens: str) -> None:
        self.refusal = Refusal(code, f"This call was not run. {storable(reason)}", tokens)


def unreadable(what: str) -> CallRefused:
    reason = (
        f"The {what} holds a token and could not be parsed, so the value cannot be put in safely. "
        "Check its syntax, or write it more simply, with the token in a short step of its own."
    )
    return CallRefused("syntax", reason)
