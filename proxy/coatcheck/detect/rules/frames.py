"""Values that the text around them, or a part of their own, gives away."""

from coatcheck.detect.lexicon import examples, rows
from coatcheck.detect.rule import MASKED, Haystack, Pattern, Rule
from coatcheck.detect.rules.credentials import STAND_INS
from coatcheck.detect.rules.literals import AFTER_HASH_NAME, is_placeholder
from coatcheck.detect.rules.numbers import KINDS, canonical

_WORD = Pattern(r"[\w-]*")


def _framed(kind: str, cue: str, frame: str, behind: str, *shown: str) -> Rule:
    """A value whose place is group 1 of `frame`, which starts at most `behind` characters before `cue`."""
    whole, back = Pattern(frame), int(behind)

    def read(page: Haystack, start: int, end: int) -> int:
        view, first = page.view, start - page.reach(whole, start, back)
        found = whole.re.search(view, first, end + 400) if back else whole.re.match(view, start)
        if not found or found.start() > start:
            return 0 if back else _WORD.end(view, end)
        alone = found.start(1) == found.start()
        if alone and AFTER_HASH_NAME.behind(view, found.start(), 90):
            return found.end()
        if found[1].lower() not in STAND_INS and not is_placeholder(found[1].replace(MASKED, "")):
            page.add(*found.span(1), kind, canonical(kind, found[1]) if kind in KINDS else "", alone)
        return found.end(1)

    return Rule((kind,), read, shown, shape=cue)


RULES = tuple(_framed(*row[:4], *examples(row[4:])) for row in rows("frames"))
