"""Finding the library that an array belongs to, without importing any that is not in use."""

import functools
import os
import sys
from typing import TYPE_CHECKING

from cornerturn._native import Library

if TYPE_CHECKING:
    from cornerturn._torch.library import TorchLibrary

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


def library_of(x: object) -> "Library | TorchLibrary":
    """The framework that made `x` must have been imported, so only those that are get asked."""
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(x, numpy.ndarray):
        SEEN.ndarray = numpy.ndarray
        return NUMPY
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(x, torch.Tensor):
        # The compiler can trace an import statement but not a cache. Elsewhere the statement would
        # add a tenth to a small call.
        if torch.compiler.is_dynamo_compiling():
            from cornerturn._torch.library import TORCH

            return TORCH
        return _import_torch()
    cupy = sys.modules.get("cupy")
    if cupy is not None and isinstance(x, cupy.ndarray):
        from cornerturn._cupy import CUPY

        return CUPY
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(x, jax.Array):
        from cornerturn._jax import JAX

        return JAX
    raise TypeError(
        f"x must be an array of NumPy, PyTorch, CuPy or JAX, not {type(x).__name__}{_advice(x)}"
    )


def _advice(x: object) -> str:
    """How to transpose an object that is no array of ours, if a way is known to be right."""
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
    if isinstance(x, list | tuple | memoryview) or any(
        hasattr(type(x), protocol) for protocol in ("__array__", "__array_interface__")
    ):
        return "; convert it with numpy.asarray()"
    return ""
