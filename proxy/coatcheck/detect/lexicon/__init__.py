"""The words that say what a value is, in one file for each language, and tables of formats.

A line is `topic: label; label; …`, and a topic may have any number of lines. `dow{ód,odu}` stands for both
forms, and a `*` lets a label start or end inside a word. Case, diacritics and the signs between words do not
matter. A topic such as `national_id us.ssn:9` names python-stdnum schemes, with their lengths, whose
checksum confirms a number that stands further from its label. Each table explains its columns in its heading.
"""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from coatcheck.detect.reading import fold
from coatcheck.detect.rule import phrases


@cache
def _topics() -> dict[str, str]:
    topics: dict[str, str] = {}
    for file in sorted(files(__name__).iterdir(), key=lambda file: file.name):
        for line in file.read_text("utf-8").splitlines() if file.name.endswith(".txt") else ():
            if line and not line.startswith("#"):
                topic, _, words = line.partition(": ")
                topics[topic] = f"{topics.get(topic, '')}{words};"
    return topics


def labels(*topics: str) -> str:
    """The labels of these topics in every language, as `rule.phrases` reads them."""
    return "".join(_topics()[topic] for topic in topics)


def any_label(*topics: str) -> str:
    """A pattern for the labels of these topics, in lower case."""
    spelled = (re.escape(label).replace(r"\*", "[a-z]{0,14}") for label in phrases(labels(*topics)))
    return f"(?:{'|'.join(sorted(set(spelled), reverse=True))})"


def spaced(text: str) -> str:
    """The words of a text in lower-case ASCII, with a space on both sides of each."""
    return f" {' '.join(re.findall('[a-z]+', fold(text).lower()))} "


@cache
def spaced_labels(*topics: str) -> tuple[str, ...]:
    """The labels of these topics as they stand in a `spaced` text."""
    return tuple(f" {label} ".replace(" *", "").replace("* ", "") for label in phrases(labels(*topics)))


def schemes(kind: str) -> list[tuple[list[str], str]]:
    """Each group of labels for numbers of this kind, with its schemes."""
    return [(topic.split()[1:], words) for topic, words in _topics().items() if topic.split()[0] == kind]


def rows(table: str) -> list[list[str]]:
    lines = files(__name__).joinpath(f"{table}.tsv").read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def examples(cells: list[str]) -> tuple[str, ...]:
    return tuple(cell.replace(r"\n", "\n").replace(r"\t", "\t") for cell in cells)


class KeyFormat(NamedTuple):
    provider: str
    prefix: str
    body: str
    hosts: str = ""


@cache
def key_formats() -> list[KeyFormat]:
    return [KeyFormat(*row) for row in rows("keys")]
