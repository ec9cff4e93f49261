"""What only NumPy's arrays have."""

import gc
import itertools
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as numpy_strategies

import cornerturn as ct
from backends import assert_same, noise

PADDED = np.dtype(
    {"names": ["a", "b"], "formats": [">i2", "f8"], "offsets": [1, 8], "itemsize": 19}
)
# NumPy 1 has no StringDType.
STRINGS = ["T"] if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else []
DTYPES = numpy_strategies.nested_dtypes(max_leaves=4).filter(lambda dtype: dtype.itemsize > 0)


@settings(max_examples=25)
@given(dtype=DTYPES, shape=numpy_strategies.array_shapes(min_dims=2, max_dims=3, max_side=20))
def test_any_dtype_of_a_fixed_size(dtype, shape):
    x = noise(shape, dtype)
    result = ct.transpose(x)
    assert_same(result, x.T)
    assert_same(ct.transpose_inplace(x), result)


@pytest.mark.parametrize("dtype", [PADDED, ">f8", "M8[ns]", "U7", "S3", "V37", np.longdouble])
def test_unusual_dtypes_keep_every_byte(dtype):
    x = noise((33, 65), dtype)
    assert_same(ct.transpose(x), x.T)


def test_items_of_no_bytes():
    assert ct.transpose(np.zeros((2, 3), [])).shape == (3, 2)


def test_unaligned_and_broadcast_and_read_only_sources():
    unaligned = np.frombuffer(noise(1 + 8 * 600, "u1").tobytes(), "f8", offset=1).reshape(20, 30)
    broadcast = np.broadcast_to(np.arange(5), (4, 3, 5))
    for x in (unaligned, broadcast):
        result = ct.transpose(x)
        assert_same(result, x.T)
        assert result.flags.writeable
        assert result.flags.owndata


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_every_permutation_of_a_small_array(dtype):
    whole = noise((3, 17, 2, 9), dtype)
    for x in whole, whole[::-1, :, 1, :4], np.broadcast_to(whole[0, 0], (5, 2, 9)):
        for axes in itertools.permutations(range(x.ndim)):
            assert_same(ct.transpose(x, axes), x.transpose(axes))


def test_axes_as_numpy_takes_them():
    x = noise((2, 3, 4), "u1")
    for axes in (np.array([2, 0, 1]), [np.int8(2), 0, -2]):
        assert_same(ct.transpose(x, axes), x.transpose(2, 0, 1))
    assert_same(ct.transpose(x, range(3)), x)
    assert_same(ct.transpose(x[0, 0], 0), x[0, 0])
    assert ct.transpose(np.zeros((2, *[1] * 30, 3))).shape == (3, *[1] * 30, 2)


def test_a_memmap_is_read_and_changed_where_it_is(tmp_path):
    array = noise((300, 200), "f4")
    array.tofile(path := tmp_path / "matrix")
    read_only = np.memmap(path, "f4", "r", shape=array.shape)
    out = np.memmap(tmp_path / "out", "f4", "w+", shape=(200, 300))
    assert_same(ct.transpose(read_only), array.T)
    ct.transpose(read_only, out=out).flush()
    assert (tmp_path / "out").read_bytes() == array.T.tobytes()

    turned = ct.transpose_inplace(np.memmap(path, "f4", "r+", shape=array.shape))
    assert turned.filename == path
    turned.flush()
    assert path.read_bytes() == array.T.tobytes()


def test_a_subclass_keeps_what_it_carries():
    class Length(np.ndarray):
        def __array_finalize__(self, other):
            self.unit = getattr(other, "unit", None)

    x = noise((2, 3), "f4").view(Length)
    x.unit = "m"
    assert [ct.transpose(x).unit, ct.transpose_inplace(x).unit] == ["m", "m"]


def test_the_view_keeps_its_memory_alive_and_nothing_leaks():
    array = noise((500, 300), "f8")
    view = ct.transpose_inplace(array.copy())
    gc.collect()
    np.zeros((500, 300)).fill(1)
    assert_same(view, array.T)

    x, out = np.zeros((2, 2), PADDED), np.zeros((2, 2), PADDED)
    before = [sys.getrefcount(each) for each in (x, out, PADDED)]
    for _ in range(10):
        ct.transpose(x), ct.transpose(x, out=out), ct.transpose_inplace(x), ct.to_order(x, "F")
    assert [sys.getrefcount(each) for each in (x, out, PADDED)] == before


@pytest.mark.parametrize("dtype", [object, [("a", "i4"), ("b", object)], *STRINGS], ids=str)
@pytest.mark.parametrize("function", [ct.transpose, ct.transpose_inplace, ct.explain])
def test_objects_are_refused(function, dtype):
    with pytest.raises(TypeError, match="holds references to objects"):
        function(np.zeros((2, 2), dtype))


def test_a_mask_is_not_dropped():
    masked = np.ma.array(np.eye(2), mask=[[0, 1], [0, 0]])
    for x, out in [(masked, None), (np.eye(2), masked)]:
        with pytest.raises(TypeError, match="would lose its mask"):
            ct.transpose(x, out=out)


@pytest.mark.parametrize("mask", [np.ma.nomask, [[0, 1, 0], [0, 0, 1]]], ids=["none", "some"])
def test_the_advice_for_a_masked_array_keeps_its_mask(mask):
    x = np.ma.array(noise((2, 3), "i4"), mask=mask)
    with pytest.raises(TypeError) as raised:
        ct.transpose(x)
    advice = str(raised.value).partition("; use ")[2]
    assert eval(advice, {"numpy": np, "transpose": ct.transpose, "x": x}).tolist() == x.T.tolist()


def test_what_cannot_be_written():
    x = np.frombuffer(bytes(8), "u1").reshape(8, 1)
    with pytest.raises(ValueError, match="x is read-only"):
        ct.transpose_inplace(x)
    with pytest.raises(ValueError, match="x is read-only"):
        ct.transpose_packed_inplace(x, bit_order="msb")
    with pytest.raises(ValueError, match="out is read-only"):
        ct.transpose(np.ones((1, 8), "u1"), out=x)
    with pytest.raises(TypeError, match="out has the dtype >f4, but x has float32"):
        ct.transpose(np.ones((2, 2), "<f4"), out=np.ones((2, 2), ">f4"))
    with pytest.raises(ValueError, match="overlaps itself"):
        ct.transpose(np.eye(2), out=np.lib.stride_tricks.as_strided(np.eye(2), (2, 2), (8, 8)))


def test_a_result_that_cannot_be_allocated():
    with pytest.raises(MemoryError):
        ct.transpose(np.broadcast_to(np.zeros(1), (2**29, 2**29)))
