"""What masking does with each string, name and attachment that an API's layout shows it."""

import re
from collections.abc import Sequence
from hashlib import sha256
from io import StringIO
from operator import attrgetter

from coatcheck import tokens
from coatcheck.detect import Known, Span, merge
from coatcheck.documents.jobs import Failure
from coatcheck.formats.attachments import is_mail
from coatcheck.masking.answers import answered
from coatcheck.masking.findings import Findings, Objection, Place, becomes_known, redaction
from coatcheck.masking.issuer import TOO_COSTLY, Issuer
from coatcheck.masking.media import UNOPENED, inspect, refused
from coatcheck.meter import tick
from coatcheck.policy.schema import Kind
from coatcheck.store.packs import Pack
from coatcheck.tokens import CARD_CODE, Value
from coatcheck.wire.json import Json, dumps_sorted
from coatcheck.wire.walk import MAX_DEPTH, Media

MANY = 1000  # values in one text, from which on they go into a pack
_UNLISTED = Kind()
_extent = attrgetter("start", "end", "kind")
_PLAIN_NAME = re.compile(r"(?=[A-Za-z])(?:[A-Za-z]*+\d*+[a-z]?(?:[_./:-]|$))+")  # acme_db, gpt-4o
_REST_OF_KEY = re.compile(r'[^"\n]{0,200}"\s{0,20}:')  # in JSON text


class Visitor:
    """Visits one place, and gathers its findings."""

    def __init__(
        self,
        issuer: Issuer,
        place: Place,
        known: Known | None,
        echoes: Sequence[Value] = (),
        packing: bool = False,
    ) -> None:
        """`echoes` are the values that the call before this place received. With `packing`, a text with
        many values leaves them in a pack, and does not issue them."""
        self.packing = packing
        self.findings = Findings(place.name)
        self.read: dict[tuple[str, str], tuple[str, Sequence[Span]]] = {}  # what `spans` gave
        self._issuer = issuer
        self._place = place
        self._known = known
        self._echoes = echoes
        self._codes = 0

    def spans(self, text: str, label: str) -> tuple[str, Sequence[Span]]:
        text, spans = self._issuer.scan(text, label, self._place.sealing)
        if self._place.questions and (question := self._place.questions.get(text)):
            spans = merge(text, [*spans, *answered(self._issuer.inspector.detector, question, text)])
        if self._known and (more := self._known.find(text)):
            new = set(map(_extent, more))
            new.difference_update(map(_extent, spans))
            spans = merge(text, [*spans, *more]) if new else spans
        return text, spans

    def text(self, text: str, label: str) -> str:
        tick()
        inspector = self._issuer.inspector
        if self.findings.objections:
            self.findings.lines_after += text.count("\n") + 1
        if "-" in text:
            self.findings.typed += tokens.find(text, inspector.prefixes)
        safe, spans = self.read[text, label] = self.spans(text, label)
        if safe is TOO_COSTLY:
            cause = f"A text in {self._place.name} takes too long to inspect. Send a smaller part of it."
            self._object("too_costly", cause, "")
            self.findings.withheld.append("a text that took too long")
        text = self.replace(safe, spans) if spans else safe
        if inspector.allowed:
            left = inspector.allowed.scan(text, label=label, sealing=self._place.sealing)
            self.findings.clear += (self._issuer.value(text, s).token for s in left if s.kind != CARD_CODE)
        return text

    def name(self, name: str) -> str:
        """A password may equal a database's name, or a model's. There it is only a name, and stays."""
        safe, by_rules = self._issuer.scan(name, "", self._place.sealing)
        _, spans = self.read[name, ""] = self.spans(name, "")
        certain = [s for s in by_rules if s.by_shape or s.kind != "person"]  # a tool may be called `Emma`
        masked = self.replace(safe, [s for s in spans if s in certain or not _PLAIN_NAME.fullmatch(s.text)])
        if masked != name:
            message = f"The name `{masked[:200]}` in {self._place.name} holds a sensitive value. Rename it."
            self._object("value_in_name", message, masked)
        return masked

    def media(self, media: Media, part: Json) -> str | bytes | None:
        action = self._issuer.inspector.policy.media.action(media.type)
        # An e-mail is text, but its attachments are not.
        if media.text is not None and not (action == "inspect" and is_mail(media.text.partition("\n")[2])):
            return self.text(media.text, "")
        if action == "allow":
            self.findings.uninspected.append(media.what)
            return None
        outcome = inspect(self, self._issuer.files, media) if action == "inspect" else refused(media)
        if not isinstance(outcome, Failure):
            return outcome
        advice = f"{outcome.cause} The policy setting `media: allow` lets such content through uninspected."
        if outcome is not UNOPENED and (media.needed or (self._place.newest and not media.in_result)):
            cause = f"Coatcheck cannot inspect {media.what}, so it did not send {self._place.name}."
            self._object("media", f"{cause} {advice.lstrip()}", part)
        self.findings.withheld.append(media.what)
        return (
            f"[Coatcheck withheld {media.what} that it cannot inspect. Tell the user so. {advice.lstrip()}]"
        )

    def too_deep(self) -> str:
        what = f"nested more than {MAX_DEPTH} levels deep"
        self._object("too_deep", f"Coatcheck cannot inspect {self._place.name}: it is {what}.", "")
        self.findings.withheld.append("deeply nested data")
        return f"[Coatcheck withheld data that is {what}.]"

    def replace(self, text: str, spans: Sequence[Span]) -> str:
        issuer, findings, masked, end, pack = self._issuer, self.findings, StringIO(newline=""), 0, None
        if self.packing and len(spans) >= MANY:
            pack = findings.packed = findings.packed or Pack()
        kinds, allowed, context = issuer.inspector.policy.kinds, issuer.inspector.allowed_tokens, ""
        in_keys: dict[str, int] = {}  # redacted values are numbered there, so that no two keys become one
        for span in spans:
            tick()
            if allowed and tokens.without_suffix(token := issuer.value(text, span).token) in allowed:
                findings.clear.append(token)
                continue
            kind = kinds.get(span.kind, _UNLISTED)
            if kind.action == "block":
                cause = (
                    f"Policy forbids sending a value of kind `{span.kind}`, and {findings.place} holds one."
                )
                self._object("blocked_kind", cause, [span.kind, text[end : span.start][-40:]])
            if span.kind == CARD_CODE:
                findings.codes, context = True, context or sha256(_blank(text, spans).encode()).hexdigest()
            if kind.action in ("redact", "block") or issuer.master_key in span.canonical:
                findings.unstored |= becomes_known(issuer.value(text, span))  # known, but never issued
                findings.redacted.append(span.kind)
                stand_in = redaction(span.kind, kind.action)
                if _REST_OF_KEY.match(text, span.end):
                    number = in_keys.setdefault(text[span.start : span.end], len(in_keys) + 1)
                    stand_in += f" #{number}" if number > 1 else ""
            else:
                if pack is not None and span.kind != CARD_CODE:
                    pack.append(value := issuer.make(text[span.start : span.end], span))
                else:
                    value = (
                        self._code(text, span, context)
                        if span.kind == CARD_CODE
                        else issuer.value(text, span)
                    )
                    issuer.issue(value)
                    findings.values[value.token] = value
                stand_in = value.token + tokens.hint(value) if kind.hint else value.token
            masked.write(f"{text[end : span.start]}{span.quote}{stand_in}{span.quote}")
            end = span.end
        if findings.objections:
            findings.lines_after += text.count("\n", end)
        masked.write(text[end:])
        return masked.getvalue()

    def replace_unproven(self, text: str, spans: list[Span]) -> str:
        """For values that may be misread. They stay out of the vault, so that their tokens restore only
        if the same values also arrive as text."""
        aside = Visitor(self._issuer.apart(), self._place, None)
        masked = aside.replace(text, spans)
        self.findings.typed += aside.findings.values
        self.findings.redacted += aside.findings.redacted
        self.findings.clear += aside.findings.clear
        self.findings.objections += aside.findings.objections
        return masked

    def _code(self, text: str, span: Span, context: str) -> Value:
        """A card code has too few digits to hash, so its token comes from where it stands."""
        for value in self._echoes:
            if (value.kind, value.source, value.quote) == (
                CARD_CODE,
                text[span.start : span.end],
                span.quote,
            ):
                return value
        self._codes += 1
        return self._issuer.value(text, span, f"{self._place.position} {self._codes} {context}")

    def _object(self, code: str, message: str, content: Json) -> None:
        self.findings.objections.append(Objection(code, message, sha256(dumps_sorted(content)).digest()))
        self.findings.lines_after = 0


class CodeBlanker(Visitor):
    """Takes out card codes, and leaves the rest as it is."""

    def text(self, text: str, label: str) -> str:
        return _blank(*self.spans(text, label))

    def media(self, media: Media, part: Json) -> str | None:
        return None if media.text is None else self.text(media.text, "")


def _blank(text: str, spans: Sequence[Span]) -> str:
    pieces, end = [], 0
    for span in spans:
        if span.kind == CARD_CODE:
            pieces.append(text[end : span.start])
            end = span.end
    return "\0".join([*pieces, text[end:]])
