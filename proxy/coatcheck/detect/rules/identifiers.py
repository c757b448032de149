"""Personal, tax and account numbers, as the lexicon describes them."""

from collections.abc import Callable

from coatcheck.detect.lexicon import labels, rows, schemes
from coatcheck.detect.rule import NEWLINE, Haystack, Pattern, Rule
from coatcheck.detect.rules.cards import is_iban, passes_luhn
from coatcheck.detect.rules.numbers import Labelled, compact, shaped, valid


def _weighted(number: str, weights: str) -> int:
    return sum(int(char, 36) * int(weight) for char, weight in zip(number, weights, strict=True)) % 10


def _is_identity_card(text: str) -> bool:
    number = compact(text)
    return len(number) == 9 and number[:3].isalpha() and _weighted(number, "731973173") == 0


def _is_passport(text: str) -> bool:
    number = compact(text)
    return len(number) == 9 and number[:2].isalpha() and _weighted(number, "739173173") == 0


_CHECKS = {
    "iban": is_iban,
    "luhn": passes_luhn,
    "pl-identity-card": _is_identity_card,
    "pl-passport": _is_passport,
}


def _check(written: str) -> Callable[[str], bool] | None:
    if written.startswith("/"):
        pattern = Pattern(written[1:-1])
        return lambda number: bool(pattern.re.fullmatch(number))
    return None if written in ("", "-") else _CHECKS.get(written) or valid(*written.split())


def _labelled(kind: str, topic: str, lengths: str, check: str, notes: str, *shown: str) -> Rule:
    shortest, longest = map(int, lengths.split("-"))
    number = Labelled(
        kind, shortest, longest, _check(check), "letters" in notes, "strict" not in notes, topic.isupper()
    )
    return number.rule(topic if topic.isupper() else labels(topic), *shown)


_READABLE_ZONE = Pattern(rf"(?<![\w<])[A-Z\d<]{{30,44}}(?:{NEWLINE}[A-Z\d<]{{30,44}}){{0,2}}(?![\w<])")


def _read_zone(page: Haystack, start: int, end: int) -> int | None:
    """The machine-readable lines of a passport or an identity card."""
    zone = _READABLE_ZONE.re.search(page.view, max(0, start - 44), end + 180)
    return page.add(*zone.span(), "national_id", by_shape=True) if zone and zone.start() <= start else None


RULES = (
    *(shaped(kind, shape, _check(check) or bool, *shown) for kind, shape, check, *shown in rows("numbers")),
    *(_labelled(*row) for row in rows("labelled")),
    Rule(
        ("national_id",),
        _read_zone,
        ("«I<POLABA3000000<<<<<<<<<<<<<<<\n8001014F3001019POL<<<<<<<<<<<4»", "x = 1<<<<<2"),
        shape=r"[A-Z\d]<<<<<",
    ),
    *(
        Labelled(kind, 7, 18, _check(" ".join(names)), letters=True).rule(words)
        for kind in ("national_id", "tax_id")
        for names, words in schemes(kind)
    ),
)
