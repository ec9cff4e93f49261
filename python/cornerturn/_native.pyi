from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar, final

from numpy import uint8
from numpy.typing import NDArray

from cornerturn._adapter import Adapter
from cornerturn._types import Array, Axes, Flip, Numbers, Threads, Transposable
from cornerturn._types import Path as _Path

VERSION: str
LEAST_BUDGET_BYTES: int
CONVERTIBLE: str
MOST_HOST_VALUES: int
NUMBER_TYPES: tuple[str, ...]
UNINTERRUPTED: _Uninterrupted

_Result = TypeVar("_Result")

@final
class _Uninterrupted:
    def __getitem__(
        self, call: tuple[Callable[..., _Result], tuple[object, ...]], /
    ) -> _Result: ...

@final
class Library:
    def __new__(cls, adapter: Adapter[Any] | None = None, /) -> Library: ...
    def transpose(
        self, x: Transposable[Array], axes: Axes, flip: Flip, out: Array | None, threads: Threads, /
    ) -> Array: ...
    def convert(
        self,
        x: Transposable[Array],
        axes: Axes,
        flip: Flip,
        numbers: Numbers,
        out: Array | None,
        threads: Threads,
        /,
    ) -> Array: ...
    def transpose_many(
        self, xs: Sequence[Array], axes: Axes, out: Sequence[Array] | None, threads: Threads, /
    ) -> list[Array]: ...
    def interleave(self, xs: Sequence[Array], out: Array | None, threads: Threads, /) -> Array: ...
    def deinterleave(
        self, x: Array, out: Sequence[Array] | None, threads: Threads, /
    ) -> list[Array]: ...
    def transpose_inplace(
        self, x: Transposable[Array], axes: Axes, threads: Threads, /
    ) -> Array: ...
    def is_in_order(self, x: object, is_fortran: bool, threads: Threads, /) -> bool: ...
    def to_order_inplace(
        self, x: Transposable[Array], is_fortran: bool, threads: Threads, /
    ) -> Array: ...
    def transpose_packed(
        self,
        x: Transposable[Array],
        cols: int,
        bit_order: str,
        bits: int,
        out: Array | None,
        threads: Threads,
        /,
    ) -> Array: ...
    def transpose_packed_inplace(
        self, x: Transposable[Array], bit_order: str, bits: int, threads: Threads, /
    ) -> Array: ...
    def explain(self, x: object, axes: Axes, flip: Flip, numbers: Numbers, /) -> str: ...
    def reversed_view(self, x: Array, /) -> Array: ...

@final
class StagedOutput:
    path: Path
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class Parts:
    def __new__(cls, src: _Path, dst: _Path, options: dict[str, Any]) -> Parts: ...
    def __len__(self) -> int: ...
    def notes(self) -> list[str]: ...
    def stage_output(self) -> StagedOutput: ...
    def run(self, part: int, staged: _Path, sync: bool) -> None: ...

@final
class StoredPlan:
    passes: list[StoredPass]
    temporary_bytes: int
    def __new__(
        cls,
        shape: Sequence[int],
        axes: Sequence[int],
        flip: Sequence[int],
        src: object,
        dst: object,
        memory: int | str | None,
        threads: int,
    ) -> StoredPlan: ...

@final
class StoredPass:
    slab_count: int
    slab_bytes: int
    slabs_held: int
    workers: tuple[int, int]
    def slab_shape(self, slab: int) -> list[int]: ...
    def temporary_range(self, slab: int) -> tuple[int, int] | None: ...
    def filling(self, slab: int) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...] | int]]: ...
    def draining(
        self, slab: int
    ) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...] | int]]: ...

@final
class FragmentFile:
    path: Path | None
    def __new__(
        cls, temp_dir: _Path | None, output_dir: _Path | None, len_bytes: int, is_shared: bool
    ) -> FragmentFile: ...
    @staticmethod
    def open(path: _Path) -> FragmentFile: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def read_at(self, offset: int, bytes: NDArray[uint8]) -> None: ...
    def write_at(self, offset: int, runs: NDArray[uint8]) -> None: ...
    def discard(self, start: int, end: int) -> None: ...
    def sync(self) -> None: ...

def result_axes(axes: Axes, flip: Flip, rank: int) -> tuple[list[int], list[int]]: ...
def transpose_file(
    src: _Path,
    dst: _Path,
    options: dict[str, Any],
    watcher: Callable[[str, int, int | None], object] | None,
) -> list[str]: ...
def is_dtype_name(name: str) -> bool: ...
def size_in_bytes(memory: int | str) -> int: ...
def available_memory_bytes() -> int: ...
def stored_threads(threads: Threads) -> int: ...
def run_command(words: Sequence[str]) -> int: ...
def xla_handlers() -> list[object]: ...
