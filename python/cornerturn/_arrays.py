"""The functions on arrays. Each hands its arguments to the library that the array belongs to.

Those that work in place end in `UNINTERRUPTED[function, arguments]`. That calls the function, and
gives no signal handler the chance to raise as it returns. Any call after it would bring that chance
back, and the caller could lose the only right view of the moved bytes.
"""

from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex, overload

from cornerturn._flips import quarter_turns
from cornerturn._libraries import NUMPY, SEEN, AnyLibrary, adopt, owner_of
from cornerturn._native import UNINTERRUPTED
from cornerturn._stored import make_job
from cornerturn._types import (
    AnyArray,
    Array,
    ArrayLike,
    Axes,
    BitOrder,
    DType,
    Factor,
    Flip,
    Shaped,
    Threads,
    Transposable,
)


@overload
def transpose(
    x: Transposable[Array],
    axes: Axes = None,
    *,
    flip: Flip = (),
    dtype: None = None,
    scale: Factor = None,
    offset: Factor = None,
    conj: bool = False,
    out: Array | None = None,
    threads: Threads = None,
) -> Array: ...


# The type of a NumPy array includes its dtype, and an object such as a list gives such an array.
@overload
def transpose(
    x: Transposable[object] | ArrayLike,
    axes: Axes = None,
    *,
    flip: Flip = (),
    dtype: DType = None,
    scale: Factor = None,
    offset: Factor = None,
    conj: bool = False,
    out: object = None,
    threads: Threads = None,
) -> AnyArray: ...


def transpose(
    x: AnyArray,
    axes: Axes = None,
    *,
    flip: Flip = (),
    dtype: DType = None,
    scale: Factor = None,
    offset: Factor = None,
    conj: bool = False,
    out: Any = None,
    threads: Threads = None,
) -> AnyArray:
    """Returns `np.transpose(x, axes).copy(order="C")`, in the library and on the device of `x`.

    In the same pass it can convert each number to `dtype(number * scale + offset)`, with the same
    bits on every device. Integers are **rounded** to nearest and saturate, where `astype` would
    truncate and wrap.

    For PyTorch, it works under autograd, `torch.compile(fullgraph=True)` and other tracers.

    >>> import numpy as np
    >>> transpose(np.arange(6).reshape(2, 3)).tolist()
    [[0, 3], [1, 4], [2, 5]]
    >>> transpose(np.zeros((8, 3, 32, 32)), (0, 2, 3, 1)).shape
    (8, 32, 32, 3)
    >>> transpose(np.arange(6).reshape(2, 3), (0, 1), flip=1).tolist()  # a mirror
    [[2, 1, 0], [5, 4, 3]]
    >>> transpose(np.array([[0, 255], [3, 10]], np.uint8), dtype="float16", scale=0.5).tolist()
    [[0.0, 1.5], [127.5, 5.0]]

    Args:
        x: An array of any fixed-size dtype, with any strides. Another object that NumPy can view as
            an array, such as a DataFrame, a PIL image or a list, gives a NumPy array.
        axes: Axis `k` of the result is axis `axes[k]` of `x`. Negative ones count from the end. By
            default they are reversed.
        flip: An axis or a tuple of axes **of the result** to reverse in the same pass, as by
            `np.flip(result, flip)`. As there, None is all of them.
        dtype: That of the result, by name or as the library has it; by default that of `x`. uint8,
            int8, uint16, int16, int32, float16, bfloat16, float32, float64, float8_e4m3fn and
            float8_e5m2 convert to each other, and so do complex64 and complex128.
        scale: A number, or an array that broadcasts against the **result** along one axis. One on
            the device of `x` is read there, without a wait. Complex numbers take only one.
        offset: The same, along the same axis. It is added to the product, and only to real numbers.
        conj: Whether to conjugate complex numbers, before they are scaled.
        out: Where to write the result, which is then returned. It has the result's shape and dtype,
            the library and device of `x`, any strides, and memory apart from that of `x`.
        threads: The most CPU threads to use. By default it is all of them, or for PyTorch
            `torch.get_num_threads()`.

    Raises:
        TypeError: `x` holds objects or is no array, its dtype does not convert to `dtype`, or `out`
            has another library or dtype.
        ValueError: `axes` is no permutation, `flip` repeats an axis or names one that is missing,
            `scale` or `offset` does not broadcast along one axis, or `out` has another shape or
            device, is read-only or overlaps `x`.
        RuntimeError: `out` is given where PyTorch would need a gradient, or CUDA failed.
    """
    # For a small ndarray, calling adopt would add a fifth to the time.
    library: AnyLibrary = NUMPY
    if type(x) is not SEEN.ndarray:
        library, x = adopt(x)
    if dtype is None and scale is None and offset is None and not conj:
        return library.transpose(x, axes, flip, out, threads)
    return library.convert(x, axes, flip, (dtype, scale, offset, conj), out, threads)


@overload
def rot90(
    x: Transposable[Array],
    k: SupportsIndex = 1,
    axes: Iterable[SupportsIndex] = (0, 1),
    *,
    out: Array | None = None,
    threads: Threads = None,
) -> Array: ...


@overload
def rot90(
    x: ArrayLike,
    k: SupportsIndex = 1,
    axes: Iterable[SupportsIndex] = (0, 1),
    *,
    out: object = None,
    threads: Threads = None,
) -> AnyArray: ...


def rot90(
    x: AnyArray,
    k: SupportsIndex = 1,
    axes: Iterable[SupportsIndex] = (0, 1),
    *,
    out: Any = None,
    threads: Threads = None,
) -> AnyArray:
    """Returns `np.rot90(x, k, axes).copy(order="C")`, in the library and on the device of `x`.

    It is `transpose` with a `flip`, and works wherever that does.

    >>> import numpy as np
    >>> rot90(np.array([[1, 2, 3], [4, 5, 6]])).tolist()
    [[3, 6], [2, 5], [1, 4]]

    Args:
        x: As for `transpose`, with two or more axes.
        k: The number of quarter turns. An image turns anticlockwise, or clockwise if it is
            negative.
        axes: The plane of the rotation, which goes from the first of these towards the second.
        out: As for `transpose`.
        threads: As for `transpose`.

    Raises:
        ValueError: `axes` are not two different axes of `x`, or as `transpose` does.
        TypeError, RuntimeError: As `transpose` does.
    """
    library, x = (NUMPY, x) if type(x) is SEEN.ndarray else adopt(x)
    order, flip = quarter_turns(k, axes, x.ndim)
    return library.transpose(x, order, flip, out, threads)


def transpose_inplace(
    x: Transposable[Array], axes: Axes = None, *, threads: Threads = None
) -> Array:
    """Transposes within the memory of `x`, and returns the new view of that memory.

    **`x` and every other older view of that memory are stale afterwards**: they keep their shapes,
    and show the elements in the wrong places. Use only the result.

    It takes extra memory of at most 2% of the array or 16 MiB, whichever is larger.

    Ctrl-C is noticed when the move ends. The array is then turned back, so the exception leaves `x`
    as it was.

    >>> import numpy as np
    >>> x = np.arange(6).reshape(2, 3)
    >>> x = transpose_inplace(x)
    >>> x.tolist()
    [[0, 3], [1, 4], [2, 5]]

    Args:
        x: An array without gaps, in any order, whose result is in C order. Or a square with gaps
            between its rows, or a batch with gaps between its matrices, whose result keeps them.
        axes: As for `transpose`.
        threads: As for `transpose`.

    Raises:
        TypeError: `x` holds objects, is no array, or is JAX's and so immutable.
        ValueError: `axes` is no permutation, or `x` is read-only or has other gaps.
        RuntimeError: `x` requires a gradient, or CUDA failed.

    Warns:
        UserWarning: `x` is mapped from a .npy file, whose header would not describe the result.
    """
    library = NUMPY if type(x) is SEEN.ndarray else owner_of(x)
    result: Array = UNINTERRUPTED[library.transpose_inplace, (x, axes, threads)]
    return result


@overload
def to_order(
    x: Transposable[Array],
    order: Literal["C", "F"],
    *,
    copy: bool = True,
    inplace: bool = False,
    threads: Threads = None,
) -> Array: ...


@overload
def to_order(
    x: ArrayLike, order: Literal["C", "F"], *, copy: bool = True, threads: Threads = None
) -> AnyArray: ...


def to_order(
    x: AnyArray,
    order: Literal["C", "F"],
    *,
    copy: bool = True,
    inplace: bool = False,
    threads: Threads = None,
) -> AnyArray:
    """Returns an array with the shape and values of `x`, stored in C or in Fortran order.

    >>> import numpy as np
    >>> x = np.arange(6).reshape(2, 3)
    >>> y = to_order(x, "F")
    >>> y.flags.f_contiguous, np.array_equal(x, y)
    (True, True)

    Args:
        x: As for `transpose`. JAX's arrays have no Fortran order.
        order: "C" if the last axis is to be the densest, or "F" if the first is.
        copy: Whether the result is a copy even if `x` has that order already. If not, it is then
            `x` itself.
        inplace: Whether to use the memory of `x`, which must have no gaps. **`x` and every other
            older view of it are then stale**, as after `transpose_inplace`.
        threads: As for `transpose`.

    Raises:
        TypeError, ValueError, RuntimeError: As `transpose` or `transpose_inplace` does.
    """
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    if inplace:
        return UNINTERRUPTED[owner_of(x).to_order_inplace, (x, order == "F", threads)]
    library, x = (NUMPY, x) if type(x) is SEEN.ndarray else adopt(x)
    if not copy and library.is_in_order(x, order == "F", threads):
        return x
    if order == "C":
        return library.transpose(x, tuple(range(x.ndim)), (), None, threads)
    return library.reversed_view(library.transpose(x, None, (), None, threads))


def transpose_packed(
    x: Transposable[Array],
    cols: int,
    *,
    bit_order: BitOrder,
    bits: int = 1,
    out: Array | None = None,
    threads: Threads = None,
) -> Array:
    """Transposes matrices whose elements of 1, 2 or 4 bits are packed into integers.

    The result has the shape `(..., cols, ceil(rows * bits / word_bits))`. Padding bits are ignored
    in `x`, and are zero in the result.

    >>> import numpy as np
    >>> x = np.packbits([[1, 1, 0], [1, 0, 1]], axis=-1)
    >>> np.unpackbits(transpose_packed(x, 3, bit_order="msb"), axis=-1, count=2).tolist()
    [[1, 1], [1, 0], [0, 1]]

    Args:
        x: An array of the shape `(..., rows, words)`, whose integer dtype is the word.
        cols: The number of elements in a row.
        bit_order: Whether the first element is in the highest ("msb") or the lowest ("lsb") bits
            of each *word*. So MSB-first `uint32` and MSB-first `uint8` are different layouts.
        bits: The width of an element.
        out: As for `transpose`, with the words of each row next to each other.
        threads: As for `transpose`.

    Raises:
        TypeError: The dtype of `x` is no integer, or as `transpose` does.
        ValueError: The rows of `x` are too short for `cols`, or as `transpose` does.

    Warns:
        UserWarning: Whole words of each row go unread, as they do when `bits` is forgotten. If that
            is meant, pass `x[..., :words]`.
    """
    library, x = (NUMPY, x) if type(x) is SEEN.ndarray else adopt(x)
    return library.transpose_packed(x, cols, bit_order, bits, out, threads)


def transpose_packed_inplace(
    x: Transposable[Array], *, bit_order: BitOrder, bits: int = 1, threads: Threads = None
) -> Array:
    """Transposes packed matrices within the memory of `x`, and returns the new view of it.

    Older views of a square, `x` among them, show the transpose afterwards. **Those of a rectangle
    are stale**, as after `transpose_inplace`, whose bound on memory holds here too.

    >>> import numpy as np
    >>> x = np.array([[0x21], [0x43]], np.uint8)
    >>> transpose_packed_inplace(x, bit_order="lsb", bits=4).tobytes().hex()
    '3142'

    Args:
        x: An array of the shape `(..., rows, words)`, whose integer dtype is the word. If a row has
            just the words for `rows` elements, it is squares, which may have gaps between their
            rows. Otherwise it is rectangles with no padding: every bit of a word counts, and
            `rows` must be a multiple of the elements in a word.
        bit_order: As for `transpose_packed`.
        bits: As for `transpose_packed`.
        threads: As for `transpose`.

    Raises:
        TypeError: The dtype of `x` is no integer, or as `transpose_inplace` does.
        ValueError: `x` is neither of those, or as `transpose_inplace` does.
    """
    library = NUMPY if type(x) is SEEN.ndarray else owner_of(x)
    result: Array = UNINTERRUPTED[library.transpose_packed_inplace, (x, bit_order, bits, threads)]
    return result


def explain(
    x: Transposable[object] | Shaped | ArrayLike,
    axes: Axes = None,
    *,
    flip: Flip = (),
    dtype: DType = None,
    scale: Factor = None,
    offset: Factor = None,
    conj: bool = False,
    dst: object = None,
    memory: int | str | None = None,
) -> str:
    """Tells how `transpose` would be done with the same arguments, in words that may change.

    Given `dst`, it tells the passes and the temporary space of `transpose_stored(x, dst, axes)`
    within `memory`, and reads and writes nothing.

    >>> import numpy as np
    >>> explain(np.zeros((480, 640, 3), np.uint8), (1, 0, 2))  # doctest: +ELLIPSIS
    '480x640 3-byte elements: ...'
    """
    numbers = dtype, scale, offset, conj
    if dst is not None:
        return str(make_job(x, dst, axes, flip, numbers, memory, None).plan)
    if memory is not None:
        raise TypeError("memory is the budget of transpose_stored, whose plan needs dst too")
    library, x = adopt(x)
    return library.explain(x, axes, flip, numbers)
