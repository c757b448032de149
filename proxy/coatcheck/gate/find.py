"""Finds the tokens in a call, and whatever only pretends to be one."""

import re
import string
from binascii import a2b_base64
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import cached_property, lru_cache

from msgspec import Struct

from coatcheck import tokens
from coatcheck.gate.verdict import CallRefused, Context
from coatcheck.masking import parts
from coatcheck.policy import Policy
from coatcheck.policy.schema import BUILT_IN_KINDS
from coatcheck.tokens import TICKET, Value
from coatcheck.wire.call import Call

_ESCAPED_ASCII = re.compile(r"\\u00(2[dD]|3[0-9]|5[fF]|6[1-9a-fA-F]|7[0-9aA])")
_ANY_DASH = re.compile(
    r"(?:\\*[-_\u2010-\u2015]|%2d|\\+u(?:002d|201[0-5])|&#45;)(?=([2-7][a-z2-7]{3,11})(?![a-z0-9]))"
)
_TAIL = re.compile(r"_?[a-z0-9]+")
_HINT = re.compile(r"\[(?:\w{4}|[\w-]+(?:\.[\w-]+)+)\]")
# A search is far quicker with a literal start, so base64 is sought in a copy where each digit is `A`.
_DIGITS_AS_A = bytes.maketrans(f"{string.ascii_letters}{string.digits}+/".encode(), b"A" * 64)
_LONG_RUN = re.compile(b"A" * 19 + b"A*")  # the shortest token takes as many
_WORD_START = re.compile(r"(?<![a-zA-Z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})")


class Found(Struct, frozen=True):
    start: int
    end: int  # past any hint and selector
    value: Value  # or a part of one


def wanted(call: Call) -> set[str]:
    """The tickets to look up before `call` is judged."""
    return tokens.tickets(readable(call.arguments))


def readable(arguments: str) -> str:
    """`arguments` with no character of a token hidden in an escape."""
    return _ESCAPED_ASCII.sub(lambda match: chr(int(match[1], 16)), arguments)


def suspects(policy: Policy, context: Context) -> Callable[[str], bool]:
    """Tells the texts that the gate might change or refuse for what they hold."""
    finder = Finder(policy, context)
    return lambda text: "[redacted " in text or finder.suspects(readable(text))


class Finder:
    def __init__(self, policy: Policy, context: Context) -> None:
        self._policy = policy
        self._context = context
        self._prefixed = _prefixed(tuple(policy.kinds))

    def suspects(self, text: str) -> bool:
        """Whether `text` may hold a token, whole or damaged. Most calls hold none, and pass at once."""
        return bool(TICKET.search(text)) or bool(
            self._damaged(text) or self._lost(text) or self._encoded(text)
        )

    def find(self, text: str) -> list[Found]:
        """The tokens in `text`. Refuses the call if one has no value to restore."""
        if len(text) < tokens.TICKET_LENGTH and "-" not in text:
            return []
        found, rest, at = [], [], 0
        for match in TICKET.finditer(text):
            if token := self._resolve(text, match):
                found.append(token)
                rest.append(text[at : token.start])
                at = token.end
        if damaged := self._damaged(left := " ".join([*rest, text[at:]])):
            raise _miscopied(damaged)
        if lost := self._lost(left):
            raise _expired(lost)
        if encoded := self._encoded(left):
            reason = f"It holds {encoded} in base64, where it cannot be restored. Have a command encode it."
            raise CallRefused("mangled", reason, encoded)
        return found

    def _resolve(self, text: str, match: re.Match[str]) -> Found | None:
        values = self._context.values
        full, base = match[0][1:], match[1]
        value = values.get(full) or (None if full in self._issued else values.get(base))
        if value is None:
            self._check_unknown(text, match)
            return None
        start = match.start() - value.token.rindex("-")
        end = start + len(value.token)
        if start < 0 or not text.startswith(value.token, start):
            raise _miscopied(value.token)
        kind = self._policy.kinds.get(value.kind)
        hint = tokens.hint(value) if kind and kind.hint else ""
        if hint and text.startswith(hint, end):
            end += len(hint)
        elif hint and _HINT.match(text, end):
            raise _miscopied(value.token)
        elif tail := _TAIL.match(text, end):
            self._check_tail(value, tail[0])
        if not (selector := parts.selector_at(value.kind, text, end)) or self._stood(value, f".{selector}"):
            return Found(start, end, value)
        if not (part := parts.part(value, selector)):
            raise lacks(value, selector)
        end += 1 + len(selector)
        return Found(start, end + len(hint) if text.startswith(hint, end) else end, part)

    def _stood(self, value: Value, tail: str) -> bool:
        """Whether the value arrived with `tail` after it."""
        seen = value.source + tail
        return seen in self._context.supplier(value) or seen in self._context.trusted()

    def _check_tail(self, value: Value, tail: str) -> None:
        """Letters after a token are a slip in copying it, unless they read as more of a file name."""
        meant: str | None = value.token
        if tail[0] == "_":
            others = [token for token in self._context.issued if token.startswith(value.token + "_")]
            meant = _closest(tail, {token[len(value.token) :]: token for token in others}, 0.7)
            if not meant and re.fullmatch(r"_(?=.*\d)(?=.*[a-z])[a-z2-7]{4}", tail):
                meant = next(iter(others), value.token)
        if meant and not self._stood(value, tail):
            raise _miscopied(meant)

    def _check_unknown(self, text: str, match: re.Match[str]) -> None:
        context, full, base = self._context, match[0][1:], match[1]
        start = match.start()
        foreign = full in context.foreign or base in context.foreign
        if text.endswith(tokens.HANDLE_PREFIX, 0, start) and _WORD_START.match(text, start - 1):
            handle = text[start - 1 : match.end(1)]
            described = text.endswith("[Handle ", 0, start - 1)
            if described or text == handle:
                reason = (
                    f"It holds {handle}, which only describes a result and is not its content. "
                    "Read the content with fetch_slice and pass that, or have a tool copy it from its source."
                )
                raise CallRefused("handle", reason, handle)
            return
        if issued := self._issued.get(full) or self._issued.get(base):
            raise _expired(issued)
        prefix = next((p for p in _prefixes(self._policy.kinds) if _ends_with_prefix(text, p, start)), None)
        # With more letters it may be an ordinary word, unless the client sent the token without them.
        word = text[start : match.end(1) + 1]
        longer = len(word) > len(f"-{base}") and word[-1].isalnum()
        if foreign or (prefix and (not longer or (base in context.typed and not context.sent(word)))):
            # Another owner's token gets the same words as a made-up one, so neither can be told apart.
            token = f"{prefix or ''}-{full}"
            if base in context.typed:  # from a summary, say: the model copied it rightly
                raise _expired(token, "foreign" if foreign else "expired")
            alike = {key: other for key, other in self._issued.items() if other.startswith(f"{prefix}-")}
            nearest = _closest(full, self._issued, 0.6) or _closest(full, alike, 0)
            advice = f"The nearest real one is {nearest}. " if nearest else ""
            reason = (
                f"{token} is not a token in this conversation. {advice}Copy tokens exactly; never invent one."
            )
            raise CallRefused("foreign" if foreign else "unknown", reason, token)

    def _lost(self, text: str) -> str | None:
        """The token with no value, if any, that `text` holds cut short, in capitals or with another dash."""
        if not self._context.typed:
            return None
        for dash in _ANY_DASH.finditer(text := text.lower()):
            if base := next((each for each in self._context.typed if each.startswith(dash[1])), None):
                for prefix in _prefixes(self._policy.kinds):
                    if _ends_with_prefix(text, prefix, dash.start()):
                        return f"{prefix}-{base}"
        return None

    def _encoded(self, text: str) -> str | None:
        """The token, if any, that `text` holds in base64, as in a header for basic authentication."""
        if not (self._context.issued or self._context.values or self._context.typed):
            return None
        data = text.encode("ascii", "replace")
        for found in _LONG_RUN.finditer(data.translate(_DIGITS_AS_A)):
            if not (run := data[found.start() : found.end()]).islower():  # or it is a path
                # An escape such as `\\n` puts a letter before the run, and padding mends any end.
                plain = b" ".join(a2b_base64(each + b"A" * (-len(each) % 4)) for each in (run, run[1:]))
                for token in tokens.find(plain.decode("latin-1"), _prefixes(self._policy.kinds)):
                    base = tokens.ticket(tokens.without_suffix(token))
                    if base in self._by_base or base in self._context.typed:
                        return token
        return None

    def _damaged(self, text: str) -> str | None:
        """The issued token, if any, that `text` holds cut short, misspelt, in capitals or with no prefix."""
        if not self._context.issued and not self._context.values:
            return None
        for base in tokens.bare_tickets(text):
            if token := self._by_base.get(base):
                return token
        for word in set(self._prefixed.findall(text.lower())):
            if word in self._context.typed or (word.isalpha() and len(word) not in range(11, 14)):
                continue
            for base, token in self._by_base.items():
                near = word[:4] == base[:4] or word[-4:] == base[-4:]
                if near and (base.startswith(word) or _closest(word, {base: token}, 0.75)):
                    return token
        return None

    @cached_property
    def _issued(self) -> dict[str, str]:
        return {tokens.ticket(token): token for token in self._context.issued}

    @cached_property
    def _by_base(self) -> dict[str, str]:
        known = [*self._context.issued, *(value.token for value in self._context.values.values())]
        handle = tokens.HANDLE_PREFIX + "-"
        return {tokens.ticket(token)[:12]: token for token in known if not token.startswith(handle)}


def _prefixes(kinds: Iterable[str]) -> list[str]:
    return tokens.prefixes((*BUILT_IN_KINDS, *kinds))


@lru_cache(maxsize=64)
def _prefixed(kinds: tuple[str, ...]) -> re.Pattern[str]:
    # The dash comes first, so that the engine can skip from dash to dash.
    after = "|".join(f"(?<={re.escape(prefix)}-)" for prefix in _prefixes(kinds))
    return re.compile(f"-(?=[a-z0-9]{{4}})(?:{after})([a-z0-9]{{4,16}})")


def _ends_with_prefix(text: str, prefix: str, end: int) -> bool:
    """A token can be glued to an option, as in `-psecret-…`, but any word can end in `k`."""
    return text.endswith(prefix, 0, end) and (
        len(prefix) > 2 or bool(_WORD_START.match(text, end - len(prefix)))
    )


def _closest(word: str, tokens_by_key: dict[str, str], cutoff: float) -> str | None:
    close = get_close_matches(word, tokens_by_key, n=1, cutoff=cutoff)
    return tokens_by_key[close[0]] if close else None


def lacks(value: Value, selector: str) -> CallRefused:
    has = f"It has: {', '.join(names)}." if (names := parts.selectors(value)) else "It has no parts."
    reason = f"{value.token} has no .{selector}. {has} Use what it has, or ask the user. Do not guess."
    return CallRefused("selector", reason, value.token)


def _miscopied(token: str) -> CallRefused:
    reason = f"It holds a damaged copy of {token}. Write that token whole and unchanged, or leave it out."
    return CallRefused("mangled", reason, token)


def _expired(token: str, code: str = "expired") -> CallRefused:
    reason = (
        f"The value behind {token} is no longer available, so retrying with it is useless. "
        "Read it again from its source, or ask the user for it."
    )
    return CallRefused(code, reason, token)
