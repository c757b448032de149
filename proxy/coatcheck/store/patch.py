"""The difference between a record and the same record with cache marks in it."""

import zstandard


def _base(body: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(body, zstandard.DICT_TYPE_RAWCONTENT)


def difference(body: bytes, marked: bytes) -> bytes:
    return zstandard.ZstdCompressor(1, _base(body)).compress(marked)


def apply(body: bytes, patch: bytes) -> bytes:
    return zstandard.ZstdDecompressor(_base(body)).decompress(patch)
