"""Columns of text that hold numbers."""

from collections.abc import Sequence
from typing import Any


def quoted_numbers(values: Sequence[Any]) -> Sequence[Any]:
    return values
