"""Finding the library that an array belongs to, without importing any that is not in use."""

import functools
import importlib
import os
import sys
from typing import TYPE_CHECKING, TypeAlias

from cornerturn._native import Library
from cornerturn._types import AnyArray

if TYPE_CHECKING:
    from cornerturn._torch.library import TorchLibrary

AnyLibrary: TypeAlias = "Library | TorchLibrary"
NUMPY = Library()


class _Seen:
    """NumPy's class of arrays once it is known, which is quicker to read than `sys.modules`."""

    def __init__(self) -> None:
        self.ndarray: type | None = getattr(sys.modules.get("numpy"), "ndarray", None)


SEEN = _Seen()


@functools.cache
def _import_torch() -> "TorchLibrary":
    from cornerturn._torch.library import TORCH

    return TORCH


def adopt(x: object, name: str = "x") -> tuple[AnyLibrary, AnyArray]:
    """The library of `x`, and `x` as that takes it: for another object of the host, NumPy's array.

    The framework that made `x` must have been imported, so only those that are get asked.
    """
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(x, numpy.ndarray):
        SEEN.ndarray = numpy.ndarray
        return NUMPY, x
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(x, torch.Tensor):
        # The compiler can trace an import statement but not a cache. Elsewhere the statement would
        # add a tenth to a small call.
        if torch.compiler.is_dynamo_compiling():
            from cornerturn._torch.library import TORCH

            return TORCH, x
        return _import_torch(), x
    cupy = sys.modules.get("cupy")
    if cupy is not None and isinstance(x, cupy.ndarray):
        from cornerturn._cupy import CUPY

        return CUPY, x
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(x, jax.Array):
        from cornerturn._jax import JAX

        return JAX, x
    advice = _advice(x)
    if not advice:
        array = importlib.import_module("numpy").asanyarray(x)
        # NumPy makes an array of one object of anything that it does not know.
        if array.ndim or not array.dtype.hasobject:
            return NUMPY, array
    raise TypeError(
        f"{name} must be an array of NumPy, PyTorch, CuPy or JAX, not {type(x).__name__}{advice}"
    )


def owner_of(x: object) -> AnyLibrary:
    """The library of an array that is to change in place, which NumPy may not have made of `x`."""
    library, array = adopt(x)
    if type(array) is not type(x):
        raise TypeError(
            "in place, x must be an array of NumPy, PyTorch or CuPy, "
            f"not {type(x).__name__}; use the result of transpose"
        )
    return library


def _advice(x: object) -> str:
    """How to transpose an object of which NumPy would make the wrong array, or a needless copy."""
    packages = str(type(x).__module__).split(".")
    if isinstance(x, str | os.PathLike):
        return "; for a file, use transpose_file(src, dst)"
    if packages[:2] == ["dask", "array"]:
        return "; use cornerturn.dask.transpose"
    if packages[0] in ("h5py", "zarr", "netCDF4", "tifffile"):
        return "; for a stored array, use transpose_stored(x, dst), or explain(x, dst=dst)"
    if "sparse" in packages:
        return "; a sparse matrix has its own x.transpose(), and stays sparse"
    if packages[:2] == ["torch", "fx"]:
        return "; trace with torch.export or make_fx"
    if isinstance(x, bytes | bytearray):
        return "; view it with numpy.frombuffer(x, dtype).reshape(shape)"
    if hasattr(type(x), "__cuda_array_interface__"):
        return "; convert it with cupy.asarray()"
    return ""
