"""Transposing a stored array on a cluster, a slab for each task."""

import contextlib
import math
import os
import pickle
import socket
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import cloudpickle
import distributed

from cornerturn._native import VERSION, FragmentFile
from cornerturn._progress import Progress, watching
from cornerturn._stored import make_job
from cornerturn._stored.job import Job, Request
from cornerturn._stored.libraries import store_of
from cornerturn._stored.run import Meter, SlabRunner, run_here, saying_incomplete, temporary_file
from cornerturn._stored.store import HDF5_LOCK, Opener, Store
from cornerturn._types import Axes, DType, Factor, Flip, Path
from cornerturn.dask._cluster import RETRIES, current_client, machine, task_bytes


def transpose_stored(
    src: object,
    dst: object,
    axes: Axes = None,
    *,
    client: distributed.Client | None = None,
    flip: Flip = (),
    dtype: DType = None,
    scale: Factor = None,
    offset: Factor = None,
    memory: int | str | None = None,
    temp_dir: Path | None = None,
    threads: int = 1,
    progress: Progress = None,
) -> None:
    """Runs `cornerturn.transpose_stored` on a cluster, into a store that takes parallel writes.

    Each task reads and writes one slab of whole chunks, so no two share a chunk, and no data passes
    between workers. The tasks of a lost worker run again.

    >>> import numpy, tempfile, zarr
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     pixels = zarr.open_array(directory, mode="w", shape=(3, 2), chunks=(1, 2), dtype="i8")
    ...     transpose_stored(numpy.arange(6, dtype="i8").reshape(2, 3), pixels)
    ...     pixels[:].tolist()
    [[0, 3], [1, 4], [2, 5]]

    Args:
        src: As for `cornerturn.transpose_stored`. Workers open its file at the same path, so an
            HDF5 or netCDF file must have been opened read-only. Any other array is pickled.
        dst: A Zarr array in a directory or an object store, or any array whose pickled copies all
            write to the same place.
        client: The cluster. By default it is the current one. With none, this process does it all.
        memory: The most memory that each worker's tasks use together, in bytes or as "512M". By
            default it is a quarter of the worker's limit.
        temp_dir: Where the temporary file of two passes goes, which every worker must see. By
            default it is beside `dst`.
        threads: The most threads for each task.
        axes, flip, dtype, scale, offset, progress: As for `cornerturn.transpose_stored`.

    Raises:
        TypeError: `dst` does not take writes from several processes, or workers cannot open `src`.
        OSError: A worker does not see an array or the temporary file.
        ValueError: As `cornerturn.transpose_stored` does, which also raises the other two.
    """
    client = client or current_client()
    budget = memory if client is None else task_bytes(client, memory)
    job = make_job(src, dst, axes, flip, (dtype, scale, offset, False), budget, threads)
    job.check_destination()
    if kind := job.dst.serial_writer():
        raise TypeError(
            f"dst is {kind}, which several processes cannot write; use a Zarr array in a directory "
            "or an object store, or call cornerturn.transpose_stored"
        )
    with watching(progress) as watcher:
        if client is None:
            run_here(job, temp_dir, watcher)
        else:
            _run_on(client, job, temp_dir, Meter(job, watcher))


def _run_on(client: distributed.Client, job: Job, temp_dir: Path | None, meter: Meter) -> None:
    src, dst = _RemoteArray.of(job.src), _RemoteArray.of(job.dst)
    with temporary_file(job, temp_dir, is_shared=True) as file:
        remote = _RemoteJob(src, dst, job.request, file and file.path, _identity(job), machine())
        # The arrays are sent once. Unlike scattered data, a task's result outlives its worker.
        name = f"cornerturn-slab-{uuid.uuid4().hex}"
        sent = client.submit(pickle.loads, cloudpickle.dumps(remote), key=f"{name}-job")
        with saying_incomplete():
            meter.report()
            for number, current in enumerate(job.plan.passes):
                slabs = range(current.slab_count)
                keys = [(name, number, slab) for slab in slabs]
                options = {"key": keys, "retries": RETRIES, "remote": sent, "number": number}
                _wait(client, client.map(_run_slab, slabs, **options), meter)
        meter.report(is_last=True)


def _wait(client: distributed.Client, tasks: list[distributed.Future], meter: Meter) -> None:
    try:
        for task in distributed.as_completed(tasks, loop=client.loop):
            meter.add(2 * task.result())
            # Dask would run it again if it lost the worker that holds its result.
            task.release()
            meter.report()
    except BaseException:
        client.cancel(tasks)
        raise


@dataclass(frozen=True)
class _RemoteArray:
    """An array as a worker finds it."""

    name: str
    pickled_opener: bytes
    path: str | None

    @staticmethod
    def of(store: Store) -> "_RemoteArray":
        opener = store.opener()
        try:
            return _RemoteArray(store.name, cloudpickle.dumps(opener), store.path())
        except (TypeError, pickle.PicklingError) as error:
            raise TypeError(
                f"{store.name} cannot be sent to the workers: {error}. A TIFF stack can be given "
                "as the TiffFile or one of its series."
            ) from error

    @contextlib.contextmanager
    def opened(self) -> Iterator[Store]:
        # Zarr would read a missing directory as fill values, and write to a new one.
        _require(self.path, self.name)
        opener: Opener = pickle.loads(self.pickled_opener)
        stack = contextlib.ExitStack()
        try:
            with HDF5_LOCK:
                store = store_of(stack.enter_context(opener()), self.name)
                stack.enter_context(store.as_stored())
            yield store
        finally:
            with HDF5_LOCK:
                stack.close()


def _require(path: Path | None, what: str) -> None:
    if path is not None and not os.path.exists(path):
        raise FileNotFoundError(
            f"{socket.gethostname()} does not see {os.fspath(path)}; every worker must see {what} "
            "at the client's path"
        )


@dataclass(frozen=True)
class _RemoteJob:
    """All that a worker needs to make the client's plan again."""

    src: _RemoteArray
    dst: _RemoteArray
    request: Request
    temporary: Path | None
    identity: str
    machine: str | None


def _identity(job: Job) -> str:
    """Slabs of two plans, or of two versions of an array, would not make one result."""
    return f"{VERSION} {job.src.shape} {job.src.dtype} {job.dst.dtype} {job.plan}"


def _run_slab(slab: int, *, remote: _RemoteJob, number: int) -> int:
    """Runs one slab of the pass that has this number, and returns its size."""
    _require(remote.temporary, "temp_dir")
    with (
        remote.src.opened() as src,
        remote.dst.opened() as dst,
        FragmentFile.open(remote.temporary)
        if remote.temporary
        else contextlib.nullcontext() as file,
    ):
        job = Job(src, dst, remote.request)
        if _identity(job) != remote.identity:
            raise OSError(f"src has changed, or {socket.gethostname()} has another cornerturn")
        current = job.plan.passes[number]
        # A slab that runs again needs its fragments again.
        SlabRunner(job, current, file, Meter(job, None)).run([slab], discards=False)
        if file and number == 0 and (remote.machine is None or remote.machine != machine()):
            file.sync()
        return math.prod(current.slab_shape(slab)) * src.dtype.itemsize
