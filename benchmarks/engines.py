"""Calls into the shared libraries that hold cornerturn and its compiled peers."""

import ctypes
import subprocess
from collections.abc import Callable
from pathlib import Path

from cases import Case

Engine = Callable[[], object]


class Call(ctypes.Structure):
    """One transpose, as engines/src/lib.rs and baselines.cu take it. In place, it is of `dst`."""

    _fields_ = (
        ("src", ctypes.c_void_p),
        ("dst", ctypes.c_void_p),
        ("rows", ctypes.c_size_t),
        ("cols", ctypes.c_size_t),
        ("element_bytes", ctypes.c_size_t),
        ("threads", ctypes.c_size_t),
        ("stream", ctypes.c_void_p),
        ("packed_bits", ctypes.c_size_t),
        ("msb_first", ctypes.c_bool),
        ("pitch_bytes", ctypes.c_size_t),
        ("scratch", ctypes.c_void_p),
        ("scratch_bytes", ctypes.c_size_t),
        ("rank", ctypes.c_size_t),
        ("shape", ctypes.c_size_t * 4),
        ("axes", ctypes.c_size_t * 4),
        ("level", ctypes.c_char_p),
    )


def describe(case: Case, src: int, dst: int, element_bytes: int) -> Call:
    """The call for a case between two addresses. A packed one's element is its word."""
    call = Call(src, dst, case.shape[-2], case.shape[-1], element_bytes, case.threads)
    call.packed_bits, call.pitch_bytes = case.packed_bits, case.pitch
    if len(case.shape) > 2:
        call.rank, call.shape, call.axes = len(case.shape), case.shape, case.axes
    return call


def bind(library: ctypes.CDLL, name: str, call: Call) -> Engine:
    """A function of no arguments that makes the call, and raises if it fails."""
    function = library[name]
    function.restype = ctypes.c_bool
    reference = ctypes.byref(call)

    def engine() -> None:
        if not function(reference):
            raise RuntimeError(f"{name} failed")

    return engine


def build_with_nvcc(source: Path, directory: Path, *flags: str) -> ctypes.CDLL:
    """Compiles one .cu file into a shared library, and loads it."""
    library = directory / f"{source.stem}.so"
    command = ["nvcc", *flags, "-shared", "-Xcompiler", "-fPIC", "-o", str(library), str(source)]
    subprocess.run(command, check=True)
    return ctypes.CDLL(str(library))
