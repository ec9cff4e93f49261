"""omatcopy and imatcopy, against OpenBLAS: every type, order, transposition and leading dimension.

The whole buffer is compared, so the gaps must be left as OpenBLAS leaves them.
"""

import ctypes
import ctypes.util
import itertools
import os

import numpy as np
import pytest

OURS = ctypes.CDLL(os.path.join(os.environ["CORNERTURN_PREFIX"], "lib/libcornerturn.so"))
OURS.cornerturn_last_error.restype = ctypes.c_char_p
DTYPES = {"s": "f4", "d": "f8", "c": "c8", "z": "c16"}
ROW_MAJOR, COL_MAJOR = 101, 102
NO_TRANS, TRANS, CONJ_TRANS, CONJ_NO_TRANS = 111, 112, 113, 114


@pytest.fixture(scope="module")
def openblas():
    if not (path := ctypes.util.find_library("openblas")):
        pytest.skip("needs OpenBLAS")
    return ctypes.CDLL(path)


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def scalar(letter, alpha):
    if letter in "cz":
        return pointer(np.array(alpha, DTYPES[letter]))
    return (ctypes.c_float if letter == "s" else ctypes.c_double)(alpha.real)


def matrix(letter, count, seed):
    """OpenBLAS may fuse a complex product, so its parts have too few digits for that to show."""
    parts = np.random.default_rng(seed).integers(1, 1000, (2, count)) / 8
    return (parts[0] - 1j * parts[1] if letter in "cz" else parts[0] / 3).astype(DTYPES[letter])


def calls(shapes, alphas):
    """The arguments up to `alpha`, both leading dimensions, and room for either matrix."""
    orders, transpositions = (ROW_MAJOR, COL_MAJOR), (NO_TRANS, TRANS, CONJ_TRANS, CONJ_NO_TRANS)
    for order, trans, shape, alpha in itertools.product(orders, transpositions, shapes, alphas):
        lines, length = shape if order == ROW_MAJOR else shape[::-1]
        result = (length, lines) if trans in (TRANS, CONJ_TRANS) else (lines, length)
        least, widest = (length, result[1]), max(shape) + 2
        gaps = [(least[0] + one, least[1] + other) for one in (0, 3) for other in (0, 5)]
        for lda, ldb in [*gaps, (widest, widest)]:
            yield (order, trans, *shape), alpha, lda, ldb, max(lines * lda, result[0] * ldb)


SMALL = [(1, 1), (1, 9), (7, 1), (5, 5), (3, 8), (67, 33)], [1 + 0j, 0j, -0.75 + 2.5j]
# These are more than one block of the buffer through which imatcopy scales.
LARGE = [(301, 203), (2, 40_000)], [-0.75 + 2.5j]


@pytest.mark.parametrize("letter", DTYPES)
def test_omatcopy(openblas, letter):
    for start, alpha, lda, ldb, room in calls(*SMALL):
        a, ours, theirs = matrix(letter, room, 1), matrix(letter, room, 2), matrix(letter, room, 2)
        arguments = (*start, scalar(letter, alpha), pointer(a), lda)
        assert OURS[f"cornerturn_{letter}omatcopy"](*arguments, pointer(ours), ldb) == 0
        openblas[f"cblas_{letter}omatcopy"](*arguments, pointer(theirs), ldb)
        assert np.array_equal(ours, theirs), (start, alpha, lda, ldb)


@pytest.mark.parametrize("letter", DTYPES)
def test_imatcopy(openblas, letter):
    """It is held to OpenBLAS's omatcopy, as some releases of its imatcopy overrun their buffer."""
    for start, alpha, lda, ldb, room in itertools.chain(calls(*SMALL), calls(*LARGE)):
        if room < 10**6:
            a = matrix(letter, room, 1)
            ours, theirs, arguments = a.copy(), a.copy(), (*start, scalar(letter, alpha))
            assert OURS[f"cornerturn_{letter}imatcopy"](*arguments, pointer(ours), lda, ldb) == 0
            openblas[f"cblas_{letter}omatcopy"](*arguments, pointer(a), lda, pointer(theirs), ldb)
            assert np.array_equal(ours, theirs), (start, alpha, lda, ldb)


def test_an_alpha_of_zero_gives_zeros_whatever_the_matrix_holds():
    a, b = np.array([np.nan, -np.inf, -1, 2]), np.ones(4)
    arguments = (ROW_MAJOR, TRANS, 2, 2, ctypes.c_double(0), pointer(a), 2)
    assert OURS.cornerturn_domatcopy(*arguments, pointer(b), 2) == 0
    assert OURS.cornerturn_dimatcopy(*arguments, 2) == 0
    assert a.tobytes() == b.tobytes() == bytes(32)
