"""`transpose_file`: its keywords, its exceptions and Ctrl-C. Each format has its own tests."""

import errno
import gzip
import inspect
import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

import cornerturn as ct
from backends import assert_same, noise
from test_package import python


def test_each_option_of_the_command_is_a_keyword():
    usage = python("-m", "cornerturn", "transpose", "--help").stdout
    flags = {flag.replace("-", "_") for flag in re.findall(r"^ +--([a-z-]+)", usage, re.M)}
    assert flags == set(inspect.signature(ct.transpose_file).parameters) - {
        "src",
        "dst",
        "progress",
    }


@pytest.mark.parametrize("memory", [None, "64K", 1 << 16])
def test_an_npy_file(tmp_path, memory):
    np.save(src := tmp_path / "in.npy", array := noise((30, 50, 70), "f4"))
    dst = tmp_path / "out.npy.gz"
    ct.transpose_file(str(src), dst, memory=memory, axes=(-1, 0, 1), threads=2, temp_dir=tmp_path)
    with gzip.open(dst) as file:
        assert_same(np.load(file), array.transpose(2, 0, 1))


@pytest.mark.parametrize(
    "shape", ["autox385", ("auto", 385), (-1, 385), [None, np.int64(385)], (20, 385)]
)
@pytest.mark.parametrize("dtype", ["i16", "int16", "<i2", "i2", np.int16, np.dtype(">u2")])
def test_a_raw_file(tmp_path, shape, dtype):
    array = noise((20, 385), "i2")
    (path := tmp_path / "samples").write_bytes(b"abc" + array.tobytes())
    ct.transpose_file(path, path, format="raw", shape=shape, dtype=dtype, offset=3)
    assert path.read_bytes() == array.T.tobytes()


@pytest.mark.parametrize("dtype", ["f8", ">i2", np.uint16, "U2", "u1,f4", [("温度", "f4", (2,))]])
def test_a_raw_file_keeps_its_type_as_npy(tmp_path, dtype):
    data = noise((5, 7 * np.dtype(dtype).itemsize), "u1")
    data.tofile(src := tmp_path / "in")
    ct.transpose_file(src, dst := tmp_path / "out", shape=(5, 7), dtype=dtype, to="npy")
    result = np.load(dst)
    assert (result.dtype, result.tobytes()) == (np.dtype(dtype), data.view(dtype).T.tobytes())


def test_advice_is_in_keywords_and_a_note_is_a_warning(tmp_path):
    (path := tmp_path / "in").write_bytes(b"abc.def.g")
    options = {"dtype": "uint8", "pitch": 4}
    with pytest.raises(ValueError, match="shape='autox3', ignore_trailing=True gives"):
        ct.transpose_file(path, path, shape=(3, 3), **options)
    with pytest.warns(UserWarning, match="left out 1 byte after") as caught:
        ct.transpose_file(path, path, shape="autox3", ignore_trailing=True, **options)
    assert [warning.filename for warning in caught] == [__file__]
    assert path.read_bytes() == b"adbecf"


def test_progress(tmp_path, capsys):
    np.save(src := tmp_path / "in.npy", np.eye(300))
    size, calls = src.stat().st_size, []
    ct.transpose_file(src, src, progress=lambda *state: calls.append(state))
    assert (calls[0], calls[-1]) == ((0, size), (size, size))
    for quiet in None, False:
        ct.transpose_file(src, src, progress=quiet)
    assert capsys.readouterr().err == ""
    ct.transpose_file(src, src, progress=True)
    assert capsys.readouterr().err.endswith("=] 100%\n")


def test_a_progress_function_that_raises_cancels(tmp_path):
    os.mkfifo(src := tmp_path / "in.csv")
    # The pipe stays open, so the call cannot end by itself.
    with src.open("r+b", buffering=0), pytest.raises(ZeroDivisionError):
        ct.transpose_file(src, tmp_path / "out.csv", progress=lambda done, _: 1 / done)
    assert os.listdir(tmp_path) == ["in.csv"]


def test_a_packed_file(tmp_path):
    (words := noise((100, 3), "u4")).tofile(path := tmp_path / "bits")
    ct.transpose_file(path, path, shape=(100, 90), dtype="b1", bit_order="msb", word_bits=32)
    assert path.read_bytes() == ct.transpose_packed(words, 90, bit_order="msb").tobytes()


def test_a_table(tmp_path):
    (path := tmp_path / "table.txt").write_text('title\n"a:b\nc\n')
    ct.transpose_file(path, path, delimiter=":", skip_rows=1, fill="NA", no_quotes=True)
    assert path.read_text() == '"a:c\nb:NA\n'

    path.write_text("# genotypes\n012\n!\n210\nThe end\n")
    ct.transpose_file(path, path, delimiter="", comment=["#", "!"], skip_footer=1)
    assert path.read_text() == "02\n11\n20\n"


@pytest.mark.parametrize("tensor", ["a*", ["ab"]])
def test_named_tensors(tmp_path, tensor):
    safetensors = pytest.importorskip("safetensors.numpy")
    array = noise((3, 4), "f4")
    safetensors.save_file({"ab": array, "b": array}, path := tmp_path / "model.safetensors")
    ct.transpose_file(path, path, tensor=tensor)
    turned = safetensors.load_file(path)
    assert_same(turned["ab"], array.T)
    assert_same(turned["b"], array)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_file(tmp_path, save):
    array = noise((3, 4), "f4")
    save(path := tmp_path / "arrays.npz", a=array, b=array)
    ct.transpose_file(path, path)
    ct.transpose_file(path, path, tensor="b")
    with np.load(path) as turned:
        assert_same(turned["a"], array.T)
        assert_same(turned["b"], array)


def test_a_checkpoint_warns_of_the_chosen_tensors(tmp_path):
    safetensors = pytest.importorskip("safetensors.numpy")
    array, shards = noise((3, 4), "f4"), {"a": "one.safetensors", "b": "two.safetensors"}
    for name, shard in shards.items():
        safetensors.save_file({name: array}, tmp_path / shard)
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": shards}))
    (out := tmp_path / "out").mkdir()
    with pytest.raises(ValueError, match="name the tensors to transpose with tensor;"):
        ct.transpose_file(index, out / index.name)
    with pytest.warns(UserWarning, match='1 of 2 shards: "b"$'):
        ct.transpose_file(index, out / index.name, tensor="b")
    assert (out / index.name).read_text() == index.read_text()
    assert_same(safetensors.load_file(out / shards["a"])["a"], array)
    assert_same(safetensors.load_file(out / shards["b"])["b"], array.T)


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"src": "absent.npy"}, FileNotFoundError, "cannot read absent.npy"),
        ({"dst": "absent/out.npy"}, FileNotFoundError, "cannot write absent/out.npy"),
        ({"dst": "out.png"}, ValueError, "names the png format"),
        ({"src": "short.npy"}, ValueError, "short.npy is truncated"),
        ({"memory": "lots"}, ValueError, "memory is 'lots': expected a size"),
        ({"memory": 0}, ValueError, "memory must be at least 1"),
        ({"memory": 1.5}, TypeError, "memory must be an integer"),
        ({"axes": (0, 0)}, ValueError, "axis 0 is repeated"),
        ({"flip": 2}, ValueError, "flip does not fit"),
        ({"flip": 0.5}, TypeError, "flip must be an integer or a tuple"),
        ({"rotate": 45}, ValueError, "rotate is 45, and must be 90, 180 or 270"),
        ({"rotate": -90}, ValueError, "rotate is -90, and must be 90, 180 or 270"),
        ({"rotate": 90, "axes": (1, 0)}, ValueError, "rotate and axes both give"),
        ({"format": "tiff"}, ValueError, "format is 'tiff'"),
        ({"shape": (-1, -1)}, ValueError, "shape is 'autoxauto'"),
        ({"shape": (-1, 6), "dtype": "i8"}, ValueError, "8 bits on the command line and 8 bytes"),
        ({"shape": 385}, TypeError, "shape must be two or more integers"),
        ({"shape": ("3", 3)}, TypeError, "shape must be two or more integers"),
        ({"dtype": "<i16"}, ValueError, "dtype is '<i16': expected a type"),
        ({"skip_rows": 2}, ValueError, "and skip_rows is for text tables; leave it out$"),
        ({"offset": 2}, ValueError, "leave it out, or add format='raw'"),
        ({"to": "csv", "dst": "out"}, ValueError, "to is csv, and only npy and raw"),
        ({"memory": 512}, ValueError, "as in memory='512M'"),
        ({"progress": "yes"}, TypeError, "progress must be"),
        ({"dtype": object}, TypeError, "refers to objects"),
        ({"delimiter": "ab"}, TypeError, "delimiter must be one character"),
        ({"device": "cuda:99"}, RuntimeError, "no NVIDIA driver|no GPU number 99"),
    ],
)
def test_refusals(tmp_path, monkeypatch, arguments, error, cause):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", np.eye(3))
    (tmp_path / "short.npy").write_bytes((tmp_path / "in.npy").read_bytes()[:-1])
    with pytest.raises(error, match=cause):
        ct.transpose_file(**{"src": "in.npy", "dst": "out.npy", **arguments})
    assert sorted(os.listdir()) == ["in.npy", "short.npy"]


def test_a_full_disk(tmp_path):
    np.save(src := tmp_path / "in.npy", np.eye(3))
    with pytest.raises(OSError, match="cannot write /dev/full") as raised:
        ct.transpose_file(src, "/dev/full")
    assert raised.value.errno == errno.ENOSPC
    assert str(raised.value).count(str(errno.ENOSPC)) == 1


@pytest.mark.parametrize(
    ("program", "said"),
    [
        (["-c", "import sys, cornerturn; cornerturn.transpose_file(*sys.argv[1:])"], "Keyboard"),
        (["-m", "cornerturn", "transpose"], ""),
    ],
    ids=["function", "command"],
)
def test_ctrl_c_interrupts_and_keeps_the_earlier_output(tmp_path, program, said):
    os.mkfifo(src := tmp_path / "in.csv")
    (dst := tmp_path / "out.csv").write_text("earlier")
    # A shell's background job inherits an ignored SIGINT.
    command = ["env", "--default-signal=INT", sys.executable, *program, src, dst]
    child = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    with child, src.open("w") as pipe:
        # This is more than a pipe holds, so the call is under way when it returns.
        print("1,2\n" * 100_000, file=pipe, flush=True)
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=30) == -signal.SIGINT
        assert said in child.stderr.read()
    assert dst.read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["in.csv", "out.csv"]
