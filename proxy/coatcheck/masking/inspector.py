"""A policy, compiled once for all the requests that it governs."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache

import msgspec

from coatcheck import tokens
from coatcheck.detect import Detector, Span
from coatcheck.detect.exceptions import Exceptions
from coatcheck.history.volatile import VolatileLines
from coatcheck.masking.notice import notice
from coatcheck.policy import Policy
from coatcheck.tokens import Value

_SHORT = 64
Recognised = tuple[Span, ...] | None


class Inspector:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.detector = Detector(policy.kinds)
        allowed = {
            name: msgspec.structs.replace(kind, action="token")
            for name, kind in policy.kinds.items()
            if kind.action == "allow"
        }
        self.allowed = Detector(allowed, prose=False) if allowed else None  # so the audit can count what left
        self.unstored = {name for name, kind in policy.kinds.items() if kind.action in ("redact", "block")}
        self.prefixes = self.detector.prefixes
        self.notice = notice(policy)
        self.volatile = VolatileLines(policy.prefix.volatile)
        self.allowed_tokens = frozenset[str]()  # of the values that an operator has allowed
        self._exceptions = Exceptions(policy.kinds)
        self._scan_short = lru_cache(8192)(self._scan)  # keys and enum words recur in every request

    def allowing(self, allowed: frozenset[str]) -> "Inspector":
        """The same, for an owner with `allowed` tokens. They count as exceptions in the policy's fingerprint,
        so that taking one back is like any stricter policy."""
        kinds = dict(self.policy.kinds)
        for name in {tokens.kind(token) for token in allowed} & kinds.keys():
            own = sorted(token for token in allowed if tokens.kind(token) == name)
            kinds[name] = msgspec.structs.replace(kinds[name], exceptions=(*kinds[name].exceptions, *own))
        other = copy(self)
        other.policy = msgspec.structs.replace(self.policy, kinds=kinds)
        # An operator's word does not lift `redact` or `block`.
        other.allowed_tokens = frozenset(t for t in allowed if self.action(tokens.kind(t)) == "token")
        return other

    def hides(self, value: Value) -> bool:
        """Whether a value that was masked once still is. The policy may have changed since."""
        return not (
            self.action(value.kind) == "allow"
            or self._exceptions.cover(value.kind, value.text, value.canonical)
        )

    def scan(
        self, text: str, label: str = "", sealing: bool = True, recognised: Recognised = None
    ) -> Sequence[Span]:
        scan = self._scan_short if len(text) + len(label) <= _SHORT else self._scan
        return scan(text, label, sealing, recognised)

    def scan_envelope(self, text: str) -> Sequence[Span]:
        """For a header or a URL. It is no prose, and it is read on the event loop, so no model reads it."""
        return self.scan(text, recognised=())

    def _scan(self, text: str, label: str, sealing: bool, recognised: Recognised) -> Sequence[Span]:
        return self.detector.scan(text, label=label, sealing=sealing, recognised=recognised)

    def drop_cached(self) -> None:
        self._scan_short.cache_clear()

    def action(self, kind: str) -> str:
        return self.policy.kinds[kind].action if kind in self.policy.kinds else "allow"
