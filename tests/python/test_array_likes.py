"""Objects that NumPy can view as arrays, and arrays that are in order already."""

import array as stdlib_array

import numpy as np
import pytest

import cornerturn as ct
from backends import assert_same, noise

MATRIX = noise((8, 3), "u1")
MAKERS = {
    "list": MATRIX.tolist,
    "tuple of rows": lambda: tuple(MATRIX),
    "memoryview": lambda: memoryview(MATRIX),
    "DataFrame": lambda: pytest.importorskip("pandas").DataFrame(MATRIX),
    "DataArray": lambda: pytest.importorskip("xarray").DataArray(MATRIX),
    "image": lambda: pytest.importorskip("PIL.Image").fromarray(MATRIX),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_each_gives_a_numpy_array(kind):
    array = np.asarray(x := MAKERS[kind]())
    for result, expected in [
        (ct.transpose(x), array.T),
        (ct.transpose(x, dtype=array.dtype), array.T),
        (ct.rot90(x), np.rot90(array)),
        (ct.to_order(x, "F"), array),
        (ct.to_order(x, "C", copy=False), array),
        (ct.transpose_many([x, array])[0], array.T),
        (ct.interleave([x, x]), np.stack([array, array], -1)),
        (ct.deinterleave(x)[1], array[:, 1]),
    ]:
        assert type(result) is np.ndarray
        assert_same(result, expected)
    assert ct.explain(x) == ct.explain(array)
    for in_place in ct.transpose_inplace, lambda x: ct.to_order(x, "F", inplace=True):
        with pytest.raises(TypeError, match="in place, x must be an array of NumPy"):
            in_place(x)


def test_a_data_frame_is_not_taken_for_a_list_of_its_labels():
    with pytest.raises(TypeError, match="DataFrame would give its keys"):
        ct.interleave(MAKERS["DataFrame"]())


def test_scalars_buffers_and_objects():
    assert_same(ct.transpose(np.float32(2)), np.array(2, "f4"))
    assert_same(ct.transpose(stdlib_array.array("h", [1, 2])), np.array([1, 2], "i2"))
    with pytest.raises(TypeError, match="holds references to objects"):
        ct.transpose([[None, 1]])


def test_an_array_that_is_in_order_need_not_be_copied(mutable):
    x = mutable.put(array := noise((4, 1, 6), "f4"))
    turned = mutable.permute(x, (2, 1, 0))
    for given, order in (x, "C"), (turned, "F"), (x[1:2], "F"), (x[:0, :, ::2], "C"):
        assert ct.to_order(given, order, copy=False) is given
        assert ct.to_order(given, order) is not given
    for given, order, expected in (x, "F", array), (x[..., :3], "C", array[..., :3]):
        result = ct.to_order(given, order, copy=False)
        assert mutable.address(result) != mutable.address(x)
        assert_same(mutable.get(result), expected)
        assert ct.to_order(result, order, copy=False) is result
