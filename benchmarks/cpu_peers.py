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

import cv2
import numpy as np
from numpy.typing import NDArray

from engines import Call, Engine, bind

Matrix = NDArray[np.generic]

# As cblas.h numbers them.
ROW_MAJOR, TRANSPOSED = 101, 112


def skip(name: str, source: str) -> None:
    print(f"skipped: {name} is not installed ({source})", file=sys.stderr)


def pointer(matrix: Matrix) -> ctypes.c_void_p:
    return ctypes.c_void_p(matrix.ctypes.data)


@functools.cache
def openblas() -> ctypes.CDLL | None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if path := ctypes.util.find_library("openblas"):
        return ctypes.CDLL(path)
    skip("OpenBLAS", "Debian: libopenblas0-pthread")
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


def dense(library: ctypes.CDLL, call: Call, src: Matrix, dst: Matrix) -> dict[str, Engine]:
    cv2.setNumThreads(1)
    engines: dict[str, Engine] = {
        "NumPy": lambda: np.copyto(dst, src.swapaxes(0, 1)),
        "OpenCV": lambda: cv2.transpose(src, dst),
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
    cv2.setNumThreads(1)
    engines: dict[str, Engine] = {
        "NumPy": lambda: np.copyto(after, before.T.copy()),
        "transpose": bind(library, "transpose_crate_in_place", call),
    }
    if rows == cols:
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
