"""`cornerturn.dask.transpose_stored`, on a real cluster of worker processes on loopback."""

import doctest
import os
import pickle
import shutil
import signal

import numpy as np
import pytest

from backends import assert_same, noise
from stores import (
    FRAME_CHUNKS,
    FRAMES,
    IS_ZARR_3,
    SERIES,
    SERIES_CHUNKS,
    TO_SERIES,
    assert_each_chunk_once,
    tifffile,
    zarr,
)

cornerturn_dask = pytest.importorskip("cornerturn.dask")
transpose_stored = cornerturn_dask.transpose_stored

STACK = noise(FRAMES, "i2")
TURNED = STACK.transpose(TO_SERIES)
TWO_PASSES = "16K"


def watched(array, hook):
    """Workers cannot import this module, so the class is one that is pickled whole."""

    class Watched:
        shape, dtype, chunks = array.shape, array.dtype, array.chunks

        def __getitem__(self, index):
            hook(index)
            return array[index]

        def __setitem__(self, index, values):
            hook(index)
            array[index] = values

    return Watched()


def logging_to(directory):
    def hook(index):
        (directory / os.urandom(8).hex()).write_bytes(pickle.dumps((os.getpid(), index)))

    directory.mkdir()
    return hook


def logged(directory):
    """The processes, and the indices."""
    return zip(*(pickle.loads(file.read_bytes()) for file in directory.iterdir()), strict=True)


@pytest.fixture
def frames(stores):
    return stores.holding("zarr 2", STACK, FRAME_CHUNKS)


@pytest.fixture
def series(stores):
    return stores.empty("zarr 2", SERIES, "i2", SERIES_CHUNKS)


@pytest.mark.parametrize("kind", ["h5py", "netcdf", "zarr 2", "tiff", "xarray"])
def test_from_each_library(client, stores, kind):
    src = stores.holding(kind, STACK, FRAME_CHUNKS)
    dst = stores.empty("zarr shards" if IS_ZARR_3 else "zarr 2", SERIES, "i2", SERIES_CHUNKS)
    transpose_stored(src, dst, TO_SERIES, flip=2, client=client, memory="20K")
    assert_same(dst[...], TURNED[..., ::-1])
    assert sorted(os.listdir(stores.directory)) == ["array0", "array1"]


def test_workers_find_the_same_series_in_a_tiff(client, tmp_path, series):
    for frame in STACK:
        tifffile.imwrite(tmp_path / "in.tif", frame, append=True)
    with tifffile.TiffFile(tmp_path / "in.tif", is_shaped=False) as tiff:
        transpose_stored(tiff, series, TO_SERIES, client=client)
    assert_same(series[...], TURNED)


def test_a_view_of_a_memmap_and_an_array_in_memory(client, stores, series):
    for array in stores.holding("memmap", STACK, None), STACK + 1:
        transpose_stored(array[::-1].T, series, (1, 0, 2), client=client, memory=TWO_PASSES)
        assert_same(series[...], array[::-1].transpose(TO_SERIES))


@pytest.mark.parametrize("chunks", [(8, 10, 4), SERIES_CHUNKS], ids=["one pass", "two passes"])
def test_no_two_tasks_share_a_chunk(client, stores, tmp_path, frames, chunks):
    series, calls = stores.empty("zarr 2", SERIES, "i2", chunks), []
    reads, writes = tmp_path / "reads", tmp_path / "writes"
    src, dst = watched(frames, logging_to(reads)), watched(series, logging_to(writes))
    with client.as_current():
        options = {"memory": TWO_PASSES, "progress": lambda *state: calls.append(state)}
        transpose_stored(src, dst, TO_SERIES, flip=1, temp_dir=tmp_path, **options)
    assert_same(series[...], TURNED[:, ::-1])
    for log, array in (reads, frames), (writes, series):
        processes, indices = logged(log)
        assert os.getpid() not in processes
        assert_each_chunk_once(indices, array.shape, array.chunks)
    assert calls[-1] == (STACK.nbytes, STACK.nbytes)


def test_a_conversion(client, stores, frames):
    dst = stores.empty("zarr 2", SERIES, "f4", SERIES_CHUNKS)
    scale = np.arange(26, dtype="f4")[:, None]
    numbers = {"dtype": "float32", "scale": scale, "offset": 0.5}
    transpose_stored(frames, dst, TO_SERIES, client=client, memory=TWO_PASSES, **numbers)
    assert_same(dst[...], TURNED * scale + np.float32(0.5))


def test_workers_with_another_limit_on_threads(client, monkeypatch, frames, series):
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")
    transpose_stored(frames, series, TO_SERIES, client=client, memory="20K", threads=2)
    assert_same(series[...], TURNED)


def test_a_relative_path(client, tmp_path, monkeypatch, frames):
    monkeypatch.chdir(tmp_path)
    dst = zarr.open_array("out.zarr", mode="w", shape=SERIES, dtype="i2", chunks=SERIES_CHUNKS)
    transpose_stored(frames, dst, TO_SERIES, client=client, memory=TWO_PASSES, temp_dir=".")
    assert_same(dst[...], TURNED)


@pytest.mark.parametrize("kind", ["h5py", "netcdf", "memmap", "zarr in memory"])
def test_a_store_that_takes_no_parallel_writes(client, stores, frames, kind):
    in_memory = kind == "zarr in memory"
    dst = zarr.zeros(SERIES, dtype="i2") if in_memory else stores.empty(kind, SERIES, "i2", SERIES)
    with pytest.raises(TypeError, match="which several processes cannot write"):
        transpose_stored(frames, dst, TO_SERIES, client=client)


def test_a_source_that_workers_cannot_open(client, stores, series):
    for src, error, cause in (
        (stores.empty("h5py", FRAMES, "i2", FRAMES), ValueError, "opened with mode 'r'"),
        (stores.empty("netcdf", FRAMES, "i2", FRAMES), ValueError, "opened with mode 'r'"),
        (stores.holding("xarray dask", STACK, FRAMES), TypeError, "open it without chunks"),
        (stores.holding("tiff", STACK, FRAMES).aszarr(), TypeError, "cannot be sent"),
    ):
        with pytest.raises(error, match=cause):
            transpose_stored(src, series, TO_SERIES, client=client)
    assert not series[...].any()


def test_a_store_that_workers_do_not_see(client, tmp_path, frames, series):
    def remove(*_):
        shutil.rmtree(tmp_path / "array0", ignore_errors=True)

    with pytest.raises(FileNotFoundError, match=r"every worker must see src.*dst is incomplete"):
        transpose_stored(frames, series, TO_SERIES, client=client, progress=remove)
    assert not series[...].any()


def test_a_task_that_fails_leaves_no_temporary_file(client, tmp_path, frames, series):
    (temp_dir := tmp_path / "temp").mkdir()

    def hook(_):
        raise OSError(f"it sees {len(os.listdir(temp_dir))} file")

    options = {"client": client, "memory": TWO_PASSES, "temp_dir": temp_dir}
    with pytest.raises(OSError, match="it sees 1 file; dst is incomplete"):
        transpose_stored(frames, watched(series, hook), TO_SERIES, **options)
    assert os.listdir(temp_dir) == []


def test_a_worker_that_is_killed_in_each_pass_costs_only_time(client, tmp_path, frames, series):
    def killing(marker):
        def hook(index):
            if index[0].start >= 8 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        return hook

    src, dst = watched(frames, killing(tmp_path / "a")), watched(series, killing(tmp_path / "b"))
    transpose_stored(src, dst, TO_SERIES, client=client, memory=TWO_PASSES, temp_dir=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["a", "array0", "array1", "b"]
    assert_same(series[...], TURNED)
    client.wait_for_workers(2)


def test_the_example_in_the_docstring_needs_no_cluster():
    assert doctest.testmod(cornerturn_dask._stored) == (0, 2)
