"""Gathers the strings of several pieces, since they cost less to scan together."""

from collections.abc import Iterable, Iterator

from coatcheck.detect import Text
from coatcheck.masking.findings import Place
from coatcheck.wire.json import Json
from coatcheck.wire.walk import Layout, Media, rewrite

Piece = tuple[Json, Layout, Place]

# In characters. A batch has a small share of the CPU, so it must be quick whatever it holds.
_LONGEST, _BATCH = 20_000, 200_000


def strings(pieces: Iterable[Piece]) -> list[Text]:
    """Each distinct one once."""
    gatherer = _Gatherer()
    for node, layout, place in pieces:
        gatherer.sealing = place.sealing
        rewrite(node, layout, gatherer)
    return list(gatherer.texts)


def batches(texts: Iterable[Text]) -> Iterator[list[Text]]:
    """Leaves out the long texts, which gain nothing from company."""
    batch, size = [], 0
    for text in texts:
        if len(text[0]) <= _LONGEST:
            batch.append(text)
            if (size := size + len(text[0])) >= _BATCH:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


class _Gatherer:
    def __init__(self) -> None:
        self.texts: dict[Text, None] = {}
        self.sealing = True

    def text(self, text: str, label: str) -> str:
        self.texts[text, label, self.sealing] = None
        return text

    def name(self, name: str) -> str:
        return name

    def media(self, media: Media, part: Json) -> str | None:
        return None if media.text is None else self.text(media.text, "")

    def too_deep(self) -> str:
        return ""
