"""Calls into the shared libraries that hold cornerturn and its compiled peers."""

import ctypes
import functools
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cases import BASELINE, NUMBERS, OURS, PLAIN, Case

Engine = Callable[[], object]
MOST_AXES, MOST_VALUES = 12, 4


@dataclass(frozen=True)
class Setup:
    """What a run times, and how thoroughly."""

    # The built libengines.so, and that of another build to time beside it.
    engines: Path
    baseline: Path | None
    peers: bool
    # A survey has many cases. It takes fewer rounds and samples, and no peer but a case's rival.
    is_survey: bool = False

    @functools.cached_property
    def builds(self) -> dict[str, ctypes.CDLL]:
        paths = {OURS: self.engines, BASELINE: self.baseline}
        return {name: ctypes.CDLL(str(path.resolve())) for name, path in paths.items() if path}

    @property
    def all_peers(self) -> bool:
        return self.peers and not self.is_survey

    @property
    def samples(self) -> int:
        """How many elements are checked of a result that is not compared whole."""
        return 1 << 16 if self.is_survey else 1 << 20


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
        ("shape", ctypes.c_size_t * MOST_AXES),
        ("axes", ctypes.c_size_t * MOST_AXES),
        ("src_strides", ctypes.c_ssize_t * MOST_AXES),
        ("level", ctypes.c_char_p),
        ("types", ctypes.c_char_p * 2),
        ("conj", ctypes.c_bool),
        ("channel_axis", ctypes.c_ssize_t),
        ("counts", ctypes.c_size_t * 2),
        ("scale", ctypes.c_double * MOST_VALUES),
        ("offset", ctypes.c_double * MOST_VALUES),
    )


def describe(case: Case, src: int, dst: int, stream: int = 0) -> Call:
    """The call for a case between two addresses."""
    call = Call(src, dst, case.shape[-2], case.shape[-1], case.element_bytes, case.threads, stream)
    call.packed_bits, call.msb_first = case.packed_bits, case.msb_first
    call.pitch_bytes, call.level = case.pitch, case.level.encode() or None
    if case.to:
        call.types = NUMBERS[case.dtype].encode(), NUMBERS[case.to].encode()
        call.conj, call.channel_axis = (
            case.conj,
            -1 if case.channel_axis is None else case.channel_axis,
        )
        call.counts, call.scale, call.offset = (
            (len(case.scale), len(case.offset)),
            case.scale,
            case.offset,
        )
    if case.to or not case.is_plain:
        call.rank, call.shape, call.axes = len(case.shape), case.shape, case.axes
        call.src_strides = case.src_strides
        for flipped in case.flips:
            call.src_strides[case.axes[flipped]] *= -1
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


def bind_builds(
    setup: Setup, name: str, case: Case, src: int, dst: int, stream: int = 0
) -> dict[str, Engine]:
    """Each build of cornerturn out of place, and the plain transpose if that is the rival."""
    call = describe(case, src, dst, stream)
    # A build from before conversions would take one for a plain transpose, and overrun a buffer.
    builds = {OURS: setup.builds[OURS]} if case.to else setup.builds
    engines = {build: bind(library, name, call) for build, library in builds.items()}
    if case.rival == PLAIN:
        engines[PLAIN] = bind(setup.builds[OURS], name, describe(case.plain, src, dst, stream))
    return engines


def build_with_nvcc(source: Path, directory: Path, *flags: str) -> ctypes.CDLL:
    """Compiles one .cu file into a shared library, and loads it."""
    library = directory / f"{source.stem}.so"
    command = ["nvcc", *flags, "-shared", "-Xcompiler", "-fPIC", "-o", str(library), str(source)]
    subprocess.run(command, check=True)
    return ctypes.CDLL(str(library))
