"""Recall on a generated corpus must not fall."""

from collections import Counter

import pytest

from coatcheck.detect import KINDS, Detector, records, tables
from coatcheck.policy.schema import Kind
from tests.detect.corpus import documents
from tests.detect.marked import masked


def leaking(count):
    """The layouts in which more than 1% of the values are left."""
    scan = Detector(dict.fromkeys(KINDS, Kind()), prose=False).scan
    total, left = Counter(), Counter()
    for layout, text, values in documents(seed=1, count=count):
        shown = masked(text, scan(text))
        total[layout] += len(values)
        left[layout] += sum(value in shown for value in values)
    return {layout for layout in total if left[layout] > 0.01 * total[layout]}


def test_nearly_every_value_is_hidden_in_every_layout():
    assert leaking(700) == set()


@pytest.mark.parametrize(("reader", "layout"), [(records, "yaml braces"), (tables, "csv")])
def test_the_corpus_shows_a_broken_reader(monkeypatch, reader, layout):
    monkeypatch.setattr(reader, "read", lambda *_: 0)
    assert layout in leaking(60)
