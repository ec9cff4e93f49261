"""Reading `dtype`, `scale`, `offset` and `conj`, which the native module takes as a `Conversion`.

The checks on names and shapes are plain Python, so that tracers and lazy arrays can make them too.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cornerturn._adapter import Adapter, Shape
from cornerturn._native import CONVERTIBLE, MOST_HOST_VALUES, NUMBER_TYPES
from cornerturn._types import AnyArray, DType, Factor

_IN_FLOAT64 = ("float64", "complex128", "int32")
_COMPLEX_SCALING = "complex numbers take one scale for the whole array, and no offset"


class Conversion(NamedTuple):
    """A conversion that has been checked against its array.

    A scale or an offset is None, a flat NumPy array of float64 or complex128, or a flat contiguous
    array of the framework's on the device of `x`, of float32, float64, complex64 or complex128.
    """

    dtype: DType  # The result's, as the framework has it.
    source: str
    target: str
    big_endian: bool
    conj: bool
    channel_axis: int | None
    scale: AnyArray
    offset: AnyArray


def numpy_dtype(given: DType) -> np.dtype[Any]:
    """`np.dtype(given)`, which knows bfloat16 and the 8-bit floats only through ml_dtypes."""
    if isinstance(given, str) and given.startswith(("bfloat", "float8")):
        try:
            import ml_dtypes  # noqa: F401
        except ImportError:
            raise TypeError(f"NumPy has no {given} of its own; install ml_dtypes") from None
    try:
        dtype: np.dtype[Any] = np.dtype(given)
    except TypeError:
        raise TypeError(
            f"dtype is {given!r}, which is no dtype of x's library: {CONVERTIBLE}"
        ) from None
    return dtype


@functools.cache
def name_of(dtype: DType) -> str:
    """The name of any framework's dtype, whatever its byte order."""
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


def works_in_float64(source: str, target: str) -> bool:
    return source in _IN_FLOAT64 or target in _IN_FLOAT64


def check_types(source: str, target: str, has_complex_scale: bool, has_offset: bool) -> None:
    is_complex = source.startswith("complex")
    known = source in NUMBER_TYPES and target in NUMBER_TYPES
    if not known or is_complex != target.startswith("complex"):
        raise TypeError(f"cannot convert {source} to {target}: {CONVERTIBLE}")
    if has_complex_scale and not is_complex:
        raise TypeError(f"scale and offset must be real, as x is {source}")
    if has_offset and is_complex:
        raise ValueError(_COMPLEX_SCALING)


def channel_axis(
    source: str, result: Sequence[int], scale: Sequence[int], offset: Sequence[int]
) -> int | None:
    """The one axis of the result along which a scale and an offset of these shapes vary."""
    found = None
    for name, shape in ("scale", scale), ("offset", offset):
        shape, first = tuple(shape), len(result) - len(shape)
        axes = [first + at for at, side in enumerate(shape) if side != 1]
        if len(axes) > 1:
            raise ValueError(f"{name} has the shape {shape}, and may vary along only one axis")
        if first < 0 or any(shape[axis - first] != result[axis] for axis in axes):
            raise ValueError(
                f"{name} has the shape {shape}, which does not broadcast against the result's "
                f"{tuple(result)}{_advice(result, shape)}"
            )
        if axes and found not in (None, axes[0]):
            raise ValueError(
                f"scale varies along axis {found} of the result and offset along axis {axes[0]}, "
                "but they must share one axis"
            )
        found = axes[0] if axes else found
    if found is not None and source.startswith("complex"):
        raise ValueError(_COMPLEX_SCALING)
    return found


def _advice(result: Sequence[int], shape: Shape) -> str:
    fitting = [axis for axis, side in enumerate(result) if (side,) == shape]
    if len(fitting) != 1:
        return ""
    index = ", None" * (len(result) - 1 - fitting[0])
    return f"; for axis {fitting[0]}, index it with [:{index}]"


def as_array(given: Factor, name: str, adapter: Adapter[Any] | None = None) -> AnyArray:
    """A scale or an offset as an array of the adapter's framework, or else of NumPy."""
    if given is None or (adapter is not None and isinstance(given, adapter.array_class)):
        return given
    array = np.asarray(given)
    if array.dtype.kind not in "biufc" and name_of(array.dtype) not in NUMBER_TYPES:
        raise TypeError(f"{name} must be a number or an array of numbers, not {given!r}")
    return array


def is_complex(values: AnyArray) -> bool:
    return values is not None and name_of(values.dtype).startswith("complex")


def kernel_dtype(is_complex: bool, is_wide: bool) -> str:
    """One of the dtypes that arithmetic is done in."""
    return ("float32", "float64", "complex64", "complex128")[2 * is_complex + is_wide]


def stored_dtype(values: AnyArray, is_complex: bool) -> str:
    """A dtype that kernels read a scale or an offset in, and that holds these values exactly."""
    name = name_of(values.dtype)
    is_wide = name in _IN_FLOAT64 or name in ("int64", "uint32", "uint64")
    return kernel_dtype(is_complex, is_wide)


def describe(
    adapter: Adapter[Any] | None,
    x: AnyArray,
    is_on_host: bool,
    result: Shape,
    dtype: DType,
    scale: Factor,
    offset: Factor,
    conj: object,
) -> Conversion | None:
    """What the arguments ask of `x`, whose result has this shape. None leaves its bytes alone."""
    source = name_of(x.dtype)
    conj = bool(conj) and source.startswith("complex")
    read_dtype = numpy_dtype if adapter is None else adapter.dtype
    wanted = x.dtype if dtype is None else read_dtype(dtype)
    if wanted == x.dtype and scale is None and offset is None and not conj:
        return None
    if not getattr(wanted, "isnative", True):
        if dtype is not None:
            raise TypeError(f"a conversion cannot give big-endian numbers; use '{wanted.name}'")
        wanted = wanted.newbyteorder()

    scales, offsets = as_array(scale, "scale", adapter), as_array(offset, "offset", adapter)
    target, to_complex = name_of(wanted), source.startswith("complex")
    check_types(source, target, is_complex(scales) or is_complex(offsets), offset is not None)
    axis = channel_axis(source, result, getattr(scales, "shape", ()), getattr(offsets, "shape", ()))

    def flat(values: AnyArray) -> AnyArray:
        if values is None:
            return None
        if isinstance(values, np.ndarray):
            values = values.astype(np.complex128 if to_complex else np.float64).reshape(-1)
            if is_on_host or values.size <= MOST_HOST_VALUES:
                return values
        assert adapter is not None
        return adapter.flat_values(x, values, to_complex)

    big_endian = not getattr(x.dtype, "isnative", True)
    return Conversion(wanted, source, target, big_endian, conj, axis, flat(scales), flat(offsets))
