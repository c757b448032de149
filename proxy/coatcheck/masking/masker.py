"""The masker of one exchange: `scan` each new piece, `learn` the known values, then `finish` each piece."""

from collections.abc import Iterable, Sequence
from itertools import starmap, zip_longest
from operator import eq

import msgspec

from coatcheck.detect import Known, Span
from coatcheck.masking.batch import Piece, strings
from coatcheck.masking.findings import Findings, Place, becomes_known, needs_knowing
from coatcheck.masking.issuer import Issuer
from coatcheck.masking.packs import Packs
from coatcheck.masking.visitor import CodeBlanker, Visitor
from coatcheck.tokens import Value
from coatcheck.wire.json import Json
from coatcheck.wire.walk import TEXT, Layout, rewrite

_MANY = 12  # pieces


class Scanned(msgspec.Struct, frozen=True):
    """A piece of JSON, masked by the rules alone."""

    given: Json
    layout: Layout
    place: Place
    masked: Json
    visitor: Visitor

    @property
    def findings(self) -> Findings:
        return self.visitor.findings


def _are_same(spans: Sequence[Span], others: Sequence[Span]) -> bool:
    return spans is others or all(starmap(eq, zip_longest(spans, others)))


class Masker:
    def __init__(self, issuer: Issuer) -> None:
        self.issuer = issuer
        self.packs = Packs(issuer)
        self.known: Known | None = None
        self._known_in_scanned: Known | None = None  # the same, for the scanned text alone
        self._known_tokens: set[str] = set()  # of the known values, except those in prebuilt searches
        self._scan_may_have_missed = False  # the scanned text may hold a known value that no rule found

    def foresee(self, pieces: Sequence[Piece]) -> None:
        """Read together the pieces that are about to be scanned, if that repays a walk through them."""
        if len(pieces) >= _MANY or self.issuer.inspector.detector.people:
            self.issuer.foresee(strings(pieces))

    def scan(self, node: Json, layout: Layout, place: Place, packing: bool = False) -> Scanned:
        """Outside the dialogue an objection refuses the request, since no user can talk past it."""
        visitor = Visitor(self.issuer, place, None, packing=packing)
        masked = rewrite(node, layout, visitor)
        if visitor.findings.objections and not place.in_dialogue:
            raise visitor.findings.objections[0].refusal
        self.packs.add(visitor.findings)
        return Scanned(node, layout, place, masked, visitor)

    def learn(self, values: Iterable[Value], searches: Iterable[Known] = ()) -> None:
        """From now on, look for `values`, those in the prebuilt `searches`, and all found so far."""
        hides, scanned = self.issuer.inspector.hides, self.issuer.scanned.values()
        wanted = [v for v in (*self.issuer.found.values(), *values) if becomes_known(v) and hides(v)]
        self._known_tokens.update(value.token for value in wanted)
        self.known = Known(wanted, [*searches, *(search for _, search in self.packs.new.values())]) or None
        if self.known:
            texts = [text for text, _ in scanned]
            found = [text[s.start : s.end] for text, spans in scanned for s in spans if needs_knowing(s)]
            self._known_in_scanned = known = self.known.narrowed(texts, found)
            self._scan_may_have_missed = bool(known) and known.adds_to(texts, found)

    def finish(self, scanned: Scanned, echoes: Sequence[Value] = ()) -> tuple[Json, Findings]:
        """The second pass: also mask the known values, and `echoes` (values that a call just received)
        however short. Usually the scan has masked them all, and its result stands."""
        if not (self._scan_may_have_missed or (echoes and self._unknown(echoes))):
            return scanned.masked, scanned.findings
        known = self._known_with(echoes, scanned=True)
        visitor = Visitor(self.issuer, scanned.place, known, echoes, scanned.visitor.packing)
        read = scanned.visitor.read.items()
        if all(_are_same(visitor.spans(*asked)[1], spans) for asked, (_, spans) in read):
            return scanned.masked, scanned.findings
        masked = rewrite(scanned.given, scanned.layout, visitor)
        self.packs.add(visitor.findings)
        return masked, visitor.findings

    def mask(
        self, node: Json, layout: Layout, place: Place, echoes: Sequence[Value] = ()
    ) -> tuple[Json, Findings]:
        """Both passes at once, for a piece that comes up after `learn`."""
        self.foresee([(node, layout, place)])
        visitor = Visitor(self.issuer, place, self._known_with(echoes), echoes)
        return rewrite(node, layout, visitor), visitor.findings

    def mask_text(self, text: str, where: str) -> str:
        return str(self.mask(text, TEXT, Place(where, sealing=False))[0])

    def mask_name(self, name: str) -> str:
        """Mask a name that the model wrote, before it is logged."""
        return Visitor(self.issuer, Place("a name", sealing=False), self.known).name(name)

    def mask_known(self, text: str) -> str:
        """Mask the known values in text that was scanned when it arrived."""
        spans = self.known.find(text) if self.known else []
        return Visitor(self.issuer, Place("a stored result"), self.known).replace(text, spans)

    def mask_by_rules(self, node: Json, layout: Layout, place: Place) -> Json:
        return rewrite(node, layout, Visitor(self.issuer, place, None))

    def without_codes(self, scanned: Scanned, echoes: Sequence[Value]) -> Json:
        blanker = CodeBlanker(self.issuer, scanned.place, self._known_with(echoes, scanned=True), echoes)
        return rewrite(scanned.given, scanned.layout, blanker)

    def _unknown(self, echoes: Sequence[Value]) -> list[Value]:
        hides = self.issuer.inspector.hides
        return [v for v in echoes if not (v.by_shape or v.token in self._known_tokens) and hides(v)]

    def _known_with(self, echoes: Sequence[Value], scanned: bool = False) -> Known | None:
        known = self._known_in_scanned if scanned else self.known
        if echoes and (unknown := self._unknown(echoes)):
            return Known(unknown, filter(None, [known]), everywhere=False)
        return known
