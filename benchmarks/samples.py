"""Checks a result at random elements, where comparing all of it would outlast the timing."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cases import Case

Offsets = NDArray[np.int64]
# Gives the bytes of a buffer at these offsets, wherever that buffer is.
Reader = Callable[[Offsets], NDArray[np.uint8]]


def bit_offsets(case: Case, strides: tuple[int, ...], indices: list[Offsets]) -> Offsets:
    """Where the elements with these indices start, in bits from the start of their buffer."""
    last = indices[-1]
    if case.packed_bits:
        per_word = 8 * case.element_bytes // case.packed_bits
        offsets = (last ^ (per_word - 1) if case.msb_first else last) * case.packed_bits
    else:
        offsets = last * 8 * strides[-1]
    for index, stride in zip(indices[:-1], strides[:-1], strict=True):
        offsets += index * (8 * stride)
    return offsets


def sampler(case: Case, count: int, read_src: Reader, read_dst: Reader) -> Callable[[], bool]:
    """A test of whether the destination holds the result, at `count` elements.

    Faults gather at edges, so along each axis about a fifth of the samples are at the two ends.
    """
    random = np.random.default_rng(1)
    indices = [
        random.integers(-(side // 8), side + side // 8, count).clip(0, side - 1)
        for side in case.shape
    ]
    moved = [
        case.shape[axis] - 1 - indices[axis] if to in case.flips else indices[axis]
        for to, axis in enumerate(case.axes)
    ]
    # Of an element of several bytes, one is compared.
    within = 0 if case.packed_bits else 8 * random.integers(0, case.element_bytes, count)
    mask = (1 << (case.packed_bits or 8)) - 1

    def values(read: Reader, offsets: Offsets) -> Offsets:
        return (read(offsets >> 3) >> (offsets & 7)) & mask

    expected = values(read_src, bit_offsets(case, case.src_strides, indices) + within)
    places = bit_offsets(case, case.dst_strides, moved) + within
    return lambda: np.array_equal(values(read_dst, places), expected)
