"""The keys of a policy file. The defaults that users see are in `policies/default.yaml`.

A section's docstring describes each key on one line. The JSON Schema and docs/reference.md quote those lines.
"""

import hashlib
from collections.abc import Container
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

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

# By the start of their names: the headers that only the proxy sets, or that are meant for it
PROXY_HEADERS = (
    "host",
    "content-",
    "accept-encoding",
    "connection",
    "keep-alive",
    "transfer-encoding",
    "upgrade",
    "expect",
    "proxy-",
    "x-coatcheck-",
)

Action = Literal["token", "redact", "block", "allow"]
MediaAction = Literal["inspect", "refuse", "allow"]
Count = Annotated[int, msgspec.Meta(ge=1)]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Kind(Section, frozen=True):
    """How to find one kind of value, and what to do with it.

    action: `redact` leaves no way back, `block` refuses the request, and `allow` sends the value.
    hint: Show the model the last four characters, or an e-mail's domain.
    pattern: An RE2 pattern. Write it in single quotes.
    words: Words to find: a list, or a UTF-8 file with one entry a line.
    fields: JSON keys, settings or columns that hold this kind.
    except: Values to leave alone. For `email`, also `'@example.com'`, and for it and `phone`, globs.
    model: For `person` only: a name-recognition model.
    """

    action: Action = "token"
    hint: bool = False
    pattern: str | None = None
    words: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = msgspec.field(default=(), name="except")
    model: str | None = None


class Media(Section, frozen=True):
    """What to do with each type of attachment. `allow` sends it unread.

    documents: `inspect` sends a PDF, an office file or an e-mail as masked text.
    images: `inspect` paints tokens over the values. It needs the `ocr` extra.
    audio: It cannot be inspected. Video is allowed only if images and audio both are.
    """

    documents: MediaAction = "inspect"
    images: MediaAction = "refuse"
    audio: MediaAction = "refuse"

    def action(self, media_type: str) -> str:
        if media_type == "video":
            return "allow" if self.images == self.audio == "allow" else "refuse"
        return str(getattr(self, media_type))


class RestoreRule(Section, frozen=True):
    """Allows real values into some calls.

    tool: The tool's name, or a glob.
    argument: A dotted path into the arguments. If unset, any.
    kinds: The kinds that it may get. If unset, any.
    hosts: The hosts and mail domains that the call may reach.
    """

    tool: str
    argument: str | None = None
    kinds: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()


class ToolRoles(Section, frozen=True):
    """Globs for tools, by what they do.

    shell: Its main input is a shell command.
    windows_shell: Its commands are for PowerShell or `cmd`.
    code: Its main input is source code.
    database: Its `command` may be SQL.
    sends: It sends a message to the recipients that it is given.
    fetches: It may follow a link in any argument.
    delegates: It starts a subagent.
    keeps_links: It only stores or encloses a `link` argument.
    """

    shell: tuple[str, ...] = ()
    windows_shell: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    database: tuple[str, ...] = ()
    sends: tuple[str, ...] = ()
    fetches: tuple[str, ...] = ()
    delegates: tuple[str, ...] = ()
    keeps_links: tuple[str, ...] = ()


class ArgumentRoles(Section, frozen=True):
    """Arguments by what they hold: a key in snake case, `*_key` for any that ends so, or `TOOL.key`.

    shell: A shell command.
    sql: SQL text.
    code: Source code.
    prose: Text for people, in which a link is only a link.
    path: The path of a file.
    existing: Text that an edit replaces.
    url: A URL or a host.
    server: A server's name, if it has a dot.
    target: A server or a file.
    link: A link that the tool may only store.
    payload: What a request carries, and not where it goes.
    recipient: Who gets a message.
    contact: The same, in a tool that sends.
    sender: Who a message is from.
    program: The program that gets the other arguments.
    action: Which of its many jobs a tool is to do.
    scope: Where a plain `search` looks, so that it is no web search.
    """

    shell: tuple[str, ...] = ()
    sql: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    prose: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    existing: tuple[str, ...] = ()
    url: tuple[str, ...] = ()
    server: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    payload: tuple[str, ...] = ()
    recipient: tuple[str, ...] = ()
    contact: tuple[str, ...] = ()
    sender: tuple[str, ...] = ()
    program: tuple[str, ...] = ()
    action: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()


class ProgramRoles(Section, frozen=True):
    """Programs in shell commands, by what they do.

    network: It connects to the hosts that it is given.
    network_words: The same, for names that are also ordinary words.
    mail: It sends to the addresses that it is given.
    publishing: Its input becomes public.
    local: It reaches no network.
    """

    network: tuple[str, ...] = ()
    network_words: tuple[str, ...] = ()
    mail: tuple[str, ...] = ()
    publishing: tuple[str, ...] = ()
    local: tuple[str, ...] = ()


class Restore(Section, frozen=True):
    """Where real values may go.

    text: Kinds that are also restored in prose.
    links: Kinds that are also restored in a link that the model copies, if they first arrived in it.
    default: `deny` restores only what `rules` allow.
    scope: `conversation` refuses values that arrived in other conversations.
    rules: Calls that may get real values.
    hosts: Hosts and mail domains that count as named, such as `'*.example.com'`.
    local_tools: Globs for tools that only touch local files.
    publishing_tools: Globs for tools whose input becomes public.
    secret_files: Globs for files that are meant for secrets.
    public_files: Globs for files that others read, such as templates and documents.
    tools: What tools do.
    arguments: What arguments hold.
    programs: What programs do.
    """

    text: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    default: Literal["guarded", "deny"] = "guarded"
    scope: Literal["owner", "conversation"] = "owner"
    rules: tuple[RestoreRule, ...] = ()
    hosts: tuple[str, ...] = ()
    local_tools: tuple[str, ...] = ()
    publishing_tools: tuple[str, ...] = ()
    secret_files: tuple[str, ...] = ()
    public_files: tuple[str, ...] = ()
    tools: ToolRoles = ToolRoles()
    arguments: ArgumentRoles = ArgumentRoles()
    programs: ProgramRoles = ProgramRoles()


class ToolEntry(Section, frozen=True):
    """What one name or glob says. What it leaves unset, another entry may set.

    deny: Refuse every call.
    once: Refuse a repeat of an operation.
    key: The top-level arguments that identify an operation. If unset, all.
    window_hours: How long `once` remembers an operation.
    above_tokens: This tool's own limit, in place of both limits under `handles`.
    """

    deny: bool | UnsetType = UNSET
    once: bool | UnsetType = UNSET
    key: tuple[str, ...] | UnsetType = UNSET
    window_hours: Annotated[float, msgspec.Meta(gt=0, le=1_000_000)] | UnsetType = UNSET
    above_tokens: Count | UnsetType | None = UNSET


class Tool(Section, frozen=True):
    deny: bool = False
    once: bool = False
    key: tuple[str, ...] = ()
    window_hours: float = 24
    above_tokens: Count | None = None


class Handles(Section, frozen=True):
    """What is folded.

    above_tokens: A larger tool result becomes a handle.
    files_above_tokens: The limit for source code, numbered file reads and `file_tools`.
    file_tools: Globs for tools that read files or discover tools.
    prefixes: User text that starts so, after an assistant turn, is a tool result.
    max_rounds: Hidden turns for one request, after which the model must answer.
    tighten: Take padding, repeats and noise out of the results that are not folded.
    """

    above_tokens: Count = 3000
    files_above_tokens: Count = 25000
    file_tools: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    max_rounds: Count = 6
    tighten: bool = True


class Price(Section, frozen=True):
    """What a model costs.

    input: Dollars for a million input tokens.
    read: The price of cached input, as a multiple of that.
    write: The same for input that enters the cache.
    output: The same for output.
    cache_minimum: The shortest prefix that is cached, in tokens.
    needs_marks: The provider caches only what a request marks.
    """

    input: Annotated[float, msgspec.Meta(ge=0)] = 3
    read: Annotated[float, msgspec.Meta(ge=0)] = 0.1
    write: Annotated[float, msgspec.Meta(ge=0)] = 1.25
    output: Annotated[float, msgspec.Meta(ge=0)] = 5
    cache_minimum: Annotated[int, msgspec.Meta(ge=0)] = 1024
    needs_marks: bool = False


class Compact(Section, frozen=True):
    """Compaction.

    above_tokens: Past this size, old results and turns become handles.
    """

    above_tokens: Count | None = None


class Labels(Section, frozen=True):
    """What a volatile line may call itself, by the sort of value that must follow.

    date: Labels that a date follows.
    time: Labels that a time follows.
    counter: Labels that a count follows.
    """

    date: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    counter: tuple[str, ...] = ()


class Prefix(Section, frozen=True):
    """The start of each request.

    volatile: Labels and Python patterns for system-prompt lines that move to the end.
    breakpoints: Set cache marks where the client set none.
    """

    volatile: tuple[str | Labels, ...] = ()
    breakpoints: bool = True


class Budget(Section, frozen=True):
    """Limits on spending.

    steps: Rounds in one conversation, hidden ones included.
    tokens: Input and output tokens in one conversation, cached or not.
    daily_tokens: Tokens in a UTC day, for each named client or else the deployment.
    """

    steps: Count | None = None
    tokens: Count | None = None
    daily_tokens: Count | None = None


class Retention(Section, frozen=True):
    """How long data is kept.

    vault_days: Days to keep values and the originals of handles.
    audit_days: Days to keep request bodies and conversations' budgets.
    """

    vault_days: Count = 90
    audit_days: Count = 365


class FromEnvironment(Section, frozen=True):
    """A value that the policy file does not hold.

    env: The variable that holds it.
    """

    env: str


class Upstream(Section, frozen=True):
    """One provider.

    url: The provider's base URL, with its `/v1`.
    apis: The APIs that it serves. If unset, all.
    models: Globs for the request's `model`. If unset, all.
    key_env: The variable with the provider's key. If unset, the caller's key is sent.
    key_header: The header for that key. If unset, the API's own.
    aws_region: Sign requests for this region with the proxy's own AWS credentials.
    pass_headers: Globs for more of the client's headers to send: credentials as they are, others masked.
    headers: Headers to add: text, or `{env: VARIABLE}`.
    tools: `false` if the model takes no tools: a request with none gets no handles.
    """

    url: str
    apis: tuple[
        Literal[
            "chat",
            "responses",
            "messages",
            "embeddings",
            "moderations",
            "completions",
            "rerank",
            "gemini",
            "vertex",
            "bedrock",
        ],
        ...,
    ] = ()
    models: tuple[str, ...] = ()
    key_env: str | None = None
    key_header: Literal["authorization", "x-api-key", "api-key", "x-goog-api-key"] | None = None
    aws_region: str | None = None
    pass_headers: tuple[str, ...] = ()
    headers: dict[str, str | FromEnvironment] = {}
    tools: bool = True


class Source(msgspec.Struct, frozen=True):
    """A file as it was read."""

    content: bytes
    keys: Container[tuple[str | int, ...]] = ()  # the places that it sets
    dangling: bool = False  # it holds only comments, or ends in a key with no value


class Policy(Section, frozen=True, dict=True):
    """A Coatcheck policy.

    mode: `monitor` only records what would happen, so real values are sent.
    kinds: What to do with each kind of value.
    allow: `false` ignores and refuses `coatcheck allow`.
    media: What to do with attachments. One word, as in `media: refuse`, sets every type.
    restore: Where real values may go.
    tools: Settings for tools, by exact name or glob.
    handles: When a tool result becomes a handle.
    compact: Shortening of long histories.
    prefix: Keeping the prompt cache warm.
    budget: Limits on spending.
    prices: By model name or glob, for `replay` and the console. These add to the built-in ones.
    retention: How long data is kept, from its last use.
    share_tokens_with: A named client. Equal values then get the tokens that they get for that one.
    upstreams: Providers. A request goes to the first that fits.
    """

    mode: Literal["enforce", "monitor"] = "enforce"
    kinds: dict[str, Kind] = {}
    allow: bool = True
    media: Media = Media()
    restore: Restore = Restore()
    tools: dict[str, ToolEntry] = {}
    handles: Handles = Handles()
    compact: Compact = Compact()
    prefix: Prefix = Prefix()
    budget: Budget = Budget()
    prices: dict[str, Price] = {}
    retention: Retention = Retention()
    share_tokens_with: str | None = None
    upstreams: tuple[Upstream, ...] = ()

    @cached_property
    def fingerprint(self) -> str:
        """Names what the policy says, however its files spell it."""
        return hashlib.sha256(msgspec.json.encode(self, order="deterministic")).hexdigest()[:12]

    @cached_property
    def sources(self) -> dict[Path, Source]:
        """The files that the policy was read from. `load_policy` fills this in."""
        return {}

    def tool(self, name: str) -> Tool:
        """What all the entries that match say together. The exact name has the last word, and it
        alone can lift another's `deny` or `once`."""
        said: dict[str, Any] = {}
        for pattern in sorted(self.tools, key=lambda pattern: pattern == name):
            if pattern == name or fnmatchcase(name.lower(), pattern.lower()):
                for key, value in msgspec.structs.asdict(self.tools[pattern]).items():
                    if value is not UNSET and (value or pattern == name):
                        said[key] = value
        return Tool(**said)
