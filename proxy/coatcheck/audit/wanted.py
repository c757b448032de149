"""A value that an operator typed: its tickets, and its spellings in text."""

import re
from collections.abc import Iterable

from coatcheck import tokens
from coatcheck.detect import KINDS, Known, canonicals
from coatcheck.detect.rules import numbers
from coatcheck.errors import CoatcheckError
from coatcheck.store.store import Store
from coatcheck.tokens import Value

SHORTEST = 3
LONGEST = 1 << 20
_NUMBER = re.compile(r"[A-Za-z]{0,4}[\W\d_]+[A-Za-z]?|[A-Za-z]{2}\d\d[\w -]{11,40}")
_LONGER_BEFORE = re.compile(r"\w[.+_-]$")
_LONGER_AFTER = re.compile(r"[.-]\w")


def _length(text: str) -> int:
    return sum(map(str.isalnum, text))


class Wanted:
    def __init__(self, typed: str) -> None:
        text = typed.strip()
        if _length(text) < SHORTEST or len(text) > LONGEST:
            raise CoatcheckError(f"Give a value of at least {SHORTEST} letters or digits, and at most 1 MB.")
        if not text.isprintable() and any(0xD800 <= ord(char) < 0xE000 for char in text):
            raise CoatcheckError("The value is not UTF-8 text.")
        # A number's canonical form drops letters, and the digits of a password are no card number.
        self._forms = {
            (kind, form)
            for kind, form in canonicals(typed)
            if kind not in numbers.KINDS or _length(form) >= max(SHORTEST, _length(text) - 3)
        }
        # An organisation's own kinds keep a value as it was written, or as its word list folds it.
        self._own = {form for kind, form in self._forms if kind in ("secret", "person")}
        self._own |= {form.upper() for form in self._own}
        self._email = "@" in text
        kinds = {"secret", "email", *(["person"] if " " in text else [])}
        if _NUMBER.fullmatch(text) and sum(map(str.isdigit, text)) > 4:
            kinds.update(numbers.KINDS)
        values = [Value("", kind, text, text, form) for kind, form in sorted(self._forms) if kind in kinds]
        self._known = Known(values, everywhere=False)

    def tickets(self, store: Store, clients: Iterable[str], kinds: Iterable[str]) -> set[str]:
        """Without the suffixes of other spellings. `kinds` may name those that a policy added."""
        forms = self._forms | {(kind, form) for kind in kinds if kind not in KINDS for form in self._own}
        return {store.keys.ticket(client, kind, form) for client in clients for kind, form in forms}

    def stands_in(self, text: str) -> bool:
        return any(
            not self._email
            or not (
                _LONGER_BEFORE.search(text[max(0, s.start - 2) : s.start]) or _LONGER_AFTER.match(text, s.end)
            )
            for s in self._known.find(text)
        )


class Recogniser:
    """Tells the value's tokens from others, under whichever client and kind they turn up."""

    def __init__(self, store: Store, wanted: Wanted) -> None:
        self._store = store
        self._wanted = wanted
        self._tickets: dict[tuple[str, str], set[str]] = {}
        self.containing: set[str] = set()  # tokens of larger values, such as a sealed document

    def among(self, client: str, found: Iterable[str]) -> list[str]:
        return [token for token in dict.fromkeys(found) if self._is_its(client, token)]

    def _is_its(self, client: str, token: str) -> bool:
        prefix, _, ticket = token.rpartition("-")
        if (tickets := self._tickets.get((client, prefix))) is None:
            tickets = self._tickets[client, prefix] = self._wanted.tickets(self._store, [client], [prefix])
        return ticket[: tokens.TICKET_LENGTH] in tickets or token in self.containing
