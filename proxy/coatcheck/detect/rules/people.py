"""Names that a title or a field gives away, and birth dates by their label."""

from coatcheck.detect.lexicon import labels
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.literals import is_placeholder
from coatcheck.detect.values import assigned, link, linked

_WORD = (
    r"(?!(?:PESEL|NIP|Tel|Phone|Email|The|I|Prezes\w*|Dyrektor\w*|President|Chairman)\b)"
    r"(?:[A-Z]\.|(?:[OD]'|Ma?c)?[A-Z](?:[a-z]{1,24}|[A-Z]{1,24})(?:-[A-Z][A-Za-z]{1,24})?(?![\w:(@]))"
)
_NAME = Pattern(rf"{_WORD}(?: (?:(?:van|von|de|der|den|da|di|la|le|bin|al) ){{0,2}}{_WORD}){{0,3}}")
_AFTER_TITLE = Pattern(r"\.?(?: (?:dr|hab|inz|mgr|prof|med|Dr|Prof)\.?){0,3}:? ")
_ANY_CASE = Pattern(r"[A-Za-z\x1a][A-Za-z\x1a ,.'-]{0,80}")
_NAME_FIELD = Pattern(
    r"(?i)(?:.*(?:first|last|middle|given|family|maiden|sur|fore|holder|customer|patient|employee"
    r"|passenger|contact|recipient"
    r"|person|legal|billing|full).?names?|.*(?:imie|imiona|nazwisko)(?:.\w+)?|(?:vor|nach|familien)name"
    r"|prenom|cognome|apellidos?|card.?holder)"
)


def _read_titled(page: Haystack, start: int, end: int) -> int | None:
    at = _AFTER_TITLE.end(page.view, end)
    if (
        at == end
        or page.view[start:end] in ("ms", "MS", "DR", "MR", "PAN", "miss")
        or page.before(start, 1) in tuple("._")
    ):
        return None
    name = _NAME.re.match(page.view, at)
    return page.add_words(*name.span(), "person") if name else None


def _fill_name(page: Haystack, start: int, end: int, label: str) -> None:
    text = page.view[start:end]
    if (
        _NAME_FIELD.re.fullmatch(label)
        and _ANY_CASE.re.fullmatch(text)
        and not is_placeholder(text)
        and "name" not in text.lower()
    ):
        page.add_words(start, end, "person")


def _read_field(page: Haystack, start: int, end: int) -> int | None:
    if not (value := assigned(page, end)):
        return None
    if value.quote:
        _fill_name(page, value.start, value.end, page.view[start:end])
    elif value.sign == ":" and (name := _NAME.re.match(page.view, value.start)):
        page.add_words(*name.span(), "person")
    return value.end


_TWO_NAMES = Pattern(r"[A-Z][a-z]+(?: [A-Z]\.?)?(?: [A-Z][a-z]+(?:-[A-Z][a-z]+)?){1,2}")
_PERSONAL_FIELD = Pattern(r"(?i)e-?mail|phone|telefon|pesel|birth|\bdob\b|\bssn\b")


def _read_name(page: Haystack, start: int, end: int) -> int | None:
    """A field called just `name` holds a person's name if the record has other personal fields."""
    if page.before(start, 1).replace("_", "a").isalpha() or not (value := assigned(page, end)):
        return None
    name = _TWO_NAMES.re.match(page.view, value.start)
    if (
        name
        and name.end() >= value.end
        and _PERSONAL_FIELD.re.search(page.view, max(0, start - 120), end + 160)
    ):
        page.add_words(*name.span(), "person")
    return value.end


_MONTH = r"[A-Za-z]{3,12}\.?"
_DATE = (
    rf"\d{{4}}[-./]\d\d?[-./]\d\d?|\d\d?[-./] ?\d\d?[-./] ?(?:\d{{4}}|\d\d)|\d\d?(?:st|nd|rd|th"
    rf"|\.)?[ -](?:of |de )?{_MONTH},?[ -](?:de )?\d{{4}}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|(?:19|20)\d{{6}}"
)
_BORN = Pattern(rf"[A-Za-z]{{0,4}}{link()}\b((?i:{_DATE}))(?!\d)")
_WHOLE_DATE = Pattern(rf"(?:{_DATE})(?!\d)")


def _read_birth(page: Haystack, _: int, end: int) -> None:
    if found := linked(page, end, _BORN):
        page.add(*found.span(1), "birth_date")


def _fill_birth(page: Haystack, start: int, end: int, _: str) -> None:
    if found := _WHOLE_DATE.re.match(page.view, start, end):
        page.add(*found.span(), "birth_date")


RULES = (
    Rule(
        ("person",),
        _read_titled,
        ("Dear Mrs. «Ada van der Berg», hello", "Pani «Anny Kowalskiej-Nowak», PESEL", "took 5 ms Total"),
        words=labels("title"),
    ),
    Rule(
        ("person",),
        _read_field,
        ('{"first_name": "«Mia»", "file_name": "Notes"}', "Imię i nazwisko: «Jan Kowalski»"),
        words=labels("name"),
        fill=_fill_name,
    ),
    Rule(
        ("person",),
        _read_name,
        ('{"name": "«Mia Li»", "email": null}', '{"name": "Blue Widget"}'),
        words="name",
    ),
    Rule(
        ("birth_date",),
        _read_birth,
        (
            '"dob": "«1990-04-05»"',
            "urodzona dnia «5 kwietnia 1990» r.",
            "born on «April 5th, 1990»",
            "released 1990-04-05",
        ),
        words=labels("birth"),
        fill=_fill_birth,
    ),
)
