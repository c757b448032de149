"""Tells which of very many needles a text may hold, in a few bytes a needle.

An automaton takes hundreds. This is Rabin and Karp's search, on arrays: the first bytes at each place
say which lengths to try there, and a fingerprint of that many bytes is looked up among the needles'.
"""

from array import array
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from coatcheck.meter import tick

SHORTEST = 6  # bytes of a needle
_LONGEST = SHORTEST + 31  # so that each length has one of 32 bits
_STEP = 1 << 16  # needles or places that are worked on at once
_MIX = np.uint64(0x9E3779B97F4A7C15)
_Hashes = NDArray[np.uint64]
_Words = NDArray[np.uint32]
_Indexes = NDArray[np.intp]


def _windows(data: bytes) -> _Hashes:
    """At each place, the `SHORTEST` bytes from there on, mixed into one number."""
    words: _Hashes = np.ndarray(len(data), "<u8", data + bytes(8), strides=1)
    mixed: _Hashes = (words & np.uint64((1 << 8 * SHORTEST) - 1)) * _MIX
    return mixed


def _fingerprints(windows: _Hashes, starts: _Indexes, length: int) -> _Hashes:
    hashes = np.full(len(starts), length, np.uint64)
    for offset in (*range(0, length - SHORTEST, SHORTEST), length - SHORTEST):
        hashes = (hashes ^ hashes >> np.uint64(29) ^ windows[starts + offset]) * _MIX
    return hashes


def _tiled(needles: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """A long needle counts as several that overlap, and it may be wherever any of them is."""
    for entry in needles:
        number, needle = entry
        if (last := len(needle) - _LONGEST) <= 0:
            yield entry
        else:
            yield from ((number, needle[at : at + _LONGEST]) for at in (*range(0, last, _LONGEST - 1), last))


def _columns(needles: Iterator[tuple[int, bytes]]) -> tuple[_Hashes, _Words, _Words, _Words]:
    """Each needle's fingerprint, the top of its first window, the bit for its length, and its number."""
    hashes, heads, bits, numbers = array("Q"), array("I"), array("I"), array("I")  # which grow in place
    while batch := list(islice(needles, _STEP // 8)):
        own, texts = zip(*batch, strict=True)
        lengths = np.fromiter(map(len, texts), np.intp)
        windows, starts = _windows(b"".join(texts)), lengths.cumsum() - lengths
        found = np.empty(len(texts), np.uint64)
        for length in set(map(len, texts)):
            found[lengths == length] = _fingerprints(windows, starts[lengths == length], length)
        hashes.frombytes(found.tobytes())
        heads.frombytes((windows[starts] >> np.uint64(32)).astype(np.uint32).tobytes())
        bits.frombytes((1 << lengths - SHORTEST).astype(np.uint32).tobytes())
        numbers.extend(own)
    return np.asarray(hashes), np.asarray(heads), np.asarray(bits), np.asarray(numbers)


class Sieve:
    def __init__(self, needles: Iterable[tuple[int, bytes]]) -> None:
        """Each needle comes with a number, which several may share."""
        hashes, heads, bits, numbers = _columns(_tiled(needles))
        width = len(hashes).bit_length() + 1
        self._shift = np.uint64(64 - width)
        self._lengths = np.zeros(1 << width, np.uint32)  # by the top bits of a needle's first window
        np.bitwise_or.at(self._lengths, heads >> 32 - width, bits)
        del heads, bits
        self._numbers, self._hashes = numbers[hashes.argsort()], hashes
        hashes.sort()
        self._present = np.zeros(4 << width, np.bool_)  # by the top bits of a fingerprint
        self._present[hashes >> self._shift - np.uint64(2)] = True

    def __len__(self) -> int:
        return len(self._hashes)

    def size(self) -> int:
        return sum(each.nbytes for each in (self._hashes, self._numbers, self._lengths, self._present))

    def sift(self, data: bytes, known: bytes = b"") -> list[int]:
        """In order, the numbers of the needles that stand in `data` more or less often than in `known`."""
        if not len(found := self._hits(data)):
            return []
        (hashes, counts), others = np.unique(found, return_counts=True), np.sort(self._hits(known))
        expected = others.searchsorted(hashes, "right") - others.searchsorted(hashes)
        hashes = hashes[counts != expected]
        firsts, ends = self._hashes.searchsorted(hashes), self._hashes.searchsorted(hashes, "right")
        places = zip(firsts[firsts < ends], ends[firsts < ends], strict=True)
        return sorted({number for first, end in places for number in self._numbers[first:end].tolist()})

    def _hits(self, data: bytes) -> _Hashes:
        """The fingerprint at each place that may hold a needle."""
        found = [np.empty(0, np.uint64)]
        for at in range(0, len(data) - SHORTEST + 1, _STEP):
            tick()
            windows = _windows(data[at : at + _STEP + _LONGEST])
            lengths = self._lengths[(windows[:_STEP] >> self._shift).astype(np.intp)]
            starts = np.flatnonzero(lengths)
            lengths = lengths[starts]
            tried = int(np.bitwise_or.reduce(lengths))
            for bit in (bit for bit in range(32) if tried >> bit & 1):
                own, length = starts[lengths & np.uint32(1 << bit) > 0], SHORTEST + bit
                hashes = _fingerprints(windows, own[own <= len(windows) - length], length)
                found.append(hashes[self._present[(hashes >> self._shift - np.uint64(2)).astype(np.intp)]])
        return np.concatenate(found)
