"""Hashes and ids that spell a label, or pass a checksum, by chance."""

import pytest

from coatcheck.detect import Detector
from coatcheck.policy import load_policy


@pytest.mark.parametrize(
    "text",
    [
        '{"device_id": "8e126a302f113645137128cc7dd466778144263765db3a12b66a8014c9a084e9"}',
        "toolu_014NwSP8Dw9kw8lF1u9FIS4ssR",
        "95a3ab64-a7b4-ee25-5264-1464675b5bcb",
    ],
)
def test_nothing_is_found(text):
    assert Detector(load_policy("default").kinds).scan(text) == []
