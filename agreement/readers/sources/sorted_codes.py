"""Numbering a million scattered ids by sorting. A hash table of them would wait on memory for every row."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from agreement.core import Ints

_FEWEST_ROWS = 200_000
_SAMPLE = 4096
_LONGEST_ID = 64
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype=np.uint64)


def distinct(cells: pa.ChunkedArray) -> tuple[Ints, Any]:
    """Return each cell's code, and the distinct strings in order of first appearance. No cell may be null."""
    scattered = len(cells) >= _FEWEST_ROWS and len(cells.slice(0, _SAMPLE).unique()) > _SAMPLE * 0.97
    if scattered and cells.nbytes < 2**31 and (found := _by_sorting(cells.combine_chunks())):
        return found
    encoded = cells.dictionary_encode().combine_chunks()
    return np.asarray(encoded.indices), encoded.dictionary


def _by_sorting(cells: pa.StringArray) -> tuple[Ints, Any] | None:
    """Sort hashes that carry the row in their low bits. Give up if two strings share a hash."""
    if not (words := _words(cells)):
        return None
    keys = np.zeros(len(cells), dtype=np.uint64)
    for word in words:
        keys ^= keys >> np.uint64(32)
        keys ^= word
        keys *= _MIXER
    row_bits = np.uint64(2 ** len(cells).bit_length() - 1)
    keys &= ~row_bits
    keys |= np.arange(len(cells), dtype=np.uint64)
    keys.sort()
    rows = (keys & row_bits).view(np.int64)
    starts = np.flatnonzero(np.r_[True, (keys[1:] ^ keys[:-1]) > row_bits])
    is_first = np.zeros(len(cells), dtype=bool)
    is_first[rows[starts]] = True
    codes = np.empty(len(cells), dtype=np.int32)
    code_of_group = np.cumsum(is_first, dtype=np.int32)[rows[starts]] - 1
    codes[rows] = np.repeat(code_of_group, np.diff(starts, append=len(cells)))
    first = np.flatnonzero(is_first)
    if not all(np.array_equal(word[first].take(codes), word) for word in words):
        return None
    return codes, cells.take(first)


def _words(cells: pa.StringArray) -> list[NDArray[np.uint64]]:
    """Cut the strings into pieces of eight bytes, padded with zeros. Long strings give none."""
    _, offset_bytes, data = cells.buffers()
    offsets = np.frombuffer(offset_bytes, dtype=np.int32)[cells.offset :][: len(cells) + 1].astype(np.intp)
    lengths = np.diff(offsets)
    if (longest := int(lengths.max())) > _LONGEST_ID:
        return []
    padded = np.append(np.frombuffer(data, dtype=np.uint8), np.zeros(_LONGEST_ID + 8, dtype=np.uint8))
    at_each_byte: NDArray[np.uint64] = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    return [
        at_each_byte[start:][offsets[:-1]] & _FIRST_BYTES.take(lengths - start, mode="clip")
        for start in range(0, longest, 8)
    ]
