"""Raw files as instruments leave them, and outputs that change between raw and .npy."""

import gzip
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from test_numpy_files import PADDED, pack, random_array

RECORDING = random_array("<i2", (50, 385))


@pytest.fixture
def run(cornerturn, tmp_path, monkeypatch):
    """Runs `cornerturn transpose` with these words, checks its status and returns its stderr."""
    monkeypatch.chdir(tmp_path)

    def run(words, status=0):
        done = cornerturn("transpose", *shlex.split(words))
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


def padded(data, row_bytes, pitch, filler=None):
    rows = np.frombuffer(data, "u1").reshape(-1, row_bytes)
    noise = np.random.default_rng(2).integers(0, 256, (len(rows), pitch - row_bytes), "u1")
    return np.hstack([rows, noise if filler is None else np.full_like(noise, filler)]).tobytes()


def first_advice(message):
    return re.search(r"--[a-z-]+( (auto|\d)[\dx]*)?( --[a-z-]+)?", message)[0]


@pytest.mark.parametrize("last_padding", ["whole", "half", "none"])
@pytest.mark.parametrize(
    ("rows", "cols", "pitch", "memory"),
    [
        (1, 5, 16, "4K"),
        (40, 5, 10, "4K"),
        (301, 129, 261, "4K"),
        (301, 129, 8192, "64K"),
        (3001, 700, 1536, "64M"),
        (5, 40_000, 80_002, "64M"),
    ],
)
def test_padded_rows(run, rows, cols, pitch, memory, last_padding):
    array = random_array("i2", (rows, cols))
    data = b"head" + padded(array.tobytes(), 2 * cols, pitch)
    gap = pitch - 2 * cols
    lacking = {"whole": 0, "half": gap // 2, "none": gap}[last_padding]
    Path("in").write_bytes(data[: len(data) - lacking])
    for side in rows, "auto":
        options = f"--shape {side}x{cols} --dtype i16 --offset 4 --pitch {pitch} --memory {memory}"
        assert run(f"in out {options}") == ""
        assert Path("out").read_bytes() == array.T.tobytes()


@pytest.mark.parametrize("filler", [0, 0xFF, None])
def test_padded_rows_of_packed_elements(run, filler):
    elements = random_array("u1", (37, 10)) % 4
    Path("in").write_bytes(padded(pack(elements, 2, "lsb", 8), 3, 48, filler))
    command = "in out --dtype b2 --bit-order lsb"
    assert "add --pitch 48" in run(f"{command} --shape 37x10", 1)
    assert run(f"{command} --shape autox10 --pitch 48") == ""
    assert Path("out").read_bytes() == pack(elements.T, 2, "lsb", 8)


@pytest.mark.parametrize(
    ("shape", "row_bytes", "pitch"), [((48, 50, 3), 150, 256), ((4, 9, 30), 30, 64)]
)
def test_a_padded_row_may_be_an_images_or_a_matrixs(run, shape, row_bytes, pitch):
    array = random_array("u1", shape)
    Path("in").write_bytes(padded(array.tobytes(), row_bytes, pitch, 0))
    command = f"in out --dtype u8 --axes 2,0,1 --shape {'x'.join(map(str, shape))}"
    assert first_advice(run(command, 1)) == f"--pitch {pitch}"
    run(f"{command} --pitch {pitch}")
    assert Path("out").read_bytes() == array.transpose(2, 0, 1).tobytes()


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--shape autox10 --pitch 9", 2, "less than the 10 that a row"),
        ("--shape 10xauto --pitch 48", 2, "columns cannot be auto"),
        ("--shape autox2x10 --pitch 48", 2, "a row may have 10 bytes or 20"),
        ("--shape 11x10 --pitch 48", 1, "11 rows of 48 bytes are 528"),
        ("--shape 2x10 --pitch 18446744073709551615", 1, "overflows"),
        ("--shape 7xauto --ignore-trailing", 1, "auto only as the first side"),
        ("--shape autox481 --ignore-trailing", 1, "480 more than a whole number"),
        ("--shape 49x10 --ignore-trailing", 1, "49 rows of 10 bytes are 490"),
        ("--shape 48x10 --to npy", 2, "names the raw format, but --to is npy"),
    ],
)
def test_refusals(run, options, status, cause):
    Path("in").write_bytes(bytes(480))
    assert cause in run(f"in out.raw --dtype u8 {options}", status)
    assert not Path("out.raw").exists()


@pytest.mark.parametrize("shape", ["autox385", "49x385", "50x385"])
def test_the_advice_for_a_recording_that_was_cut_gives_its_whole_samples(run, shape):
    Path("in").write_bytes(RECORDING.tobytes()[: 49 * 770 + 100])
    command = f"in out --dtype i16 --shape {shape}"
    advice = first_advice(run(command, 1))
    assert "--ignore-trailing" in advice
    note = "cornerturn: note: in: left out 100 bytes after the last whole row\n"
    assert run(f"{command} {advice}") == note
    assert Path("out").read_bytes() == RECORDING[:49].T.tobytes()


@pytest.mark.parametrize(
    "options",
    ["50x384 --dtype i16", "49x385 --dtype i16", "50x385 --dtype u8", "384xauto --dtype i16"],
)
def test_a_wrong_shape_or_type_is_not_first_told_to_leave_data_out(run, options):
    RECORDING.tofile("in")
    assert first_advice(run(f"in out --shape {options}", 1)) == "--shape"


def test_a_cut_after_padded_rows(run):
    Path("in").write_bytes(padded(RECORDING.tobytes(), 770, 1024)[: 49 * 1024 + 769])
    note = run("in out --shape autox385 --dtype i16 --pitch 1024 --ignore-trailing")
    assert "left out 769 bytes" in note
    assert Path("out").read_bytes() == RECORDING[:49].T.tobytes()


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[("u8", "u1"), ("i8", "i1"), ("i16", "i2"), ("f16", "f2"), ("uint64", "u8")],
        *[("bool", "?"), ("complex64", "c8"), ("bytes3", "V3"), ("=f8", "f8"), ("|b1", "?")],
        *[(name, name) for name in (">i2", "<i8", "<U2", "|S5", "<M8[ns]")],
    ],
)
def test_raw_to_npy(run, name, dtype):
    (array := random_array(dtype, (7, 9))).tofile("in")
    np.save("expected.npy", array.T.copy())
    for output in "out.npy", "out --to npy":
        assert run(f"in {output} --shape autox9 --dtype '{name}'") == ""
        assert Path(output.split()[0]).read_bytes() == Path("expected.npy").read_bytes()


def test_a_type_that_numpy_lacks_is_opaque(run):
    RECORDING.tofile("in")
    assert "note: in: NumPy has no bf16" in run("in out.npy.gz --shape autox385 --dtype bf16")
    with gzip.open("out.npy.gz") as file:
        result = np.load(file)
    assert (result.dtype, result.shape, result.tobytes()) == (
        "V2",
        (385, 50),
        RECORDING.T.tobytes(),
    )


@pytest.mark.parametrize("word_bits", [8, 32])
def test_packed_elements_become_an_array_of_words(run, word_bits):
    elements = random_array("u1", (70, 11)) % 2
    Path("in").write_bytes(pack(elements, 1, "msb", word_bits))
    run(f"in out.npy --shape 70x11 --dtype b1 --bit-order msb --word-bits {word_bits}")
    words = np.frombuffer(pack(elements.T, 1, "msb", word_bits), f"<u{word_bits // 8}")
    np.testing.assert_array_equal(np.load("out.npy"), words.reshape(11, -1), strict=True)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">i2", PADDED], ids=str)
def test_npy_to_raw(run, dtype, order):
    np.save("in.npy", random_array(dtype, (5, 6, 7)).copy(order))
    expected = np.load("in.npy").view(f"V{np.dtype(dtype).itemsize}").transpose(2, 0, 1).tobytes()
    for output in "out.raw", "OUT.RAW", "out.dat --to raw":
        assert run(f"in.npy {output} --axes 2,0,1") == ""
        assert Path(output.split()[0]).read_bytes() == expected


@pytest.mark.parametrize("output", ["out.dat", "out.BIN", "out.i16"])
def test_an_npy_header_under_a_name_for_samples_gets_a_note(run, output):
    np.save("a.npy", RECORDING)
    (note,) = run(f"a.npy {output}").splitlines()
    assert note.startswith(f"cornerturn: note: {output}: ")
    assert first_advice(note) == "--to"
    assert note.endswith("--to raw")
    np.testing.assert_array_equal(np.load(output), RECORDING.T)
    for unsurprising in f"a.npy {output} --to npy", "a.npy out", f"{output} {output}":
        assert run(unsurprising) == ""
