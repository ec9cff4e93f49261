"""Running a plan. Some threads fill a slab while others drain the one before it.

    readers   fill 0    fill 1     fill 2
    writers             drain 0    drain 1    drain 2

The caller's thread only waits and tells of the progress, so it notices Ctrl-C at once.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from types import EllipsisType
from typing import Any, TypeAlias

import numpy
from numpy.typing import NDArray

from cornerturn._native import FragmentFile, StoredPass
from cornerturn._progress import Watcher
from cornerturn._stored.job import Job
from cornerturn._stored.store import Index
from cornerturn._types import Path

_Place: TypeAlias = Index | int
"""An index into a store, or an offset in the temporary file."""
_Move: TypeAlias = Callable[[NDArray[Any], _Place], None]
_Tasks: TypeAlias = list[Future[None]]

_SECONDS_BETWEEN_REPORTS = 0.05
# A write takes shorter runs more slowly than NumPy gathers them.
_LEAST_RUN_BYTES = 1024
_INCOMPLETE = "dst is incomplete, and src is unchanged"


class Meter:
    """Counts the bytes that any thread moves, and lets the caller's thread report them."""

    def __init__(self, job: Job, watcher: Watcher | None) -> None:
        self._watcher, self._total_bytes = watcher, job.src_bytes
        self._passes = max(len(job.plan.passes), 1)
        self._lock = threading.Lock()
        self._moved_bytes = 0
        self._due = 0.0

    def add(self, moved_bytes: int) -> None:
        with self._lock:
            self._moved_bytes += moved_bytes

    def report(self, is_last: bool = False) -> None:
        if self._watcher and (is_last or time.monotonic() >= self._due):
            # Each pass reads and writes every byte.
            done_bytes = self._moved_bytes // (2 * self._passes)
            self._watcher("transposing", done_bytes, self._total_bytes)
            self._due = time.monotonic() + _SECONDS_BETWEEN_REPORTS


def run_here(job: Job, temp_dir: Path | None, watcher: Watcher | None) -> None:
    """Runs all of a job in this process."""
    meter = Meter(job, watcher)
    with temporary_file(job, temp_dir, is_shared=False) as file:
        with saying_incomplete(), job.src.as_stored(), job.dst.as_stored():
            meter.report()
            for current in job.plan.passes:
                slabs = range(current.slab_count)
                SlabRunner(job, current, file, meter).run(slabs, discards=True)
        meter.report(is_last=True)


def temporary_file(
    job: Job, temp_dir: Path | None, is_shared: bool
) -> contextlib.AbstractContextManager[FragmentFile | None]:
    if not job.plan.temporary_bytes:
        return contextlib.nullcontext()
    return FragmentFile(temp_dir, job.output_dir(), job.plan.temporary_bytes, is_shared)


@contextlib.contextmanager
def saying_incomplete() -> Iterator[None]:
    """An exception keeps its class, and says what has become of the arrays."""
    try:
        yield
    except BaseException as error:
        # Logs often keep only an exception's text, so a note is the second choice.
        is_text = len(error.args) <= 1 and all(isinstance(it, str) for it in error.args)
        if isinstance(error, OSError) and error.strerror:
            error.strerror = f"{error.strerror}; {_INCOMPLETE}"
        elif is_text and not isinstance(error, KeyError):
            error.args = ("; ".join([*error.args, _INCOMPLETE]),)
        if _INCOMPLETE not in str(error):
            error.add_note(_INCOMPLETE)
        raise


class SlabRunner:
    """Fills and drains the slabs of one pass."""

    def __init__(
        self, job: Job, current: StoredPass, file: FragmentFile | None, meter: Meter
    ) -> None:
        self._job, self._pass, self._file, self._meter = job, current, file, meter
        self._stopped = threading.Event()

    def run(self, slabs: Sequence[int], discards: bool) -> None:
        """With `discards`, what is read from the temporary file can never be read again."""
        current, dtype = self._pass, self._job.src.dtype
        held = min(current.slabs_held, len(slabs))
        buffers = [numpy.empty(current.slab_bytes // dtype.itemsize, dtype) for _ in range(held)]
        readers, writers = current.workers
        with self._threads(readers + writers) as pool, self._threads(1) as discarder:
            draining: _Tasks = []
            for number, index in enumerate(slabs):
                shape = current.slab_shape(index)
                slab = buffers[number % held][: math.prod(shape)].reshape(shape)
                if held == 1:
                    self._wait(draining)
                filling = self._start(pool, readers, self._fill, slab, current.filling(index))
                self._wait(filling + draining)
                draining = self._start(pool, writers, self._drain, slab, current.draining(index))
                if discards and self._file and (spent := current.temporary_range(index)):
                    if discarder is None:
                        self._file.discard(*spent)
                    else:
                        # Some file systems first write the range out, so nothing waits for this.
                        discarder.submit(self._file.discard, *spent)
            self._wait(draining)

    @contextlib.contextmanager
    def _threads(self, count: int) -> Iterator[ThreadPoolExecutor | None]:
        """On leaving, each thread finishes the step that it is in, and takes no other."""
        if not self._job.is_threaded:
            yield None
            return
        pool, started = ThreadPoolExecutor(count, "cornerturn-stored"), threading.Event()
        try:
            # The pool loses track of a thread if Ctrl-C comes as it starts, so all start idle.
            for _ in range(count):
                pool.submit(started.wait)
            started.set()
            yield pool
        finally:
            started.set()
            self._stopped.set()
            pool.shutdown(cancel_futures=True)

    def _start(
        self,
        pool: ThreadPoolExecutor | None,
        workers: int,
        move: _Move,
        slab: NDArray[Any],
        steps: Iterator[tuple[Index, _Place]],
    ) -> _Tasks:
        """Has workers share the steps. With no threads, it does them itself."""

        def work() -> None:
            for in_slab, place in steps:
                if self._stopped.is_set():
                    return
                # The ellipsis keeps a slab with no axes from becoming a scalar.
                index: tuple[slice | EllipsisType, ...] = (*in_slab, ...)
                piece = slab[index]
                move(piece, place)
                self._meter.add(piece.nbytes)
                if pool is None:
                    self._meter.report()

        if pool is None:
            work()
            return []
        return [pool.submit(work) for _ in range(workers)]

    def _wait(self, tasks: _Tasks) -> None:
        pending = set(tasks)
        while pending:
            done, pending = wait(pending, _SECONDS_BETWEEN_REPORTS, FIRST_EXCEPTION)
            for task in done:
                task.result()
            self._meter.report()

    def _fill(self, piece: NDArray[Any], place: _Place) -> None:
        if not isinstance(place, int):
            self._job.src.read(place, piece)
            return
        assert self._file is not None
        run = piece if piece.flags.c_contiguous else numpy.empty(piece.shape, piece.dtype)
        self._file.read_at(place, _runs_of(run))
        if run is not piece:
            piece[...] = run

    def _drain(self, piece: NDArray[Any], place: _Place) -> None:
        if not isinstance(place, int):
            self._job.write(piece, place)
            return
        assert self._file is not None
        self._file.write_at(place, _runs_of(piece))


def _runs_of(piece: NDArray[Any]) -> NDArray[numpy.uint8]:
    """Its bytes, with a row for each run. If those would be short, it is one run of a copy."""
    run = piece = piece.squeeze()
    while not run.flags.c_contiguous:
        run = run[0, ...]
    if run.nbytes < _LEAST_RUN_BYTES:
        run = piece = numpy.ascontiguousarray(piece)
    return piece.reshape(*piece.shape[: piece.ndim - run.ndim], -1).view(numpy.uint8)
