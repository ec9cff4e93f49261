"""--to-dtype, --scale and --add, against NumPy, ml_dtypes and the safetensors package."""

import io
import json

import numpy as np
import pytest

import cornerturn as ct
from conversions import converted
from numeric import COMPLEX, REAL, assert_same_numbers, numbers
from test_safetensors import entry, file_of

files = pytest.importorskip("safetensors.numpy")
IN_NUMPY = [name for name in REAL if not name.startswith(("bfloat", "float8"))]


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


@pytest.mark.parametrize("source", REAL + COMPLEX)
def test_raw_files_of_every_pair_of_types(transposer, source):
    array = numbers((33, 65), source)
    for target in REAL if source in REAL else COMPLEX:
        options = ["--shape=autox65", f"--dtype={source}", f"--to-dtype={target}", "--scale=0.3"]
        result = np.frombuffer(transposer("raw")(array.tobytes(), *options), target)
        assert_same_numbers(result.reshape(65, 33), converted(array.T, target, 0.3))


@pytest.mark.parametrize("memory", ["4K", "100K", "1G"])
@pytest.mark.parametrize(
    ("source", "target", "shape", "axes", "flip"),
    [
        ("u1", "f64", (301, 203), (1, 0), ()),
        (">f8", "u8", (301, 203), (1, 0), (0,)),
        (">i2", "f32", (50, 70, 3), (2, 0, 1), (0, 2)),
        ("f4", "f16", (50, 70, 3), (1, 0, 2), ()),
        ("f2", "i32", (3, 20_000), (0, 1), ()),
        ("i2", "i16", (3, 20_000), (0, 1), (1,)),
    ],
)
def test_npy_within_any_budget(transposer, memory, source, target, shape, axes, flip):
    array = numbers(shape, source)
    name = {"u": "uint", "i": "int", "f": "float"}[target[0]] + target[1:]
    expected = converted(np.flip(array.transpose(axes), flip), name, 1 / 255, -1)
    options = ["--to-dtype", target, "--scale", "1/255", "--add", "-1", "--memory", memory]
    options += [f"--axes={','.join(map(str, axes))}", *(f"--flip={axis}" for axis in flip)]
    for stored in array, np.asfortranarray(array):
        result = np.load(io.BytesIO(transposer("npy")(saved(np.save, stored), *options)))
        assert_same_numbers(result, expected)


def test_widening_eightfold_stays_within_the_budget(tmp_path, peak_mib):
    np.save(src := tmp_path / "in.npy", array := numbers((3000, 4000), "u1"))
    dst = tmp_path / "out.npy"
    assert peak_mib("transpose", src, dst, "--to-dtype=f64", "--memory=8M") < 8 + 32
    assert np.array_equal(np.load(dst), array.T)


def test_from_python_between_raw_and_npy(tmp_path):
    (src := tmp_path / "in.raw").write_bytes((array := numbers((70, 385), ">i2")).tobytes())
    raw = {"shape": (None, 385), "dtype": ">i2"}
    ct.transpose_file(src, dst := tmp_path / "out.npy", to_dtype=np.float32, scale=0.195, **raw)
    assert_same_numbers(np.load(dst), converted(array.T, "float32", 0.195))
    with pytest.warns(UserWarning, match="NumPy has no bfloat16"):
        ct.transpose_file(src, dst, to_dtype="bf16", **raw)
    assert_same_numbers(np.load(dst).view("bfloat16"), converted(array.T, "bfloat16"))
    (halves := numbers((70, 385), "bfloat16")).tofile(other := tmp_path / "halves.raw")
    ct.transpose_file(other, dst, to_dtype="f32", shape=halves.shape, dtype=halves.dtype)
    assert_same_numbers(np.load(dst), converted(halves.T, "float32"))
    with pytest.warns(UserWarning, match="a conversion's result is little-endian"):
        ct.transpose_file(src, dst, add=1, **raw)
    with pytest.raises(ValueError, match=r"to_dtype is 'int64': expected .* uint8, int8"):
        ct.transpose_file(src, dst, to_dtype=np.int64, **raw)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_converts_the_chosen_arrays_of_any_rank(transposer, save):
    arrays = {"x": numbers((9, 8, 3), "u1"), "xv": numbers((7,), "i2"), "xs": np.float64(0.1)}
    others = {"y": np.arange(6).reshape(2, 3)}
    options = ["--tensor=x*", "--axes=2,0,1", "--to-dtype=f32", "--scale=0.5"]
    result = np.load(io.BytesIO(transposer("npz")(saved(save, **arrays, **others), *options)))
    arrays["x"] = arrays["x"].transpose(2, 0, 1)
    assert list(result) == [*arrays, *others]
    assert np.array_equal(result["y"], others["y"])
    for name, array in arrays.items():
        assert_same_numbers(result[name], converted(array, "float32", 0.5))


@pytest.mark.parametrize("target", IN_NUMPY)
def test_safetensors_loads_with_every_tensor_aligned(transposer, target):
    shapes = {"": (), "0": (0, 3), "v": (7,), "m": (33, 65)}
    chosen = {f"w.{t}{n}": numbers(s, t) for t in ("u1", "f2", "f8") for n, s in shapes.items()}
    others = {f"b.{t}": numbers((3,), t) for t in ("u1", "i2", "f4")} | {"ids": np.arange(5)}
    source = files.save(chosen | others, {"note": '"data_offsets":[0,1]'})
    data = transposer("safetensors")(source, "--tensor=w.*", f"--to-dtype={target}", "--add=2")
    expected = others | {name: converted(one.T, target, offset=2) for name, one in chosen.items()}
    result = files.load(data)
    assert result.keys() == expected.keys()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    assert header["__metadata__"] == {"note": '"data_offsets":[0,1]'}
    for name, array in result.items():
        assert_same_numbers(array, expected[name])
        assert (start + header[name]["data_offsets"][0]) % array.itemsize == 0


@pytest.mark.parametrize("target", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_pytorch_loads_the_types_that_numpy_lacks(tmp_path, target):
    torch, loader = pytest.importorskip("torch"), pytest.importorskip("safetensors.torch")
    weight, path = numbers((33, 65), "f4"), tmp_path / "model.safetensors"
    files.save_file({"a": weight, "b": np.ones(3, "f4")}, path)
    ct.transpose_file(path, path, tensor="a", to_dtype=getattr(torch, target), memory="4K")
    loaded = loader.load_file(path)
    assert (loaded["a"].dtype, loaded["b"].tolist()) == (getattr(torch, target), [1, 1, 1])
    bits = loaded["a"].view(torch.uint8).numpy()
    assert_same_numbers(bits.view(target), converted(weight.T, target))


def test_a_header_keeps_all_but_types_shapes_and_offsets(transposer):
    header = """{ "z": {"shape": [ %s,\n%s ], "data_offsets": %s, "dtype": %s},
        "\\u0061": {"dtype": "NEWER", "more": [1, 2], "shape": [9], "data_offsets": %s}}"""
    source = file_of(header % (1, 3, "[2, 5]", '"U8"', "[0, 2]") + "  ", b"ab\1\2\3")
    text = header % (3, 1, "[0,6]", '"I16"', "[6,8]")
    expected = file_of(text + " " * (-len(text) % 8), b"\1\0\2\0\3\0ab")
    assert transposer("safetensors")(source, "--tensor=z", "--to-dtype=i16") == expected


def test_an_index_gets_the_new_total_size(cornerturn, tmp_path):
    tensors = {"a": numbers((20, 30), "f4"), "b": np.ones(5, "f4")}
    for name, tensor in tensors.items():
        files.save_file({name: tensor}, tmp_path / f"{name}.safetensors")
    shards = {name: f"{name}.safetensors" for name in tensors}
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {"total_size": 2420}, "weight_map": shards}))
    assert cornerturn("transpose", index, index, "--tensor=a", "--to-dtype=f16").returncode == 0
    assert json.loads(index.read_text()) == {"metadata": {"total_size": 1220}, "weight_map": shards}
    result = files.load_file(tmp_path / "a.safetensors")["a"]
    assert_same_numbers(result, converted(tensors["a"].T, "float16"))


MATRIX = np.ones((2, 3), "f4")
COMPLEX_TENSOR = file_of({"w": entry("C64", (1, 1), (0, 8))}, bytes(8))
REFUSED = [
    ("npy", saved(np.save, MATRIX.astype("i8")), "--scale=2", "cannot convert '<i8': uint8, int8"),
    ("npy", saved(np.save, MATRIX), "--to-dtype=complex64", "cannot convert float32 to complex64"),
    ("npy", saved(np.save, MATRIX), "--to-dtype=u64", "float8_e5m2 convert to each other"),
    ("npy", saved(np.save, MATRIX), "--to-dtype=>f4", "expected a little-endian type"),
    ("npy", saved(np.save, MATRIX), "--scale=1/0", "expected a finite number"),
    ("npy", saved(np.save, MATRIX.astype("c8")), "--add=1", "--add is only for real numbers"),
    ("npy", saved(np.save, MATRIX), "--dtype=f16", "to convert the numbers, use --to-dtype"),
    ("npz", saved(np.savez, x=MATRIX, y=np.arange(2)), "--add=1", "other arrays with --tensor"),
    ("raw", bytes(12), "--shape=2x3 --dtype=bytes2 --scale=2", "cannot convert bytes2"),
    ("raw", bytes(2), "--shape=2x8 --dtype=b1 --bit-order=msb --add=1", "cannot convert b1"),
    ("safetensors", file_of({"w": entry("BOOL")}, bytes(6)), "--tensor=w --add=1", "convert BOOL"),
    ("safetensors", COMPLEX_TENSOR, "--tensor=w --to-dtype=complex128", "has no complex128"),
    ("csv", b"1,2\n3,4\n", "--scale=2", "--scale is for npy"),
    ("pgm", b"P5 1 1 255\n\0", "--to-dtype=u16", "--to-dtype is for npy"),
]


@pytest.mark.parametrize(
    ("extension", "contents", "options", "message"), REFUSED, ids=[row[3] for row in REFUSED]
)
def test_refusals(cornerturn, tmp_path, extension, contents, options, message):
    (source := tmp_path / f"in.{extension}").write_bytes(contents)
    done = cornerturn("transpose", source, "-", *options.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
