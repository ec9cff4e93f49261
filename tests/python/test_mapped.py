"""In place on an array that is mapped from a .npy file, whose header stays as it is."""

import sys

import numpy as np
import pytest
from numpy.lib.format import open_memmap
from numpy.lib.stride_tricks import as_strided

import cornerturn as ct
from backends import assert_same, noise

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
STALE = r"a b\.npy', whose header keeps the old shape \(\d.*transpose_file\(f, f\)"


def from_numpy(x):
    if sys.platform != "linux":
        pytest.skip("only Linux tells which file a tensor is mapped from")
    return pytest.importorskip("torch").from_numpy(x)


VIEWS = {
    "memmap": lambda x: x,
    "slice": lambda x: x[:],
    "ndarray": np.asarray,
    "as_strided": as_strided,
    "buffer": lambda x: np.asarray(memoryview(x)),
    "tensor": from_numpy,
}
views = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a b.npy"


@views
@pytest.mark.parametrize(
    ("array", "call"),
    [
        (noise((2, 3), "f4"), ct.transpose_inplace),
        (noise((3, 3), "f4"), lambda x: ct.to_order(x, "F", inplace=True)),
        (noise((3, 3), "f4").T, lambda x: ct.to_order(x, "C", inplace=True)),
        (noise((4, 50, 60), "f4"), lambda x: ct.transpose_inplace(x[3])),
    ],
    ids=["rectangle", "to Fortran order", "to C order", "one matrix of a stack"],
)
def test_the_warning_comes_before_any_byte_moves(path, view, array, call):
    np.save(path, array)
    with pytest.raises(UserWarning, match=STALE):
        call(view(np.load(path, mmap_mode="r+")))
    assert_same(np.load(path), array)


@views
def test_the_warning_names_the_callers_line_and_its_advice_holds(path, view):
    x = open_memmap(path, "w+", "i4", (2, 3))
    x[...] = array = noise((2, 3), "i4")
    with pytest.warns(UserWarning, match=STALE) as caught:
        x = ct.transpose_inplace(view(x))
    assert [warning.filename for warning in caught] == [__file__]
    assert_same(x, array.T)
    ct.transpose_inplace(x)
    assert_same(np.load(path), array)
    ct.transpose_file(path, path)
    assert_same(np.load(path), array.T)


@views
@pytest.mark.parametrize(
    ("array", "mode", "call", "loaded"),
    [
        (noise((3, 3), "f4"), "r+", ct.transpose_inplace, np.transpose),
        (noise((2, 3, 3), "f4"), "r+", lambda x: ct.transpose_inplace(x[1:], (0, 2, 1)), None),
        (noise((2, 3), "f4"), "c", ct.transpose_inplace, np.copy),
        (noise((2, 3), "f4").T, "r+", ct.transpose_inplace, np.copy),
        (noise((1, 3), "f4"), "r+", ct.transpose_inplace, np.copy),
        (noise((0, 3), "f4"), "r+", ct.transpose_inplace, np.copy),
        (
            noise((8, 1), "u1"),
            "r+",
            lambda x: ct.transpose_packed_inplace(x, bit_order="msb"),
            None,
        ),
    ],
    ids=["square", "squares", "copy on write", "Fortran order", "one row", "empty", "packed"],
)
def test_no_warning_when_the_header_stays_right(path, view, array, mode, call, loaded):
    np.save(path, array)
    result = np.asarray(call(view(np.load(path, mmap_mode=mode))))
    if loaded:
        assert_same(np.load(path), loaded(array))
    else:
        assert_same(np.load(path)[-len(result) :], result)


@views
def test_no_warning_for_a_copy_or_a_raw_file(path, view):
    np.save(path, array := noise((2, 3), "f4"))
    assert_same(ct.transpose_inplace(view(np.load(path, mmap_mode="r+").copy())), array.T)
    path.write_bytes(bytes(128) + array.tobytes())
    assert_same(ct.transpose_inplace(view(np.memmap(path, "f4", "r+", 128, (2, 3)))), array.T)


def test_a_large_tensor_from_the_middle_of_a_file(path):
    x = from_numpy(open_memmap(path, "w+", "u1", (2, 8192, 8193))[1])
    with pytest.raises(UserWarning, match=STALE):
        ct.transpose_inplace(x)
