"""Calls into the shared libraries that hold cornerturn and its compiled peers."""

import ctypes
import subprocess
from collections.abc import Callable
from pathlib import Path

Engine = Callable[[], object]


class Call(ctypes.Structure):
    """One contiguous transpose, as engines/src/lib.rs and baselines.cu take it."""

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
    )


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
