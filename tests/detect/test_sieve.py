from hypothesis import given
from hypothesis import strategies as st

from coatcheck.detect.sieve import SHORTEST, Sieve

needles = st.lists(st.text("ab", min_size=SHORTEST, max_size=90).map(str.encode), max_size=8)


@given(needles, st.lists(st.integers(0, 7)), st.integers(0, 70_000) | st.integers(65_450, 65_540))
def test_no_needle_is_missed(needles, chosen, padding):
    data = b"." * padding + b"".join(needle for number in chosen for needle in needles[number : number + 1])
    held = {number for number, needle in enumerate(needles) if needle in data}
    assert held <= set(Sieve(enumerate(needles)).sift(data))


def test_only_needles_outside_the_known_pieces_count():
    needles = [b"%09d" % (7919 * n) for n in range(20_000)]
    sieve, known = Sieve(enumerate(needles)), b",".join(needles)
    assert sieve.sift(known, known) == []
    assert sieve.sift(known + b" " + needles[123], known) == [123]


def test_a_long_needle_counts_if_known_pieces_hold_only_its_ends():
    needle = bytes(range(130, 250))
    assert Sieve([(0, needle)]).sift(needle, needle[:59] + b"\0" + needle[60:]) == [0]
