"""The peers of the GPU benchmark that PyTorch's installation provides, and CuPy."""

import ctypes
import importlib.util

import torch
import triton
import triton.language as tl

from cases import Case
from cpu_peers import skip
from engines import Engine


@triton.jit  # type: ignore[untyped-decorator]
def tile_kernel(
    src: tl.tensor, dst: tl.tensor, rows: tl.tensor, cols: tl.tensor, side: tl.constexpr
) -> None:
    # Neighbouring programs are neighbours along a destination row, which is the faster order.
    row = tl.program_id(0) * side + tl.arange(0, side)
    col = tl.program_id(1) * side + tl.arange(0, side)
    inside = (row[:, None] < rows) & (col[None, :] < cols)
    tile = tl.load(src + row[:, None] * cols + col[None, :], mask=inside)
    tl.store(dst + col[:, None] * rows + row[None, :], tl.trans(tile), mask=tl.trans(inside))


def triton_tiles(src: torch.Tensor, dst: torch.Tensor, side: int) -> Engine:
    """Square tiles. Offsets are 32-bit, which serves up to 2^31 elements."""
    rows, cols = src.shape
    grid = (triton.cdiv(rows, side), triton.cdiv(cols, side))
    return lambda: tile_kernel[grid](src, dst, rows, cols, side)


def eager(src: torch.Tensor, dst: torch.Tensor, axes: tuple[int, ...]) -> None:
    dst.copy_(src.permute(axes))


def compiled(src: torch.Tensor, dst: torch.Tensor, axes: tuple[int, ...]) -> Engine:
    """The same copy, compiled for this one shape."""
    torch.compiler.reset()
    function = torch.compile(eager, fullgraph=True, dynamic=False)
    return lambda: function(src, dst, axes)


def cupy_copy(case: Case, src: torch.Tensor, dst: torch.Tensor) -> dict[str, Engine]:
    """A copy of a view, which in CuPy may run backwards. Both use the default stream."""
    if not importlib.util.find_spec("cupy"):
        skip("CuPy", "PyPI: cupy-cuda13x")
        return {}
    cupy = importlib.import_module("cupy")
    steps = tuple(slice(None, None, -1 if axis in case.flips else 1) for axis in range(dst.ndim))
    view, out = cupy.from_dlpack(src).transpose(case.array_axes)[steps], cupy.from_dlpack(dst)
    return {"CuPy": lambda: cupy.copyto(out, view)}


def geam(src: torch.Tensor, dst: torch.Tensor) -> Engine:
    """cuBLAS's C = 1 * A^T + 0 * C, for float32 and float64. cuBLAS is column-major."""
    handle = ctypes.c_void_p(torch.cuda.current_blas_handle())
    cublas = ctypes.CDLL(f"libcublas.so.{torch.version.cuda.split('.')[0]}")
    function = cublas.cublasSgeam if src.itemsize == 4 else cublas.cublasDgeam
    scalar = ctypes.c_float if src.itemsize == 4 else ctypes.c_double
    one, zero = ctypes.byref(scalar(1)), ctypes.byref(scalar(0))
    a, c = ctypes.c_void_p(src.data_ptr()), ctypes.c_void_p(dst.data_ptr())
    rows, cols = src.shape
    plain, transposed = 0, 1

    def engine() -> None:
        status = function(
            handle, transposed, plain, rows, cols, one, a, cols, zero, c, rows, c, rows
        )
        if status:
            raise RuntimeError(f"geam returned {status}")

    return engine
