"""The peers of the GPU benchmark that PyTorch's installation provides, and CuPy."""

import ctypes
import importlib.util
from types import ModuleType

import torch
import triton
import triton.language as tl

from cases import Case
from conversions import spread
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


def load_cupy() -> ModuleType | None:
    if importlib.util.find_spec("cupy"):
        return importlib.import_module("cupy")
    skip("CuPy", "PyPI: cupy-cuda13x")
    return None


def cupy_copy(case: Case, src: torch.Tensor, dst: torch.Tensor) -> dict[str, Engine]:
    """A copy of a view, which in CuPy may run backwards. Both use the default stream."""
    if not (cupy := load_cupy()):
        return {}
    steps = tuple(slice(None, None, -1 if axis in case.flips else 1) for axis in range(dst.ndim))
    view, out = cupy.from_dlpack(src).transpose(case.array_axes)[steps], cupy.from_dlpack(dst)
    return {"CuPy": lambda: cupy.copyto(out, view)}


def converting(case: Case, src: torch.Tensor, dst: torch.Tensor) -> dict[str, Engine]:
    """Every peer that can do a conversion with no flip."""
    scale, offset = (
        torch.from_numpy(spread(case, values)).to(src.device) if case.offset else None
        for values in (case.scale, case.offset)
    )
    number = complex(*case.scale) if src.is_complex() else case.scale[0] if case.scale else None

    def convert(src: torch.Tensor, dst: torch.Tensor) -> None:
        y = src.permute(case.axes)
        if case.conj:
            y = y.conj() * number
        elif case.scale:
            y = y.float() * number if offset is None else y.float() * scale + offset
        dst.copy_(y.clamp(-448, 448) if case.to == "e4m3" else y)

    torch.compiler.reset()
    function = torch.compile(convert, fullgraph=True, dynamic=False)
    engines: dict[str, Engine] = {
        "PyTorch": lambda: convert(src, dst),
        "torch.compile": lambda: function(src, dst),
    }
    if case.conj:
        engines["cuBLAS"] = geam(src, dst, case.scale)
    return engines | cupy_conversion(case, src, dst)


def cupy_conversion(case: Case, src: torch.Tensor, dst: torch.Tensor) -> dict[str, Engine]:
    """One elementwise kernel, which is CuPy's way to a single pass. It lacks the small floats."""
    if {case.dtype, case.to} & {"bf16", "e4m3", "e5m2"} or not (cupy := load_cupy()):
        return {}
    view, out = cupy.from_dlpack(src).transpose(case.axes), cupy.from_dlpack(dst)
    if case.conj:
        kernel = cupy.ElementwiseKernel("T x, T s", "T y", "y = conj(x) * s")
        return {"CuPy": lambda: kernel(view, complex(*case.scale), out)}
    scale, offset = (cupy.asarray(spread(case, it)) for it in (case.scale, case.offset or (0,)))
    kernel = cupy.ElementwiseKernel("T x, float32 s, float32 o", "U y", "y = float(x) * s + o")
    return {"CuPy": lambda: kernel(view, scale, offset, out)}


def geam(src: torch.Tensor, dst: torch.Tensor, alpha: tuple[float, ...] = (1, 0)) -> Engine:
    """cuBLAS's C = alpha * A^H + 0 * C, for float32, float64 and complex64. It is column-major."""
    handle = ctypes.c_void_p(torch.cuda.current_blas_handle())
    cublas = ctypes.CDLL(f"libcublas.so.{torch.version.cuda.split('.')[0]}")
    letter = {torch.float32: "S", torch.float64: "D", torch.complex64: "C"}[src.dtype]
    function, parts = (
        cublas[f"cublas{letter}geam"],
        (ctypes.c_double if letter == "D" else ctypes.c_float) * 2,
    )
    scale, zero = parts(*alpha), parts(0, 0)
    a, c = ctypes.c_void_p(src.data_ptr()), ctypes.c_void_p(dst.data_ptr())
    rows, cols = src.shape
    plain, transposed = 0, 2 if src.is_complex() else 1

    def engine() -> None:
        status = function(
            handle, transposed, plain, rows, cols, scale, a, cols, zero, c, rows, c, rows
        )
        if status:
            raise RuntimeError(f"geam returned {status}")

    return engine
