"""Decides what kind of result a text is."""

from coatcheck.inbound.slices.document import Document
from coatcheck.inbound.slices.lines import line_table, read_lines
from coatcheck.inbound.slices.records import read_json


def read(text: str) -> Document:
    document = read_json(text) or read_lines(text)
    document.tables.setdefault("lines", lambda: line_table(document.text))
    return document
