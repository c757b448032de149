"""Faults in a policy file that its keys and types alone do not show."""

import re
from typing import Any
from urllib.parse import urlsplit

from coatcheck import tokens
from coatcheck.patterns import BadPattern, compile_pattern
from coatcheck.policy.document import Document, Place, suggest
from coatcheck.policy.schema import BUILT_IN_KINDS, PROXY_HEADERS


def check(document: Document, kinds: dict[str, dict[str, Any]]) -> None:
    """Raise the first fault in `document`. `kinds` includes those that it inherits."""
    data = document.data
    for name in data.get("kinds", {}):
        _check_kind(document, name, kinds[name])
    known = list(dict.fromkeys([*BUILT_IN_KINDS, *kinds]))
    restore = data.get("restore", {})
    for key in ("text", "links"):
        _check_names(document, ("restore", key), restore.get(key, ()), known)
    _check_hosts(document, ("restore", "hosts"), restore.get("hosts", ()))
    for index, rule in enumerate(restore.get("rules", ())):
        place = ("restore", "rules", index)
        for key in ("kinds", "hosts"):
            if rule.get(key) == []:
                raise document.error(
                    (*place, key), f"is empty. List some {key}, or leave the key out for any"
                )
        _check_names(document, (*place, "kinds"), rule.get("kinds", ()), known)
        _check_hosts(document, (*place, "hosts"), rule.get("hosts", ()))
    for index, pattern in enumerate(data.get("prefix", {}).get("volatile", ())):
        place = ("prefix", "volatile", index)
        try:
            if isinstance(pattern, str) and re.search(pattern, ""):
                raise document.error(place, "matches an empty line, and so may match every line")
        except (re.error, OverflowError, RecursionError) as error:
            raise document.error(place, f"not a valid pattern: {error}") from None
    for index, upstream in enumerate(data.get("upstreams", ())):
        if not _is_url(upstream["url"]):
            raise document.error(("upstreams", index, "url"), "expected a URL such as https://llm.example/v1")
        _check_headers(document, ("upstreams", index), upstream)


def _check_headers(document: Document, place: Place, upstream: dict[str, Any]) -> None:
    if upstream.get("aws_region") and upstream.get("key_env"):
        raise document.error((*place, "aws_region"), "a request is signed or has a key: leave out `key_env`")
    names: list[tuple[Place, str]] = [
        *(((*place, "pass_headers", n), name) for n, name in enumerate(upstream.get("pass_headers", ()))),
        *(((*place, "headers", name), name) for name in upstream.get("headers", ())),
    ]
    for where, name in names:
        if not re.fullmatch(r"[\w.*?-]+", name, re.ASCII):
            raise document.error(where, "expected the name of a header, such as x-title")
        if name.lower().startswith(PROXY_HEADERS):
            raise document.error(where, "this header belongs to the proxy")
    for name, value in upstream.get("headers", {}).items():
        if isinstance(value, str) and not value.isprintable():
            raise document.error((*place, "headers", name), "a header's value is one line of text")


def _check_kind(document: Document, name: str, kind: dict[str, Any]) -> None:
    place = ("kinds", name)
    if name not in BUILT_IN_KINDS and not kind.keys() & {"pattern", "words", "fields", "model"}:
        cause = "not a built-in kind, and it has no `pattern`, `words` or `fields`"
        raise document.error(place, f"{cause}. {suggest(name, BUILT_IN_KINDS)}")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name):
        raise document.error(place, "a kind's name starts its tokens: use up to 32 of a-z, 0-9 and _")
    if name in (tokens.HANDLE_PREFIX, tokens.prefix("card")):
        raise document.error(place, "this name already starts the tokens of cards or handles")
    if kind.get("model") and name != "person":
        raise document.error((*place, "model"), "only `person` takes a model")
    if pattern := kind.get("pattern"):
        try:
            compiled = compile_pattern(pattern)
        except BadPattern as error:
            cause = str(error).partition(":")[0]
            raise document.error(
                (*place, "pattern"), f"not a valid RE2 pattern (no look-around or back-references): {cause}"
            ) from None
        if compiled.search(""):
            raise document.error((*place, "pattern"), "matches empty text")
        if "\b" in pattern:
            raise document.error(
                (*place, "pattern"), r"in double quotes \b is a backspace: use single quotes"
            )


def _check_names(document: Document, place: Place, names: list[str], known: list[str]) -> None:
    for index, name in enumerate(names):
        if name not in known:
            raise document.error((*place, index), f"unknown kind. {suggest(name, known)}")


def _check_hosts(document: Document, place: Place, hosts: list[str]) -> None:
    for index, host in enumerate(hosts):
        if not re.fullmatch(r"\*|(\*\.)?[\w-]+(\.[\w-]+)*|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:]*", host):
            cause = "expected a host such as api.example.com or '*.example.com', with no scheme, port or path"
            raise document.error((*place, index), cause)


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
