"""Transposing a file on a shared file system, a part for each task."""

import os
import socket
import uuid
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import dask
import distributed

import cornerturn
from cornerturn import _native
from cornerturn._files import conversion_options, raw_options
from cornerturn._types import Axes, BitOrder, Flip, Path, RawShape
from cornerturn.dask._cluster import RETRIES, current_client, machine, task_bytes

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def transpose_file(
    src: Path,
    dst: Path,
    *,
    client: distributed.Client | None = None,
    memory: int | str | None = None,
    axes: Axes = None,
    flip: Flip = (),
    rotate: Literal[90, 180, 270] | None = None,
    to_dtype: "DTypeLike | None" = None,
    scale: float | None = None,
    add: float | None = None,
    threads: int = 1,
    format: Literal["npy", "raw"] | None = None,
    to: Literal["npy", "raw"] | None = None,
    shape: RawShape | None = None,
    dtype: "DTypeLike | None" = None,
    offset: int = 0,
    pitch: int | None = None,
    ignore_trailing: bool = False,
    bit_order: BitOrder | None = None,
    word_bits: int | None = None,
) -> None:
    """Transposes a .npy or raw file on a file system that this process and all workers share.

    Each task reads and writes one part of the output, so no data passes between workers. The output
    appears when all have finished, and after an error not at all.

    >>> import numpy, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     numpy.save(path := f"{directory}/frames.npy", numpy.zeros((300, 200)))
    ...     transpose_file(path, path)
    ...     numpy.load(path).shape
    (200, 300)

    Args:
        src: The input, which is not compressed.
        dst: The output. It may be the input.
        client: The cluster. By default it is the current one, or else Dask's local scheduler.
        memory: The most memory that each worker's tasks use together, in bytes or as "512M". By
            default it is a quarter of the worker's limit.
        threads: The most CPU threads for each task.
        axes, flip, rotate, to_dtype, scale, add: As for `cornerturn.transpose_file`, which also
            gives the same warnings.
        format, to, shape, dtype, offset, pitch, ignore_trailing, bit_order, word_bits: The same.

    Raises:
        OSError: A file cannot be read or written, here or by a worker.
        ValueError: The input is malformed, or the options do not fit it.
    """
    client = client or current_client()
    options = {
        "memory": task_bytes(client, memory),
        "axes": axes,
        "flip": flip,
        "rotate": rotate,
        **conversion_options(to_dtype, scale, add),
        "threads": threads,
        "format": format,
        "to": to,
        **raw_options(shape, dtype),
        "offset": offset,
        "pitch": pitch,
        "ignore_trailing": ignore_trailing,
        "bit_order": bit_order,
        "word_bits": word_bits,
    }
    src, dst = os.path.realpath(src), os.fspath(dst)
    parts = _native.Parts(src, dst, options)
    with parts.stage_output() as staged:
        job = _Job(src, dst, staged.path, options, _identity(src, parts), machine())
        # In order, the output fills from its start, which a disk takes twice as fast.
        name = f"cornerturn-part-{uuid.uuid4().hex}"
        with dask.annotate(retries=RETRIES, priority=_earlier_first):
            run = dask.delayed(job.run)
            tasks = [run(part, dask_key_name=(name, part)) for part in range(len(parts))]
        dask.compute(*tasks, scheduler=client)
    for note in parts.notes():
        warnings.warn(note, stacklevel=2)


def _earlier_first(key: tuple[str, int]) -> int:
    return -key[1]


@dataclass(frozen=True)
class _Job:
    """All that a worker needs to make the client's plan again."""

    src: str
    dst: str
    staged: Path
    options: dict[str, Any]
    identity: str
    machine: str | None

    def run(self, part: int) -> None:
        try:
            parts = _native.Parts(self.src, self.dst, self.options)
            if _identity(self.src, parts) != self.identity:
                raise OSError(f"{self.src} has changed, or cornerturn's version differs")
            # The client syncs its own machine's cache at the end, and then in order.
            parts.run(part, self.staged, self.machine is None or self.machine != machine())
        except OSError as error:
            message = f"part {part} failed on {socket.gethostname()}: {error.strerror or error}"
            if isinstance(error, FileNotFoundError):
                message += "; every worker must see both files at the client's paths"
            raise (OSError(error.errno, message) if error.errno else OSError(message)) from None


def _identity(src: str, parts: _native.Parts) -> str:
    """Parts of two plans, or from two versions of the input, would not make one output."""
    return f"{cornerturn.__version__} {os.stat(src).st_mtime_ns} {parts}"
