"""Transposing arrays that another library stores, such as h5py's, Zarr's or netCDF4's.

`libraries` describes each array as a `store`. A `job` checks the two against its `turn` and gets
its plan from the native module, and `run` carries that out. They import NumPy, and so are imported
only when they are needed.
"""

from typing import TYPE_CHECKING

from cornerturn._progress import Progress, watching
from cornerturn._types import Axes, DType, Factor, Flip, Numbers, Path, Threads

if TYPE_CHECKING:
    from cornerturn._stored.job import Job


def transpose_stored(
    src: object,
    dst: object,
    axes: Axes = None,
    *,
    flip: Flip = (),
    dtype: DType = None,
    scale: Factor = None,
    offset: Factor = None,
    memory: int | str | None = None,
    temp_dir: Path | None = None,
    threads: Threads = None,
    progress: Progress = None,
) -> None:
    """Transposes one stored array of any size into another, within a memory budget.

    Each chunk of `src` is read once, and each chunk or shard of `dst` is written once, whole. That
    takes one pass if whole chunks of both fit the budget, and otherwise two, through a temporary
    file of the size of `src`. `explain(src, axes, dst=dst, memory=memory)` tells which.

    The values are those that are stored: netCDF4's masks and scale factors are not applied.
    Attributes are not copied.

    >>> import numpy as np
    >>> frames = np.arange(24).reshape(4, 2, 3)  # or h5py.File("frames.h5")["frames"]
    >>> pixels = np.empty((2, 3, 4), frames.dtype)  # or zarr.create_array("pixels.zarr", ...)
    >>> transpose_stored(frames, pixels, (1, 2, 0), memory="256M")
    >>> pixels[0, 0].tolist()
    [0, 6, 12, 18]

    Args:
        src: Anything with a shape, a dtype and slicing, such as an h5py dataset, a Zarr array, a
            netCDF4 or xarray variable or a memmap. Or a `tifffile.TiffFile`, or one of its series.
        dst: A writable one, with the result's shape and dtype, in either byte order. Its chunks and
            codecs are the caller's choice.
        axes: As for `transpose`. With the axes in their own order, the call only rechunks.
        flip, dtype, scale, offset: As for `transpose`. A conversion takes fill values for numbers.
        memory: The most memory to use, in bytes or as "512M". By default it is a quarter of what
            is available.
        temp_dir: Where the temporary file goes. By default it is beside `dst`.
        threads: The most threads that read and write. By default there are two for each core. With
            1, the libraries are called only from the caller's thread.
        progress: As for `transpose_file`. A function is given the bytes done and the size of `src`.

    Raises:
        TypeError: `src` or `dst` is no stored array or holds objects, `dst` has another dtype,
            or `src` does not convert to `dtype`.
        ValueError: `dst` has another shape, is read-only or is `src`, `memory` is too small for
            a chunk, or another argument does not fit, as for `transpose`.
        OSError: There is no room for the temporary file.

        Those come before the first write. Any later exception, Ctrl-C included, says that `dst` is
        incomplete. None leaves a temporary file.

    Warns:
        UserWarning: xarray decodes `src` into the dtype that it is stored in, so that the values of
            `dst` differ from the stored ones although their types agree.
    """
    from cornerturn._stored.run import run_here

    job = make_job(src, dst, axes, flip, (dtype, scale, offset, False), memory, threads)
    job.check_destination()
    with watching(progress) as watcher:
        run_here(job, temp_dir, watcher)


def make_job(
    src: object,
    dst: object,
    axes: Axes,
    flip: Flip,
    numbers: Numbers,
    memory: int | str | None,
    threads: Threads,
) -> "Job":
    """Checks and plans a transpose. Nothing is read or written."""
    from cornerturn._stored.job import Job
    from cornerturn._stored.libraries import store_of
    from cornerturn._stored.turn import Turn

    source, result = store_of(src, "src"), store_of(dst, "dst")
    return Job.checked(source, result, Turn.checked(source, axes, flip, numbers), memory, threads)
