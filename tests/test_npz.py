"""Archives that NumPy and zipfile write, transposed by the binary and read back by NumPy."""

import gzip
import io
import os
import struct
import subprocess
import zipfile

import numpy as np
import pytest

SAVERS = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
MATRIX = np.arange(6, dtype="<i2").reshape(2, 3)


def saved(save, *array, **arrays):
    file = io.BytesIO()
    save(file, *array, **arrays)
    return file.getvalue()


def zipped(*members, method=zipfile.ZIP_STORED, comment=b""):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.comment = comment
        for name, contents in members:
            archive.writestr(name, contents)
    return file.getvalue()


def listing(contents):
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        assert archive.testzip() is None
        members = archive.infolist()
        return archive.comment, [(it.filename, it.compress_type, it.date_time) for it in members]


def assert_holds(contents, expected):
    with np.load(io.BytesIO(contents), allow_pickle=True) as archive:
        assert archive.files == list(expected)
        for name, array in expected.items():
            np.testing.assert_array_equal(archive[name], array, strict=True)


def piped(contents, *options):
    command = [os.environ["CORNERTURN"], "transpose", "-", "-", *options]
    return subprocess.run(command, input=contents, capture_output=True)


@pytest.fixture
def transposed(transposer):
    return transposer("npz")


@pytest.fixture
def attempt(cornerturn, tmp_path):
    """Runs the command on a file's bytes. A refusal must name the input and write nothing."""

    def run(contents, *options):
        source, target = tmp_path / "in.npz", tmp_path / "out.npz"
        source.write_bytes(contents)
        done = cornerturn("transpose", source, target, *options)
        assert str(source) in done.stderr
        assert target.exists() == (done.returncode == 0)
        return done

    return run


@SAVERS
def test_every_kind_of_array_in_files_and_pipes(transposed, save):
    random = np.random.default_rng(0)
    arrays = {
        "z": random.integers(9, size=(300, 701), dtype="u2"),
        "fortran": np.asfortranarray(random.random((5, 7, 3))),
        "scalar": np.float32(3),
        "vector": np.arange(5),
        "empty": np.zeros((0, 3)),
        "größe/数": MATRIX.astype(">f4"),
        "text": MATRIX.astype("U3"),
        "wide": np.ones((2, 3), [(f"field{index}", "u1") for index in range(200)]),
        "settings": np.array({"rate": 30000}),
        "labels": np.array(["a", None]),
    }
    source = saved(save, **arrays)
    for result in transposed(source), piped(source).stdout:
        assert listing(result) == listing(source)
        assert_holds(result, {name: array.T for name, array in arrays.items()})


def test_a_file_has_its_sizes_before_its_data(transposed):
    """Readers that go through an archive from its start, such as cnpy, need them there."""
    result = transposed(saved(np.savez, x=MATRIX))
    flags, checksum, size = struct.unpack_from("<6xH6xII", result)
    [member] = zipfile.ZipFile(io.BytesIO(result)).infolist()
    assert (flags, checksum, size) == (0, member.CRC, member.file_size)


@pytest.mark.parametrize(
    ("globs", "chosen"), [(["x_*"], "x_a x_b"), (["y", "x_a.npy"], "x_a y"), (["w[0]"], "w[0]")]
)
def test_globs(transposed, globs, chosen):
    arrays = dict.fromkeys(["x_a", "x_b", "y", "w[0]"], MATRIX) | {"o": MATRIX.astype(object)}
    result = transposed(saved(np.savez_compressed, **arrays), *(f"--tensor={it}" for it in globs))
    assert_holds(result, arrays | dict.fromkeys(chosen.split(), MATRIX.T))


def test_axes_pass_over_vectors(transposed):
    images, labels = np.arange(60).reshape(3, 4, 5), np.arange(3)
    result = transposed(saved(np.savez, images=images, labels=labels), "--axes=0,2,1")
    assert_holds(result, {"images": images.transpose(0, 2, 1), "labels": labels})


@SAVERS
def test_a_small_budget(transposed, save):
    array = np.random.default_rng(1).integers(4, size=(1201, 1003), dtype="u4")
    result = transposed(saved(save, a=array, b=array[1:]), "--memory=256K", "--tensor=a")
    assert_holds(result, {"a": array.T, "b": array[1:]})


def test_members_that_are_not_arrays(transposer):
    members = [("README", b"text"), ("d/", b""), ("fake.npy", b"?"), ("x", saved(np.save, MATRIX))]
    source = zipped(*members, method=zipfile.ZIP_DEFLATED, comment=b"a comment")
    result = transposer("bin")(source)
    assert listing(result) == listing(source)
    assert_holds(result, dict(members[:2]) | {"fake": b"?", "x": MATRIX.T})


def test_a_long_stream_is_not_judged_by_its_start():
    source = zipped(("README", bytes(2 << 20)), ("x.npy", saved(np.save, MATRIX)))
    for stream in source, gzip.compress(source):
        assert listing(piped(stream).stdout) == listing(source)


def test_zip64(transposed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 10)
        source = saved(np.savez_compressed, a=MATRIX, b=MATRIX)
    assert b"PK\6\6" in source
    assert_holds(transposed(source, "--tensor=b"), {"a": MATRIX, "b": MATRIX.T})


def test_a_directory_beyond_the_budget_names_one_that_fits(attempt, transposed):
    array = saved(np.save, MATRIX)
    source = zipped(*((f"{index:060000}.npy", array) for index in range(120)))
    done = attempt(source, "--memory=1M")
    assert done.returncode == 2
    memory = done.stderr.split("--memory ")[1].split()[0]
    assert listing(transposed(source, "--memory", memory)) == listing(source)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_last_member_of_a_name_counts(attempt, tmp_path):
    old, new = saved(np.save, MATRIX * 0), saved(np.save, MATRIX)
    done = attempt(zipped(("x.npy", old), ("y.npy", old), ("x.npy", new)))
    assert 'leaves out the earlier "x.npy"' in done.stderr
    assert_holds((tmp_path / "out.npz").read_bytes(), {"y": MATRIX.T * 0, "x": MATRIX.T})


@pytest.mark.parametrize("arrays", [{}, {"v": np.arange(3)}])
def test_nothing_to_transpose_gets_a_note(attempt, tmp_path, arrays):
    assert "nothing was transposed" in attempt(saved(np.savez, **arrays)).stderr
    assert_holds((tmp_path / "out.npz").read_bytes(), arrays)


@pytest.mark.parametrize(
    "names",
    [
        "indices indptr format shape data",
        "row col format shape data",
        "offsets format shape data",
        "adj_data adj_indices adj_indptr adj_shape",
    ],
)
def test_a_sparse_matrix_is_refused(attempt, transposed, names):
    parts = dict.fromkeys(names.split(), np.arange(3))
    source = saved(np.savez_compressed, dense=MATRIX, **parts)
    for options in [], ["--tensor=*"]:
        assert "scipy.sparse" in attempt(source, *options).stderr
    assert_holds(transposed(source, "--tensor=dense"), {"dense": MATRIX.T} | parts)


@pytest.mark.parametrize("names", ["format shape", "row col shape", "coords fill_value shape"])
def test_a_dense_array_with_a_description_is_not_sparse(transposed, names):
    description = dict.fromkeys(names.split(), np.arange(3))
    source = saved(np.savez, data=MATRIX, **description)
    assert_holds(transposed(source), {"data": MATRIX.T} | description)


def test_info_lists_arrays_that_would_be_refused_too(cornerturn, tmp_path):
    np.savez_compressed(tmp_path / "in.npz", x=MATRIX, objects=np.empty((4, 5), object))
    done = cornerturn("info", tmp_path / "in.npz")
    assert all(fact in done.stdout for fact in ("npz", "2x3", "3x2", "<i2", "objects", "4x5"))
    assert "pickled" in done.stderr
    assert "objects" not in cornerturn("info", tmp_path / "in.npz", "--tensor=x").stdout


def with_field(contents, offset, layout, value):
    """Changes a field of the first entry in the directory."""
    changed = bytearray(contents)
    struct.pack_into(layout, changed, contents.index(b"PK\1\2") + offset, value)
    return bytes(changed)


NPY = saved(np.save, MATRIX)
GOOD = zipped(("x.npy", NPY))
DEFLATED = zipped(("x.npy", NPY), method=zipfile.ZIP_DEFLATED)
TWO = saved(np.savez, x=np.zeros((999, 999), "u1"), y=np.arange(999))
REFUSED = [
    (b"junk\0", [], "does not start as an .npz"),
    (GOOD[:-30], [], "truncated"),
    (GOOD.replace(b"\4\0\5\0", b"\4\0\6\0"), [], "checksum"),
    (with_field(DEFLATED, 16, "<I", 7), [], "checksum"),
    (with_field(DEFLATED, 24, "<I", len(NPY) + 2), [], "size"),
    (with_field(DEFLATED, 24, "<I", 2**31), [], "size does not fit"),
    (with_field(GOOD, 8, "<H", 1), [], "encrypted"),
    (with_field(GOOD, 10, "<H", zipfile.ZIP_BZIP2), [], "compressed with bzip2"),
    (with_field(GOOD, 10, "<H", zipfile.ZIP_LZMA), [], "compressed with LZMA"),
    (zipped(("x.npy", NPY[:-1])), [], "its header promises"),
    (zipped(("x.npy", NPY + NPY)), [], "would be lost"),
    (zipped(("model/data.pkl", b".")), [], "PyTorch"),
    (saved(np.savez, x=MATRIX.astype(object)), [], "name the other arrays with --tensor"),
    (GOOD, ["--axes=0,2,1"], '["x"]'),
    (GOOD, ["--tensor=y"], 'matches no tensor; it has "x"'),
]


@pytest.mark.parametrize(("contents", "options", "message"), REFUSED, ids=range(len(REFUSED)))
def test_refusals(attempt, contents, options, message):
    done = attempt(contents, *options)
    assert done.returncode in (1, 2)
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_failed_stream_does_not_look_whole():
    done = piped(TWO.replace(struct.pack("<2q", 997, 998), bytes(16)))
    assert (done.returncode, b"checksum" in done.stderr) == (1, True)
    assert done.stdout.startswith(b"PK")
    assert not zipfile.is_zipfile(io.BytesIO(done.stdout))
