"""Hosts: reading them out of URLs, and telling whether a text names one."""

import ipaddress
import re
from collections.abc import Iterable, Iterator

_AUTHORITY = re.compile(r"""(?<!file):(?://|\\/\\/)([^\s/?#"'<>`]*)""")
_SCHEME = re.compile(r"(?:https?|wss?|ftp):[/\\]*|[a-z][\w+.:-]*://|[/\\]{2}")
_DOMAIN = re.compile(
    r"(?:[\w-]+[.。．])+(?:[^\W\d_]{2,}|xn--\w+)|\d+(?:\.\d+){3}|\d{8,10}|0x[\da-f]{8}|[\da-f]*:[\da-f]*:[\da-f:.]+"
)
_JDBC = re.compile(r"(sqlserver://[\w.:-]+);")
_FILE_NAME = re.compile(
    r".*\.(?:jsonl?|txt|csv|log|ya?ml|toml|env|pem|key|crt|html?|xml|js|ts|py|sql|db|pdf|png|jpg|gz|tar|conf"
    r"|cfg|ini)"
)
_FAMILIAR_ENDING = re.compile(
    r".*\.(?:\d+|com|net|org|info|biz|dev|xyz|top|site|online|cloud|example|test|invalid"
    r"|(?!md|sh|rs|rb|go|id|cs|kt|tf|so|in)[a-z]{2})"
)
_VARIABLE = re.compile(r"\$\w+|\$?\{[\w.]+\}|%s")
_GLUED_BEFORE = re.compile(r"(?<=[\w.-])(?<!\\[nrt])(?<!\swww\.)(?<!/www\.)")
_GLUED_AFTER = re.compile(r"[\w-]|\.\w|(?::[^\s/@\"',]*)?@")
# By the start of a key. Only hosts on which strangers cannot run a server or read a log.
_ISSUERS = {
    r"gh[pousr]_|github_pat_": (
        "github.com",
        "api.github.com",
        "uploads.github.com",
        "raw.githubusercontent.com",
        "ghcr.io",
    ),
    r"gl(?:pat|dt|rt)-": ("gitlab.com",),
    r"sk-ant-": ("api.anthropic.com",),
    r"sk-or-": ("openrouter.ai",),
    r"sk-(?!ant-|or-)": ("api.openai.com",),
    r"[sr]k_(?:live|test)_": ("api.stripe.com", "files.stripe.com"),
    r"xox[a-z]-|xapp-": ("slack.com",),
    r"AIza": ("generativelanguage.googleapis.com", "maps.googleapis.com", "www.googleapis.com"),
    r"A[KS]IA": ("sts.amazonaws.com", "iam.amazonaws.com"),
    r"SG\.": ("api.sendgrid.com",),
    r"gsk_": ("api.groq.com",),
    r"do[opr]_v1_": ("api.digitalocean.com",),
    r"lin_api_": ("api.linear.app",),
    r"ntn_": ("api.notion.com",),
    r"\d{8,10}:AA": ("api.telegram.org",),
}


def in_urls(text: str) -> Iterator[str]:
    """The host of every URL in a text."""
    for authority in _AUTHORITY.findall(_JDBC.sub(r"\1/", text.lower())):
        yield from _of_authority(authority.rstrip(".,;)\\"))


def of_address(text: str) -> Iterator[str]:
    """The host of a text that is one URL, with or without its scheme, however oddly it is written."""
    text = _JDBC.sub(r"\1/", re.sub(r"[\t\r\n]", "", text.strip().lower()))
    scheme = _SCHEME.match(text)
    if not text.startswith("file:"):
        yield from _of_authority(re.split("[/?#]", text[scheme.end() if scheme else 0 :], maxsplit=1)[0])


def has_scheme(text: str) -> bool:
    return bool(_SCHEME.match(text.strip().lower()))


def _of_authority(authority: str) -> Iterator[str]:
    # Browsers end the authority at a backslash and other clients do not, so both readings count.
    for reading in {authority, authority.partition("\\")[0]}:
        host = reading.rpartition("@")[2]
        for one in host.split(","):
            one = one[1:].partition("]")[0] if one.startswith("[") else one.partition(":")[0]
            if one := one.rstrip("."):
                yield one


def may_be_host(name: str) -> bool:
    """For a word that stands where a host is expected."""
    return len(name) < 2000 and bool(_DOMAIN.fullmatch(name)) and not _FILE_NAME.fullmatch(name)


def looks_like_host(name: str) -> bool:
    """For a word that stands anywhere, and could as well be `public.users` or `notes.md`."""
    return may_be_host(name) and bool(_FAMILIAR_ENDING.fullmatch(name))


def is_variable(host: str) -> bool:
    return bool(_VARIABLE.fullmatch(host))


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return bool(re.fullmatch(r"(?:[\w-]+\.)*localhost", host))
    return address.is_loopback or address.is_unspecified


def matches(host: str, patterns: Iterable[str]) -> bool:
    """Whether a policy's list covers `host`. `*.example.com` covers its subdomains, and `*` any host."""
    well_formed = re.fullmatch(r"[\w.-]+", host)
    return any(
        pattern in ("*", host) or (well_formed and pattern.startswith("*.") and host.endswith(pattern[1:]))
        for pattern in map(str.lower, patterns)
    )


def issuer(key: str) -> tuple[str, ...]:
    return next((hosts for start, hosts in _ISSUERS.items() if re.match(start, key)), ())


def is_named(name: str, text: str) -> bool:
    """Whether a lower-case text holds this host or address whole, and not as part of a longer one."""
    at = text.find(name)
    while at >= 0:
        if not _GLUED_BEFORE.match(text, at) and not _GLUED_AFTER.match(text, at + len(name)):
            return True
        at = text.find(name, at + 1)
    return False
