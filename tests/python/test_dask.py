"""`cornerturn.dask`, on a real cluster of worker processes on loopback."""

import doctest
import functools
import os
import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cornerturn as ct
from backends import assert_same, noise
from conversions import converted
from numeric import assert_same_numbers, numbers
from test_conversions import REFUSED, calls, expected_of
from test_dense import flips, permutations
from test_package import python

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
cornerturn_dask = pytest.importorskip("cornerturn.dask")
transpose, transpose_file = cornerturn_dask.transpose, cornerturn_dask.transpose_file


@pytest.fixture
def matrix(tmp_path):
    """An array, its file, and the output's path. It has dozens of parts in a megabyte."""
    np.save(src := tmp_path / "in.npy", array := noise((1501, 1009), "f4"))
    return array, src, tmp_path / "out.npy"


@pytest.fixture
def before_each_part(client):
    """Has the workers call a function before each part, with its job and its number."""

    def install(hook):
        from cornerturn.dask._files import _Job

        run = _Job.run
        _Job.run = lambda job, part: (hook(job, part), run(job, part))[1]
        _Job.original = run

    def remove():
        from cornerturn.dask._files import _Job

        _Job.run = vars(_Job).get("original", _Job.run)

    yield lambda hook: client.run(install, hook)
    client.run(remove)


@settings(max_examples=30)
@given(case=permutations(), data=st.data())
def test_any_axes_and_chunks(case, data):
    shape, axes = case
    array = noise(shape, "i2")
    flip = data.draw(st.just(()) | flips(len(shape)))
    turned = np.flip(np.transpose(array, axes), flip)

    def draw_chunks(shape):
        return tuple(data.draw(st.integers(max(1, side // 2), side + 1)) for side in shape)

    x, chunks = da.from_array(array, draw_chunks(shape)), draw_chunks(turned.shape)
    result = transpose(x, axes, flip=flip, chunks=chunks)
    assert result.chunks == da.transpose(x, axes).rechunk(chunks).chunks
    assert_same(result.compute(scheduler="sync"), turned)


@pytest.mark.parametrize("method", ["tasks", "p2p"])
@pytest.mark.parametrize("chunks", ["auto", (64, -1), {-1: 250}, 200, "100KiB"], ids=str)
def test_blocks_are_transposed_and_contiguous(client, chunks, method):
    array = noise((600, 500), "f8")
    x = da.from_array(array, (100, -1))
    with distributed.client.dask.config.set({"array.rechunk.method": method}):
        result, plain = transpose(x, chunks=chunks), x.T.rechunk(chunks)
        flags = result.map_blocks(lambda b: np.array([[b.flags.c_contiguous]]), chunks=(1, 1))
        values, flags = client.gather(client.compute([result, flags]))
    assert (result.chunks, result.dtype) == (plain.chunks, plain.dtype)
    assert_same(values, array.T)
    assert flags.all()


def test_a_flip_alone_exchanges_nothing():
    array = noise((10, 7), "i2")
    result = transpose(da.from_array(array, (4, 5)), (0, 1), flip=1, chunks={0: 4})
    assert result.chunks == ((4, 4, 2), (2, 5))
    assert not any("rechunk" in name for name in result.dask.layers)
    assert_same(result.compute(scheduler="sync"), array[:, ::-1])


def test_nothing_runs_until_it_is_computed():
    def fail(block):
        raise ZeroDivisionError

    result = transpose(da.ones((4, 6), chunks=2).map_blocks(fail, meta=np.ones((0, 0))))
    with pytest.raises(ZeroDivisionError):
        result.compute(scheduler="sync")


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: transpose(x[x[:, 0] > 0]), ValueError, "unknown chunk sizes"),
        (lambda x: transpose(x, (0, 0)), ValueError, "axis 0 is repeated"),
        (lambda x: transpose(x, flip=True), TypeError, "flip must be an integer"),
        (lambda x: transpose(x, flip=2), ValueError, "flip does not fit.*there is no axis 2"),
        (lambda x: transpose(x, chunks=(1, 2, 3)), ValueError, "the result has 2 axes"),
        (lambda x: transpose(x, chunks={2: 1}), ValueError, "the result has 2 axes"),
        (lambda x: transpose(x.astype(object)), TypeError, "references to objects"),
        (ct.transpose, TypeError, "use cornerturn.dask.transpose"),
        (lambda x: transpose(np.eye(2)), TypeError, "must be a Dask array, not ndarray"),
    ],
)
def test_bad_arrays(call, error, cause):
    with pytest.raises(error, match=cause):
        call(da.ones((4, 6), chunks=2))


@pytest.mark.parametrize(
    ("options", "k"),
    [({"rotate": 90}, -1), ({"flip": 0}, 1), ({"axes": (0, 1), "flip": (0, -1)}, 2)],
)
def test_a_file_is_rotated_in_parts_as_it_is_whole(client, matrix, options, k):
    array, src, dst = matrix
    bits, raw = noise((1501, 3003), "?"), src.with_name("bits.raw")
    np.packbits(bits, 1).tofile(raw)
    packing = {"shape": bits.shape, "dtype": "b1", "bit_order": "msb"}
    for call in ct.transpose_file, functools.partial(transpose_file, client=client):
        call(src, dst, memory="1M", **options)
        assert_same(np.load(dst), np.rot90(array, k))
        call(raw, dst, memory="256K", **packing, **options)
        assert_same(np.load(dst), np.packbits(np.rot90(bits, k), 1))


@pytest.mark.parametrize("memory", [None, "1M"])
def test_an_npy_file(client, matrix, memory):
    array, src, dst = matrix
    transpose_file(src, dst, client=client, memory=memory)
    assert_same(np.load(dst), array.T)
    assert sorted(os.listdir(src.parent)) == ["in.npy", "out.npy"]


def test_workers_on_other_machines(client, matrix, monkeypatch):
    array, src, dst = matrix
    monkeypatch.setattr(cornerturn_dask._files, "machine", lambda: "elsewhere")
    transpose_file(src, dst, client=client, memory="4M")
    assert_same(np.load(dst), array.T)


def test_a_relative_path_onto_itself(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", array := np.asfortranarray(noise((60, 70, 80), "c8")))
    transpose_file("x.npy", "x.npy", client=client, axes=(1, 0, 2), memory=1 << 20)
    assert_same(np.load("x.npy"), array.transpose(1, 0, 2))


def test_the_current_client_runs_the_parts_in_order(client, matrix, before_each_part):
    _, src, dst = matrix
    log = src.with_name("log")

    def hook(job, part):
        with log.open("a") as file:
            file.write(f"{part}\n")

    before_each_part(hook)
    with client.as_current():
        transpose_file(src, dst, memory="512K")
    parts = np.loadtxt(log)
    assert len(parts) > 10
    assert np.median(abs(parts - np.sort(parts))) <= 2


def test_raw_and_packed_and_empty_files(client, tmp_path):
    words, src, dst = noise((3001, 200), "u4"), tmp_path / "in", tmp_path / "out"
    src.write_bytes(b"ab" + words.tobytes())
    options = {"client": client, "memory": "512K", "offset": 2}
    transpose_file(src, dst, shape=(-1, 200), dtype=words.dtype, **options)
    assert dst.read_bytes() == words.T.tobytes()
    transpose_file(
        src, dst, shape="3001x3190", dtype="b2", bit_order="msb", word_bits=32, **options
    )
    assert dst.read_bytes() == ct.transpose_packed(words, 3190, bit_order="msb", bits=2).tobytes()
    padded = {"shape": (-1, 190), "dtype": "u4", "pitch": 800, "ignore_trailing": True}
    src.write_bytes(src.read_bytes() + b"cut")
    with pytest.warns(UserWarning, match="left out 3 bytes"):
        transpose_file(src, tmp_path / "out.npy", **padded, **options)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), words[:, :190].T, strict=True)
    np.save(path := tmp_path / "empty.npy", np.zeros((0, 5)))
    transpose_file(path, path, client=client)
    assert np.load(path).shape == (5, 0)


@pytest.mark.parametrize(
    ("fault", "error", "cause"),
    [
        (lambda job: os.rename(job.src, job.src + "~"), FileNotFoundError, "every worker must see"),
        (lambda job: os.remove(job.staged), FileNotFoundError, "every worker must see"),
        (lambda job: os.utime(job.src, (0, 0)), OSError, "in.npy has changed"),
        # The output is made too long, since the other worker's writes could lengthen a short one.
        (lambda job: os.truncate(job.staged, 10**7), OSError, r"part \d+ failed on .*has 10000000"),
    ],
    ids=["input not seen", "output not seen", "input changed", "part failed"],
)
def test_a_failed_part_leaves_the_earlier_output(
    client, matrix, before_each_part, fault, error, cause
):
    _, src, dst = matrix
    dst.write_text("earlier")

    def hook(job, part):
        if part == 7 and os.path.exists(job.src) and os.path.exists(job.staged):
            fault(job)

    before_each_part(hook)
    with pytest.raises(error, match=cause):
        transpose_file(src, dst, client=client, memory="512K")
    assert dst.read_text() == "earlier"
    assert [name for name in os.listdir(src.parent) if not name.startswith("in.npy")] == ["out.npy"]


def test_files_that_have_no_parts(client, tmp_path):
    (table := tmp_path / "table.csv").write_text("a,b\n")
    with pytest.raises(ValueError, match="only npy and raw"):
        transpose_file(table, table, client=client)
    with pytest.raises(FileNotFoundError, match=r"absent\.npy"):
        transpose_file(tmp_path / "absent.npy", table, client=client)


def test_a_killed_worker_costs_only_time(client, matrix, before_each_part):
    array, src, dst = matrix
    killed = src.with_name("killed")

    def hook(job, part):
        if part == 7 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    before_each_part(hook)
    transpose_file(src, dst, client=client, memory="512K")
    assert killed.exists()
    assert_same(np.load(dst), array.T)
    client.wait_for_workers(2)


def test_the_examples_in_the_docstrings_need_no_cluster():
    modules = cornerturn_dask._arrays, cornerturn_dask._files
    assert [doctest.testmod(module) for module in modules] == [(0, 2), (0, 2)]


def test_only_the_public_names_show():
    assert [name for name in dir(cornerturn_dask) if name[0] != "_"] == cornerturn_dask.__all__


@pytest.mark.parametrize("package", ["dask", "distributed"])
def test_the_error_names_the_missing_package_and_the_extra(package):
    done = python("-c", f"import sys; sys.modules['{package}'] = None; import cornerturn.dask")
    assert f"needs the package {package}: pip install 'cornerturn[dask]'" in done.stderr


@settings(max_examples=30)
@given(calls(), st.integers(2, 9), st.booleans())
def test_arrays_convert_chunk_by_chunk(call, chunk, is_lazy):
    shape, source, axes, options = call
    if 0 not in shape:
        array, scale = numbers(shape, source), options["scale"]
        lazy = {"scale": da.from_array(scale, 2)} if is_lazy and np.ndim(scale) else {}
        result = transpose(da.from_array(array, 17), axes, chunks=chunk * 3, **options | lazy)
        expected = expected_of(array, axes, **options)
        assert result.dtype == expected.dtype
        assert_same_numbers(result.compute(scheduler="synchronous"), expected)


@pytest.mark.parametrize(("source", "options", "error", "cause"), REFUSED)
def test_a_wrong_conversion_is_refused_before_any_task(source, options, error, cause):
    with pytest.raises(error, match=cause):
        transpose(da.ones((4, 6), dtype=source), **options)


def test_a_file_is_converted_in_parts(client, matrix):
    array, src, dst = matrix
    transpose_file(src, dst, to_dtype=np.float16, scale=0.5, add=1, memory="1M", client=client)
    assert_same_numbers(np.load(dst), converted(array.T, "float16", 0.5, 1))
