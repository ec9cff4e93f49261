"""The packed calls against a reference that moves one element at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cornerturn as ct
from backends import assert_same, noise

WORDS = st.sampled_from(["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"])
PACKINGS = st.fixed_dictionaries(
    {"bit_order": st.sampled_from(["msb", "lsb"]), "bits": st.sampled_from([1, 2, 4])}
)
SIDES = st.integers(0, 200)
BATCHES = st.sampled_from([(), (), (3,), (2, 1, 2), (0,)])


def words_for(elements, dtype, bits):
    return -(-elements * bits // (8 * np.dtype(dtype).itemsize))


def reference(x, cols, bit_order, bits):
    *batch, rows, words = x.shape
    shifts = np.arange(0, 8 * x.itemsize, bits, dtype=np.uint64)[:: -1 if bit_order == "msb" else 1]
    elements = x.astype(np.uint64)[..., None] >> shifts & np.uint64(2**bits - 1)
    elements = elements.reshape(*batch, rows, words * len(shifts))[..., :cols]
    new_words = words_for(rows, x.dtype, bits)
    padded = np.zeros((*batch, cols, new_words * len(shifts)), np.uint64)
    padded[..., :rows] = elements.swapaxes(-1, -2)
    return (padded.reshape(*batch, cols, new_words, len(shifts)) << shifts).sum(-1).astype(x.dtype)


def test_known_answers(library):
    stairs = library.put(np.array([[0xFFFFFFFF >> row] for row in range(32)], np.uint32))
    turned = library.get(ct.transpose_packed(stairs, 32, bit_order="msb"))
    assert turned[[0, 1, 31], 0].tolist() == [0x80000000, 0xC0000000, 0xFFFFFFFF]
    nibbles = library.put(np.array([[0x21], [0x43]], np.uint8))
    turned = library.get(ct.transpose_packed(nibbles, 2, bit_order="lsb", bits=4))
    assert turned.tolist() == [[0x31], [0x42]]


@pytest.mark.filterwarnings("error::UserWarning")
def test_words_that_go_unread(library):
    genotypes = noise((7, 1251), "u1")
    g = library.put(genotypes)
    unread = r"only 626 of the 1251 words.*pass bits=2.*x\[\.\.\., :626\]"
    with pytest.warns(UserWarning, match=unread) as caught:
        half = ct.transpose_packed(g, 5001, bit_order="lsb")
    assert [warning.filename for warning in caught] == [__file__]
    sliced = ct.transpose_packed(g[..., :626], 5001, bit_order="lsb")
    assert_same(library.get(sliced), library.get(half))
    whole = ct.transpose_packed(g, 5001, bit_order="lsb", bits=2)
    assert_same(library.get(whole), reference(genotypes, 5001, "lsb", 2))
    with pytest.warns(UserWarning, match="only 1250 of the 1251 words.*check cols and bits="):
        ct.transpose_packed(g, 5000, bit_order="lsb", bits=2)


@pytest.mark.filterwarnings("error::UserWarning")
def test_forgotten_bits_change_nothing(mutable):
    array, room = noise((12, 3), "u1"), noise((12, 2), "u1")
    x, out = mutable.put(array), mutable.put(room)
    with pytest.raises(UserWarning, match="pass bits=2"):
        ct.transpose_packed(x, 12, bit_order="lsb", out=out)
    with pytest.raises(ValueError, match=r"only a square.*pass bits=2"):
        ct.transpose_packed_inplace(x, bit_order="lsb")
    assert_same(mutable.get(x), array)
    assert_same(mutable.get(out), room)


@pytest.mark.filterwarnings("ignore:only .* words")
@settings(max_examples=25)
@given(BATCHES, SIDES, SIDES, st.integers(0, 1), WORDS, PACKINGS)
def test_transpose_packed(library, batch, rows, cols, spare_words, dtype, packing):
    array = noise((*batch, rows, words_for(cols, dtype, packing["bits"]) + spare_words), dtype)
    result = ct.transpose_packed(library.put(array), cols, **packing)
    assert_same(library.get(result), reference(array, cols, **packing))


@given(st.integers(1, 200) | st.just(2500), SIDES, st.sampled_from([">u2", ">i4", ">u8"]), PACKINGS)
def test_big_endian_words(rows, cols, dtype, packing):
    array = noise((rows, words_for(cols, dtype, packing["bits"])), dtype)
    turned = ct.transpose_packed(array, cols, **packing)
    assert_same(turned, reference(array, cols, **packing))
    square = noise((cols, words_for(cols, dtype, packing["bits"])), dtype)
    expected = reference(square, cols, **packing)
    assert_same(ct.transpose_packed_inplace(square, **packing), expected)


@pytest.mark.filterwarnings("ignore:only .* words")
@pytest.mark.parametrize(
    "cut",
    [np.s_[:, :, 1:], np.s_[::2, ::3], np.s_[:, :, ::2], np.s_[0, :1, ::2], "swap"],
    ids=["pitched", "every third row", "every other word", "one row", "batch inside rows"],
)
def test_from_a_view_into_a_pitched_out(mutable, cut):
    array = noise((4, 50, 9), "i2")
    x = mutable.put(array)
    if cut == "swap":
        array, x = array.transpose(1, 0, 2), mutable.permute(x, (1, 0, 2))
    else:
        array, x = array[cut], x[cut]
    turned = reference(array, 70, "lsb", 1)
    expected = noise((*turned.shape[:-1], turned.shape[-1] + 3), "i2")
    room = mutable.put(expected)
    ct.transpose_packed(x, 70, bit_order="lsb", out=room[..., 1:-2])
    expected[..., 1:-2] = turned
    assert_same(mutable.get(room), expected)


@given(BATCHES, SIDES, st.integers(0, 2), WORDS, PACKINGS)
def test_in_place(mutable, batch, side, gap_words, dtype, packing):
    words = words_for(side, dtype, packing["bits"])
    expected = noise((*batch, side, words + gap_words), dtype)
    room = mutable.put(expected)
    result = ct.transpose_packed_inplace(room[..., :words], **packing)
    expected[..., :words] = reference(expected[..., :words], side, **packing)
    assert_same(mutable.get(room), expected)
    assert tuple(result.shape) == (*batch, side, words)
    assert mutable.address(result) == mutable.address(room[..., :words])


@given(BATCHES, st.integers(0, 9), st.integers(0, 9), WORDS, PACKINGS)
def test_rectangles_in_place(mutable, batch, row_words, words, dtype, packing):
    in_word = 8 * np.dtype(dtype).itemsize // packing["bits"]
    array = noise((*batch, row_words * in_word, words), dtype)
    x = mutable.put(array)
    result = ct.transpose_packed_inplace(x, **packing)
    assert_same(mutable.get(result), reference(array, words * in_word, **packing))
    assert mutable.address(result) == mutable.address(x)


@pytest.mark.parametrize(("shape", "dtype"), [((20_008, 901), "u1"), ((5024, 1031), "i4")])
def test_a_rectangle_in_place_beyond_the_scratch(mutable, shape, dtype):
    array = noise(shape, dtype)
    expected = ct.transpose_packed(array, 8 * array[0].nbytes, bit_order="msb")
    result = ct.transpose_packed_inplace(mutable.put(array), bit_order="msb")
    assert_same(mutable.get(result), expected)


def test_rectangles_in_place_may_have_gaps_between_matrices_but_not_rows(mutable):
    array = noise((4, 16, 5), "u1")
    x = mutable.put(array)
    with pytest.raises(ValueError, match="has gaps"):
        ct.transpose_packed_inplace(x[..., :3], bit_order="lsb")
    result = ct.transpose_packed_inplace(x[::2], bit_order="lsb")
    assert_same(mutable.get(result), reference(array[::2], 40, "lsb", 1))
    assert_same(mutable.get(x[1::2]), array[1::2])
