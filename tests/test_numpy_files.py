"""Files that NumPy writes, transposed by the binary and read back by NumPy."""

import ast
import io
import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy

PADDED = np.dtype([("a", "u1"), ("b", ">f8", (2, 3)), ("c", [("d", "i2"), ("e", "U3")])], True)
DTYPES = [
    *["?", "u1", "<f2", ">i4", "<f4", ">f8", "c8", "c16", "g", "S3", "<U8", "V37"],
    *["M8[ns]", "m8[25s]", PADDED],
    np.dtype([(('it\'s "a" title', "back\\slash"), "u2"), ("é", "u1")]),
]


def random_array(dtype, shape):
    data = np.random.default_rng(1).bytes(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(data, dtype).reshape(shape)


def assert_transposes(cornerturn, directory, array, version=None, axes=None, memory=None):
    source, target = directory / "in.npy", directory / "out.npy"
    with source.open("wb") as file:
        npy.write_array(file, array, version)
    options = ["--axes", ",".join(map(str, axes))] if axes else []
    options += ["--memory", memory] if memory else []
    done = cornerturn("transpose", source, target, *options)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

    # As opaque bytes, so that NaNs compare and padding counts.
    opaque = f"V{array.itemsize}"
    saved, result = np.load(source), np.load(target)
    assert (result.dtype, result.shape) == (array.dtype, array.transpose(axes).shape)
    assert result.flags.c_contiguous
    assert result.view(opaque).tobytes() == saved.view(opaque).transpose(axes).tobytes()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_kind_of_element(cornerturn, tmp_path, dtype, order):
    assert_transposes(cornerturn, tmp_path, random_array(dtype, (67, 130)).copy(order))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "shape", [(), (5,), (0, 5), (1, 1, 8), (1, 8192), (2100, 1000), (30, 4, 50), (2, 3, 1, 5, 7)]
)
def test_every_kind_of_shape(cornerturn, tmp_path, shape, order):
    assert_transposes(cornerturn, tmp_path, random_array("f4", shape).copy(order))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axes", [*itertools.permutations(range(4)), (-1, 0, -2, 1)], ids=str)
def test_every_order_of_axes(cornerturn, tmp_path, axes, order):
    array = random_array("u2", (9, 70, 3, 33)).copy(order)
    assert_transposes(cornerturn, tmp_path, array, axes=axes)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("memory", ["4K", "200K"])
@pytest.mark.parametrize(
    ("dtype", "shape", "axes"),
    [
        ("f4", (701, 503), None),
        ("u1", (300_007, 3), None),
        ("i2", (31, 70, 3, 53), (2, 0, 3, 1)),
        ("V250007", (2, 3), None),
    ],
    ids=str,
)
def test_a_budget_far_below_the_file(cornerturn, tmp_path, dtype, shape, axes, memory, order):
    array = random_array(dtype, shape).copy(order)
    assert_transposes(cornerturn, tmp_path, array, axes=axes, memory=memory)


def test_info(cornerturn, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((5, 6, 7), ">f4", order="F"))
    lines = cornerturn("info", tmp_path / "in.npy").stdout.splitlines()
    assert lines[:3] == [
        "format   npy",
        "shape    5x6x7",
        "element  4 bytes, '>f4', in Fortran order",
    ]
    assert lines[4] == "result   7x6x5"
    assert "plain copy" in lines[6]


@pytest.mark.parametrize(("version", "field"), [((1, 0), "é"), ((2, 0), "é"), ((3, 0), "温度")])
def test_every_version(cornerturn, tmp_path, version, field):
    assert_transposes(cornerturn, tmp_path, random_array([(field, "f4")], (4, 9)), version)


def with_header(descr, data):
    text = f"{{'descr': {descr}, # a comment\n'fortran_order': False, 'shape': (2, 3)}}\n".encode()
    return npy.magic(1, 0) + len(text).to_bytes(2, "little") + text + data


@pytest.mark.parametrize(
    "descr",
    [
        *map(repr, [*"?bBhHiIlLqQpPefdgFDGc", "<f", ">d", "u1", "M8", "datetime64[ns]"]),
        *map(repr, ["bool", "int", "float", "half", "double", "intc", "float32", "complex128"]),
        *map(repr, ["i4,f8", "<i2, (2,3)>f4, 3u1,", "S3,M8[25s]"]),
        "[('a', 'float32', [2]), ((None, r'b'), 'h', 3)]",
    ],
)
def test_types_that_numpy_reads_but_does_not_write(transposer, descr):
    dtype = npy.descr_to_dtype(ast.literal_eval(descr))
    array = random_array(f"V{dtype.itemsize}", (2, 3))
    result = np.load(io.BytesIO(transposer("npy")(with_header(descr, array.tobytes()))))
    assert (result.dtype, result.shape) == (dtype, (3, 2))
    assert result.tobytes() == array.T.tobytes()


def test_only_zeros_may_follow_the_array(cornerturn, tmp_path):
    whole, path = with_header("'u1'", bytes(range(6))), tmp_path / "a.npy"
    several = [(whole, "several arrays"), (bytes(9) + whole, "several arrays")]
    for rest, cause in *several, (bytes(200_000) + b"x", "would be lost"):
        path.write_bytes(whole + rest)
        done = cornerturn("transpose", path, path)
        assert (done.returncode, cause in done.stderr) == (1, True)
    path.write_bytes(whole + bytes(400))
    assert "left out 400 zero bytes" in cornerturn("transpose", path, path).stderr
    assert np.load(path).tolist() == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize("dtype", [object, [("a", "f4"), ("b", object)]], ids=str)
def test_a_pickle_is_refused(cornerturn, tmp_path, dtype):
    np.save(tmp_path / "in.npy", np.zeros((2, 3), dtype))
    done = cornerturn("transpose", tmp_path / "in.npy", tmp_path / "out.npy")
    assert done.returncode == 1
    assert "in.npy holds pickled Python objects" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


def test_a_raw_file(cornerturn, tmp_path):
    array = random_array("i2", (1000, 385))
    source, target = tmp_path / "in.bin", tmp_path / "out.bin"
    array.tofile(source)
    done = cornerturn("transpose", source, target, "--shape", "autox385", "--dtype", "int16")
    assert done.returncode == 0
    assert target.read_bytes() == array.T.tobytes()


def test_the_shipped_example(cornerturn, tmp_path):
    cornerturn("transpose", Path(__file__).parents[1] / "examples/2x3.npy", tmp_path / "3x2.npy")
    assert np.load(tmp_path / "3x2.npy").tolist() == [[1, 4], [2, 5], [3, 6]]


def pack(elements, bits, order, word_bits):
    """Rows of small numbers as little-endian words, by arithmetic alone."""
    per_word = word_bits // bits
    padded = np.pad(elements, ((0, 0), (0, -elements.shape[1] % per_word))).astype(np.uint64)
    shifts = np.arange(0, word_bits, bits, dtype=np.uint64)[:: -1 if order == "msb" else 1]
    words = (padded.reshape(len(padded), -1, per_word) << shifts).sum(axis=2)
    return words.astype(f"<u{word_bits // 8}").tobytes()


@pytest.mark.parametrize("word_bits", [8, 16, 32, 64])
@pytest.mark.parametrize("order", ["msb", "lsb"])
@pytest.mark.parametrize("bits", [1, 2, 4])
def test_a_packed_file(cornerturn, tmp_path, bits, order, word_bits):
    elements = np.random.default_rng(1).integers(0, 2**bits, (301, 1027), np.uint8)
    source, target = tmp_path / "in.bin", tmp_path / "out.bin"
    source.write_bytes(pack(elements, bits, order, word_bits))
    options = f"--shape autox1027 --dtype b{bits} --bit-order {order} --word-bits {word_bits}"
    options += " --memory 8K"
    assert cornerturn("transpose", source, target, *options.split()).returncode == 0
    assert target.read_bytes() == pack(elements.T, bits, order, word_bits)
    if (bits, word_bits) == (1, 8):
        bitorder = {"msb": "big", "lsb": "little"}[order]
        assert target.read_bytes() == np.packbits(elements.T, axis=1, bitorder=bitorder).tobytes()
