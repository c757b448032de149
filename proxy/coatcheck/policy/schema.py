"""The keys of a policy file. The defaults that users see are in `policies/default.yaml`."""

import hashlib
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec

# Where two kinds claim the same characters, the earlier one names them.
BUILT_IN_KINDS = (
    "confidential",
    "card_code",
    "card",
    "iban",
    "pesel",
    "national_id",
    "tax_id",
    "secret",
    "email",
    "phone",
    "address",
    "trace",
    "person",
    "birth_date",
)

Action = Literal["token", "redact", "block", "allow"]
Count = Annotated[int, msgspec.Meta(ge=1)]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Kind(Section, frozen=True):
    action: Action = "token"
    hint: bool = False
    pattern: str | None = None
    words: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = msgspec.field(default=(), name="except")
    model: str | None = None


class Rule(Section, frozen=True):
    tool: str
    argument: str | None = None
    kinds: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()


class Restore(Section, frozen=True):
    text: tuple[str, ...] = ()
    default: Literal["guarded", "deny"] = "guarded"
    scope: Literal["owner", "conversation"] = "owner"
    rules: tuple[Rule, ...] = ()
    hosts: tuple[str, ...] = ()
    local_tools: tuple[str, ...] = ()
    publishing_tools: tuple[str, ...] = ()


class Tool(Section, frozen=True):
    deny: bool = False
    once: bool = False
    key: tuple[str, ...] = ()
    window_hours: Annotated[float, msgspec.Meta(gt=0, le=1_000_000)] = 24
    above_tokens: Count | None = None


class Handles(Section, frozen=True):
    above_tokens: Count = 3000
    files_above_tokens: Count = 25000
    file_tools: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    max_rounds: Count = 6


class Compact(Section, frozen=True):
    above_tokens: Count | None = None


class Prefix(Section, frozen=True):
    volatile: tuple[str, ...] = ()
    breakpoints: bool = True


class Budget(Section, frozen=True):
    steps: Count | None = None
    tokens: Count | None = None
    daily_tokens: Count | None = None


class Retention(Section, frozen=True):
    vault_days: Count = 90
    audit_days: Count = 365


class Upstream(Section, frozen=True):
    url: str
    apis: tuple[
        Literal["chat", "responses", "messages", "embeddings", "moderations", "completions"], ...
    ] = ()
    models: tuple[str, ...] = ()
    key_env: str | None = None
    key_header: Literal["authorization", "x-api-key", "api-key"] | None = None
    tools: bool = True


class Policy(Section, frozen=True, dict=True):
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

    @cached_property
    def fingerprint(self) -> str:
        """Names what the policy says, however its files spell it."""
        return hashlib.sha256(msgspec.json.encode(self, order="deterministic")).hexdigest()[:12]

    @cached_property
    def sources(self) -> tuple[Path, ...]:
        """The files that the policy was read from. `load_policy` fills this in."""
        return ()

    def tool(self, name: str) -> Tool:
        """The entry with this exact name, else what all the globs that match it say together."""
        if name in self.tools:
            return self.tools[name]
        found = _PLAIN
        for pattern, tool in self.tools.items():
            if fnmatchcase(name.lower(), pattern.lower()):
                said = {k: v for k, v in msgspec.structs.asdict(tool).items() if v != getattr(_PLAIN, k)}
                found = msgspec.structs.replace(found, **said)
        return found


_PLAIN = Tool()
