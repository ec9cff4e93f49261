"""Files that the safetensors package writes, transposed by the binary and read back by it."""

import itertools
import json
import math
import os
import struct
import subprocess

import numpy as np
import pytest

safetensors = pytest.importorskip("safetensors")
files = pytest.importorskip("safetensors.numpy")


def random_array(dtype, shape):
    data = np.random.default_rng(shape).bytes(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(data, dtype).reshape(shape)


def file_of(header, data=b""):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype="U8", shape=(2, 3), offsets=(0, 6), **more):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets, **more}


@pytest.fixture
def transposed(transposer):
    return transposer("safetensors")


def assert_transposes(transposed, tensors, chosen, *options, axes=None):
    """The whole file must be the one that safetensors writes for the transposed tensors."""
    metadata = {"note": 'a "shape":[2,3], é'}
    expected = tensors | {name: tensors[name].transpose(axes).copy() for name in chosen}
    if axes:
        options = (*options, "--axes", ",".join(map(str, axes)))
    assert transposed(files.save(tensors, metadata), *options) == files.save(expected, metadata)


def test_every_type_and_rank(transposed):
    dtypes = ["?", "u1", "i1", "u2", "i2", "f2", "u4", "i4", "f4", "u8", "i8", "f8", "c8"]
    shapes = [(), (5,), (0, 5), (67, 130), (10, 3, 1, 7)]
    tensors = {f"{t}{s}": random_array(t, s) for t in dtypes for s in shapes}
    assert_transposes(transposed, tensors, tensors, "--tensor", "*")


NAMES = ["a.0.weight", "a.1.weight", "a.10.weight", "a.0.bias", "b/weight", 'c[0] "é"']


@pytest.mark.parametrize(
    ("globs", "chosen"),
    [
        (["a.0.weight"], [0]),
        (["a.?.weight"], [0, 1]),
        (["*weight"], [0, 1, 2, 4]),
        (["a.[!0]*", "*.1.*", "*.bias"], [1, 2, 3]),
        ([NAMES[5]], [5]),
    ],
)
def test_globs(transposed, globs, chosen):
    tensors = {name: random_array("f4", (3, 9 + index)) for index, name in enumerate(NAMES)}
    options = [f"--tensor={glob}" for glob in globs]
    assert_transposes(transposed, tensors, [NAMES[index] for index in chosen], *options)


@pytest.mark.parametrize("axes", [(0, 2, 1), (2, 0, 1), (0, -1, -2)])
def test_axes_apply_to_the_chosen(transposed, axes):
    tensors = {"w": random_array("f2", (4, 30, 500)), "other": random_array("f2", (2, 3))}
    assert_transposes(transposed, tensors, ["w"], "--tensor", "w", axes=axes)


def test_a_small_budget(transposed):
    tensors = {name: random_array("f4", (1003, 1201 + ord(name))) for name in "abcd"}
    assert_transposes(transposed, tensors, "ac", "--tensor", "[ac]", "--memory", "1M")


def test_thousands_of_small_tensors(transposed):
    data = random_array("f2", (5000, 3, 11))
    tensors = {f"t{index}": tensor for index, tensor in enumerate(data)}
    assert_transposes(transposed, tensors, list(tensors)[1::2], "--tensor", "*[13579]")


def test_the_header_changes_only_in_the_shapes(transposed):
    header = """{ "z": {"shape": [ %s,\n%s ], "data_offsets": [2, 22], "dtype": "BF16"},
        "__metadata__": {"b": "1", "a": "\\u00e9"},
        "\\u0061": {"dtype": "NEWER", "shape": [9, 9], "data_offsets": [0, 2]}}   """
    data = bytes(range(22))
    result = transposed(file_of(header % (1, 10), data), "--tensor", "z")
    assert result == file_of(header % (10, 1), data)


@pytest.mark.parametrize("shape", [(2, 2), (6, 5), (3, 4), (3, 4, 6), (5, 2, 3), (2, 1, 3), (0, 3)])
def test_four_bit_rows_are_not_padded(cornerturn, tmp_path, shape):
    assert_four_bits(cornerturn, tmp_path, shape, itertools.permutations(range(len(shape))))


@pytest.mark.parametrize("shape", [(3001, 2002), (3002, 2002)])
def test_four_bits_within_a_small_budget(cornerturn, tmp_path, shape):
    assert_four_bits(cornerturn, tmp_path, shape, [(1, 0)], "--memory", "1M")


def assert_four_bits(cornerturn, directory, shape, orders, *options):
    """NumPy has no such type. As in PyTorch, the first of two is the low half of a byte."""

    def pack(values):
        return (values.ravel()[::2] | values.ravel()[1::2] << 4).tobytes()

    values = random_array("u1", shape) & 15
    source, target = directory / "in.safetensors", directory / "out.safetensors"
    source.write_bytes(file_of({"w": entry("F4", shape, (0, values.size // 2))}, pack(values)))
    for axes in orders:
        order = ",".join(map(str, axes))
        done = cornerturn("transpose", source, target, "--tensor=w", "--axes", order, *options)
        [(_, tensor)] = safetensors.deserialize(target.read_bytes())
        expected = values.transpose(axes)
        assert done.returncode == 0
        assert ("PyTorch can't load" in done.stderr) == (expected.shape[-1] % 2 == 1)
        assert (tensor["shape"], tensor["data"]) == (list(expected.shape), pack(expected))


# The lengths start as PLINK's .bed, gzip, a pickle, Netpbm, bzip2, JSON, TIFF and netCDF do.
@pytest.mark.parametrize(
    "start", [b"l\x1b", b"\x1f\x8b\x08", b"\x80\2", b"P5\n", b"BZh", b'{"', b"II*", b"CDF"]
)
def test_a_length_that_looks_like_magic_bytes(transposer, start):
    def file(shape, data):
        header = {"w": entry(shape=shape), "__metadata__": {"numpy": "weight_map"}}
        return file_of(json.dumps(header).ljust(int.from_bytes(start, "little")), data)

    source, expected = file((2, 3), b"abcde."), file((3, 2), b"adbec.")
    assert transposer("bin")(source, "--tensor=w") == expected
    command = [os.environ["CORNERTURN"], "transpose", "-", "-", "--tensor=w"]
    assert subprocess.run(command, input=source, capture_output=True).stdout == expected


def test_headers_that_the_reference_reader_accepts(transposer):
    header = """ \n{"__metadata__": null,
        "w": {"dtype": "U\\u0038", "shape": [%s], "data_offsets": [0, 6]},
        "x": {"dtype": "U8", "shape": [1], "data_offsets": [6, 7], "more": [{"a": null}]}}"""
    source = file_of(header % "2,3", b"abcdefg")
    assert len(safetensors.deserialize(source)) == 2
    assert transposer("bin")(source, "--tensor=w") == file_of(header % "3,2", b"adbecfg")


def test_info_needs_no_tensor(cornerturn, tmp_path):
    (tmp_path / "model").write_bytes(files.save({"w": random_array("f2", (20, 30))}))
    assert "safetensors" in cornerturn("info", tmp_path / "model").stdout
    report = cornerturn("info", tmp_path / "model", "--tensor", "w").stdout
    assert all(fact in report for fact in ("20x30", "30x20", "F16"))


GOOD = file_of({"w": entry()}, bytes(6))
TWICE = f'{{"w": {json.dumps(entry())}, "w": {json.dumps(entry(offsets=(6, 12)))}}}'
DEEP = "[" * 100_000 + "]" * 100_000
MALFORMED = [
    (b"\1\0", "truncated"),
    (struct.pack("<Q", 2**63) + b"{}", "the limit is 100000000"),
    (struct.pack("<Q", 99_000_000) + b"{}", "its header promises 99000008"),
    (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    (b"\0\1\2\3 something else", "does not start as a safetensors file"),
    (GOOD[:-1], "truncated"),
    (GOOD + b"ab", "2 bytes follow"),
    (struct.pack("<Q", 3) + b"{\xff}", "not UTF-8"),
    (file_of('{"w": '), "EOF while parsing"),
    (file_of(TWICE, bytes(12)), '"w" appears twice'),
    (file_of({"w": entry(offsets=(1, 7))}, bytes(7)), "starts at 1, but the data before it ends"),
    (file_of({"w": entry(), "x": entry()}, bytes(6)), "starts at 0, but the data before it ends"),
    (file_of({"w": entry("F32")}, bytes(6)), "has 6 bytes, which do not fit F32 of [2, 3]"),
    (file_of({"w": entry(shape=[2**63 + 1, 6])}, bytes(6)), "which do not fit U8"),
    (file_of({"w": entry("F4", (3, 1), (0, 2))}, bytes(2)), "which do not fit F4"),
    (file_of({"w": entry(shape=[-2, -3])}, bytes(6)), "not a list of at most 64 sizes"),
    (file_of({"w": entry(shape=[1] * 65 + [6])}, bytes(6)), "at most 64 sizes"),
    (file_of({"w": entry(strides=[1, 2])}, bytes(6)), "unknown field `strides`"),
    (file_of(f'{{"__metadata__": {{"a": {DEEP}}}}}'), "expected a string"),
    (file_of({"w": entry("F6_E2M3", (2, 4))}, bytes(6)), "does not say how F6_E2M3"),
    (file_of({"w": entry("NEWER")}, bytes(6)), "unknown type NEWER"),
]


@pytest.mark.parametrize(("contents", "message"), MALFORMED, ids=[text for _, text in MALFORMED])
def test_refusals(cornerturn, tmp_path, contents, message):
    source = tmp_path / "in.safetensors"
    source.write_bytes(contents)
    done = cornerturn("transpose", source, "-", "--tensor", "w")
    assert (done.returncode, done.stdout) == (1, "")
    assert str(source) in done.stderr
    assert message in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], 'with --tensor; it has "w"'),
        (["--tensor=w", "--tensor=x*"], '--tensor "x*" matches no tensor; it has "w"'),
        (["--tensor=["], "is not a glob"),
        (["--tensor=w", "--axes=0,2,1"], 'tensor "w"'),
    ],
)
def test_wrong_usage(cornerturn, tmp_path, options, message):
    (tmp_path / "in.safetensors").write_bytes(GOOD)
    done = cornerturn("transpose", tmp_path / "in.safetensors", "-", *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_header_beyond_the_budget_names_the_option(cornerturn, tmp_path):
    (tmp_path / "in.safetensors").write_bytes(file_of('{"w": 0}' + " " * (8 << 20)))
    done = cornerturn("transpose", tmp_path / "in.safetensors", "-", "--tensor=w", "--memory=1M")
    assert done.returncode == 2
    assert "--memory" in done.stderr
