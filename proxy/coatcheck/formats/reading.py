"""Decides what kind of result a text is."""

from coatcheck.formats.delimited import read_delimited
from coatcheck.formats.document import Document
from coatcheck.formats.lines import line_table, read_lines, split_lines
from coatcheck.formats.markup import element_table, is_html
from coatcheck.formats.records import read_json
from coatcheck.formats.sections import read_attachment
from coatcheck.formats.source import is_source
from coatcheck.formats.wrappers import python_as_json, unwrap


def _read_text(text: str) -> Document:
    if not (markup := is_html(text)) and (table := read_delimited(text)):
        return table
    document = read_lines(text)
    if markup:
        document.form = "HTML"
        document.tables["elements"] = lambda: element_table(text)
    elif is_source(text):
        document.form = "source"
    return document


def read(original: str) -> Document:
    inner = unwrap(original)
    text = inner.text if inner else original
    document = read_attachment(text) or read_json(text)
    if not document and (converted := python_as_json(text)):
        document = read_json(converted)
    result = document or _read_text(text)
    whole = result.text  # a closure over `result` would keep it all until the next full collection
    result.tables["lines"] = lambda: line_table(split_lines(whole))
    if inner:
        result.wrapping = inner.around
        if inner.broken and not any("breaks off" in note for note in result.notes):
            result.notes.append("The tool cut this result off.")
    return result
