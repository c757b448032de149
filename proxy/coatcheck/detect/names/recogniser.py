"""From the scores of single words to whole names."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from coatcheck.detect.names.features import Batch
from coatcheck.detect.names.lexicon import Trait, lexicon, look_up
from coatcheck.detect.names.network import Network
from coatcheck.detect.names.spelling import DATA, PARTICLES
from coatcheck.detect.names.words import CAPITALISED, INITIAL, LOWER, Array, Words
from coatcheck.detect.rule import Haystack
from coatcheck.formats.attachments import SECTION

Places = list[tuple[int, int]]

_BATCH = 1 << 17  # characters at a time, which bounds the memory and stays in the processor's cache
_LIKELY = -0.7  # the log odds from which a word is taken for a name
_BESIDE = -3.5  # and from which it is taken beside such a word
_USUAL = 2.0  # added for a usual surname
_REPEATS = 0.5  # how far a score moves to the best that the same word has in its text
_LONGEST = 6  # words. A longer run is a list of names.
_LINK = re.compile(rf" {{1,2}}|[-']|(?<=\b[A-Z])\. ?|(?: (?:{'|'.join(PARTICLES)})){{1,2}} | d'")
_CODE = re.compile(r"[={};`\\]|\w[(\[]|[a-z]_[a-z]|\d[A-Z]\w*[+/]")
_LOOSE_ENDING = re.compile(r"'(?:ego|emu|em|owi|a)\b")  # as Polish adds to a foreign name
_TITLES = np.sort(  # with greetings and filler: they stand where a name does, and are no part of one
    Words(
        """pan pana panu panem panie pani mr mrs ms miss dr prof sir madam herr herrn frau mme monsieur madame
        sr sra sig dott dear hi hello hey lorem"""
    ).keys
)
_ASSISTANT = re.compile(r"(?i)claude(?:[ -](?:code|opus|sonnet|haiku|desktop|agent|sdk|api))*")
# Markdown's emphasis around two or more words. Any other underscore makes its neighbour an identifier.
_EMPHASIS = re.compile(r"_(?<![\w.]_)_?[A-Za-z][^\s_=(]*+(?: [^\s_=(]++){1,30}+__?(?![\w(])")
_FILE_NAME = re.compile(r"_[A-Z][a-z][\w-]{0,80}+\.(?=(?:pdf|docx?|odt|rtf|xlsx?|pptx?|eml|jpe?g|png)\b)")
_AROUND = 80  # characters on each side, in which three signs of code make a lone word no name


class BuiltIn:
    rule = "name in prose"

    def __init__(self) -> None:
        self._lexicon = lexicon()
        self._network = Network(DATA / "network.npz")

    def find(self, texts: Sequence[Haystack]) -> list[Places]:
        views = [_as_prose(text.view) for text in texts]
        found: list[Places] = [[] for _ in views]
        for pieces in _batches(views):
            batch = Batch([piece for _, _, piece in pieces], self._lexicon)
            if len(batch.candidates):
                for owner, start, end in _names(
                    batch, _with_repeats(batch, self._network.scores(batch) + _prior(batch))
                ):
                    index, offset, _ = pieces[owner]
                    found[index].append((offset + start, offset + end))
        return found


@cache
def recogniser() -> BuiltIn:
    return BuiltIn()


def _batches(views: Sequence[str]) -> Iterator[list[tuple[int, int, str]]]:
    """Pieces of the texts, each with its text's index and its own offset."""
    pieces: list[tuple[int, int, str]] = []
    size = 0
    for index, view in enumerate(views):
        start = 0
        while start < len(view):
            end = start + _BATCH
            if end < len(view):
                end = max(view.rfind(sign, end - 4096, end) for sign in "\n,") + 1 or end
            pieces.append((index, start, view[start:end]))
            size, start = size + len(pieces[-1][2]) + 10, end
            if size >= _BATCH // 2:
                yield pieces
                pieces, size = [], 0
    if pieces:
        yield pieces


def _prior(batch: Batch) -> Array:
    """Within a sentence, a usual Polish surname is seldom anything else, though a village may share it."""
    at, words = batch.candidates, batch.words
    usual = batch.traits & int(Trait.USUAL_SURNAME | Trait.ENGLISH_PROPER | Trait.ENGLISH_LEVEL)
    inside = (words.starts[at] - words.ends[at - 1] == 1) & ~words.capital[at - 1]
    return np.where((usual == int(Trait.USUAL_SURNAME)) & inside & (batch.shapes == CAPITALISED), _USUAL, 0)


def _with_repeats(batch: Batch, scores: Array) -> Array:
    """A word that is a name in one place of a text is likely to be one in the others."""
    same = batch.words.keys[batch.candidates].astype(np.int64) | batch.owners << 33
    _, groups = np.unique(same | (batch.shapes == LOWER).astype(np.int64) << 32, return_inverse=True)
    best = np.full(len(scores), -np.inf, np.float32)
    np.maximum.at(best, groups, scores)
    return np.where(batch.shapes == INITIAL, scores, scores + _REPEATS * (best[groups] - scores))


def _as_prose(view: str) -> str:
    """Takes out the underscores that join no identifier, as in `Jan_Kowalski_CV.pdf`. Offsets stay."""
    view = _EMPHASIS.sub(lambda found: found[0].replace("_", '"'), view)
    return _FILE_NAME.sub(lambda found: found[0][:-1].replace("_", " ") + '"', view)


def _is_nobody(text: str, start: int, end: int) -> bool:
    """The assistant, or the word in the line that opens a document's page, since Page is a surname too."""
    section = SECTION.match(text, start - 1)
    return bool(_ASSISTANT.fullmatch(text, start, end) or (section and section["unit"]))


def _names(batch: Batch, scores: Array) -> Iterator[tuple[int, int, int]]:
    """Each name's text, and its start and end there."""
    taken = np.flatnonzero(scores > _BESIDE)
    taken = taken[look_up(_TITLES, _TITLES, batch.words.keys[batch.candidates[taken]]) == 0]
    at, margin = batch.candidates[taken], batch.words.margin
    starts, ends = (batch.words.starts[at] - margin).tolist(), (batch.words.ends[at] - margin).tolist()
    shapes, uncased = batch.shapes[taken], batch.traits[taken] & int(Trait.UNCASED) > 0
    likely = ((scores[taken] > _LIKELY) & (shapes != INITIAL) & ((shapes != LOWER) | uncased)).tolist()
    owners, origins, text = batch.owners[taken].tolist(), (batch.origins - margin).tolist(), batch.text
    first = 0
    for last, end in enumerate(ends):
        following = last + 1
        if (
            following < len(ends)
            and following - first < _LONGEST
            and _LINK.fullmatch(text, end, starts[following])
        ):
            continue
        if any(likely[first:following]) and not _is_nobody(text, starts[first], end):
            start, owner = starts[first], owners[first]
            since, until = max(origins[owner], start - _AROUND), min(origins[owner + 1] - 1, end + _AROUND)
            whole = text.endswith(('": "', '":"'), since, start) and text.startswith('"', end)  # a JSON value
            if last > first or whole or len(_CODE.findall(text, since, until)) < 3:
                ending = _LOOSE_ENDING.match(text, end)
                yield owner, start - origins[owner], (ending.end() if ending else end) - origins[owner]
        first = following
