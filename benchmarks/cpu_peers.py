"""The peers of the CPU benchmark. One that is not installed says so and is left out."""

import ctypes
import ctypes.util
import functools
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from cases import Case
from conversions import spread
from engines import Call, Engine, bind, describe

Matrix = NDArray[np.generic]

# As cblas.h numbers them.
ROW_MAJOR, TRANSPOSED, CONJUGATE_TRANSPOSED = 101, 112, 113


@functools.cache
def skip(name: str, source: str) -> None:
    print(f"skipped: {name} is not installed ({source})", file=sys.stderr)


def pointer(matrix: Matrix) -> ctypes.c_void_p:
    return ctypes.c_void_p(matrix.ctypes.data)


@functools.cache
def opencv() -> ModuleType | None:
    if importlib.util.find_spec("cv2"):
        cv2 = importlib.import_module("cv2")
        cv2.setNumThreads(1)
        return cv2
    skip("OpenCV", "PyPI: opencv-python-headless")
    return None


@functools.cache
def libyuv() -> ctypes.CDLL | None:
    if path := ctypes.util.find_library("yuv"):
        return ctypes.CDLL(path)
    skip("libyuv", "Debian: libyuv-dev")
    return None


@functools.cache
def openblas() -> ctypes.CDLL | None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if path := ctypes.util.find_library("openblas"):
        return ctypes.CDLL(path)
    skip("OpenBLAS", "Debian: libopenblas0-pthread")
    return None


@functools.cache
def mkl() -> ctypes.CDLL | None:
    os.environ["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    paths = [
        *map(str, Path(sys.prefix).glob("lib/libmkl_rt.so*")),
        ctypes.util.find_library("mkl_rt"),
    ]
    if paths[0]:
        return ctypes.CDLL(paths[0])
    skip("MKL", "PyPI: mkl")
    return None


@functools.cache
def bitshuffle() -> ctypes.CDLL | None:
    """Its C library, which unlike its Python function writes to the caller's buffer."""
    if importlib.util.find_spec("bitshuffle"):
        return ctypes.CDLL(importlib.import_module("bitshuffle.ext").__file__)
    skip("bitshuffle", "PyPI: bitshuffle")
    return None


@functools.cache
def m4ri() -> ctypes.CDLL | None:
    with tempfile.TemporaryDirectory() as directory:
        source, built = Path(__file__).with_name("m4ri_peer.c"), f"{directory}/peer.so"
        command = ["cc", "-O2", "-shared", "-fPIC", str(source), "-lm4ri", "-o", built]
        if subprocess.run(command, capture_output=True).returncode == 0:
            return ctypes.CDLL(built)
    skip("M4RI", "Debian: libm4ri-dev")
    return None


def hptt(directory: Path, case: Case, src: Matrix, dst: Matrix) -> dict[str, Engine]:
    """For float32, on the case's threads. It is planned here, outside the timing."""
    path = directory.resolve() / "libhptt_peer.so"
    if not path.exists():
        skip("HPTT", f"`cargo xtask survey` builds {path}")
        return {}
    # Idle workers that went on spinning would take cores from the next engine.
    os.environ["OMP_WAIT_POLICY"] = "passive"
    library, rank = ctypes.CDLL(str(path)), len(case.shape)
    shape, axes = ((ctypes.c_int * rank)(*numbers) for numbers in (case.shape, case.axes))
    library.peer_plan(pointer(src), pointer(dst), rank, shape, axes, case.threads)
    return {"HPTT": library.peer_run}


def result_view(case: Case, src: Matrix) -> Matrix:
    return np.flip(src.transpose(case.array_axes), case.flips)


def for_case(library: ctypes.CDLL, case: Case, src: Matrix, dst: Matrix) -> dict[str, Engine]:
    """Every peer that can do a case on one thread, but for M4RI."""
    call = describe(case, src.ctypes.data, dst.ctypes.data)
    if case.packed_bits:
        return bits(src, dst) if case.packed_bits == 1 and case.is_plain else {}
    if case.in_place:
        return in_place(library, call, dst.reshape(src.shape), dst)
    view = result_view(case, src)
    engines: dict[str, Engine] = {"NumPy": lambda: np.copyto(dst, view)}
    if len(case.shape) == 2 and not case.strides:
        engines |= oriented_by_opencv(case, src, dst) | oriented_by_libyuv(case, src, dst)
    return engines | (plain(library, call, src, dst) if case.is_plain else {})


def converting(case: Case, src: Matrix, dst: Matrix) -> dict[str, Engine]:
    """Every peer that can do a conversion. NumPy takes its fewest passes, with no temporary."""
    view, is_complex = result_view(case, src), dst.dtype.kind == "c"
    scale = complex(*case.scale) if is_complex else spread(case, case.scale or (1,))

    def numpy() -> None:
        if case.conj:
            np.multiply(np.conjugate(view, out=dst), scale, out=dst)
        elif case.scale:
            np.multiply(view, scale, out=dst)
        else:
            np.copyto(dst, view, casting="unsafe")
        if case.offset:
            np.add(dst, spread(case, case.offset), out=dst)

    engines: dict[str, Engine] = {"NumPy": numpy}
    if case.offset and (cv2 := opencv()):
        # It subtracts a mean and then scales, in the order of the result's channels.
        mean = tuple(-offset / scale for offset, scale in zip(case.offset, case.scale, strict=True))
        size, blob = src.shape[1::-1], dst[None]
        settings = cv2.dnn.Image2BlobParams(case.scale, size, mean, 0 in case.flips, cv2.CV_32F)
        engines["OpenCV"] = lambda: cv2.dnn.blobFromImageWithParams(src, blob, settings)
    return engines | (omatcopy(case, src, dst) if case.dtype == case.to and case.is_plain else {})


def omatcopy(case: Case, src: Matrix, dst: Matrix) -> dict[str, Engine]:
    """For float32 and complex128. MKL takes a complex number by value, and OpenBLAS by pointer."""

    class Complex(ctypes.Structure):
        _fields_ = (("real", ctypes.c_double), ("imaginary", ctypes.c_double))

    letter, alpha = ("z", Complex(*case.scale)) if case.conj else ("s", ctypes.c_float(*case.scale))
    engines: dict[str, Engine] = {}
    if blas := openblas():
        how = (CONJUGATE_TRANSPOSED if case.conj else TRANSPOSED, *src.shape)
        scale = ctypes.byref(alpha) if case.conj else alpha
        matrices = (pointer(src), src.shape[1], pointer(dst), src.shape[0])
        function = blas[f"cblas_{letter}omatcopy"]
        engines["OpenBLAS"] = functools.partial(function, ROW_MAJOR, *how, scale, *matrices)
    if library := mkl():
        rows, cols = map(ctypes.c_size_t, src.shape)
        codes = (ctypes.c_char(b"R"), ctypes.c_char(b"C" if case.conj else b"T"))
        arguments = (*codes, rows, cols, alpha, pointer(src), cols, pointer(dst), rows)
        engines["MKL"] = functools.partial(library[f"MKL_{letter.upper()}omatcopy"], *arguments)
    return engines


def oriented_by_opencv(case: Case, src: Matrix, dst: Matrix) -> dict[str, Engine]:
    """It has no one function for a transpose with both axes flipped."""
    if not (cv2 := opencv()):
        return {}
    engines: dict[tuple[tuple[int, ...], tuple[int, ...]], Engine] = {
        ((0, 1), ()): lambda: cv2.copyTo(src, None, dst),
        ((0, 1), (0,)): lambda: cv2.flip(src, 0, dst),
        ((0, 1), (1,)): lambda: cv2.flip(src, 1, dst),
        ((0, 1), (0, 1)): lambda: cv2.flip(src, -1, dst),
        ((1, 0), ()): lambda: cv2.transpose(src, dst),
        ((1, 0), (0,)): lambda: cv2.rotate(src, cv2.ROTATE_90_COUNTERCLOCKWISE, dst),
        ((1, 0), (1,)): lambda: cv2.rotate(src, cv2.ROTATE_90_CLOCKWISE, dst),
        ((1, 0), (0, 1)): lambda: cv2.flip(cv2.transpose(src, dst), -1, dst),
    }
    return {"OpenCV": engines[case.axes, case.flips]}


def oriented_by_libyuv(case: Case, src: Matrix, dst: Matrix) -> dict[str, Engine]:
    """For pixels of 1, 3 or 4 bytes. It cannot turn those of 3."""
    (height, width), pixel_bytes, degrees = case.shape, case.element_bytes, []
    if case.axes == (1, 0):
        name = {1: "RotatePlane", 4: "ARGBRotate"}.get(pixel_bytes)
        degrees, upside_down = [270 if 0 in case.flips else 90], len(case.flips) != 1
    elif 1 in case.flips:
        name = {1: "MirrorPlane", 3: "RGB24Mirror", 4: "ARGBMirror"}.get(pixel_bytes)
        upside_down = 0 in case.flips
    else:
        name, width, upside_down = "CopyPlane", width * pixel_bytes, 0 in case.flips
    if not (name and src.dtype == np.uint8 and (library := libyuv())):
        return {}
    # A negative height makes it read the source from the bottom up.
    sides = (width, -height if upside_down else height)
    arguments = (pointer(src), src.strides[0], pointer(dst), dst.strides[0], *sides, *degrees)
    return {"libyuv": functools.partial(library[name], *arguments)}


def plain(library: ctypes.CDLL, call: Call, src: Matrix, dst: Matrix) -> dict[str, Engine]:
    engines = {
        "transpose": bind(library, "transpose_crate", call),
        "fast_transpose": bind(library, "fast_transpose_crate", call),
    }
    if src.dtype.kind == "f" and (blas := openblas()):
        function = blas.cblas_somatcopy if src.itemsize == 4 else blas.cblas_domatcopy
        one = ctypes.c_float(1) if src.itemsize == 4 else ctypes.c_double(1)
        rows, cols = src.shape
        arguments = (ROW_MAJOR, TRANSPOSED, rows, cols, one, pointer(src), cols, pointer(dst), rows)
        engines["OpenBLAS"] = lambda: function(*arguments)
    return engines


def in_place(library: ctypes.CDLL, call: Call, before: Matrix, after: Matrix) -> dict[str, Engine]:
    """For float32, given the same memory in both shapes. NumPy goes by way of a second matrix, and
    so does OpenBLAS unless the matrix is square."""
    rows, cols = before.shape
    engines: dict[str, Engine] = {
        "NumPy": lambda: np.copyto(after, before.T.copy()),
        "transpose": bind(library, "transpose_crate_in_place", call),
    }
    if rows == cols and (cv2 := opencv()):
        engines["OpenCV"] = lambda: cv2.transpose(before, before)
    if blas := openblas():
        one = ctypes.c_float(1)
        arguments = (ROW_MAJOR, TRANSPOSED, rows, cols, one, pointer(before), cols, rows)
        engines["OpenBLAS"] = lambda: blas.cblas_simatcopy(*arguments)
    return engines


def bits(src: Matrix, dst: Matrix) -> dict[str, Engine]:
    """For LSB-first bits, with sides that are multiples of 64."""

    def numpy() -> None:
        unpacked = np.unpackbits(src.view(np.uint8), axis=1, bitorder="little")
        dst[:] = np.packbits(unpacked.T, axis=1, bitorder="little")

    engines: dict[str, Engine] = {"NumPy": numpy}
    if shuffle := bitshuffle():
        rows, row_bytes = map(ctypes.c_size_t, src.shape)
        arguments = (pointer(src), pointer(dst), rows, row_bytes, rows)
        engines["bitshuffle"] = lambda: shuffle.bshuf_bitshuffle(*arguments)
    return engines


def m4ri_bits(src: Matrix, dst: Matrix) -> Engine | None:
    """M4RI's engine, having put the result of a first call in `dst`."""
    if library := m4ri():
        library.peer_load.restype = ctypes.c_void_p
        source, target = (
            ctypes.c_void_p(library.peer_load(pointer(side), len(side), 8 * side.shape[1]))
            for side in (src, dst)
        )
        library.mzd_transpose(target, source)
        library.peer_read(target, pointer(dst))
        return lambda: library.mzd_transpose(target, source)
    return None
