"""transpose, rot90, transpose_inplace and to_order against NumPy, in every library."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cornerturn as ct
from backends import assert_same, noise

DTYPES = st.sampled_from(["?", "u1", "i2", "f2", "f4", "i8", "f8", "c8", "c16"])


@st.composite
def permutations(draw, least_side=0):
    """A shape and an order of its axes, some counted from the end."""
    rank = draw(st.integers(0, 5))
    sides = st.integers(least_side, [1, 300, 150, 30, 12, 7][rank])
    shape = tuple(draw(st.lists(sides, min_size=rank, max_size=rank)))
    axes = [axis - rank * draw(st.booleans()) for axis in draw(st.permutations(range(rank)))]
    return shape, draw(st.sampled_from([None, axes, tuple(axes)]))


@st.composite
def flips(draw, rank):
    """Some of these many axes, in any form that NumPy's `flip` takes."""
    axes = draw(st.permutations(range(rank)))[: draw(st.integers(0, rank))]
    axes = [axis - rank * draw(st.booleans()) for axis in axes]
    only = [axes[0], np.int8(axes[0]), np.array(axes[0])] if len(axes) == 1 else []
    return draw(st.sampled_from([tuple(axes), axes, np.array(axes, int), None, *only]))


@st.composite
def views(draw, shape, library):
    """The shape of a larger array, and a function that takes a view of `shape` from it."""
    steps = st.sampled_from([1, 1, 2, -1] if library.has_negative_strides else [1, 1, 2])
    cuts = [(side, draw(steps), draw(st.integers(0, 3))) for side in shape]
    order = draw(st.permutations(range(len(shape))))
    outer = [abs(step) * side + spare for side, step, spare in cuts]

    def take(x, permute):
        x = permute(x, np.argsort(order).tolist())
        x = x[(*(slice(None, None, step) for _, step, _ in cuts), ...)]
        return x[(*(slice(side) for side in shape), ...)]

    return [outer[axis] for axis in order], take


def test_the_result_is_of_the_same_library_and_device(library):
    x = library.put(np.array([[1, 2, 3], [4, 5, 6]]))
    result = ct.transpose(x)
    assert type(result) is type(x)
    # The arrays of NumPy 1 have no device.
    assert getattr(result, "device", None) == getattr(x, "device", None)
    assert library.get(result).tolist() == [[1, 4], [2, 5], [3, 6]]


@settings(max_examples=25)
@given(case=permutations(), dtype=DTYPES)
def test_transpose(library, case, dtype):
    shape, axes = case
    array = noise(shape, dtype)
    x = library.put(array)
    result = ct.transpose(x, axes)
    assert_same(library.get(result), np.transpose(array, axes))
    assert library.is_contiguous(result)
    assert_same(library.get(x), array)


@settings(max_examples=25)
@given(case=permutations(), dtype=DTYPES, data=st.data())
def test_flip(library, case, dtype, data):
    shape, axes = case
    array, flip = noise(shape, dtype), data.draw(flips(len(shape)))
    result = ct.transpose(library.put(array), axes, flip=flip)
    assert_same(library.get(result), np.flip(np.transpose(array, axes), flip))
    assert library.is_contiguous(result)


@pytest.mark.parametrize("axes", [(0, 1), (1, 0), (-1, 0), [1, 2]], ids=str)
def test_rot90(library, axes):
    image = noise((37, 70, 3), "u1")
    x = library.put(image)
    assert_same(library.get(ct.rot90(x)), np.rot90(image))
    for k in [-1, 0, 1, 2, np.int64(7)]:
        result = ct.rot90(x, k, axes)
        assert_same(library.get(result), np.rot90(image, k, axes))
        assert library.is_contiguous(result)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_rot90_into_out_on_several_threads(mutable, k):
    image = noise((1201, 1500, 3), "u1")
    out = mutable.put(np.zeros_like(np.rot90(image, k)))
    assert ct.rot90(mutable.put(image), k, out=out, threads=3) is out
    assert_same(mutable.get(out), np.rot90(image, k))


@given(case=permutations(), dtype=DTYPES, data=st.data())
def test_from_a_view_into_a_view(mutable, case, dtype, data):
    shape, axes = case
    flip = data.draw(st.just(()) | flips(len(shape)))
    src_shape, src_view = data.draw(views(shape, mutable))
    src = noise(src_shape, dtype, 1)
    turned = np.asarray(np.flip(np.transpose(src_view(src, np.transpose), axes), flip))
    x = src_view(mutable.put(src), mutable.permute)
    assert_same(mutable.get(ct.transpose(x, axes, flip=flip)), turned)

    dst_shape, dst_view = data.draw(views(turned.shape, mutable))
    expected = noise(dst_shape, dtype, 2)
    dst = mutable.put(expected)
    out = dst_view(dst, mutable.permute)
    assert ct.transpose(x, axes, flip=flip, out=out) is out
    dst_view(expected, np.transpose)[...] = turned
    assert_same(mutable.get(dst), expected)


@pytest.mark.parametrize("threads", [None, 1, 3])
@pytest.mark.parametrize("shape", [(2003, 1009), (3, 1_000_003)])
def test_a_matrix_that_threads_share(library, shape, threads):
    array = noise(shape, "f4")
    assert_same(library.get(ct.transpose(library.put(array), threads=threads)), array.T)


@given(case=permutations(), dtype=DTYPES, data=st.data())
def test_in_place_from_any_order(mutable, case, dtype, data):
    shape, axes = case
    order = data.draw(st.permutations(range(len(shape))))
    array = noise(shape, dtype)
    x = mutable.permute(mutable.put(array), order)
    result = ct.transpose_inplace(x, axes)
    assert_same(mutable.get(result), np.transpose(array.transpose(order), axes))
    assert mutable.is_contiguous(result)
    assert mutable.address(result) == mutable.address(x)


@given(case=permutations(least_side=1), data=st.data())
def test_in_place_on_any_view_is_right_or_refused_and_keeps_the_gaps(mutable, case, data):
    shape, axes = case
    outer_shape, view = data.draw(views(shape, mutable))
    array = noise(outer_shape, "i4")
    outer = mutable.put(array)
    x = view(outer, mutable.permute)
    try:
        result = ct.transpose_inplace(x, axes)
    except ValueError:
        assert_same(mutable.get(outer), array)
        return
    assert_same(mutable.get(result), np.transpose(view(array, np.transpose), axes))
    result[...] = 0
    view(array, np.transpose)[...] = 0
    assert_same(mutable.get(outer), array)


@pytest.mark.parametrize("shape", [(2503, 2003), (2003, 2503), (2100, 2100)])
def test_in_place_beyond_the_scratch(mutable, shape):
    array = noise(shape, "f4")
    assert_same(mutable.get(ct.transpose_inplace(mutable.put(array))), array.T)


@pytest.mark.parametrize("side", [15, 16, 17, 500])
def test_a_pitched_square_in_place(mutable, side):
    expected = noise((side, 512), "u1")
    image = mutable.put(expected)
    result = ct.transpose_inplace(image[:, :side])
    expected[:, :side] = expected[:, :side].T.copy()
    assert_same(mutable.get(result), expected[:, :side])
    assert_same(mutable.get(image), expected)


def test_a_batch_with_gaps_in_place(mutable):
    array = noise((6, 10, 7), "i2")
    whole = mutable.put(array)
    result = ct.transpose_inplace(whole[::2], (0, 2, 1))
    assert_same(mutable.get(result), array[::2].transpose(0, 2, 1))
    assert_same(mutable.get(whole[1::2]), array[1::2])


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((7, 7, 7), "?"), ((64, 64, 10, 3), "i2"), ((), "f4")]
)
def test_to_order(mutable, shape, dtype, inplace):
    array = noise(shape, dtype)
    x = mutable.put(array)
    for order in "FFCC":
        result = ct.to_order(x, order, inplace=inplace)
        assert_same(mutable.get(result), array)
        axes = range(len(shape))[:: 1 if order == "C" else -1]
        assert mutable.is_contiguous(mutable.permute(result, list(axes)))
        assert (mutable.address(result) == mutable.address(x)) == inplace
        x = result


def test_explain_names_the_form_and_the_kernel(library):
    text = ct.explain(library.put(noise((2, 64, 128), "f4")), (0, 2, 1))
    assert text.startswith("2 matrices of 64x128 4-byte elements: ")
    assert text.endswith(" 1 thread" if library.device == "cpu" else " threads")


def test_explain_sees_a_flip(library):
    x = library.put(noise((64, 128), "f4"))
    assert ct.explain(x, (0, 1)).startswith("32768 contiguous bytes")
    assert "512-byte elements" in ct.explain(x, (0, 1), flip=0)
