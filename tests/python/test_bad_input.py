"""Each refusal names its cause, and changes nothing."""

from pathlib import Path

import numpy as np
import pytest

import cornerturn as ct
from backends import assert_same, noise


def packed(x, cols=96, **options):
    return ct.transpose_packed(x, cols, **{"bit_order": "msb", **options})


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: ct.transpose(x, (0,)), ValueError, "has 2 axes, but the permutation names 1"),
        (lambda x: ct.transpose(x, (0, 0)), ValueError, "axis 0 is repeated"),
        (lambda x: ct.transpose(x, (1, -1)), ValueError, "axis 1 is repeated"),
        (lambda x: ct.transpose(x, (0, 2)), ValueError, "there is no axis 2"),
        (lambda x: ct.transpose(x, (0, -3)), ValueError, "there is no axis -3"),
        (lambda x: ct.transpose(x, (1.0, 0.0)), TypeError, "axes must be a sequence of integers"),
        (lambda x: ct.transpose(x, {0, 1}), TypeError, "axes must be a sequence of integers"),
        (lambda x: ct.transpose(x, flip=2), ValueError, "flip does not fit.*there is no axis 2"),
        (lambda x: ct.transpose(x, flip=(0, -3)), ValueError, "flip .* there is no axis -3"),
        (lambda x: ct.transpose(x, flip=(1, -1)), ValueError, "flip .* axis 1 is repeated"),
        (lambda x: ct.transpose(x, flip=1.0), TypeError, "flip must be an integer or a tuple"),
        (lambda x: ct.transpose(x, flip=False), TypeError, "flip must be an integer or a tuple"),
        (lambda x: ct.transpose(x, flip=(True, False)), TypeError, "flip must be an integer"),
        (lambda x: ct.transpose(x, flip="0"), TypeError, "flip must be an integer or a tuple"),
        (lambda x: ct.rot90(x, 0, (0, -2)), ValueError, "axis 0 is repeated"),
        (lambda x: ct.rot90(x, 1, (0,)), ValueError, "the 2 axes of a plane, not 1"),
        (lambda x: ct.rot90(x[0]), ValueError, "there is no axis 1: the array has 1"),
        (lambda x: ct.rot90(x, 0.5), TypeError, "integer"),
        (lambda x: ct.transpose(x, threads=0), ValueError, "threads must be at least 1, not 0"),
        (lambda x: ct.transpose(x, threads="2"), TypeError, "threads must be an integer"),
        (lambda x: ct.transpose(x, out=[]), TypeError, "out must be from the same library"),
        (lambda x: ct.to_order(x, "K"), ValueError, "order must be 'C' or 'F', not 'K'"),
        (lambda x: ct.explain(x, (2, 0)), ValueError, "there is no axis 2"),
        (lambda x: packed(x, 97), ValueError, "need 7 words, but the rows of x have 6"),
        (lambda x: packed(x, -1), ValueError, "cols must be at least 0"),
        (lambda x: packed(x, 2**64), ValueError, "cols is too large"),
        (lambda x: packed(x, bits=3), ValueError, "cannot pack 3-bit elements"),
        (lambda x: packed(x, bit_order="big"), ValueError, "bit_order must be 'msb' or 'lsb'"),
        (lambda x: packed(x[0]), ValueError, r"\(..., rows, words\), not \(6,\)"),
        (lambda x: packed(x * 0.5), TypeError, "must be integers, not .*float"),
        (lambda x: packed(x > 0), TypeError, "must be integers, not .*bool"),
        (lambda x: ct.transpose_packed_inplace(x, bit_order="lsb"), ValueError, "only a square"),
    ],
)
def test_bad_arguments(library, call, error, cause):
    array = noise((4, 6), "i2")
    x = library.put(array)
    with pytest.raises(error, match=cause):
        call(x)
    assert_same(library.get(x), array)


@pytest.mark.parametrize(
    ("shape", "dtype", "error", "cause"),
    [
        ((4, 6), "f4", ValueError, r"out has the shape \(4, 6\), but the result has \(6, 4\)"),
        ((24,), "f4", ValueError, r"out has the shape \(24,\)"),
        ((1, 6, 4), "f4", ValueError, "out has the shape"),
        ((6, 4), "i4", TypeError, "out has the dtype .*int32, but x has .*float32"),
    ],
)
def test_a_wrong_out(mutable, shape, dtype, error, cause):
    array = noise(shape, dtype)
    out = mutable.put(array)
    with pytest.raises(error, match=cause):
        ct.transpose(mutable.put(noise((4, 6), "f4")), out=out)
    assert_same(mutable.get(out), array)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: ct.transpose(x, out=x), "out overlaps x.*transpose_inplace"),
        (lambda x: ct.transpose(x[:8, :8], out=x[7:15, 7:15]), "out overlaps x"),
        (lambda x: packed(x[:, :2], 16, out=x[:, 1:3]), "out overlaps x"),
        (lambda x: packed(x[:, :1] + 1, 8, out=x[:8, :4:2]), "must be next to each other"),
        (lambda x: ct.transpose_inplace(x[:, :5]), "has gaps"),
        (lambda x: ct.transpose_inplace(x[:8, ::2]), "has gaps"),
        (lambda x: ct.to_order(x[:8, :8], "F", inplace=True), "has gaps"),
        (lambda x: ct.transpose_packed_inplace(x[:, :4:2], bit_order="msb"), "has gaps"),
    ],
)
def test_memory_that_does_not_suit(mutable, call, cause):
    array = noise((16, 16), "u1")
    x = mutable.put(array)
    with pytest.raises(ValueError, match=cause):
        call(x)
    assert_same(mutable.get(x), array)


@pytest.mark.parametrize(
    ("x", "advice"),
    [
        (b"ab", "; view it with numpy.frombuffer(x, dtype).reshape(shape)"),
        ("matrix.npy", "; for a file, use transpose_file(src, dst)"),
        (Path("matrix.npy"), "; for a file, use transpose_file(src, dst)"),
        # Of each of these, numpy.asarray makes an array of one object.
        (None, ""),
        ({"a": [1, 2]}, ""),
        (iter([[1, 2]]), ""),
    ],
    ids=lambda each: type(each).__name__,
)
def test_what_is_no_array(x, advice):
    with pytest.raises(TypeError) as raised:
        ct.transpose(x)
    assert str(raised.value).endswith(f"PyTorch, CuPy or JAX, not {type(x).__name__}{advice}")


def test_a_sparse_matrix_is_told_of_its_own_transpose():
    x = pytest.importorskip("scipy.sparse").csr_matrix(array := np.eye(2, 3))
    with pytest.raises(TypeError, match=r"not csr_matrix; .* its own x\.transpose\(\)"):
        ct.transpose(x)
    assert_same(x.transpose().toarray(), array.T)
