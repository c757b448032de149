"""The keys of a policy file. The defaults that users see are in `policies/default.yaml`."""

from typing import Literal

import msgspec

Action = Literal["token", "redact", "block", "allow"]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Kind(Section):
    action: Action = "token"
    hint: bool = False
    pattern: str | None = None
    words: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = msgspec.field(default=(), name="except")
    model: str | None = None


class Rule(Section):
    tool: str
    argument: str | None = None
    kinds: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()


class Restore(Section):
    text: tuple[str, ...] = ()
    default: Literal["guarded", "deny"] = "guarded"
    scope: Literal["owner", "conversation"] = "owner"
    rules: tuple[Rule, ...] = ()


class Tool(Section):
    deny: bool = False
    once: bool = False
    key: tuple[str, ...] = ()
    window_hours: float = 24
    above_tokens: int | None = None


class Handles(Section):
    above_tokens: int = 3000
    files_above_tokens: int = 25000
    file_tools: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    max_rounds: int = 6


class Compact(Section):
    above_tokens: int | None = None


class Prefix(Section):
    volatile: tuple[str, ...] = ()
    breakpoints: bool = True


class Budget(Section):
    steps: int | None = None
    tokens: int | None = None
    daily_tokens: int | None = None


class Retention(Section):
    vault_days: int = 90
    audit_days: int = 365


class Upstream(Section):
    url: str
    apis: tuple[Literal["chat", "responses", "messages", "embeddings", "moderations", "completions"], ...] = ()
    models: tuple[str, ...] = ()
    key_env: str | None = None
    key_header: Literal["authorization", "x-api-key", "api-key"] | None = None
    tools: bool = True


class Policy(Section, dict=True):
    mode: Literal["enforce", "monitor"] = "enforce"
    kinds: dict[str, Kind] = {}
    media: Literal["refuse", "allow"] = "refuse"
    restore: Restore = Restore()
    tools: dict[str, Tool] = {}
    handles: Handles = Handles()
    compact: Compact = Compact()
    prefix: Prefix = Prefix()
    budget: Budget = Budget()
    retention: Retention = Retention()
    upstreams: tuple[Upstream, ...] = ()
