"""The types of the public functions' arguments."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import (
    Any,
    Literal,
    Protocol,
    SupportsComplex,
    SupportsFloat,
    SupportsIndex,
    TypeAlias,
    TypeVar,
)

Array = TypeVar("Array")
_Result_co = TypeVar("_Result_co", covariant=True)


class Transposable(Protocol[_Result_co]):
    """A `numpy.ndarray`, `torch.Tensor`, `cupy.ndarray` or `jax.Array`.

    A result has the type of `T`, which is not always the array's own: that of a
    `torch.nn.Parameter` is a plain tensor. Naming the classes would need every framework installed.
    """

    @property
    def ndim(self) -> int: ...

    @property
    def T(self) -> _Result_co: ...

    # A DataFrame has the other two, but its result is a NumPy array.
    @property
    def __dlpack__(self) -> Callable[..., object]: ...


class Shaped(Protocol):
    """An array of any library, such as an `h5py.Dataset` or a `zarr.Array`."""

    @property
    def shape(self) -> object: ...


class _HasArray(Protocol):
    def __array__(self) -> object: ...


class _HasArrayInterface(Protocol):
    @property
    def __array_interface__(self) -> object: ...


class TorchDevice(Protocol):
    """A `torch.device`, which prints as the command line takes it."""

    @property
    def type(self) -> str: ...

    @property
    def index(self) -> int | None: ...


# An array of whichever framework, which no type can name without importing them all.
AnyArray: TypeAlias = Any
# An object of the host that NumPy can view as an array, such as a DataFrame or a PIL image.
ArrayLike: TypeAlias = _HasArray | _HasArrayInterface | Sequence[Any]
Axes: TypeAlias = Iterable[SupportsIndex] | None
BitOrder: TypeAlias = Literal["msb", "lsb"]
# A name, or a dtype of the array's framework.
DType: TypeAlias = Any
Factor: TypeAlias = SupportsFloat | SupportsComplex | Transposable[object] | Sequence[Any] | None
Flip: TypeAlias = SupportsIndex | Iterable[SupportsIndex] | None
Format: TypeAlias = Literal[
    "npy", "raw", "pnm", "png", "csv", "tsv", "bed", "safetensors", "safetensors-index", "npz"
]
# The arguments dtype, scale, offset and conj.
Numbers: TypeAlias = tuple[DType, Factor, Factor, bool]
Path: TypeAlias = str | os.PathLike[str]
RawShape: TypeAlias = str | Sequence[int | Literal["auto"] | None]
Threads: TypeAlias = SupportsIndex | None
