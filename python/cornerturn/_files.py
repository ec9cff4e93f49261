"""Transposing files."""

import contextlib
import operator
import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from cornerturn._native import is_dtype_name
from cornerturn._native import transpose_file as _transpose_file
from cornerturn._progress import Progress, watching
from cornerturn._types import Axes, BitOrder, Flip, Format, Path, RawShape, Threads, TorchDevice

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def transpose_file(
    src: Path,
    dst: Path,
    *,
    memory: int | str | None = None,
    axes: Axes = None,
    flip: Flip = (),
    rotate: Literal[90, 180, 270] | None = None,
    to_dtype: "DTypeLike | None" = None,
    scale: float | None = None,
    add: float | None = None,
    device: str | TorchDevice = "cpu",
    threads: Threads = None,
    temp_dir: Path | None = None,
    format: Format | None = None,
    to: Literal["npy", "raw"] | None = None,
    shape: RawShape | None = None,
    dtype: "DTypeLike | None" = None,
    offset: int = 0,
    pitch: int | None = None,
    ignore_trailing: bool = False,
    bit_order: BitOrder | None = None,
    word_bits: int | None = None,
    tensor: str | Sequence[str] | None = None,
    delimiter: str | None = None,
    skip_rows: int = 0,
    skip_footer: int = 0,
    comment: str | Sequence[str] | None = None,
    fill: str | None = None,
    no_quotes: bool = False,
    progress: Progress = None,
) -> None:
    """Transposes a file of any size, as `cornerturn transpose` does with the same options.

    The output appears whole or not at all, so it may be the input. Ctrl-C interrupts the call.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     table = pathlib.Path(directory, "table.csv")
    ...     _ = table.write_text("a,b,c\\n1,2,3\\n")
    ...     transpose_file(table, table, memory="64M")
    ...     table.read_text().split()
    ['a,1', 'b,2', 'c,3']

    Args:
        src: A .npy, .npz, raw, Netpbm, PNG, CSV, TSV, PLINK .bed or safetensors file, perhaps
            gzipped, or the JSON index of a sharded safetensors checkpoint.
        dst: The output, which gets the same format, but see `to`. A name in ".gz" is compressed.
        memory: The most memory to use, in bytes or as "512M". By default it is a quarter of what
            is available.
        axes: As for `transpose`. An image has two: its rows and its columns.
        flip: An axis or a tuple of axes of the result to reverse. `axes=(0, 1), flip=1` is a
            mirror. As for every option here, None asks for nothing.
        rotate: The degrees by which an image or a matrix is rotated **clockwise**, in place of the
            transpose. Of more axes, the first two are rotated.
        to_dtype: The type that each number of an npy, npz, raw or safetensors file is converted to,
            as by `dtype` of `transpose`. It is named as `dtype` is here.
        scale: What each number is multiplied by, before it is rounded to that type or to its own.
        add: What is added to that product.
        device: "cpu", "cuda" or "cuda:N", or a `torch.device` that is one of those.
        threads: The most CPU threads to use.
        temp_dir: Where temporary files go. By default it is beside the output.
        format: By default it is told by content, and then by extension.
        to: The output's format, for an npy or raw input. By default it is the one of those two
            that the output's extension names, or else the input's.
        shape: That of a raw file: `(7000, 6000)` or "7000x6000". One side may be -1, None or
            "auto", and then follows from the file's size.
        dtype: That of a raw file: whatever `numpy.dtype` takes, such as "int16" or ">f4", or a
            name of the command line's, such as "bf16". "b1", "b2" and "b4" are packed.
        offset: The bytes before the matrix in a raw file. They are not copied.
        pitch: The bytes from one row of a raw file to the next, if rows are padded.
        ignore_trailing: Whether to leave out the bytes after a raw file's last whole row.
        bit_order: That of a packed raw file, as for `transpose_packed`.
        word_bits: The words that its rows are padded to. By default they are bytes.
        tensor: The names of the tensors to transpose, or glob patterns. safetensors needs them,
            and of an .npz the default is every array.
        delimiter: The separator of a text table. By default it is detected. With "", each
            character is a cell.
        skip_rows: The lines above a text table. They are not copied.
        skip_footer: The lines below it. They are not copied.
        comment: Lines that start with this, or with any of these, are left out.
        fill: The cell that completes short rows, which are otherwise an error.
        no_quotes: Whether quotes in a text table are ordinary characters.
        progress: True for a bar on standard error, and False for none. By default there is one if
            that is a terminal or a notebook. A function is called instead, several times a second
            and at the start and the end, with the bytes done and their total, which is None for a
            pipe. Each stage of the work, such as decompressing, counts from 0. If the function
            raises before the end, the transpose is cancelled.

    Raises:
        OSError: A file cannot be read or written, or the disk is full.
        ValueError: The input is malformed, or the options do not fit it.
        RuntimeError: The GPU that was asked for is missing, or failed.

    Warns:
        UserWarning: The output is written, but there is something to know about it, such as that
            bytes were left out.
    """
    options = {
        "memory": memory,
        "axes": axes,
        "flip": flip,
        "rotate": rotate,
        **conversion_options(to_dtype, scale, add),
        "device": str(device),
        "threads": threads,
        "temp_dir": temp_dir,
        "format": format,
        "to": to,
        **raw_options(shape, dtype),
        "offset": offset,
        "pitch": pitch,
        "ignore_trailing": ignore_trailing,
        "bit_order": bit_order,
        "word_bits": word_bits,
        "tensor": [tensor] if isinstance(tensor, str) else tensor,
        "delimiter": delimiter,
        "skip_rows": skip_rows,
        "skip_footer": skip_footer,
        "comment": [comment] if isinstance(comment, str) else comment,
        "fill": fill,
        "no_quotes": no_quotes,
    }
    with watching(progress) as watcher:
        if watcher and os.path.isfile(src):
            watcher("reading", 0, os.path.getsize(src))
        notes = _transpose_file(src, dst, options, watcher)
    for note in notes:
        warnings.warn(note, stacklevel=2)


def conversion_options(
    to_dtype: "DTypeLike | None", scale: float | None, add: float | None
) -> dict[str, object]:
    """A conversion, with its type as the command line takes it."""
    if to_dtype is not None and not (isinstance(to_dtype, str) and is_dtype_name(to_dtype)):
        # NumPy knows any other spelling, and the native module refuses what is left.
        with contextlib.suppress(TypeError):
            import numpy

            element = numpy.dtype(to_dtype)
            to_dtype = element.name if element.isnative else element.str
        to_dtype = str(to_dtype).removeprefix("torch.")
    return {"to_dtype": to_dtype, "scale": scale, "add": add}


def raw_options(shape: RawShape | None, dtype: "DTypeLike | None") -> dict[str, str | None]:
    """A shape and a type as the command line takes them."""
    sides = _shape_text(shape)
    # With every side given, the file's size tells the two readings apart.
    is_unchecked = not isinstance(shape, str) and "auto" in (sides or "")
    if isinstance(dtype, str) and dtype in ("i8", "u8") and is_unchecked:
        raise ValueError(
            f"dtype {dtype!r} is 8 bits on the command line and 8 bytes to NumPy; "
            "name it in full, as in 'int8' or 'uint64'"
        )
    width, name = _width_and_name(dtype)
    return {"shape": sides, "dtype": width, "dtype_name": name}


def _shape_text(shape: RawShape | None) -> str | None:
    if shape is None or isinstance(shape, str):
        return shape
    try:
        sides = [-1 if side is None or side == "auto" else operator.index(side) for side in shape]
    except TypeError:
        raise TypeError(
            f"shape must be two or more integers, of which one may be 'auto', not {shape!r}"
        ) from None
    return "x".join("auto" if side == -1 else str(side) for side in sides)


def _width_and_name(dtype: "DTypeLike | None") -> tuple[str | None, str | None]:
    """A type's width as the command line takes it, and its name for the header of a .npy file."""
    if dtype is None or (isinstance(dtype, str) and is_dtype_name(dtype)):
        return dtype, dtype
    try:
        import numpy

        element = numpy.dtype(dtype)
    except (ImportError, TypeError, ValueError, SyntaxError):
        if isinstance(dtype, str):
            # The native module refuses it, and lists the names that it takes.
            return dtype, dtype
        raise
    if element.hasobject:
        raise TypeError(f"a raw file cannot hold {element}, which refers to objects")
    # The types of ml_dtypes have only their names to tell them from opaque bytes.
    name = element.name if element.isbuiltin == 2 and is_dtype_name(element.name) else element.str
    if element.names:
        # Fields that overlap have no description, and stay opaque.
        with contextlib.suppress(ValueError):
            name = repr(element.descr)
    return f"bytes{element.itemsize}", name
