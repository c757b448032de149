"""From the text of one exchange to values and their tokens."""

from collections.abc import Sequence
from itertools import islice

from msgspec.structs import astuple

from coatcheck import tokens
from coatcheck.detect import Span, Text
from coatcheck.errors import Refused
from coatcheck.masking.batch import batches
from coatcheck.masking.files import Files
from coatcheck.masking.findings import redaction
from coatcheck.masking.inspector import Inspector
from coatcheck.meter import here
from coatcheck.store import packs
from coatcheck.store.keys import Keys
from coatcheck.tokens import Value

TOO_COSTLY = "[Coatcheck withheld a text that took too long to inspect. Ask for a smaller part of it.]"
# Of a request's CPU limit. The time of a batch that is given up is lost to the scans that take its place.
_TEXT_SHARE, _BATCH_SHARE = 1 / 4, 1 / 40
_WORD = 16  # characters of a key or an enum word, at most
_NO_KEY = redaction("secret")


class Issuer:
    """Scans each distinct text once, and makes each distinct token once."""

    def __init__(self, inspector: Inspector, keys: Keys, client: str, master_key: str) -> None:
        self.inspector = inspector
        self.master_key = master_key
        self.scanned: dict[Text, tuple[str, Sequence[Span]]] = {}
        self.recognised: dict[str, tuple[Span, ...]] = {}  # the names in texts that were read as a batch
        self.found: dict[tuple[str, ...], Value] = {}  # also those that policy redacts or allows
        self.issued: dict[str, Value] = {}  # by ticket: those whose tokens went into the text
        self.files = Files()
        self._taken = 0  # how many of those `take_new` has returned
        self._keys = keys
        self._client = client

    def apart(self) -> "Issuer":
        """One whose values stay out of the vault."""
        other = Issuer(self.inspector, self._keys, self._client, self.master_key)
        other.files = self.files
        return other

    def foresee(self, texts: Sequence[Text]) -> None:
        """Scan texts ahead, in batches. Any that this leaves out is scanned when it is asked for."""
        detector = self.inspector.detector
        if detector.people:
            new = [text for text, _, _ in texts if text not in self.recognised]
            self.recognised |= detector.people.recognise(new)
        for batch in batches(filter(self._needs_a_scan, texts)):
            found = here.meter.within_share(_BATCH_SHARE, detector.scan_all, batch, self.recognised)
            if found is None:
                break
            self.scanned.update((text, (text[0], spans)) for text, spans in zip(batch, found, strict=True))

    def _needs_a_scan(self, text: Text) -> bool:
        """The inspector remembers the words that recur, and `scan` first takes the master key out."""
        return len(text[0]) > _WORD and text not in self.scanned and self.master_key not in text[0]

    def scan(self, text: str, label: str, sealing: bool) -> tuple[str, Sequence[Span]]:
        """The text without the master key, which no tool may ever get back, and the values in it.
        In place of a text that takes too long, it gives `TOO_COSTLY`."""
        found = self.scanned.get((text, label, sealing))
        if found is None:
            safe = text.replace(self.master_key, _NO_KEY)
            spans = here.meter.within_share(
                _TEXT_SHARE, self.inspector.scan, safe, label, sealing, self.recognised.get(safe)
            )
            found = self.scanned[text, label, sealing] = (TOO_COSTLY, []) if spans is None else (safe, spans)
        return found

    def value(self, text: str, span: Span, identity: str | None = None) -> Value:
        """The value in a span, which then counts as `found`."""
        key = (span.kind, text[span.start : span.end], span.text, span.quote, identity or span.canonical)
        if (value := self.found.get(key)) is None:
            value = self.found[key] = self.make(key[1], span, identity)
        return value

    def make(self, source: str, span: Span, identity: str | None = None) -> Value:
        """Its token names `identity`, by default the canonical form."""
        _, _, kind, plain, canonical, quote, by_shape, _, _ = astuple(span)
        ticket = self._keys.ticket(self._client, kind, identity or canonical)
        # Each spelling of a value gets a suffix of its own, so that it is restored as it was written.
        if identity is None and (quote or not source == canonical == plain):
            spelling = f"{kind}\0{source}\0{plain}\0{quote}\0{canonical}"
            ticket += "_" + self._keys.ticket(self._client, kind, spelling)[-4:]
        return Value(f"{tokens.prefix(kind)}-{ticket}", kind, source, plain, canonical, quote, by_shape)

    def issue(self, value: Value) -> None:
        if (other := self.issued.setdefault(tokens.ticket(value.token), value)) is not value:
            check_collision(value, other)

    def pack_name(self, pack: packs.Pack) -> str:
        return packs.PREFIX + self._keys.digest(b"".join(pack.blocks())).hex()

    def take_new(self) -> dict[str, Value]:
        """The values issued since the last call, for the vault. Card codes are never stored."""
        new, self._taken = islice(self.issued.items(), self._taken, None), len(self.issued)
        return {ticket: value for ticket, value in new if value.kind != tokens.CARD_CODE}


def check_collision(value: Value, other: Value) -> None:
    if (value.kind, value.source, value.text) != (other.kind, other.source, other.text):
        raise Refused("collision", f"Two different values have the token {value.token}.")
